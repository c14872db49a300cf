/* Block-quantised weights times 8-bit input, with VNNI. Levels are multiplied as unsigned bytes, and their zero is
 * taken back out through the input's sums. */
#include "kernels/x86/avx512.h"

enum {
    PAIR = 2,
    PREFETCH_DISTANCE = 4096,
    PIECE_BYTES = 9 << 10,      /* of each of two widened panels, which then stay in the first-level cache */
    LONG_PIECE_BYTES = 28 << 10 /* of panels that are read in place: fewer stores of the sums repay the slower cache */
};

/* ---- 32 columns of a panel ---- */

/* With its share of the span's head. */
INLINE size_t block_bytes_of(hx_type type) {
    return HX_PANEL_ROWS * hx_span_bytes(hx_code_format_of(type)) / hx_code_format_of(type)->span;
}

INLINE __m512i levels_of(hx_panel_block block, size_t run) {
    __m512i codes = _mm512_setzero_si512();
    size_t first = 0;
    UNROLL for (size_t i = 0; i < HX_MOST_PIECES; i++) {
        if (first < block.format->bits) {
            hx_run_piece part = hx_run_piece_at(block.format->bits, run, first);
            __m512i word = _mm512_loadu_si512(hx_panel_codes(block, part.word, 0));
            __m512i mask = _mm512_set1_epi32((int)part.mask);
            word = part.shift ? _mm512_srli_epi32(word, (unsigned)part.shift) : word;
            codes = i ? _mm512_ternarylogic_epi32(codes, word, mask, 0xF8) : _mm512_and_si512(word, mask);
            first += part.count;
        }
    }
    if (!block.format->levels)
        return codes;
    return _mm512_shuffle_epi8(_mm512_broadcast_i32x4(load_16_bytes(hx_level_table(block.format))), codes);
}

INLINE __m512 scales_of(hx_panel_block block, size_t group, bool of_offsets) {
    const uint8_t *stored = of_offsets ? hx_panel_offsets(block) : hx_panel_scales(block, group);
    if (block.format->scale_type == HX_U8) {
        __m512 exponents = _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(load_16_bytes(stored)));
        return _mm512_scalef_ps(_mm512_set1_ps(1), _mm512_sub_ps(exponents, _mm512_set1_ps(128)));
    }
    __m512 scales = load_wide_floats(block.format->scale_type, stored, 0);
    if (!block.format->has_factors)
        return scales;
    __m512i factors = _mm512_cvtepi8_epi32(load_16_bytes(hx_panel_factors(block, group, of_offsets)));
    if (hx_has_nibble_factors(block.format))
        factors = _mm512_and_si512(of_offsets ? _mm512_srli_epi32(factors, 4) : factors, _mm512_set1_epi32(15));
    return _mm512_mul_ps(scales, _mm512_cvtepi32_ps(factors));
}

/* -factors * the sum of the group's input. */
INLINE __m512i negated_sums(const hx_code_format *format, size_t group, const hx_dot_block *input, __m512i factors) {
    __m512i for_second_half = _mm512_slli_epi32(factors, 16);
    factors = format->groups == 1 ? _mm512_or_si512(factors, for_second_half) : group ? for_second_half : factors;
    return _mm512_madd_epi16(factors, broadcast_word(input->negated_half_sums));
}

INLINE __m512i first_sums(hx_panel_block block, size_t group, const hx_dot_block *input) {
    const hx_code_format *format = block.format;
    if (format->has_zeros)
        return negated_sums(format, group, input, _mm512_cvtepu8_epi32(load_16_bytes(hx_panel_zeros(block, group))));
    if (format->zero == 0)
        return _mm512_setzero_si512();
    if (format->groups == 2)
        return negated_sums(format, group, input, _mm512_set1_epi32(format->zero));
    __m512i sums = _mm512_set1_epi32(format->zero == 128 ? input->sum_by_minus_128 : input->sum_by_minus_8);
    return format->zero == 16 ? _mm512_add_epi32(sums, sums) : sums;
}

INLINE __m512 input_sum(const hx_code_format *format, size_t group, const hx_dot_block *input) {
    if (format->groups == 1)
        return _mm512_set1_ps(input->sum);
    return _mm512_set1_ps((float)-input->negated_half_sums[group] * input->scale);
}

/* Adds one block's products to the sums of `rows` input rows with `panels` panels, `gap` bytes apart. Every path uses
 * it, which is why their bits agree. */
INLINE void add_block(hx_panel_block first, size_t gap, size_t panels, const hx_dot_block *input, size_t rows,
                      __m512 sums[][PAIR]) {
    const hx_code_format *format = first.format;
    hx_panel_block second = {format, first.head + gap, first.body + gap};
    UNROLL for (size_t group = 0; group < format->groups; group++) {
        __m512i whole[HX_INPUT_GROUP][PAIR], levels[PAIR];
        UNROLL for (size_t i = 0; i < rows * panels; i++) {
            whole[i / panels][i % panels] = first_sums(i % panels ? second : first, group, input + i / panels);
        }
        UNROLL for (size_t i = 0; i < HX_RUNS / format->groups; i++) {
            /* Where it can, it takes both nibbles of a byte while that is loaded. */
            size_t run = format->groups == 1 ? i / 2 + i % 2 * 4 : 4 * group + i;
            UNROLL for (size_t p = 0; p < panels; p++) {
                levels[p] = levels_of(p ? second : first, run);
            }
            UNROLL for (size_t row = 0; row < rows; row++) {
                __m512i values = broadcast_word(input[row].values + HX_CODE_WORD * run);
                UNROLL for (size_t p = 0; p < panels; p++) {
                    whole[row][p] = add_byte_dots(whole[row][p], levels[p], values);
                }
            }
        }
        UNROLL for (size_t p = 0; p < panels; p++) {
            __m512 scales = scales_of(p ? second : first, group, false);
            __m512 offsets = format->has_offsets ? scales_of(p ? second : first, group, true) : scales;
            UNROLL for (size_t row = 0; row < rows; row++) {
                if (format->has_offsets)
                    sums[row][p] = _mm512_fmadd_ps(offsets, input_sum(format, group, input + row), sums[row][p]);
                sums[row][p] = _mm512_fmadd_ps(_mm512_cvtepi32_ps(whole[row][p]),
                                               _mm512_mul_ps(scales, _mm512_set1_ps(input[row].scale)), sums[row][p]);
            }
        }
    }
}

/* ---- One or two input rows: bound by memory ---- */

/* One stream, fetched far ahead. On Zen 5 that beats the four streams that suit Zen 3, most on a busy host. */
INLINE void multiply_in_order(hx_type type, const hx_product *product, size_t rows) {
    size_t blocks = product->columns / HX_INPUT_BLOCK, bytes = block_bytes_of(type);
    for (size_t index = 0; index < product->panels; index++) {
        const uint8_t *panel = product->weights + index * product->panel_bytes;
        __m512 sums[2][PAIR] = {0};
        for (size_t b = 0; b < blocks; b++) {
            prefetch(panel, b * bytes + PREFETCH_DISTANCE, bytes);
            add_block(hx_panel_block_at(type, panel, b), 0, 1, (const hx_dot_block *)product->input + b * rows, rows,
                      sums);
        }
        UNROLL for (size_t row = 0; row < rows; row++) {
            _mm512_storeu_ps(product->output + (row * product->panels + index) * HX_PANEL_ROWS, sums[row][0]);
        }
    }
}

/* ---- More: tiles of up to four input rows by a pair of panels, with their sums in registers ---- */

typedef struct tile {
    const uint8_t *panel;
    size_t gap;        /* to the second panel, in bytes. With 0, one panel is multiplied twice */
    size_t first, end; /* blocks */
    bool is_continued;
    const hx_dot_block *input;
    float *output;
    size_t output_gap, output_stride;
    /* Each block fetches `fetches` lines, `fetch_step` bytes apart, of each of the next pieces. */
    const uint8_t *upcoming;
    size_t upcoming_gap, fetch_offset, fetches, fetch_step;
} tile;

INLINE void multiply_tile(hx_type type, tile at, size_t rows) {
    __m512 sums[HX_INPUT_GROUP][PAIR];
    UNROLL for (size_t i = 0; i < rows * PAIR; i++) {
        const float *output = at.output + i / PAIR * at.output_stride + i % PAIR * at.output_gap;
        sums[i / PAIR][i % PAIR] = at.is_continued ? _mm512_loadu_ps(output) : _mm512_setzero_ps();
    }
    for (size_t block = at.first; block < at.end; block++, at.input += rows) {
        for (size_t i = 0; i < at.fetches; i++, at.fetch_offset += at.fetch_step) {
            prefetch(at.upcoming, at.fetch_offset, 1);
            prefetch(at.upcoming + at.upcoming_gap, at.fetch_offset, 1);
        }
        add_block(hx_panel_block_at(type, at.panel, block), at.gap, PAIR, at.input, rows, sums);
    }
    UNROLL for (size_t i = 0; i < rows * PAIR; i++) {
        _mm512_storeu_ps(at.output + i / PAIR * at.output_stride + i % PAIR * at.output_gap, sums[i / PAIR][i % PAIR]);
    }
}

/* Only these encodings have tiles. A piece of any other is first widened to one of the last three. */
#define TILED_TYPES(X) \
    X(HX_Q4_0) X(HX_Q8_0) X(HX_Q2_K) X(HX_Q4_K) X(HX_INT4) X(HX_INT8_ZERO) X(HX_INT8_ZERO_16) X(HX_AFFINE8)

#define DEFINE_TILE(type)                                           \
    static void multiply_tile_##type(const tile *at, size_t rows) { \
        if (rows == 4)                                              \
            multiply_tile(type, *at, 4);                            \
        else if (rows == 3)                                         \
            multiply_tile(type, *at, 3);                            \
        else if (rows == 2)                                         \
            multiply_tile(type, *at, 2);                            \
        else                                                        \
            multiply_tile(type, *at, 1);                            \
    }
TILED_TYPES(DEFINE_TILE)

#define TILE_ROW(type) [type] = multiply_tile_##type,
static void (*const tiles[HX_TYPE_COUNT])(const tile *at, size_t rows) = {TILED_TYPES(TILE_ROW)};

INLINE hx_type tiled_type_of(hx_type type) {
    const hx_code_format *format = hx_code_format_of(type);
    return tiles[type] ? type : format->has_offsets ? HX_AFFINE8 : format->groups == 1 ? HX_INT8_ZERO : HX_INT8_ZERO_16;
}

INLINE void widen(hx_type type, const uint8_t *panel, size_t first, size_t end, uint8_t *widened) {
    for (size_t index = first; !tiles[type] && index < end; index++) {
        hx_panel_block from = hx_panel_block_at(type, panel, index);
        hx_panel_block to = hx_panel_block_at(tiled_type_of(type), widened, index - first);
        UNROLL for (size_t group = 0; group < from.format->groups; group++) {
            _mm512_storeu_ps((void *)hx_panel_scales(to, group), scales_of(from, group, false));
            if (from.format->has_offsets)
                _mm512_storeu_ps((void *)hx_panel_offsets(to), scales_of(from, group, true));
            else
                _mm_storeu_si128((void *)hx_panel_zeros(to, group), from.format->has_zeros
                                                                        ? load_16_bytes(hx_panel_zeros(from, group))
                                                                        : _mm_set1_epi8((char)from.format->zero));
        }
        UNROLL for (size_t run = 0; run < HX_RUNS; run++) {
            _mm512_storeu_si512((void *)hx_panel_codes(to, run, 0), levels_of(from, run));
        }
    }
}

typedef void widener(const uint8_t *panel, size_t first, size_t end, uint8_t *widened);

/* All input rows pass over one piece of two panels, and meanwhile fetch the next. */
static void multiply_pair(hx_type type, widener *widen_piece, const hx_product *product, size_t panel, size_t spacing) {
    _Alignas(CACHE_LINE) uint8_t widened[PAIR][PIECE_BYTES];
    hx_type tiled = tiled_type_of(type);
    size_t blocks = product->columns / HX_INPUT_BLOCK, bytes = block_bytes_of(type);
    size_t longest = (tiled == type ? LONG_PIECE_BYTES : PIECE_BYTES) / block_bytes_of(tiled);
    size_t length = hx_divide_up(blocks, hx_divide_up(blocks, longest));
    size_t share = hx_divide_up(bytes, hx_divide_up(product->rows, HX_INPUT_GROUP));
    const uint8_t *weights = product->weights + panel * product->panel_bytes;
    tile at = {.panel = tiled == type ? weights : widened[0],
               .gap = tiled == type ? spacing * product->panel_bytes : PIECE_BYTES,
               .output_gap = spacing * HX_PANEL_ROWS,
               .output_stride = product->panels * HX_PANEL_ROWS,
               .upcoming = weights,
               .upcoming_gap = spacing * product->panel_bytes,
               .fetches = hx_divide_up(share, CACHE_LINE)};
    at.fetch_step = hx_divide_up(share, at.fetches);
    for (size_t first = 0; first < blocks; first += length) {
        size_t end = HX_MIN(blocks, first + length);
        for (size_t p = 0; tiled != type && p < PAIR; p++)
            widen_piece(weights + p * at.upcoming_gap, first, end, widened[p]);
        at.first = tiled == type ? first : 0;
        at.end = at.first + end - first;
        at.is_continued = first > 0;
        at.fetch_offset = end * bytes;
        for (size_t row = 0; row < product->rows; row += HX_INPUT_GROUP) {
            size_t rows = HX_MIN(HX_INPUT_GROUP, product->rows - row);
            at.input = (const hx_dot_block *)product->input + row * blocks + first * rows;
            at.output = product->output + panel * HX_PANEL_ROWS + row * at.output_stride;
            tiles[tiled](&at, rows);
            at.fetch_offset += (end - first) * share;
        }
    }
}

/* A pair's panels lie far apart, so that each goes on where the last pair's ended. */
__attribute__((noinline)) static void multiply_pairs(hx_type type, widener *widen_piece, const hx_product *product) {
    size_t pairs = hx_divide_up(product->panels, PAIR);
    for (size_t panel = 0; panel < pairs; panel++)
        multiply_pair(type, widen_piece, product, panel, panel + pairs < product->panels ? pairs : 0);
}

#define DEFINE_KERNEL(name, type)                                                                \
    static void widen_##name(const uint8_t *panel, size_t first, size_t end, uint8_t *widened) { \
        widen(type, panel, first, end, widened);                                                 \
    }                                                                                            \
    static void multiply_##name(const hx_product *product) {                                     \
        if (product->rows == 1)                                                                  \
            multiply_in_order(type, product, 1);                                                 \
        else if (product->rows == 2)                                                             \
            multiply_in_order(type, product, 2);                                                 \
        else                                                                                     \
            multiply_pairs(type, widen_##name, product);                                         \
    }
HX_CODE_TYPES(DEFINE_KERNEL)

void hx_install_avx512_codes(hx_kernels *kernels) {
#define INSTALL(name, type)                      \
    kernels->weights[type].input = HX_INPUT_DOT; \
    kernels->weights[type].multiply = multiply_##name;
    HX_CODE_TYPES(INSTALL)
}
