/* The one formula behind every encoding that has tuned kernels:
 *
 *     value = scale * factor * (level - zero) + offset * offset_factor
 *
 * A level is an unsigned code, or what a table gives for it. Codes come in blocks of 32, and a span of blocks shares a
 * scale and an offset. A block is one group, or two of 16, and each group has its own factors and zero. */
#ifndef HX_TENSOR_CODE_FORMAT_H
#define HX_TENSOR_CODE_FORMAT_H

#include "tensor/type.h"

enum { HX_CODE_BLOCK = 32, HX_LONGEST_SPAN = 8 };

typedef enum hx_levels { HX_PLAIN_LEVELS, HX_IQ4_LEVELS, HX_FP4_LEVELS } hx_levels;

typedef struct hx_code_format {
    size_t bits; /* 0 for any other kind of encoding */
    size_t span, groups;
    hx_type scale_type; /* of offsets too. U8 is 2 to the power of (byte - 128) */
    int zero;
    bool has_zeros; /* a byte for each group, instead of `zero` */
    bool has_offsets, has_factors;
    hx_levels levels;
} hx_code_format;

static inline const hx_code_format *hx_code_format_of(hx_type type) {
    static const hx_code_format formats[HX_TYPE_COUNT] = {
        [HX_Q4_0] = {4, 1, 1, HX_F16, .zero = 8},
        [HX_Q4_1] = {4, 1, 1, HX_F16, .has_offsets = true},
        [HX_Q5_0] = {5, 1, 1, HX_F16, .zero = 16},
        [HX_Q5_1] = {5, 1, 1, HX_F16, .has_offsets = true},
        [HX_Q8_0] = {8, 1, 1, HX_F16, .zero = 128},
        [HX_Q2_K] = {2, 8, 2, HX_F16, .has_offsets = true, .has_factors = true},
        [HX_Q3_K] = {3, 8, 2, HX_F16, .zero = 4, .has_factors = true},
        [HX_Q4_K] = {4, 8, 1, HX_F16, .has_offsets = true, .has_factors = true},
        [HX_Q5_K] = {5, 8, 1, HX_F16, .has_offsets = true, .has_factors = true},
        [HX_Q6_K] = {6, 8, 2, HX_F16, .zero = 32, .has_factors = true},
        [HX_IQ4_NL] = {4, 1, 1, HX_F16, .zero = 128, .levels = HX_IQ4_LEVELS},
        [HX_IQ4_XS] = {4, 8, 1, HX_F16, .zero = 128, .has_factors = true, .levels = HX_IQ4_LEVELS},
        [HX_MXFP4] = {4, 1, 1, HX_U8, .zero = 16, .levels = HX_FP4_LEVELS},
        [HX_INT4] = {4, 1, 1, HX_F32, .zero = 8},
        [HX_INT4_ZERO] = {4, 1, 1, HX_F32, .has_zeros = true},
        [HX_INT4_ZERO_16] = {4, 1, 2, HX_F32, .has_zeros = true},
        [HX_INT8_ZERO] = {8, 1, 1, HX_F32, .has_zeros = true},
        [HX_INT8_ZERO_16] = {8, 1, 2, HX_F32, .has_zeros = true},
        [HX_AFFINE4] = {4, 1, 1, HX_F32, .has_offsets = true},
        [HX_AFFINE4_F16] = {4, 2, 1, HX_F16, .has_offsets = true},
        [HX_AFFINE4_BF16] = {4, 2, 1, HX_BF16, .has_offsets = true},
        [HX_AFFINE8] = {8, 1, 1, HX_F32, .has_offsets = true},
    };
    return &formats[type];
}

/* Each calls `X(name, type)` for its encodings. The levels of wide ones take a whole byte. */
/* clang-format off */
#define HX_NARROW_TYPES(X)                                                                                \
    X(q4_0, HX_Q4_0) X(q4_1, HX_Q4_1) X(q5_0, HX_Q5_0) X(q5_1, HX_Q5_1) X(q2_k, HX_Q2_K) X(q3_k, HX_Q3_K) \
    X(q4_k, HX_Q4_K) X(q5_k, HX_Q5_K) X(q6_k, HX_Q6_K) X(mxfp4, HX_MXFP4) X(int4, HX_INT4)                \
    X(int4_zero, HX_INT4_ZERO) X(int4_zero_16, HX_INT4_ZERO_16) X(affine4, HX_AFFINE4)                    \
    X(affine4_f16, HX_AFFINE4_F16) X(affine4_bf16, HX_AFFINE4_BF16)
#define HX_WIDE_TYPES(X)                                                                  \
    X(q8_0, HX_Q8_0) X(iq4_nl, HX_IQ4_NL) X(iq4_xs, HX_IQ4_XS) X(int8_zero, HX_INT8_ZERO) \
    X(int8_zero_16, HX_INT8_ZERO_16) X(affine8, HX_AFFINE8)
/* clang-format on */
#define HX_CODE_TYPES(X) HX_NARROW_TYPES(X) HX_WIDE_TYPES(X)

static inline bool hx_is_wide(const hx_code_format *format) {
    return format->bits == 8 || format->levels == HX_IQ4_LEVELS;
}

/* The 16 levels of a format that has a table. FP4's are doubled, and its scales halved, to make them whole. */
static inline const uint8_t *hx_level_table(const hx_code_format *format) {
    static const uint8_t iq4[16] = {1, 24, 45, 63, 79, 93, 106, 118, 129, 141, 153, 166, 181, 197, 217, 241};
    static const uint8_t fp4[16] = {16, 17, 18, 19, 20, 22, 24, 28, 16, 15, 14, 13, 12, 10, 8, 4};
    return format->levels == HX_IQ4_LEVELS ? iq4 : fp4;
}

static inline int hx_level_of(const hx_code_format *format, uint8_t code) {
    return format->levels ? hx_level_table(format)[code] : code;
}

static inline size_t hx_scale_bytes(const hx_code_format *format) {
    return format->scale_type == HX_F32 ? 4 : format->scale_type == HX_U8 ? 1 : 2;
}

/* Without factors, each group has a scale of its own. */
static inline size_t hx_scale_count(const hx_code_format *format) {
    return format->has_factors ? 1 : format->groups;
}

/* Of a span's scales, followed by its offset. */
static inline size_t hx_span_head_bytes(const hx_code_format *format) {
    return (hx_scale_count(format) + format->has_offsets) * hx_scale_bytes(format);
}

#endif
