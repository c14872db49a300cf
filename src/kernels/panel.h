/* How the kernels want a weight matrix: in panels of 16 rows, one row per SIMD lane. Packing changes no value.
 * The last panel is filled up with zero rows. Float panels are [column][row]. I8 and U8 ones are an
 * hx_byte_panel. Those of the rare encodings are [block][row], and the others a run of the spans below. */
#ifndef HX_KERNELS_PANEL_H
#define HX_KERNELS_PANEL_H

#include <string.h>

#include "base/memory.h"
#include "tensor/coded_row.h"
#include "tensor/encoding.h"

enum {
    HX_PANEL_ROWS = 16,
    HX_PANEL_LAYOUT_VERSION = 3 /* keys the pack cache: raise it with any change to this file or to hx_quantize */
};

/* A span of an hx_code_format is its head, then its blocks. A block is a signed byte of factor for each group, the
 * same of offset factor, a byte of zero for each group, and `bits` words of codes. It has only the fields that its
 * format has, and each field is followed by that of the next row. Q2_K's two factors are the nibbles of one byte. */
static inline bool hx_has_nibble_factors(const hx_code_format *format) {
    return format->bits == 2;
}

static inline size_t hx_factor_bytes(const hx_code_format *format) {
    return format->has_factors * format->groups * (format->has_offsets && !hx_has_nibble_factors(format) ? 2 : 1);
}

static inline size_t hx_codes_offset(const hx_code_format *format) {
    return hx_factor_bytes(format) + format->has_zeros * format->groups;
}

static inline size_t hx_block_bytes(const hx_code_format *format) {
    return hx_codes_offset(format) + HX_CODE_WORD * format->bits;
}

static inline size_t hx_span_bytes(const hx_code_format *format) {
    return hx_span_head_bytes(format) + format->span * hx_block_bytes(format);
}

/* Where 32 columns of a panel are. */
typedef struct hx_panel_block {
    const hx_code_format *format;
    const uint8_t *head, *body;
} hx_panel_block;

static inline hx_panel_block hx_panel_block_at(hx_type type, const void *panel, size_t index) {
    const hx_code_format *format = hx_code_format_of(type);
    const uint8_t *head = (const uint8_t *)panel + index / format->span * HX_PANEL_ROWS * hx_span_bytes(format);
    size_t offset = hx_span_head_bytes(format) + index % format->span * hx_block_bytes(format);
    return (hx_panel_block){format, head, head + HX_PANEL_ROWS * offset};
}

static inline const uint8_t *hx_panel_scales(hx_panel_block block, size_t group) {
    return block.head + HX_PANEL_ROWS * hx_scale_bytes(block.format) * (group % hx_scale_count(block.format));
}

static inline const uint8_t *hx_panel_offsets(hx_panel_block block) {
    return block.head + HX_PANEL_ROWS * hx_scale_bytes(block.format);
}

static inline const uint8_t *hx_panel_factors(hx_panel_block block, size_t group, bool of_offsets) {
    return block.body +
           HX_PANEL_ROWS * (group + (of_offsets && !hx_has_nibble_factors(block.format) ? block.format->groups : 0));
}

static inline const uint8_t *hx_panel_zeros(hx_panel_block block, size_t group) {
    return block.body + HX_PANEL_ROWS * (hx_factor_bytes(block.format) + group);
}

static inline const uint8_t *hx_panel_codes(hx_panel_block block, size_t word, size_t row) {
    return block.body + HX_PANEL_ROWS * hx_codes_offset(block.format) + (word * HX_PANEL_ROWS + row) * HX_CODE_WORD;
}

/* A block's codes are eight runs of four columns, a column to each byte of a word. The first `bits` runs lie in the low
 * bits of a word each. The others follow one another through the bits that are left above, in up to three pieces. */
enum { HX_RUNS = HX_CODE_BLOCK / HX_CODE_WORD, HX_MOST_PIECES = 3 };

typedef struct hx_run_piece {
    size_t word, shift, count;
    uint32_t mask; /* of its bits in the run's codes, which `shift` to the right takes them to */
} hx_run_piece;

/* The piece that starts at bit `first` of the run's codes. */
static inline hx_run_piece hx_run_piece_at(size_t bits, size_t run, size_t first) {
    hx_run_piece piece = {run, 0, bits, 0};
    if (run >= bits) {
        size_t spare = 8 - bits, at = (run - bits) * bits + first;
        piece = (hx_run_piece){at / spare, bits + at % spare - first, HX_MIN(bits - first, spare - at % spare), 0};
    }
    piece.mask = 0x01010101U * (((1U << piece.count) - 1) << first);
    return piece;
}

/* U8 codes have 128 taken off. Columns are filled up with zeros to a multiple of four. */
typedef struct hx_byte_panel {
    int32_t sums[HX_PANEL_ROWS]; /* of each row's codes */
    bool is_narrow;              /* no code is beyond 64 either way, so two products with bytes fit 16 bits */
    uint8_t unused[63];
    int8_t codes[][HX_PANEL_ROWS][HX_CODE_WORD];
} hx_byte_panel;

static inline size_t hx_panel_count(size_t rows) {
    return hx_divide_up(rows, HX_PANEL_ROWS);
}

/* Except for bytes, also the offset of column `columns` in a wider panel. */
static inline size_t hx_panel_bytes(hx_type type, size_t columns) {
    const hx_code_format *format = hx_code_format_of(type);
    if (hx_type_is_byte(type))
        return sizeof(hx_byte_panel) + HX_PANEL_ROWS * hx_round_up(columns, HX_CODE_WORD);
    return HX_PANEL_ROWS * (format->bits ? columns / HX_CODE_BLOCK / format->span * hx_span_bytes(format)
                                         : hx_type_bytes(type, columns));
}

static inline const hx_byte_panel *hx_byte_panel_at(const uint8_t *panels, size_t index, size_t columns) {
    return (const hx_byte_panel *)(panels + index * hx_panel_bytes(HX_I8, columns));
}

/* Packs up to 16 consecutive rows, stored as files store them. `panel` is aligned to 16 bytes. */
void hx_pack_panel(hx_type type, const void *rows, size_t row_count, size_t columns, void *panel);
/* Likewise for F32 rows of a convolution, stored as [channels][taps] and packed as [taps][channels]. */
void hx_pack_taps(const void *rows, size_t row_count, size_t columns, size_t taps, void *panel);
/* Likewise for floats or bytes that are stored column by column, `stride` elements apart. */
void hx_pack_columns(hx_type type, const void *first, size_t stride, size_t row_count, size_t columns, void *panel);

#endif
