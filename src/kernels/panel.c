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
