/* Element types and weight encodings. An encoding stores a row in blocks of several values. */
#ifndef HX_TENSOR_TYPE_H
#define HX_TENSOR_TYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum hx_type {
    HX_NO_TYPE,
    HX_F32,
    HX_F16,
    HX_BF16,
    HX_F64,
    HX_I8,
    HX_I16,
    HX_I32,
    HX_I64,
    HX_U8,
    HX_U16,
    HX_U32,
    HX_U64,
    HX_BOOL,   /* one byte, 0 or 1 */
    HX_STRING, /* an hx_string, whose bytes belong to the graph, the caller or the run */
    HX_Q4_0,
    HX_Q4_1,
    HX_Q5_0,
    HX_Q5_1,
    HX_Q8_0,
    HX_Q2_K,
    HX_Q3_K,
    HX_Q4_K,
    HX_Q5_K,
    HX_Q6_K,
    HX_IQ4_NL,
    HX_IQ4_XS,
    HX_MXFP4,
    /* What the codes of ONNX and MLX files become: see tensor/code_format.h */
    HX_INT4,
    HX_INT4_ZERO,
    HX_INT4_ZERO_16,
    HX_INT8_ZERO,
    HX_INT8_ZERO_16,
    HX_AFFINE4,
    HX_AFFINE4_F16,
    HX_AFFINE4_BF16,
    HX_AFFINE8,
    /* Without tuned kernels: see tensor/rare_encodings.h */
    HX_IQ1_S,
    HX_IQ1_M,
    HX_IQ2_XXS,
    HX_IQ2_XS,
    HX_IQ2_S,
    HX_IQ3_XXS,
    HX_IQ3_S,
    HX_TQ1_0,
    HX_TQ2_0,
    HX_TYPE_COUNT
} hx_type;

typedef struct hx_type_info {
    const char *name;
    size_t block_values, block_bytes;
} hx_type_info;

const hx_type_info *hx_type_info_of(hx_type type);

static inline const char *hx_type_name(hx_type type) {
    return hx_type_info_of(type)->name;
}

/* The floats that weights come in. */
static inline bool hx_type_is_float(hx_type type) {
    return type == HX_F32 || type == HX_F16 || type == HX_BF16;
}

static inline bool hx_type_is_byte(hx_type type) {
    return type == HX_I8 || type == HX_U8;
}

static inline bool hx_type_is_quantised(hx_type type) {
    return type >= HX_Q4_0;
}

static inline bool hx_type_is_rare(hx_type type) {
    return type >= HX_IQ1_S;
}

/* `count` is a whole number of blocks. */
static inline size_t hx_type_bytes(hx_type type, size_t count) {
    const hx_type_info *info = hx_type_info_of(type);
    return info->block_values == 1 ? count * info->block_bytes : count / info->block_values * info->block_bytes;
}

#endif
