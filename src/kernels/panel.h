/* How the kernels want a weight matrix: in panels of 16 rows, one row per SIMD lane. A panel holds the same bytes as
 * its rows did, in another order, so packing changes no value. The last panel is filled up with zero rows.
 * Float panels are [column][row]. I8 and U8 ones are an hx_byte_panel. Quantised ones are a run of the blocks below. */
#ifndef HX_KERNELS_PANEL_H
#define HX_KERNELS_PANEL_H

#include <string.h>

#include "base/memory.h"
#include "tensor/coded_row.h"
#include "tensor/encoding.h"

enum {
    HX_PANEL_ROWS = 16,
    HX_PANEL_LAYOUT_VERSION = 2 /* keys the pack cache: raise it with any change to this file or to hx_quantize */
};

/* A block of an hx_code_format becomes scales[group][row], zeros[group][row] and codes[j][row][4], where word j of a
 * row is word j of its codes. Of eight-bit codes the middle two swap places, so that the low and the high bytes of a
 * word's 16-bit halves are each two neighbouring columns. Doing that again undoes it. */
static inline void hx_copy_code_word(hx_code_format format, const uint8_t *from, uint8_t *to) {
    uint32_t word;
    memcpy(&word, from, sizeof word);
    if (format.bits == 8)
        word = (word & 0xFF0000FF) | (word >> 8 & 0xFF00) | (word << 8 & 0xFF0000);
    memcpy(to, &word, sizeof word);
}

static inline const uint8_t *hx_panel_block(hx_code_format format, const void *panel, size_t index) {
    return (const uint8_t *)panel + index * HX_PANEL_ROWS * hx_code_block_bytes(format);
}

static inline const uint8_t *hx_panel_zeros(hx_code_format format, const uint8_t *block, size_t group) {
    return block + HX_PANEL_ROWS * (hx_zeros_offset(format) + group);
}

static inline const uint8_t *hx_panel_codes(hx_code_format format, const uint8_t *block, size_t j, size_t row) {
    return block + HX_PANEL_ROWS * hx_codes_offset(format) + (j * HX_PANEL_ROWS + row) * 4;
}

/* 16 columns of Q6_K. codes[j][row][i] holds column 4j + i in its low six bits, and bits 2j and 2j + 1 of column 12 + i
 * in its top two. */
typedef struct hx_q6_k_panel_group {
    int8_t scales[HX_PANEL_ROWS];
    uint8_t codes[3][HX_PANEL_ROWS][4];
} hx_q6_k_panel_group;

typedef struct hx_q6_k_panel_block {
    uint16_t scales[HX_PANEL_ROWS];
    hx_q6_k_panel_group groups[16];
} hx_q6_k_panel_block;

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
    return hx_type_is_byte(type) ? sizeof(hx_byte_panel) + HX_PANEL_ROWS * hx_round_up(columns, HX_CODE_WORD)
                                 : HX_PANEL_ROWS * hx_type_bytes(type, columns);
}

static inline const hx_byte_panel *hx_byte_panel_at(const uint8_t *panels, size_t index, size_t columns) {
    return (const hx_byte_panel *)(panels + index * hx_panel_bytes(HX_I8, columns));
}

/* Packs up to 16 consecutive rows, stored as files store them. `panel` is aligned to 16 bytes. */
void hx_pack_panel(hx_type type, const void *rows, size_t row_count, size_t columns, void *panel);
/* Likewise for floats or bytes that are stored column by column, `stride` elements apart. */
void hx_pack_columns(hx_type type, const void *first, size_t stride, size_t row_count, size_t columns, void *panel);

#endif
