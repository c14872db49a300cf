#include "kernels/panel.h"

#include "tensor/span.h"

/* Each packer copies `count` blocks of one row into lane `row` of the panel. */
typedef void row_packer(const void *source, size_t count, size_t row, void *panel);

static void pack_16_bits(const void *source, size_t count, size_t row, void *panel) {
    for (size_t i = 0; i < count; i++)
        memcpy((uint16_t *)panel + i * HX_PANEL_ROWS + row, (const uint8_t *)source + 2 * i, 2);
}

static void pack_32_bits(const void *source, size_t count, size_t row, void *panel) {
    for (size_t i = 0; i < count; i++)
        memcpy((float *)panel + i * HX_PANEL_ROWS + row, (const uint8_t *)source + 4 * i, 4);
}

static inline void put(const uint8_t *field, size_t row, const void *item, size_t size) {
    memcpy((uint8_t *)field + row * size, item, size);
}

static inline void pack_codes(hx_panel_block block, const uint8_t *codes, size_t row) {
    uint32_t runs[HX_RUNS], words[HX_RUNS] = {0};
    memcpy(runs, codes, sizeof runs);
#pragma GCC unroll 8
    for (size_t run = 0; run < HX_RUNS; run++) {
        size_t first = 0;
#pragma GCC unroll 3
        for (size_t i = 0; i < HX_MOST_PIECES; i++)
            if (first < block.format->bits) {
                hx_run_piece piece = hx_run_piece_at(block.format->bits, run, first);
                words[piece.word] |= (runs[run] & piece.mask) << piece.shift;
                first += piece.count;
            }
    }
    for (size_t word = 0; word < block.format->bits; word++)
        put(hx_panel_codes(block, word, 0), row, &words[word], sizeof *words);
}

/* `index` counts the groups of the span. */
static inline void pack_group(hx_panel_block block, const hx_span *span, size_t index, size_t row) {
    size_t group = index % block.format->groups;
    if (block.format->has_zeros)
        put(hx_panel_zeros(block, group), row, &span->zeros[group], 1);
    if (hx_has_nibble_factors(block.format)) {
        uint8_t both = (uint8_t)(span->factors[index] | span->offset_factors[index] << 4);
        put(hx_panel_factors(block, group, false), row, &both, 1);
    } else if (block.format->has_factors) {
        put(hx_panel_factors(block, group, false), row, &span->factors[index], 1);
        if (block.format->has_offsets)
            put(hx_panel_factors(block, group, true), row, &span->offset_factors[index], 1);
    }
}

static inline void pack_spans(hx_type type, const uint8_t *source, size_t count, size_t row, uint8_t *panel) {
    const hx_code_format *format = hx_code_format_of(type);
    size_t stored_bytes = hx_type_info_of(type)->block_bytes, size = hx_scale_bytes(format);
    for (; count--; source += stored_bytes, panel += HX_PANEL_ROWS * hx_span_bytes(format)) {
        hx_span span;
        hx_read_span(type, source, &span);
        for (size_t at = 0; at < hx_span_head_bytes(format); at += size)
            put(panel + HX_PANEL_ROWS * at, row, span.head + at, size);
#pragma GCC unroll 1
        for (size_t index = 0; index < format->span; index++) {
            hx_panel_block block = hx_panel_block_at(type, panel, index);
            pack_codes(block, span.codes[index], row);
            for (size_t group = 0; group < format->groups; group++)
                pack_group(block, &span, index * format->groups + group, row);
        }
    }
}

#define DEFINE_PACKER(name, type)                                                                                 \
    __attribute__((flatten)) static void pack_##name(const void *source, size_t count, size_t row, void *panel) { \
        pack_spans(type, source, count, row, panel);                                                              \
    }
HX_CODE_TYPES(DEFINE_PACKER)

/* The steps are those between neighbouring rows and columns of the source. */
static inline void pack_bytes(hx_type type, const uint8_t *restrict source, size_t row_step, size_t column_step,
                              size_t row_count, size_t columns, hx_byte_panel *restrict panel) {
    enum { NARROW = 64 };
    uint8_t flip = type == HX_U8 ? 128 : 0, widest[HX_PANEL_ROWS] = {0};
    uint32_t sums[HX_PANEL_ROWS] = {0};
    memset(panel, 0, sizeof *panel);
    for (size_t first = 0; first < columns; first += HX_CODE_WORD) {
        uint32_t words[HX_PANEL_ROWS] = {0};
        for (size_t i = 0; i < HX_MIN(HX_CODE_WORD, columns - first); i++)
#pragma GCC unroll 1 /* a loop left whole becomes SIMD */
            for (size_t row = 0; row < row_count; row++) {
                uint8_t code = source[row * row_step + (first + i) * column_step] ^ flip;
                words[row] |= (uint32_t)code << 8 * i;
                sums[row] += (uint32_t)(int8_t)code;
                widest[row] = HX_MAX(widest[row], (uint8_t)(code + NARROW));
            }
        memcpy(panel->codes[first / HX_CODE_WORD], words, sizeof words);
    }
    memcpy(panel->sums, sums, sizeof sums);
    panel->is_narrow = true;
    for (size_t row = 0; row < row_count; row++)
        panel->is_narrow &= widest[row] <= 2 * NARROW;
}

static inline void copy_columns(const uint8_t *source, size_t size, size_t stride, size_t row_count, size_t columns,
                                uint8_t *panel) {
    if (row_count < HX_PANEL_ROWS)
        memset(panel, 0, columns * HX_PANEL_ROWS * size);
    for (size_t column = 0; column < columns; column++)
        memcpy(panel + column * HX_PANEL_ROWS * size, source + column * stride * size, row_count * size);
}

/* The usual cases have calls of their own, in which the sizes are constants. */
__attribute__((flatten)) void hx_pack_columns(hx_type type, const void *first, size_t stride, size_t row_count,
                                              size_t columns, void *panel) {
    if (hx_type_is_byte(type) && row_count == HX_PANEL_ROWS)
        pack_bytes(type, first, 1, stride, HX_PANEL_ROWS, columns, panel);
    else if (hx_type_is_byte(type))
        pack_bytes(type, first, 1, stride, row_count, columns, panel);
    else if (type == HX_F32 && row_count == HX_PANEL_ROWS)
        copy_columns(first, sizeof(float), stride, HX_PANEL_ROWS, columns, panel);
    else
        copy_columns(first, hx_type_bytes(type, 1), stride, row_count, columns, panel);
}

void hx_pack_panel(hx_type type, const void *rows, size_t row_count, size_t columns, void *panel) {
    if (hx_type_is_byte(type)) {
        pack_bytes(type, rows, columns, 1, row_count, columns, panel);
        return;
    }
#define PACKER_ROW(name, type) [type] = pack_##name,
    static row_packer *const packers[HX_TYPE_COUNT] = {
        [HX_F32] = pack_32_bits, [HX_F16] = pack_16_bits, [HX_BF16] = pack_16_bits, HX_CODE_TYPES(PACKER_ROW)};
    enum { COLUMNS_IN_CACHE = 256 }; /* one block of a rare encoding */
    size_t row_bytes = hx_type_bytes(type, columns), block_values = hx_type_info_of(type)->block_values;
    if (row_count < HX_PANEL_ROWS)
        memset(panel, 0, hx_panel_bytes(type, columns));
    for (size_t column = 0; column < columns; column += COLUMNS_IN_CACHE) {
        size_t offset = hx_type_bytes(type, column), blocks = HX_MIN(COLUMNS_IN_CACHE, columns - column) / block_values;
        uint8_t *part = (uint8_t *)panel + hx_panel_bytes(type, column);
        for (size_t row = 0; row < row_count; row++) {
            const uint8_t *source = (const uint8_t *)rows + row * row_bytes + offset;
            if (hx_type_is_rare(type))
                put(part, row, source, hx_type_info_of(type)->block_bytes);
            else
                packers[type](source, blocks, row, part);
        }
    }
}
