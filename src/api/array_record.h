/* How the public operations on lazy arrays check their operands and record steps. Every array that is returned here is
 * lent, and may be a failed one. */
#ifndef HX_API_ARRAY_RECORD_H
#define HX_API_ARRAY_RECORD_H

#include "arrays/array.h"

/* A public operation, as its errors name it. An optional operand may be NULL. */
typedef struct hx_array_call {
    const char *name;
    hearth_array *const *operands;
    size_t count;
} hx_array_call;

#define HX_ARRAYS(...) (hearth_array *const[]){__VA_ARGS__}, sizeof((hearth_array *[]){__VA_ARGS__}) / sizeof(void *)

/* NULL if the first `required` operands are there, and all are sound and of one context. Else the failed result. Only
 * the operand that `weights` points to may be weights. */
hearth_array *hx_array_call_failure(const hx_array_call *call, size_t required, hearth_array *const *weights);
/* The rest need a call that has passed that check. */
HX_PRINTF(2, 3) hearth_array *hx_array_refuse(const hx_array_call *call, const char *reason, ...);
/* Runs the operator's shape rule. An operand that has failed is the result. */
hearth_array *hx_array_record(const hx_array_call *call, hx_step step, hearth_array *const *operands, size_t count);
/* A vector of sizes or axes. */
hearth_array *hx_array_integers(const hx_array_call *call, const int64_t *values, size_t count);
hearth_array *hx_array_table(const hx_array_call *call, hx_table table, hx_type type, hx_shape shape);
/* For use within an operation: it may give an operand back, which is not lent anew. */
hearth_array *hx_array_reshaped(const hx_array_call *call, hearth_array *x, hx_shape shape);

/* An array of this type and shape, which has no data yet. */
hearth_array *hx_array_shaped(hearth_array_context *context, hx_type type, hx_shape shape,
                              hearth_array *const *operands, size_t count);

#define HX_CHECK_CALL(call, required, weights)                                    \
    do {                                                                          \
        hearth_array *hx_failed = hx_array_call_failure(call, required, weights); \
        if (hx_failed)                                                            \
            return hx_failed;                                                     \
    } while (0)

#endif
