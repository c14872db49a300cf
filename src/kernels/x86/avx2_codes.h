/* The products of narrow or of wide hx_code_format encodings. The file that includes this first defines input_block,
 * PIECE_BLOCKS, STEPS (of a few columns, per block) and UNPACKED_KINDS (one encoding for each form that its encodings
 * have once unpacked), and then the functions declared below. */
#ifndef HX_KERNELS_X86_AVX2_CODES_H
#define HX_KERNELS_X86_AVX2_CODES_H

#include "kernels/x86/avx2_product.h"

typedef struct unpacked_block {
    __m256i steps[STEPS][2];            /* [step][half] */
    __m256 scales[2][2], offsets[2][2]; /* [group][half] */
    __m256i zeros[2][2];
} unpacked_block;

/* A few input rows read a block where it lies, and many read it unpacked. Which it is, is known when compiling. */
typedef struct weight_block {
    hx_panel_block packed;
    bool is_packed;
    const unpacked_block *unpacked;
} weight_block;

/* The levels of a step's columns, ready to be multiplied. */
INLINE __m256i unpack_step(hx_panel_block block, size_t step, size_t half);
/* whole[row][half] = the group's products of level - centre with that input row. */
INLINE void multiply_group(weight_block block, size_t group, const input_block *input, size_t rows, __m256i whole[][2]);
/* The sum of the group's input, in every lane. */
INLINE __m256 input_sum(const hx_code_format *format, size_t group, const input_block *input);

/* ---- A block's fields ---- */

/* What is taken off each level. Sums of five-bit levels fit 16 bits only when centred, and the offsets make up for it.
 */
INLINE int centre_of(const hx_code_format *format) {
    return format->bits == 5 ? 16 : format->zero;
}

INLINE __m256i levels_of(hx_panel_block block, size_t run, size_t half) {
    __m256i codes = _mm256_setzero_si256();
    size_t first = 0;
    UNROLL for (size_t i = 0; i < HX_MOST_PIECES; i++) {
        if (first < block.format->bits) {
            hx_run_piece part = hx_run_piece_at(block.format->bits, run, first);
            __m256i word = load_bytes(hx_panel_codes(block, part.word, half * LANES));
            word = part.shift ? _mm256_srli_epi16(word, (int)part.shift) : word;
            codes = _mm256_or_si256(codes, _mm256_and_si256(word, _mm256_set1_epi32((int)part.mask)));
            first += part.count;
        }
    }
    if (!block.format->levels)
        return codes;
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load_16_bytes(hx_level_table(block.format))), codes);
}

INLINE __m128i half_of_bytes(const uint8_t *bytes, size_t half) {
    return _mm_loadl_epi64((const __m128i *)(bytes + half * LANES));
}

INLINE __m256 read_scales(hx_panel_block block, size_t group, size_t half, bool of_offsets) {
    const uint8_t *stored = of_offsets ? hx_panel_offsets(block) : hx_panel_scales(block, group);
    if (block.format->scale_type == HX_U8) {
        __m256i exponents = _mm256_cvtepu8_epi32(half_of_bytes(stored, half)), one = _mm256_set1_epi32(1);
        __m256i subnormal = _mm256_sllv_epi32(_mm256_set1_epi32(1 << 21), _mm256_min_epi32(exponents, one));
        return _mm256_castsi256_ps(
            _mm256_max_epi32(_mm256_slli_epi32(_mm256_sub_epi32(exponents, one), 23), subnormal));
    }
    __m256 scales = load_floats(block.format->scale_type, stored, half * LANES);
    if (!block.format->has_factors)
        return scales;
    __m256i factors = _mm256_cvtepi8_epi32(half_of_bytes(hx_panel_factors(block, group, of_offsets), half));
    if (hx_has_nibble_factors(block.format))
        factors = _mm256_and_si256(of_offsets ? _mm256_srli_epi32(factors, 4) : factors, _mm256_set1_epi32(15));
    return _mm256_mul_ps(scales, _mm256_cvtepi32_ps(factors));
}

INLINE __m256i step_of(weight_block block, size_t step, size_t half) {
    return block.is_packed ? unpack_step(block.packed, step, half) : block.unpacked->steps[step][half];
}

INLINE __m256 scales_of(weight_block block, size_t group, size_t half) {
    return block.is_packed ? read_scales(block.packed, group, half, false) : block.unpacked->scales[group][half];
}

INLINE __m256 offsets_of(weight_block block, size_t group, size_t half) {
    if (!block.is_packed)
        return block.unpacked->offsets[group][half];
    __m256 offsets = read_scales(block.packed, group, half, true);
    int centre = centre_of(block.packed.format);
    return centre ? _mm256_fmadd_ps(scales_of(block, group, half), _mm256_set1_ps((float)centre), offsets) : offsets;
}

/* Each row's in both of its 16-bit lanes. */
INLINE __m256i read_zeros(hx_panel_block block, size_t group, size_t half) {
    __m128i bytes = half_of_bytes(hx_panel_zeros(block, group), half);
    return _mm256_cvtepu8_epi16(_mm_unpacklo_epi8(bytes, bytes));
}

INLINE __m256i zeros_of(weight_block block, size_t group, size_t half) {
    return block.is_packed ? read_zeros(block.packed, group, half) : block.unpacked->zeros[group][half];
}

/* ---- Products ---- */

/* The order of a group's runs. Where it can, it takes both nibbles of a byte while that is loaded. */
INLINE size_t run_at(size_t groups, size_t group, size_t index) {
    return groups == 1 ? index / 2 + index % 2 * 4 : 4 * group + index;
}

/* Adds a group's whole-number sums to the running ones. Both paths use it, which is why their bits agree. */
INLINE __m256 add_group(__m256 sums, __m256i whole, weight_block block, size_t group, size_t half,
                        const input_block *input) {
    __m256 scales = _mm256_mul_ps(scales_of(block, group, half), _mm256_set1_ps(input->scale));
    if (block.packed.format->has_offsets)
        sums = _mm256_fmadd_ps(offsets_of(block, group, half), input_sum(block.packed.format, group, input), sums);
    return _mm256_fmadd_ps(_mm256_cvtepi32_ps(whole), scales, sums);
}

/* Up to so many input rows, unpacking a block for each hides behind the wait for memory. */
enum { MOST_STREAMED_ROWS = 3 };

/* The streams of avx2_product.h, left as a loop: there are too many encodings to unroll it for each. */
INLINE void multiply_packed(hx_type type, const hx_product *product) {
    const hx_code_format *format = hx_code_format_of(type);
    size_t bytes = HX_PANEL_ROWS * hx_span_bytes(format) / format->span, blocks = product->columns / HX_INPUT_BLOCK;
    size_t spacing = hx_divide_up(product->panels, STREAMS), gap = spacing * product->panel_bytes, rows = product->rows;
    for (size_t first = 0; first < spacing; first++) {
        size_t streams = hx_divide_up(product->panels - first, spacing);
        __m256 all_sums[MOST_STREAMED_ROWS][STREAMS][2];
        memset(all_sums, 0, rows * sizeof *all_sums);
        const input_block *input = product->input;
        for (size_t b = 0, row = 0; b < blocks; input++) {
            const uint8_t *panel = product->weights + first * product->panel_bytes;
            __m256(*sums)[2] = all_sums[row];
#pragma GCC unroll 1
            for (size_t s = 0; s < streams; s++, panel += gap) {
                weight_block block = {hx_panel_block_at(type, panel, b), true, NULL};
                prefetch(panel, b * bytes + PREFETCH_DISTANCE, bytes);
                UNROLL for (size_t group = 0; group < format->groups; group++) {
                    __m256i whole[1][2];
                    multiply_group(block, group, input, 1, whole);
                    sums[s][0] = add_group(sums[s][0], whole[0][0], block, group, 0, input);
                    sums[s][1] = add_group(sums[s][1], whole[0][1], block, group, 1, input);
                }
            }
            if (++row == rows) {
                row = 0;
                b++;
            }
        }
        for (size_t row = 0; row < rows; row++)
            for (size_t s = 0; s < streams; s++)
                memcpy(product->output + (row * product->panels + first + s * spacing) * HX_PANEL_ROWS,
                       all_sums[row][s], sizeof all_sums[row][s]);
    }
}

/* Each block of each tile fetches `lines` of the next piece, so that memory and arithmetic overlap. */
typedef struct fetcher {
    uintptr_t address;
    size_t lines, step;
} fetcher;

INLINE void multiply_tile(hx_type type, const piece *current, const unpacked_block *unpacked, const input_block *input,
                          size_t rows, float *restrict output, fetcher *ahead) {
    size_t blocks = current->count / HX_INPUT_BLOCK, stride = current->output_stride;
    input += current->first / HX_INPUT_BLOCK * rows;
    for (size_t b = 0; b < blocks; b++, input += rows) {
        for (size_t i = 0; i < ahead->lines; i++)
            fetch_and_advance(&ahead->address, ahead->step);
        weight_block block = {{.format = hx_code_format_of(type)}, false, unpacked + b};
        UNROLL for (size_t group = 0; group < block.packed.format->groups; group++) {
            __m256i whole[HX_INPUT_GROUP][2];
            multiply_group(block, group, input, rows, whole);
            UNROLL for (size_t row = 0; row < rows; row++) {
                float *sums = output + row * stride;
                __m256 low = add_group(_mm256_load_ps(sums), whole[row][0], block, group, 0, input + row);
                __m256 high = add_group(_mm256_load_ps(sums + LANES), whole[row][1], block, group, 1, input + row);
                _mm256_store_ps(sums, low);
                _mm256_store_ps(sums + LANES, high);
            }
        }
    }
}

INLINE void unpack(hx_panel_block packed, unpacked_block *unpacked) {
    weight_block block = {packed, true, NULL};
    UNROLL for (size_t i = 0; i < 2 * packed.format->groups; i++) {
        unpacked->scales[i / 2][i % 2] = scales_of(block, i / 2, i % 2);
        if (packed.format->has_offsets)
            unpacked->offsets[i / 2][i % 2] = offsets_of(block, i / 2, i % 2);
        if (packed.format->has_zeros)
            unpacked->zeros[i / 2][i % 2] = read_zeros(packed, i / 2, i % 2);
    }
    UNROLL for (size_t step = 0; step < STEPS; step++) {
        unpacked->steps[step][0] = unpack_step(packed, step, 0);
        unpacked->steps[step][1] = unpack_step(packed, step, 1);
    }
}

INLINE void multiply_unpacked(hx_type type, const hx_product *product, piece *current, const unpacked_block *unpacked) {
    size_t turns = hx_divide_up(product->rows, HX_INPUT_GROUP) * (current->count / HX_INPUT_BLOCK);
    uint32_t share = (uint32_t)current->upcoming_size / HX_MAX((uint32_t)turns, 1U) + 1;
    uint32_t lines = (share - 1) / CACHE_LINE + 1;
    fetcher ahead = {(uintptr_t)current->upcoming, lines, (share + lines - 1) / lines};
    for (size_t row = 0; row < product->rows; row += HX_INPUT_GROUP) {
        const input_block *input = (const input_block *)product->input + row * (product->columns / HX_INPUT_BLOCK);
        float *output = current->output + row * current->output_stride;
        size_t left = product->rows - row;
        if (left >= 4)
            multiply_tile(type, current, unpacked, input, 4, output, &ahead);
        else if (left == 3)
            multiply_tile(type, current, unpacked, input, 3, output, &ahead);
        else if (left == 2)
            multiply_tile(type, current, unpacked, input, 2, output, &ahead);
        else
            multiply_tile(type, current, unpacked, input, 1, output, &ahead);
    }
}

#define DEFINE_UNPACKED_PRODUCT(type)                                                                     \
    __attribute__((noinline)) static void multiply_like_##type(const hx_product *product, piece *current, \
                                                               const unpacked_block *unpacked) {          \
        multiply_unpacked(type, product, current, unpacked);                                              \
    }
UNPACKED_KINDS(DEFINE_UNPACKED_PRODUCT)

INLINE bool unpack_alike(const hx_code_format *a, const hx_code_format *b) {
    return a->groups == b->groups && a->has_offsets == b->has_offsets && a->has_zeros == b->has_zeros &&
           centre_of(a) == centre_of(b);
}

INLINE void multiply_piece(hx_type type, const hx_product *product, piece *current) {
    unpacked_block unpacked[PIECE_BLOCKS];
    for (size_t b = 0; b < current->count / HX_INPUT_BLOCK; b++)
        unpack(hx_panel_block_at(type, current->panel, current->first / HX_INPUT_BLOCK + b), unpacked + b);
#define MULTIPLY_IF_ALIKE(kind)                                         \
    if (unpack_alike(hx_code_format_of(type), hx_code_format_of(kind))) \
        multiply_like_##kind(product, current, unpacked);
    UNPACKED_KINDS(MULTIPLY_IF_ALIKE)
}

/* ---- As floats ---- */

INLINE void expand_half(hx_panel_block block, size_t half, float *values) {
    const hx_code_format *format = block.format;
    __m256i levels[HX_RUNS];
    UNROLL for (size_t run = 0; run < HX_RUNS; run++) {
        levels[run] = levels_of(block, run, half);
    }
    for (size_t group = 0, run = 0; group < format->groups; group++) {
        __m256 scales = read_scales(block, group, half, false);
        __m256 offsets = format->has_offsets ? read_scales(block, group, half, true) : scales;
        __m256i zeros =
            format->has_zeros ? _mm256_srli_epi32(read_zeros(block, group, half), 16) : _mm256_set1_epi32(format->zero);
        size_t end = (group + 1) * HX_RUNS / format->groups;
#pragma GCC unroll 1
        for (; run < end; run++) {
            UNROLL for (size_t i = 0; i < HX_CODE_WORD; i++, values += HX_PANEL_ROWS) {
                __m256i level = _mm256_and_si256(_mm256_srli_epi32(levels[run], 8 * (int)i), _mm256_set1_epi32(255));
                __m256 value = _mm256_mul_ps(scales, _mm256_cvtepi32_ps(_mm256_sub_epi32(level, zeros)));
                _mm256_storeu_ps(values, format->has_offsets ? _mm256_add_ps(value, offsets) : value);
            }
        }
    }
}

INLINE void expand(hx_type type, const void *panel, size_t first, size_t count, float *values) {
    for (size_t column = 0; column < count; column += HX_INPUT_BLOCK) {
#pragma GCC unroll 1
        for (size_t half = 0; half < 2; half++)
            expand_half(hx_panel_block_at(type, panel, (first + column) / HX_INPUT_BLOCK), half,
                        values + column * HX_PANEL_ROWS + half * LANES);
    }
}

#define DEFINE_KERNELS(name, type)                                                                      \
    static void multiply_piece_##name(const hx_product *product, piece *current,                        \
                                      __attribute__((unused)) const void *context) {                    \
        multiply_piece(type, product, current);                                                         \
    }                                                                                                   \
    static void multiply_##name(const hx_product *product) {                                            \
        if (product->rows <= MOST_STREAMED_ROWS)                                                        \
            multiply_packed(type, product);                                                             \
        else                                                                                            \
            for_each_piece(product, (size_t)PIECE_BLOCKS *HX_INPUT_BLOCK, multiply_piece_##name, NULL); \
    }

#define DEFINE_EXPAND(name, type)                                                             \
    static void expand_##name(const void *panel, size_t first, size_t count, float *values) { \
        expand(type, panel, first, count, values);                                            \
    }

#endif
