/* What the host hands to each kernel. This folder is compiled as GLSL, as CUDA and as C, so it keeps to what they
 * share: see common.h. A struct has no padding and at most 128 bytes, which is what Vulkan guarantees. An optional
 * address is 0 when absent. Sizes count floats unless they say otherwise. */
#ifndef HX_PROVIDERS_GPU_KERNELS_ARGUMENTS_H
#define HX_PROVIDERS_GPU_KERNELS_ARGUMENTS_H

#ifdef GL_core_profile
#define hx_address uvec2
#define uint32_t uint
#define HX_STRUCT(name) struct name
#else
#include <stdint.h>
typedef uint64_t hx_address;
#define HX_STRUCT(name)       \
    typedef struct name name; \
    struct name
#endif

/* The threads of a group. They meet only through shared memory, so the hardware's own lane count does not matter. */
#define HX_LANES 64U

/* As hx_activation. */
#define HX_GPU_RELU 1U
#define HX_GPU_SIGMOID 2U
#define HX_GPU_TANH 3U
#define HX_GPU_SILU 4U
#define HX_GPU_GELU 5U
#define HX_GPU_GELU_TANH 6U

/* ---- Light kernels ---- */

/* Rows of words. With `indices`, those say which rows of the source. */
#define HX_COPIES_PER_LANE 4U
HX_STRUCT(hx_copy_arguments) {
    hx_address source, target, indices;
    uint32_t rows, width, source_stride, target_stride;
};

/* activation(x) * factor, softly capped unless `cap` is 0, times `factors`, plus `terms`. */
HX_STRUCT(hx_map_arguments) {
    hx_address x, factors, terms, result;
    uint32_t count, activation;
    float factor, cap;
};

/* Its variants. Dimensions run from the innermost outwards, and a step of 0 broadcasts. */
#define HX_GPU_ADD 0U
#define HX_GPU_SUBTRACT 1U
#define HX_GPU_MULTIPLY 2U
#define HX_GPU_DIVIDE 3U
#define HX_GPU_RANK 8U
HX_STRUCT(hx_broadcast_arguments) {
    hx_address first, second, result;
    uint32_t count, rank;
    uint32_t sizes[HX_GPU_RANK], first_steps[HX_GPU_RANK], second_steps[HX_GPU_RANK];
};

/* Its variants. The scale and the bias are optional. */
#define HX_GPU_RMS_NORM 0U
#define HX_GPU_LAYER_NORM 1U
HX_STRUCT(hx_norm_arguments) {
    hx_address x, scale, bias, result;
    uint32_t rows, width, unused;
    float epsilon;
};

/* A table has `width` / 2 frequencies if its count of rows is 0. */
HX_STRUCT(hx_angles_arguments) {
    hx_address positions, lengths, table, long_table, result;
    uint32_t rows, width, table_rows, long_table_rows, long_above;
    float magnitude;
};

HX_STRUCT(hx_rope_arguments) {
    hx_address x, angles, result;
    uint32_t rows, width, head_size, pairs, adjacent, unused;
};

/* ---- Weights, in the layout of their file ---- */

/* The variants of the kernels that read them. */
#define HX_GPU_F32 1U
#define HX_GPU_F16 2U
#define HX_GPU_BF16 3U
#define HX_GPU_Q4_0 4U
#define HX_GPU_Q4_1 5U
#define HX_GPU_Q5_0 6U
#define HX_GPU_Q5_1 7U
#define HX_GPU_Q8_0 8U
#define HX_GPU_Q2_K 9U
#define HX_GPU_Q3_K 10U
#define HX_GPU_Q4_K 11U
#define HX_GPU_Q5_K 12U
#define HX_GPU_Q6_K 13U
#define HX_GPU_IQ4_NL 14U
#define HX_GPU_IQ4_XS 15U
#define HX_GPU_PLANES_4 16U
#define HX_GPU_PLANES_8 17U

/* Only planes, as hx_code_planes has them, use more than the codes and the first three sizes. */
HX_STRUCT(hx_gpu_matrix) {
    hx_address codes, scales, offsets, zeros;
    uint32_t rows, columns, row_bytes;
    uint32_t block_shift, blocks_per_row, zeros_per_row, scale_format;
    uint32_t sign_offset, zero, unused;
};

/* An id takes `id_words` words, of which the first is enough. */
HX_STRUCT(hx_embed_arguments) {
    hx_gpu_matrix table;
    hx_address ids, result;
    uint32_t count, id_words;
};

/* activation(x . weight' + bias) * factors + residual. `factors` may be the result's own memory. */
#define HX_FEW_OUTPUTS 4U
#define HX_TILE_OUTPUTS 64U
#define HX_TILE_TOKENS 32U
HX_STRUCT(hx_product_arguments) {
    hx_gpu_matrix weight;
    hx_address x, bias, factors, residual, result;
    uint32_t tokens, activation;
};

/* ---- Attention ---- */

/* The variants of attention, and the first two those of the store. */
#define HX_GPU_PAGES_F16 0U
#define HX_GPU_PAGES_F32 1U
#define HX_GPU_TEXTS 2U
#define HX_GPU_BATCH 3U

/* A layer's part of a page is [KV head][key tile, value tile]. A key tile is [quad][position] and a value tile
 * [position][quad], so that neighbouring lanes read neighbouring bytes of both. */
#define HX_GPU_PAGE_POSITIONS 32U
HX_STRUCT(hx_gpu_pages) {
    hx_address table; /* of addresses, [sequence][width] */
    hx_address positions, sequences;
    uint32_t width, layer_offset, tile_bytes, kv_heads;
};

HX_STRUCT(hx_store_arguments) {
    hx_gpu_pages pages;
    hx_address keys, values;
    uint32_t rows, head_size;
};

/* In a batch, each operand has four bits of `traits` that say along what it is broadcast. */
#define HX_GPU_ONE_ITEM 1U
#define HX_GPU_ONE_HEAD 2U
#define HX_GPU_ONE_QUERY 4U
#define HX_GPU_ONE_KEY 8U
#define HX_GPU_QUERY_TRAITS 0U
#define HX_GPU_KEY_TRAITS 4U
#define HX_GPU_VALUE_TRAITS 8U
#define HX_GPU_BIAS_TRAITS 12U
#define HX_GPU_MASK_IS_COUNTS 0x10000U
#define HX_GPU_IGNORES_NAN 0x20000U

/* A group takes up to four rows of one head. With several `slices` it takes a share of their keys, and gives what
 * hx_merge_arguments takes. Texts keep their offsets in `pages.positions` and their count in `pages.width`. A batch
 * keeps there its mask and the count of keys, and its bias in `pages.sequences`. */
#define HX_GROUP_QUERIES 4U
HX_STRUCT(hx_attention_arguments) {
    hx_gpu_pages pages;
    hx_address queries, keys, values, result;
    uint32_t rows, heads, key_size, value_size, group_rows, slices, window, item_rows, traits;
    float scale, softcap, padding_score;
};

/* For each head and slice: the weighted values, the highest score, and the total weight. */
HX_STRUCT(hx_merge_arguments) {
    hx_address parts, result;
    uint32_t heads, size, slices, unused;
};

#endif
