/* Hearth's lazy arrays: operations only record, and hearth_array_eval computes what the wanted arrays need.
 *
 * Conventions, besides those of hearth.h
 * - A call that returns an array never returns NULL. If it fails, it returns a failed array, and so does every
 *   operation on that. So write a whole expression, and look for an error once, when you evaluate it. Types and
 *   shapes are checked as an operation is recorded.
 * - Such an array is lent to you until its context is next swept or freed. To have it for longer, keep it. An array
 *   holds on to whatever it still needs, and never changes.
 * - A context and its arrays serve one thread at a time, but hearth_array_free is safe from any thread at any time.
 * - Arrays are dense and row-major, with up to 8 dimensions. A negative axis or index counts from the end.
 * - Operands belong to one context. No type is converted unasked.
 */
#ifndef HEARTH_ARRAY_H
#define HEARTH_ARRAY_H

#include "hearth.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hearth_array_context hearth_array_context;
typedef struct hearth_array hearth_array;

/* ---- Contexts ---- */

/* A context has a provider, its threads, and the plans of the expressions that it has evaluated. Of the options,
 * `provider`, `require_provider`, `device_memory`, `threads`, `kernels` and `activations` apply. */
HEARTH_API hearth_error *hearth_array_context_create(const hearth_options *options, hearth_array_context **context);
/* Takes back the arrays that were lent. Those that are neither kept nor needed by a kept one are freed. */
HEARTH_API void hearth_array_context_sweep(hearth_array_context *context);
/* A JSON object: the `provider`, and counts for diagnosis, which may change between releases. */
HEARTH_API hearth_error *hearth_array_context_describe(const hearth_array_context *context, char **json);
/* Sweeps it too. Kept arrays can still be evaluated, read and freed; new operations on them fail. */
HEARTH_API void hearth_array_context_free(hearth_array_context *context);

/* ---- Keeping, evaluating and reading ---- */

/* Returns `array`, which now lasts until a matching hearth_array_free. */
HEARTH_API hearth_array *hearth_array_keep(hearth_array *array);
/* Undoes one hearth_array_keep. It is not for an array that is only lent. */
HEARTH_API void hearth_array_free(hearth_array *array);

/* Why the array is a failed one, or NULL. It computes nothing. */
HEARTH_API hearth_error *hearth_array_check(const hearth_array *array);
/* The type, rank and shape, which last as long as the array. `data` is NULL until the array has been evaluated, and
 * always for weights. A failed array has the type 0. */
HEARTH_API const hearth_tensor *hearth_array_tensor(const hearth_array *array);
/* Computes these arrays in one run. Each then has its data, and lets go of its operands. */
HEARTH_API hearth_error *hearth_array_eval(hearth_array *const *arrays, size_t count);

/* ---- Making arrays ---- */

/* Hears that the library has done with your memory, on the thread of whichever call let go of it last. Of this
 * header's functions it may call only hearth_array_free. */
typedef void hearth_release_callback(void *user);

/* An array over the tensor's data, of any type but strings. The data is read in place by each evaluation that needs it.
 * `release` may be NULL; if not, it is called exactly once, after a failure too. */
HEARTH_API hearth_array *hearth_array_borrow(hearth_array_context *context, const hearth_tensor *tensor,
                                             hearth_release_callback *release, void *user);
HEARTH_API hearth_array *hearth_array_copy(hearth_array_context *context, const hearth_tensor *tensor);
/* A float32 of rank 0. */
HEARTH_API hearth_array *hearth_array_scalar(hearth_array_context *context, float value);

/* Weights are a float32 matrix [outputs, columns] that only hearth_array_linear and hearth_array_take can read. They
 * are packed for the provider at first use, so keep them, and leave borrowed memory unchanged until it is released.
 *
 * A float32, float16 or bfloat16 `matrix` stays as it is if `encoding` is NULL, or is quantised to "Q4_0" or "Q8_0".
 * A uint8 one [outputs, bytes] holds rows that are already in `encoding`, which is a GGUF type such as "Q4_K". */
HEARTH_API hearth_array *hearth_array_weights(hearth_array *matrix, const char *encoding);
/* Weights as MLX quantises them: scale * code + bias, with uint32 `codes` [outputs, columns * bits / 32], and float
 * `scales` and `biases` [outputs, groups]. */
HEARTH_API hearth_array *hearth_array_affine_weights(hearth_array *codes, hearth_array *scales, hearth_array *biases,
                                                     int bits);

/* ---- Element by element, broadcasting as NumPy does ---- */

/* Later releases may add values to these three. */
typedef enum hearth_unary {
    /* Of any number. */
    HEARTH_NEGATE = 1,
    HEARTH_ABS = 2,
    HEARTH_RELU = 3,
    /* Of floats. */
    HEARTH_SQRT = 4,
    HEARTH_EXP = 5,
    HEARTH_LOG = 6,
    HEARTH_SIN = 7,
    HEARTH_COS = 8,
    HEARTH_ERF = 9,
    HEARTH_FLOOR = 10,
    HEARTH_CEIL = 11,
    HEARTH_ROUND = 12, /* ties to even */
    HEARTH_TANH = 13,
    HEARTH_SIGMOID = 14,
    /* Of float32. */
    HEARTH_SILU = 15,
    HEARTH_GELU = 16,
    HEARTH_GELU_TANH = 17,
    /* Of bool, or of an integer's bits. */
    HEARTH_NOT = 18
} hearth_unary;

typedef enum hearth_binary {
    /* Of any number. Integers wrap around, and divide towards zero. */
    HEARTH_ADD = 1,
    HEARTH_SUBTRACT = 2,
    HEARTH_MULTIPLY = 3,
    HEARTH_DIVIDE = 4,
    HEARTH_POWER = 5,
    HEARTH_MINIMUM = 6,
    HEARTH_MAXIMUM = 7,
    /* Giving bool. */
    HEARTH_EQUAL = 8,
    HEARTH_NOT_EQUAL = 9,
    HEARTH_LESS = 10,
    HEARTH_LESS_EQUAL = 11,
    HEARTH_GREATER = 12,
    HEARTH_GREATER_EQUAL = 13,
    /* Of bool, or of an integer's bits. */
    HEARTH_AND = 14,
    HEARTH_OR = 15
} hearth_binary;

typedef enum hearth_reduction {
    HEARTH_SUM = 1,
    HEARTH_MEAN = 2,
    HEARTH_PRODUCT = 3,
    HEARTH_MIN = 4,
    HEARTH_MAX = 5,
    HEARTH_LOG_SUM_EXP = 6,
    HEARTH_ARGMIN = 7, /* an int64 index, the first of equals */
    HEARTH_ARGMAX = 8
} hearth_reduction;

HEARTH_API hearth_array *hearth_array_unary(hearth_unary function, hearth_array *x);
HEARTH_API hearth_array *hearth_array_binary(hearth_binary function, hearth_array *a, hearth_array *b);
/* `a` where the bool `condition` holds, and `b` elsewhere. */
HEARTH_API hearth_array *hearth_array_where(hearth_array *condition, hearth_array *a, hearth_array *b);
HEARTH_API hearth_array *hearth_array_cast(hearth_array *x, hearth_type type);

/* ---- Along an axis ---- */

/* As the axis of a reduction: all elements, in their order. */
#define HEARTH_ALL_AXES INT32_MAX

/* With `keep_axis`, what is reduced stays with a size of 1. */
HEARTH_API hearth_array *hearth_array_reduce(hearth_reduction function, hearth_array *x, int axis, bool keep_axis);
HEARTH_API hearth_array *hearth_array_softmax(hearth_array *x, int axis);

/* ---- Rearranging ---- */

/* One size may be -1, for what is left. */
HEARTH_API hearth_array *hearth_array_reshape(hearth_array *x, const int64_t *shape, size_t rank);
/* The result's axis i is axes[i] of x. Without axes, their order is reversed. */
HEARTH_API hearth_array *hearth_array_transpose(hearth_array *x, const int *axes, size_t count);
/* As start:stop:step in Python: bounds beyond an end, such as INT64_MAX and INT64_MIN, mean that end. */
HEARTH_API hearth_array *hearth_array_slice(hearth_array *x, int axis, int64_t start, int64_t stop, int64_t step);
HEARTH_API hearth_array *hearth_array_concatenate(hearth_array *const *arrays, size_t count, int axis);
/* Replaces the axis with the shape of the int32 or int64 `indices`. One that is out of range fails the evaluation.
 * Of weights it takes rows, as an embedding does. */
HEARTH_API hearth_array *hearth_array_take(hearth_array *x, hearth_array *indices, int axis);

/* ---- Layers. All but hearth_array_matmul take float32, and a `bias` or `mask` may be NULL ---- */

/* NumPy's matmul. */
HEARTH_API hearth_array *hearth_array_matmul(hearth_array *a, hearth_array *b);
/* x [..., columns] times the transpose of `weights` [outputs, columns], plus `bias` [outputs]. An ordinary array will
 * do for the weights, but is slower. */
HEARTH_API hearth_array *hearth_array_linear(hearth_array *x, hearth_array *weights, hearth_array *bias);
/* Both norms are along the last axis, and `scale` and `bias` are vectors as long as that, or NULL. */
HEARTH_API hearth_array *hearth_array_layer_norm(hearth_array *x, hearth_array *scale, hearth_array *bias,
                                                 float epsilon);
HEARTH_API hearth_array *hearth_array_rms_norm(hearth_array *x, hearth_array *scale, float epsilon);

/* RoPE's usual frequencies for turning `size` values of a head: base ^ (-2i / size) for each pair i. */
HEARTH_API hearth_array *hearth_array_rope_frequencies(hearth_array_context *context, size_t size, float base);
/* Turns the start of each head of x [..., tokens, heads, size]: pair i of token t by (offset + t) * frequencies[i].
 * The pairs are (2i, 2i + 1) if `adjacent`, and otherwise (i, i + pairs). */
HEARTH_API hearth_array *hearth_array_rope(hearth_array *x, hearth_array *frequencies, int64_t offset, bool adjacent);

/* softmax(queries . keys * scale + mask) . values. All three and the result are [batch, tokens, heads, size]. With
 * fewer heads of keys and values, neighbouring heads of queries share one. A `scale` of 0 means 1 / sqrt(size).
 * The mask broadcasts to [batch, heads, queries, keys]; a bool one is true where a query sees a key. If `causal`, the
 * queries are the last tokens of the keys, and see none after their own. A query that sees no key gives zeros. */
HEARTH_API hearth_array *hearth_array_attention(hearth_array *queries, hearth_array *keys, hearth_array *values,
                                                hearth_array *mask, float scale, bool causal);

#ifdef __cplusplus
}
#endif

#endif
