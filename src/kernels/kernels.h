/* The table of kernels: plain C first, then overwritten per instruction set. Kernels neither allocate nor start
 * threads. Within one table, an output's bits never depend on how many rows or panels share the call. */
#ifndef HX_KERNELS_KERNELS_H
#define HX_KERNELS_KERNELS_H

#include "kernels/panel.h"
#include "kernels/spatial.h"
#include "tensor/activation.h"

/* ---- Matrix products ---- */

/* The form in which a product wants its input rows. */
typedef enum hx_input_form { HX_INPUT_F32, HX_INPUT_I8, HX_INPUT_I16, HX_INPUT_DOT, HX_INPUT_FORM_COUNT } hx_input_form;

enum {
    HX_INPUT_BLOCK = 32, /* values that share a scale */
    HX_INPUT_GROUP = 4,  /* rows whose blocks are interleaved */
    HX_EXPAND_COLUMNS = 256
};

/* Levels are multiplied unsigned. The whole sums in these blocks take their zero back out, and `sum`, which is that of
 * the values times the scale, meets the weights' offsets. */

/* For narrow weights. Index [0] sums the values whose position modulo 4 is 0 or 1, and [1] the others: one 16-bit lane
 * each. */
typedef struct hx_i8_block {
    int8_t values[HX_INPUT_BLOCK];
    int16_t half_sums_by_minus_32[2][2];
    int16_t sums_by_minus_8[2];
    float scale, sum;
} hx_i8_block;

/* For wide weights, whose products with bytes would saturate. It costs no more than working around that. The middle two
 * of every four values swap places, to meet the low and then the high bytes of a run's 16-bit halves. */
typedef struct hx_i16_block {
    int16_t values[HX_INPUT_BLOCK];
    int32_t sum_by_minus_128;
    float scale, sum;
} hx_i16_block;

/* For instructions that add products of bytes straight into 32 bits. */
typedef struct hx_dot_block {
    int8_t values[HX_INPUT_BLOCK];
    int32_t sum_by_minus_8, sum_by_minus_128;
    int16_t negated_half_sums[2];
    float scale, sum;
} hx_dot_block;

static inline size_t hx_input_block_bytes(hx_input_form form) {
    return form == HX_INPUT_I8    ? sizeof(hx_i8_block)
           : form == HX_INPUT_I16 ? sizeof(hx_i16_block)
                                  : sizeof(hx_dot_block);
}

/* Rounded rows are stored in groups of four (the last may be smaller), each as [block][row]. */
typedef struct hx_input_row {
    size_t first, stride; /* in blocks */
} hx_input_row;

static inline hx_input_row hx_input_row_at(size_t row, size_t rows, size_t blocks) {
    size_t group = row - row % HX_INPUT_GROUP;
    return (hx_input_row){group * blocks + row % HX_INPUT_GROUP, HX_MIN(HX_INPUT_GROUP, rows - group)};
}

/* output[r][16p + i] = input row r . row i of panel p. The sum runs over the columns, or their blocks, in order. */
typedef struct hx_product {
    const uint8_t *weights;
    size_t panels, panel_bytes;
    size_t columns;
    const void *input;
    size_t rows;
    float *output;       /* [rows][16 * panels], aligned to 32 bytes */
    size_t input_stride; /* of float rows that lie further apart than `columns`; else 0 */
} hx_product;

static inline size_t hx_float_stride(const hx_product *product) {
    return product->input_stride ? product->input_stride : product->columns;
}

/* The same for coded rows and byte panels. The sums of (code - zero) * (code - zero) are exact, and are then multiplied
 * by the product of the two scales. */
typedef struct hx_integer_product {
    const uint8_t *weights;
    size_t panels, columns;
    const float *scales;  /* [16 * panels] */
    const int16_t *zeros; /* likewise, and of the panels' signed codes */
    const uint8_t *input;
    size_t rows;
    float *output;        /* [rows][16 * panels] */
    size_t output_stride; /* of rows that lie further apart than that; else 0 */
    const float *bias;    /* optional, [16 * panels]: added last */
} hx_integer_product;

static inline size_t hx_integer_stride(const hx_integer_product *product) {
    return product->output_stride ? product->output_stride : product->panels * HX_PANEL_ROWS;
}

/* Gives up to HX_EXPAND_COLUMNS columns of a panel as floats, [column][row]. `first` is a multiple of that. */
typedef void hx_expand_kernel(const void *panel, size_t first, size_t count, float *values);

typedef struct hx_weight_kernels {
    hx_input_form input;
    void (*multiply)(const hx_product *product); /* NULL where `multiply_expanded` does it */
    hx_expand_kernel *expand;
} hx_weight_kernels;

/* ---- Attention ---- */

/* A tile holds one head at 32 positions: keys as [head_size][position], values as [position][head_size]. Here a head's
 * size is a multiple of 8, and padded with zeros to get there. An I8 tile ends with a float scale for each position. */
enum { HX_TILE_POSITIONS = 32, HX_HEAD_STEP = 8, HX_TILE_STREAMS = 4 };

static inline float *hx_tile_scales(const void *tile, size_t head_size) {
    return (float *)((const int8_t *)tile + HX_TILE_POSITIONS * head_size);
}

typedef struct hx_tile_job {
    const void *tile;
    size_t head_size, rows;
    float *heads;  /* [rows][head_size] */
    float *scores; /* [rows][score_stride], from the tile's first position */
    size_t score_stride;
    size_t first, end; /* the positions of the tile that `mix` reads */
    /* Worth fetching meanwhile: from each address, a quarter of the bytes of a tile. */
    const uint8_t *upcoming[HX_TILE_STREAMS];
} hx_tile_job;

typedef struct hx_cache_kernels {
    /* Writes one position. Values beyond the type's range are clamped to it. */
    void (*store)(const float *key, const float *value, size_t head_size, size_t position, void *key_tile,
                  void *value_tile);
    /* scores = heads . keys, at all 32 positions. */
    void (*score)(const hx_tile_job *job);
    /* heads += scores . values, position by position. It may overwrite the scores. */
    void (*mix)(const hx_tile_job *job);
    /* Unless NULL, every key and query goes through this first. It keeps their products, and spreads a few large
     * channels over all, so that they do not set the scale for the rest. */
    void (*spread)(float *head, size_t head_size);
} hx_cache_kernels;

/* ---- The delta rule ---- */

/* One token of one head, with S = decay * before: after = S + key' * strength * (value - key . S), and
 * answer = query . after. The states are [key_size][value_size], and may be one. */
typedef struct hx_delta_step {
    size_t key_size, value_size;
    const float *query, *key, *value;
    float decay, strength;
    const float *before;
    float *after, *answer;
} hx_delta_step;

/* ---- The table ---- */

typedef struct hx_kernels {
    const char *name;

    hx_weight_kernels weights[HX_TYPE_COUNT];
    /* A product of float input with any weights. */
    void (*multiply_expanded)(const hx_product *product, hx_expand_kernel *expand);
    /* Writes every `stride`-th block. A NaN or infinity spoils its block's scale, and so the result. */
    void (*round_input[HX_INPUT_FORM_COUNT])(const float *row, size_t blocks, void *rounded, size_t stride);

    void (*multiply_integers)(const hx_integer_product *product);
    /* Widens range[0] and range[1] to hold the values. It ignores NaN. */
    void (*widen_range)(const float *values, size_t count, float range[2]);
    /* Rounds to even, and saturates. NaN becomes code 0. */
    void (*round_to_codes)(const float *values, size_t count, hx_coding coding, uint8_t *codes);
    /* The way back. With `adds` the results are added to the values. */
    void (*decode)(const uint8_t *codes, size_t count, hx_coding coding, bool adds, float *values);

    hx_spatial_kernels spatial;

    hx_cache_kernels cache[HX_TYPE_COUNT];
    /* Replaces each score by exp(score - max) and returns their sum. `count` is a multiple of 32. Scores of -infinity
     * on either side, in whole multiples of 32, leave the sum's bits as they are. */
    float (*exponentiate)(float *scores, size_t count, float *max);

    void (*delta_step)(const hx_delta_step *step);

    /* An output may be one of the inputs. */
    void (*add)(const float *a, const float *b, size_t count, float *sum);
    /* total = total * total_scale + part * part_scale */
    void (*blend)(float *total, float total_scale, const float *part, float part_scale, size_t count);
    /* activation(x), times `factors` unless that is NULL. */
    void (*activate[HX_ACTIVATION_COUNT])(const float *x, const float *factors, size_t count, float *output);
    void (*rms_norm)(const float *row, const float *weight, size_t count, float epsilon, float *output);
    /* `bias` may be NULL. */
    void (*layer_norm)(const float *row, const float *weight, const float *bias, size_t count, float epsilon,
                       float *output);
    void (*scale)(const float *values, float factor, size_t count, float *output);
    /* Turns `pairs` pairs by their angles. A pair is (i, i + pairs), or with `adjacent` (2i, 2i + 1). */
    void (*rotate)(const float *head, const float *cosines, const float *sines, size_t pairs, bool adjacent,
                   float *output);
} hx_kernels;

/* The best kernels that this CPU runs, up to the level named; "auto" sets no ceiling. */
hx_kernels hx_kernels_choose(const char *ceiling);

void hx_install_c_products(hx_kernels *kernels);
void hx_install_c_codes(hx_kernels *kernels);
void hx_install_c_integers(hx_kernels *kernels);
void hx_install_c_attention(hx_kernels *kernels);
void hx_install_c_elementwise(hx_kernels *kernels);
void hx_install_c_spatial(hx_kernels *kernels);

void hx_install_avx2_float_products(hx_kernels *kernels);
void hx_install_avx2_rounding(hx_kernels *kernels);
void hx_install_avx2_narrow_codes(hx_kernels *kernels);
void hx_install_avx2_wide_codes(hx_kernels *kernels);
void hx_install_avx2_integers(hx_kernels *kernels);
void hx_install_avx2_attention(hx_kernels *kernels);
void hx_install_avx2_delta(hx_kernels *kernels);
void hx_install_avx2_elementwise(hx_kernels *kernels);
void hx_install_avx2_spatial(hx_kernels *kernels);

void hx_install_avxvnni_codes(hx_kernels *kernels);
void hx_install_avxvnni_integers(hx_kernels *kernels);

void hx_install_avx512_float_products(hx_kernels *kernels);
void hx_install_avx512_elementwise(hx_kernels *kernels);
void hx_install_avx512_integers(hx_kernels *kernels);
void hx_install_avx512_rounding(hx_kernels *kernels);
void hx_install_avx512_codes(hx_kernels *kernels);
void hx_install_avx512_attention(hx_kernels *kernels);
void hx_install_avx512_spatial(hx_kernels *kernels);

#endif
