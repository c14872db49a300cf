/* Block-quantised weights times 8-bit input, with VNNI. Every encoding is read where it lies, as unsigned bytes whose
 * zero is taken back out through the input's sums. */
#include "kernels/x86/avx512.h"

enum {
    RUNS = HX_INPUT_BLOCK / 4, /* of four columns */
    MOST_PANELS = 4,
    PREFETCH_DISTANCE = 768,
    PIECE_BYTES = 9 << 10 /* of each of two panels, which then stay in the first-level cache */
};

/* ---- 32 columns of a panel ---- */

INLINE size_t groups_of(hx_type type) {
    return type == HX_Q6_K ? 2 : hx_code_format_of(type).groups;
}

/* On average, for Q6_K. */
INLINE size_t block_bytes_of(hx_type type) {
    return type == HX_Q6_K ? sizeof(hx_q6_k_panel_block) / 8
                           : HX_PANEL_ROWS * hx_code_block_bytes(hx_code_format_of(type));
}

INLINE const hx_q6_k_panel_group *q6_k_group(const uint8_t *panel, size_t block, size_t group) {
    return ((const hx_q6_k_panel_block *)panel)[block / 8].groups + block % 8 * 2 + group;
}

INLINE __m512i q6_k_codes(const hx_q6_k_panel_group *group, size_t quad) {
    if (quad < 3)
        return _mm512_and_si512(_mm512_loadu_si512(group->codes[quad]), _mm512_set1_epi8(63));
    __m512i codes = _mm512_setzero_si512();
    UNROLL for (size_t j = 0; j < 3; j++) {
        __m512i top_bits = _mm512_andnot_si512(_mm512_set1_epi8(63), _mm512_loadu_si512(group->codes[j]));
        codes = _mm512_or_si512(codes, _mm512_srli_epi32(top_bits, 6 - 2 * (unsigned)j));
    }
    return codes;
}

INLINE __m512i codes_of(hx_type type, const uint8_t *panel, size_t block, size_t run) {
    if (type == HX_Q6_K)
        return q6_k_codes(q6_k_group(panel, block, run / 4), run % 4);
    hx_code_format format = hx_code_format_of(type);
    __m512i codes =
        _mm512_loadu_si512(hx_panel_codes(format, hx_panel_block(format, panel, block), run % format.bits, 0));
    if (format.bits == 4)
        return _mm512_and_si512(run < 4 ? codes : _mm512_srli_epi32(codes, 4), _mm512_set1_epi8(15));
    return format.has_zeros ? codes : _mm512_xor_si512(codes, _mm512_set1_epi8(INT8_MIN));
}

INLINE __m512 scales_of(hx_type type, const uint8_t *panel, size_t block, size_t group) {
    if (type != HX_Q6_K) {
        hx_code_format format = hx_code_format_of(type);
        return load_wide_floats(format.scale_type, hx_panel_block(format, panel, block), group * HX_PANEL_ROWS);
    }
    __m512i whole = _mm512_cvtepi8_epi32(load_16_bytes(q6_k_group(panel, block, group)->scales));
    return _mm512_mul_ps(_mm512_cvtepi32_ps(whole),
                         load_wide_floats(HX_F16, ((const hx_q6_k_panel_block *)panel)[block / 8].scales, 0));
}

/* -zero * the sum of the group's input. */
INLINE __m512i first_sums(hx_type type, const uint8_t *panel, size_t block, size_t group, const hx_dot_block *input) {
    hx_code_format format = hx_code_format_of(type);
    if (type != HX_Q6_K && !format.has_zeros)
        return _mm512_set1_epi32(input->centring_sum);
    __m512i zeros = _mm512_set1_epi32(32);
    if (type != HX_Q6_K)
        zeros =
            _mm512_cvtepu8_epi32(load_16_bytes(hx_panel_zeros(format, hx_panel_block(format, panel, block), group)));
    __m512i for_second_half = _mm512_slli_epi32(zeros, 16);
    zeros = groups_of(type) == 1 ? _mm512_or_si512(zeros, for_second_half) : group ? for_second_half : zeros;
    return _mm512_madd_epi16(zeros, broadcast_word(input->negated_half_sums));
}

/* ---- A tile: up to four input rows by a few panels, with its sums in registers ---- */

typedef struct tile {
    const uint8_t *panel;
    size_t gap;        /* to the next panel, in bytes. With 0, one panel is multiplied again */
    size_t first, end; /* blocks */
    const hx_dot_block *input;
    float *output;
    size_t output_gap, output_stride;
    /* Each block fetches `fetches` lines of each panel, `fetch_step` bytes apart. */
    size_t fetch_offset, fetches, fetch_step;
} tile;

INLINE void add_group(hx_type type, const tile *at, size_t block, size_t group, size_t rows, size_t panels,
                      __m512 sums[][MOST_PANELS]) {
    const hx_dot_block *input = at->input + block * rows;
    __m512i whole[HX_INPUT_GROUP][MOST_PANELS], codes[MOST_PANELS];
    UNROLL for (size_t i = 0; i < rows * panels; i++) {
        whole[i / panels][i % panels] =
            first_sums(type, at->panel + i % panels * at->gap, block, group, input + i / panels);
    }
    UNROLL for (size_t i = 0; i < RUNS / groups_of(type); i++) {
        /* Where it can, it takes both nibbles of a byte while that is loaded. */
        size_t run = groups_of(type) == 1 ? i / 2 + i % 2 * 4 : 4 * group + i;
        UNROLL for (size_t p = 0; p < panels; p++) {
            codes[p] = codes_of(type, at->panel + p * at->gap, block, run);
        }
        UNROLL for (size_t row = 0; row < rows; row++) {
            __m512i values = broadcast_word(input[row].values + 4 * run);
            UNROLL for (size_t p = 0; p < panels; p++) {
                whole[row][p] = add_byte_dots(whole[row][p], codes[p], values);
            }
        }
    }
    UNROLL for (size_t p = 0; p < panels; p++) {
        __m512 scales = scales_of(type, at->panel + p * at->gap, block, group);
        UNROLL for (size_t row = 0; row < rows; row++) {
            sums[row][p] = _mm512_fmadd_ps(_mm512_cvtepi32_ps(whole[row][p]),
                                           _mm512_mul_ps(scales, _mm512_set1_ps(input[row].scale)), sums[row][p]);
        }
    }
}

INLINE void multiply_tile(hx_type type, tile at, size_t rows, size_t panels) {
    __m512 sums[HX_INPUT_GROUP][MOST_PANELS];
    UNROLL for (size_t i = 0; i < rows * panels; i++) {
        const float *output = at.output + i / panels * at.output_stride + i % panels * at.output_gap;
        sums[i / panels][i % panels] = at.first ? _mm512_loadu_ps(output) : _mm512_setzero_ps();
    }
    for (size_t block = at.first; block < at.end; block++) {
        if (panels == MOST_PANELS) {
            UNROLL for (size_t p = 0; p < panels; p++) {
                prefetch(at.panel + p * at.gap, block * block_bytes_of(type) + PREFETCH_DISTANCE, block_bytes_of(type));
            }
        } else {
            for (size_t i = 0; i < at.fetches; i++, at.fetch_offset += at.fetch_step) {
                prefetch(at.panel, at.fetch_offset, 1);
                prefetch(at.panel + at.gap, at.fetch_offset, 1);
            }
        }
        UNROLL for (size_t group = 0; group < groups_of(type); group++) {
            add_group(type, &at, block, group, rows, panels, sums);
        }
    }
    UNROLL for (size_t i = 0; i < rows * panels; i++) {
        _mm512_storeu_ps(at.output + i / panels * at.output_stride + i % panels * at.output_gap,
                         sums[i / panels][i % panels]);
    }
}

/* ---- The walks ---- */

static tile tile_at(const hx_product *product, size_t panel, size_t spacing) {
    return (tile){.panel = product->weights + panel * product->panel_bytes,
                  .gap = spacing * product->panel_bytes,
                  .end = product->columns / HX_INPUT_BLOCK,
                  .input = product->input,
                  .output = product->output + panel * HX_PANEL_ROWS,
                  .output_gap = spacing * HX_PANEL_ROWS,
                  .output_stride = product->panels * HX_PANEL_ROWS};
}

/* All input rows pass over one piece of two panels, and meanwhile fetch the next. */
INLINE void multiply_pair(hx_type type, const hx_product *product, size_t panel, size_t spacing) {
    size_t blocks = product->columns / HX_INPUT_BLOCK, bytes = block_bytes_of(type);
    size_t length = hx_divide_up(blocks, hx_divide_up(blocks, PIECE_BYTES / bytes));
    size_t share = hx_divide_up(bytes, hx_divide_up(product->rows, HX_INPUT_GROUP));
    tile at = tile_at(product, panel, spacing);
    float *output = at.output;
    at.fetches = hx_divide_up(share, CACHE_LINE);
    at.fetch_step = hx_divide_up(share, at.fetches);
    for (; at.first < blocks; at.first = at.end) {
        at.end = HX_MIN(blocks, at.first + length);
        at.fetch_offset = at.end * bytes;
        for (size_t row = 0; row < product->rows; row += HX_INPUT_GROUP) {
            at.input = (const hx_dot_block *)product->input + row * blocks;
            at.output = output + row * at.output_stride;
            size_t left = product->rows - row;
            if (left >= 4)
                multiply_tile(type, at, 4, 2);
            else if (left == 3)
                multiply_tile(type, at, 3, 2);
            else if (left == 2)
                multiply_tile(type, at, 2, 2);
            else
                multiply_tile(type, at, 1, 2);
            at.fetch_offset += (at.end - at.first) * share;
        }
    }
}

/* A tile's panels lie far apart, so that each goes on where the last tile's ended: a core reads memory fastest from
 * several such streams. */
INLINE void multiply(hx_type type, const hx_product *product) {
    size_t spacing = product->rows <= 2 ? product->panels / MOST_PANELS : 0;
    for (size_t panel = 0; panel < spacing; panel++)
        if (product->rows == 1)
            multiply_tile(type, tile_at(product, panel, spacing), 1, MOST_PANELS);
        else
            multiply_tile(type, tile_at(product, panel, spacing), 2, MOST_PANELS);
    size_t done = spacing * MOST_PANELS, pairs = hx_divide_up(product->panels - done, 2);
    for (size_t panel = done; panel < done + pairs; panel++)
        multiply_pair(type, product, panel, panel + pairs < product->panels ? pairs : 0);
}

#define ALL_TYPES(X) HX_FOUR_BIT_TYPES(X) HX_EIGHT_BIT_TYPES(X) X(q6_k, HX_Q6_K)
#define DEFINE_KERNEL(name, type)                            \
    static void multiply_##name(const hx_product *product) { \
        multiply(type, product);                             \
    }
ALL_TYPES(DEFINE_KERNEL)

void hx_install_avx512_codes(hx_kernels *kernels) {
#define INSTALL(name, type)                                                                             \
    kernels->weights[type].input = hx_code_format_of(type).bits == 8 ? HX_INPUT_DOT_8 : HX_INPUT_DOT_4; \
    kernels->weights[type].multiply = multiply_##name;
    ALL_TYPES(INSTALL)
}
