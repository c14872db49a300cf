/* Exact products of 8-bit codes. A panel without zeros is multiplied byte by byte, unless that could saturate. Any
 * other is widened to 16 bits first. The file that includes this first defines add_byte_products and
 * BYTE_PRODUCTS_ARE_EXACT. */
#ifndef HX_KERNELS_X86_AVX2_INTEGER_PRODUCT_H
#define HX_KERNELS_X86_AVX2_INTEGER_PRODUCT_H

#include "kernels/x86/avx2_product.h"

enum { TILE_ROWS = 5, LONGEST_STRIP = 384, WIDE_STRIP = 128, WORD_BYTES = HX_CODE_WORD * HX_PANEL_ROWS };

/* Some words of one panel, against the rows from `input` on. */
typedef struct integer_tile {
    const __m256i *weights; /* [word][half]; when widened, [word][even or odd columns][half] */
    const uint8_t *input, *codings;
    float *output;
    size_t words, input_stride, output_stride;
    bool starts, ends; /* between strips the output holds the sums as integers */
    __m256i negated_sums[2];
    const float *scales, *bias;
    uintptr_t fetched;
    size_t fetch_step;
} integer_tile;

typedef enum word_part { ALL_BYTES, EVEN_BYTES, ODD_BYTES } word_part;

INLINE __m256i add_products(word_part part, __m256i sums, __m256i input, __m256i weights) {
    if (part == ALL_BYTES)
        return add_byte_products(sums, input, weights);
    input = part == EVEN_BYTES ? _mm256_and_si256(input, _mm256_set1_epi16(255)) : _mm256_srli_epi16(input, 8);
    return _mm256_add_epi32(sums, _mm256_madd_epi16(input, weights));
}

INLINE void add_word(word_part part, const __m256i *weights, const uint8_t *input, size_t stride, size_t rows,
                     __m256i sums[][2]) {
    __m256i halves[] = {load_bytes(weights), load_bytes(weights + 1)};
    PIN(halves[0]);
    PIN(halves[1]);
    UNROLL for (size_t row = 0; row < rows; row++) {
        __m256i values = broadcast_4_bytes(input + row * stride);
        PIN(values);
        UNROLL for (size_t half = 0; half < 2; half++) {
            sums[row][half] = add_products(part, sums[row][half], values, halves[half]);
            PIN(sums[row][half]);
        }
    }
}

INLINE void multiply_integer_tile(integer_tile *tile, size_t rows, bool by_bytes) {
    __m256i sums[TILE_ROWS][2];
    size_t stride = tile->input_stride, word = 0;
    UNROLL for (size_t i = 0; i < 2 * rows; i++) {
        const hx_coding *coding = (const hx_coding *)(tile->codings + i / 2 * stride);
        sums[i / 2][i % 2] = tile->starts
                                 ? _mm256_mullo_epi32(tile->negated_sums[i % 2], _mm256_set1_epi32(coding->zero))
                                 : load_bytes(tile->output + i / 2 * tile->output_stride + i % 2 * LANES);
    }
    for (; by_bytes && word + 4 <= tile->words; word += 4) {
        fetch_and_advance(&tile->fetched, tile->fetch_step);
        UNROLL for (size_t i = 0; i < 4; i++) {
            add_word(ALL_BYTES, tile->weights + 2 * (word + i), tile->input + HX_CODE_WORD * (word + i), stride, rows,
                     sums);
        }
    }
    for (; word < tile->words; word++) {
        const uint8_t *input = tile->input + HX_CODE_WORD * word;
        if (by_bytes) {
            add_word(ALL_BYTES, tile->weights + 2 * word, input, stride, rows, sums);
        } else {
            fetch_and_advance(&tile->fetched, tile->fetch_step);
            add_word(EVEN_BYTES, tile->weights + 4 * word, input, stride, rows, sums);
            add_word(ODD_BYTES, tile->weights + 4 * word + 2, input, stride, rows, sums);
        }
    }
    UNROLL for (size_t i = 0; i < 2 * rows; i++) {
        __m256 result = _mm256_castsi256_ps(sums[i / 2][i % 2]);
        if (tile->ends) {
            __m256 scale = _mm256_set1_ps(((const hx_coding *)(tile->codings + i / 2 * stride))->scale);
            result = _mm256_mul_ps(_mm256_cvtepi32_ps(sums[i / 2][i % 2]),
                                   _mm256_mul_ps(scale, _mm256_loadu_ps(tile->scales + i % 2 * LANES)));
            if (tile->bias)
                result = _mm256_add_ps(result, _mm256_loadu_ps(tile->bias + i % 2 * LANES));
        }
        _mm256_storeu_ps(tile->output + i / 2 * tile->output_stride + i % 2 * LANES, result);
    }
}

INLINE void multiply_tiles(integer_tile tile, size_t row_count, bool by_bytes) {
    tile.fetch_step = hx_divide_up((by_bytes ? (size_t)4 : 1) * WORD_BYTES, hx_divide_up(row_count, TILE_ROWS));
    for (size_t left = row_count, rows; left; left -= rows) {
        rows = tile_height(left, TILE_ROWS);
#define TILE(height) multiply_integer_tile(&tile, height, by_bytes)
        WITH_TILE_HEIGHT(rows, TILE);
#undef TILE
        tile.input += rows * tile.input_stride;
        tile.codings += rows * tile.input_stride;
        tile.output += rows * tile.output_stride;
    }
}

static __attribute__((noinline)) void multiply_widened(integer_tile tile, size_t rows, const __m256i zeros[2]) {
    _Alignas(CACHE_LINE) __m256i wide[4 * WIDE_STRIP];
    for (size_t first = 0; first < tile.words; first += WIDE_STRIP) {
        integer_tile part = tile;
        part.weights = wide;
        part.words = HX_MIN(WIDE_STRIP, tile.words - first);
        part.input += first * HX_CODE_WORD;
        part.fetched += first * WORD_BYTES;
        part.starts &= first == 0;
        part.ends &= first + part.words == tile.words;
        for (size_t half = 0; half < 2; half++) {
            __m256i doubled = _mm256_blend_epi16(zeros[half], _mm256_slli_epi32(zeros[half], 16), 0xAA);
            for (size_t word = 0; word < part.words; word++) {
                __m256i codes = load_bytes(tile.weights + 2 * (first + word) + half);
                wide[4 * word + half] = _mm256_sub_epi16(_mm256_srai_epi16(_mm256_slli_epi16(codes, 8), 8), doubled);
                wide[4 * word + 2 + half] = _mm256_sub_epi16(_mm256_srai_epi16(codes, 8), doubled);
            }
        }
        multiply_tiles(part, rows, false);
    }
}

static __attribute__((noinline)) void multiply_strip(const void *context, strip at) {
    const hx_integer_product *product = context;
    const hx_byte_panel *panel = hx_byte_panel_at(product->weights, at.panel, product->columns);
    integer_tile tile = {
        .weights = (const __m256i *)at.weights,
        .input = product->input + at.first * HX_CODE_WORD,
        .codings = (const uint8_t *)hx_coding_of(product->input, product->columns),
        .output = product->output + at.panel * HX_PANEL_ROWS,
        .words = at.count,
        .input_stride = hx_coded_row_bytes(product->columns),
        .output_stride = hx_integer_stride(product),
        .starts = at.first == 0,
        .ends = (at.first + at.count) * HX_CODE_WORD >= product->columns,
        .scales = product->scales + at.panel * HX_PANEL_ROWS,
        .bias = product->bias ? product->bias + at.panel * HX_PANEL_ROWS : NULL,
        .fetched = (uintptr_t)at.upcoming,
    };
    prefetch(panel, hx_panel_bytes(HX_I8, product->columns), sizeof *panel);
    __m256i zeros[2], all_zeros = load_bytes(product->zeros + at.panel * HX_PANEL_ROWS);
    for (size_t half = 0; half < 2; half++) {
        zeros[half] = _mm256_cvtepi16_epi32(load_16_bytes(product->zeros + at.panel * HX_PANEL_ROWS + half * LANES));
        tile.negated_sums[half] =
            _mm256_sub_epi32(_mm256_mullo_epi32(zeros[half], _mm256_set1_epi32((int)product->columns)),
                             load_bytes(panel->sums + half * LANES));
    }
    if ((BYTE_PRODUCTS_ARE_EXACT || panel->is_narrow) && _mm256_testz_si256(all_zeros, all_zeros))
        multiply_tiles(tile, product->rows, true);
    else
        multiply_widened(tile, product->rows, zeros);
}

static void multiply_integers(const hx_integer_product *product) {
    for_each_strip(product->weights + sizeof(hx_byte_panel), product->panels, hx_panel_bytes(HX_I8, product->columns),
                   hx_divide_up(product->columns, HX_CODE_WORD), LONGEST_STRIP, WORD_BYTES, product->rows,
                   multiply_strip, product);
}

#endif
