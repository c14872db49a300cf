/* Exact products of 8-bit codes. The instruction adds bytes straight into 32 bits, so no panel needs widening, and the
 * zeros are taken out of the finished sums. */
#include "kernels/decode.h"
#include "kernels/x86/avx512_tiles.h"

enum { WORD_BYTES = HX_CODE_WORD * HX_PANEL_ROWS, WIDE_BYTES = 64 };

/* A few panels, against the rows from `input` on. */
typedef struct integer_tile {
    __m512i zeros[TILE_PANELS], negated_sums[TILE_PANELS]; /* of each row's codes, less its zero */
    const uint8_t *weights, *input;
    const float *scales, *bias;
    float *output;
    size_t columns, panel_bytes, output_stride;
    bool has_zeros;
    fetcher next;
} integer_tile;

static int32_t sum_of_codes(const uint8_t *codes, size_t count) {
    __m512i sums = _mm512_setzero_si512();
    for (size_t i = 0; i < count; i += WIDE_BYTES) {
        __mmask64 wanted = count - i < WIDE_BYTES ? (1ULL << (count - i)) - 1 : ~0ULL;
        sums = add_byte_dots(sums, _mm512_maskz_loadu_epi8(wanted, codes + i), _mm512_set1_epi8(1));
    }
    return _mm512_reduce_add_epi32(sums);
}

INLINE void store_tile(const integer_tile *tile, const __m512i *sums, size_t rows, size_t panels) {
    const uint8_t *codings = (const uint8_t *)hx_coding_of(tile->input, tile->columns);
    const float *scales = tile->scales, *bias = tile->bias;
    size_t input_stride = hx_coded_row_bytes(tile->columns), output_stride = tile->output_stride;
    float *output = tile->output;
    UNROLL for (size_t panel = 0; panel < panels; panel++) {
        __m512 own_scales = _mm512_loadu_ps(scales + panel * WIDE_LANES);
        __m512 shift = bias ? _mm512_loadu_ps(bias + panel * WIDE_LANES) : _mm512_set1_ps(-0.0F);
        UNROLL for (size_t row = 0; row < rows; row++) {
            __m512 scale = _mm512_set1_ps(((const hx_coding *)(codings + row * input_stride))->scale);
            __m512 scaled =
                _mm512_mul_ps(_mm512_cvtepi32_ps(sums[row * panels + panel]), _mm512_mul_ps(scale, own_scales));
            _mm512_storeu_ps(output + row * output_stride + panel * WIDE_LANES, _mm512_add_ps(scaled, shift));
        }
    }
}

INLINE void multiply_integer_tile(integer_tile *tile, const int32_t *input_sums, size_t rows, size_t panels) {
    __m512i sums[TILE_ROWS * TILE_PANELS];
    size_t stride = hx_coded_row_bytes(tile->columns), gap = tile->panel_bytes;
    size_t words = hx_divide_up(tile->columns, HX_CODE_WORD);
    const uint8_t *weights = tile->weights, *input[] = {tile->input, tile->input + (rows > 3 ? 3 * stride : 0)};
    fetcher next = tile->next;
    UNROLL_TILE for (size_t i = 0; i < rows * panels; i++) {
        const hx_coding *coding = hx_coding_of(tile->input + i / panels * stride, tile->columns);
        sums[i] = _mm512_mullo_epi32(tile->negated_sums[i % panels], _mm512_set1_epi32(coding->zero));
    }
    for (size_t word = 0; word < words; word++, weights += WORD_BYTES) {
        __m512i lanes[TILE_PANELS];
        if (word % STEPS_PER_FETCH == 0)
            fetch_what_is_due(&next, panels, gap);
        UNROLL for (size_t panel = 0; panel < panels; panel++) {
            lanes[panel] = _mm512_loadu_si512(weights + panel * gap);
        }
        UNROLL for (size_t row = 0; row < rows; row++) {
            __m512i values = broadcast_word(input[row / 3] + row % 3 * stride);
            UNROLL for (size_t panel = 0; panel < panels; panel++) {
                sums[row * panels + panel] = add_byte_dots(sums[row * panels + panel], values, lanes[panel]);
            }
        }
        input[0] += HX_CODE_WORD;
        input[1] += HX_CODE_WORD;
    }
    if (tile->has_zeros) {
        UNROLL_TILE for (size_t i = 0; i < rows * panels; i++) {
            __m512i input_sum = _mm512_set1_epi32(input_sums[i / panels]);
            sums[i] = _mm512_sub_epi32(sums[i], _mm512_mullo_epi32(tile->zeros[i % panels], input_sum));
        }
    }
    store_tile(tile, sums, rows, panels);
    tile->next = next;
}

static void multiply_panels(const hx_integer_product *product, size_t first, size_t panels) {
    size_t columns = product->columns, stride = hx_coded_row_bytes(columns);
    integer_tile tile = {
        .weights = (const uint8_t *)hx_byte_panel_at(product->weights, first, columns)->codes,
        .input = product->input,
        .scales = product->scales + first * HX_PANEL_ROWS,
        .bias = product->bias ? product->bias + first * HX_PANEL_ROWS : NULL,
        .output = product->output + first * HX_PANEL_ROWS,
        .columns = columns,
        .panel_bytes = hx_panel_bytes(HX_I8, columns),
        .output_stride = hx_integer_stride(product),
        .next = fetcher_for(hx_byte_panel_at(product->weights, first + panels, columns), WORD_BYTES, product->rows),
    };
    tile.next.due += sizeof(hx_byte_panel);
    for (size_t panel = 0; panel < panels; panel++) {
        __m512i zeros = _mm512_cvtepi16_epi32(load_bytes(product->zeros + (first + panel) * HX_PANEL_ROWS));
        __m512i sums = _mm512_loadu_si512(hx_byte_panel_at(product->weights, first + panel, columns)->sums);
        tile.zeros[panel] = zeros;
        tile.negated_sums[panel] = _mm512_sub_epi32(_mm512_mullo_epi32(zeros, _mm512_set1_epi32((int)columns)), sums);
        tile.has_zeros |= _mm512_test_epi32_mask(zeros, zeros) != 0;
    }
    for (size_t left = product->rows, rows; left; left -= rows) {
        int32_t input_sums[TILE_ROWS] = {0};
        rows = tile_height(left, TILE_ROWS);
        for (size_t row = 0; tile.has_zeros && row < rows; row++)
            input_sums[row] = sum_of_codes(tile.input + row * stride, columns);
#define TILE(height, width) multiply_integer_tile(&tile, input_sums, height, width)
        WITH_TILE_SIZE(rows, panels, TILE);
#undef TILE
        tile.input += rows * stride;
        tile.output += rows * tile.output_stride;
    }
}

static void multiply_integers(const hx_integer_product *product) {
    for (size_t first = 0, panels; first < product->panels; first += panels) {
        panels = tile_width(product->panels - first);
        multiply_panels(product, first, panels);
    }
}

static void widen_range(const float *values, size_t count, float range[2]) {
    __m512 lowest = _mm512_set1_ps(range[0]), highest = _mm512_set1_ps(range[1]);
    size_t done = 0;
    for (; done + WIDE_LANES <= count; done += WIDE_LANES) {
        lowest = _mm512_min_ps(_mm512_loadu_ps(values + done), lowest);
        highest = _mm512_max_ps(_mm512_loadu_ps(values + done), highest);
    }
    __m512 last = _mm512_mask_loadu_ps(lowest, first_wide_lanes(count - done), values + done);
    range[0] = _mm512_reduce_min_ps(_mm512_min_ps(last, lowest));
    range[1] = _mm512_reduce_max_ps(_mm512_mask_max_ps(highest, first_wide_lanes(count - done), last, highest));
}

/* Packing saturates, so only what would overflow an integer is held back before. */
INLINE __m512i wide_codes(const float *values, size_t left, hx_coding coding) {
    __m512i whole[4];
    UNROLL for (size_t i = 0; i < HX_COUNT(whole); i++) {
        size_t first = HX_MIN(i * WIDE_LANES, left);
        __m512 centred = _mm512_div_ps(load_wide_part(values + first, left - first), _mm512_set1_ps(coding.scale));
        whole[i] = _mm512_add_epi32(_mm512_cvtps_epi32(_mm512_min_ps(_mm512_set1_ps(UINT8_MAX), centred)),
                                    _mm512_set1_epi32(coding.zero));
    }
    __m512i codes = _mm512_packus_epi16(_mm512_packs_epi32(whole[0], whole[1]), _mm512_packs_epi32(whole[2], whole[3]));
    return _mm512_permutexvar_epi32(_mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), codes);
}

static void round_to_codes(const float *values, size_t count, hx_coding coding, uint8_t *codes) {
    size_t done = 0;
    for (; done + WIDE_BYTES <= count; done += WIDE_BYTES)
        _mm512_storeu_si512(codes + done, wide_codes(values + done, WIDE_BYTES, coding));
    if (done < count)
        _mm512_mask_storeu_epi8(codes + done, (1ULL << (count - done)) - 1,
                                wide_codes(values + done, count - done, coding));
}

void hx_install_avx512_integers(hx_kernels *kernels) {
    kernels->multiply_integers = multiply_integers;
    kernels->widen_range = widen_range;
    kernels->round_to_codes = round_to_codes;
    kernels->decode = decode;
}
