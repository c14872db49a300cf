#include "kernels/panel.h"

#include "tensor/half.h"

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

/* Spreads `count` items of a row's block over their places in the panel's block. */
static inline void spread(const uint8_t *from, uint8_t *to, size_t offset, size_t count, size_t size, size_t row) {
    for (size_t i = 0; i < count; i++)
        memcpy(to + HX_PANEL_ROWS * offset + (i * HX_PANEL_ROWS + row) * size, from + offset + i * size, size);
}

static inline void pack_codes(hx_code_format format, const uint8_t *from, size_t count, size_t row, uint8_t *to) {
    size_t block_bytes = hx_code_block_bytes(format), codes = hx_codes_offset(format);
    for (; count--; from += block_bytes, to += HX_PANEL_ROWS * block_bytes) {
        spread(from, to, 0, format.groups, hx_scale_bytes(format), row);
        spread(from, to, hx_zeros_offset(format), codes - hx_zeros_offset(format), 1, row);
        for (size_t j = 0; j < format.bits; j++)
            hx_copy_code_word(format, from + codes + 4 * j, (uint8_t *)hx_panel_codes(format, to, j, row));
    }
}

#define DEFINE_PACKER(name, type)                                                                                 \
    __attribute__((flatten)) static void pack_##name(const void *source, size_t count, size_t row, void *panel) { \
        pack_codes(hx_code_format_of(type), source, count, row, panel);                                           \
    }
HX_FOUR_BIT_TYPES(DEFINE_PACKER)
HX_EIGHT_BIT_TYPES(DEFINE_PACKER)

static void pack_q6_k(const void *source, size_t count, size_t row, void *panel) {
    const hx_q6_k_block *from = source;
    for (hx_q6_k_panel_block *to = panel; count--; from++, to++) {
        uint32_t codes[16][4]; /* four columns a word */
        hx_q6_k_codes(from, (uint8_t *)codes);
        to->scales[row] = hx_load_u16(from->scale);
        for (size_t group = 0; group < 16; group++) {
            to->groups[group].scales[row] = from->group_scales[group];
            for (size_t j = 0; j < 3; j++) {
                uint32_t word = codes[group][j] | (codes[group][3] >> 2 * j & 0x03030303) << 6;
                memcpy(to->groups[group].codes[j][row], &word, 4);
            }
        }
    }
}

void hx_pack_panel(hx_type type, const void *rows, size_t row_count, size_t columns, void *panel) {
#define PACKER_ROW(name, type) [type] = pack_##name,
    static row_packer *const packers[HX_TYPE_COUNT] = {[HX_F32] = pack_32_bits,
                                                       [HX_F16] = pack_16_bits,
                                                       [HX_BF16] = pack_16_bits,
                                                       [HX_Q6_K] = pack_q6_k,
                                                       HX_FOUR_BIT_TYPES(PACKER_ROW) HX_EIGHT_BIT_TYPES(PACKER_ROW)};
    enum { COLUMNS_IN_CACHE = 256 };
    size_t row_bytes = hx_type_bytes(type, columns), block_values = hx_type_info_of(type)->block_values;
    if (row_count < HX_PANEL_ROWS)
        memset(panel, 0, hx_panel_bytes(type, columns));
    for (size_t column = 0; column < columns; column += COLUMNS_IN_CACHE) {
        size_t offset = hx_type_bytes(type, column), blocks = HX_MIN(COLUMNS_IN_CACHE, columns - column) / block_values;
        for (size_t row = 0; row < row_count; row++)
            packers[type]((const uint8_t *)rows + row * row_bytes + offset, blocks, row,
                          (uint8_t *)panel + HX_PANEL_ROWS * offset);
    }
}
