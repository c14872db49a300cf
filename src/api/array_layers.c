/* The layers of a transformer on lazy arrays, made of the operators that every provider has. */
#include <math.h>

#include "api/array_record.h"
#include "base/memory.h"
#include "graph/tensor_geometry.h"

/* The axes of queries, keys and values. */
enum { BATCH, TOKENS, HEADS, SIZE, HEAD_RANK };

static bool has_rows(const hearth_array *x) {
    return x->tensor.type == HX_F32 && x->tensor.shape.rank;
}

static bool is_vector(const hearth_array *x) {
    return x->tensor.type == HX_F32 && x->tensor.shape.rank == 1;
}

static bool is_absent_or_vector(const hearth_array *x, size_t size) {
    return !x || (is_vector(x) && hx_columns(&x->tensor) == size);
}

hearth_array *hearth_array_linear(hearth_array *x, hearth_array *weights, hearth_array *bias) {
    hx_array_call call = {"linear", HX_ARRAYS(x, weights, bias)};
    HX_CHECK_CALL(&call, 2, &call.operands[1]);
    if (!has_rows(x) || !has_rows(weights) || weights->tensor.shape.rank != 2 ||
        hx_columns(&x->tensor) != hx_columns(&weights->tensor))
        return hx_array_refuse(&call, "it needs float32 [..., columns] and weights [outputs, columns]");
    if (!is_absent_or_vector(bias, hx_rows(&weights->tensor)))
        return hx_array_refuse(&call, "the bias must be float32 [%zu]", hx_rows(&weights->tensor));
    if (weights->weights)
        return hx_array_record(&call, (hx_step){.op = HX_OP_LINEAR}, HX_ARRAYS(x, NULL, weights, bias));
    hearth_array *product = hearth_array_matmul(x, hearth_array_transpose(weights, NULL, 0));
    return bias ? hearth_array_binary(HEARTH_ADD, product, bias) : product;
}

static hearth_array *normalise(const hx_array_call *call, hx_operator op, float epsilon) {
    HX_CHECK_CALL(call, 1, NULL);
    hearth_array *operands[3] = {call->operands[0]};
    size_t width = hx_columns(&operands[0]->tensor);
    if (!has_rows(operands[0]))
        return hx_array_refuse(call, "it needs rows of float32");
    if (!isfinite(epsilon) || epsilon < 0)
        return hx_array_refuse(call, "epsilon must be finite and not negative");
    for (size_t i = 1; i < call->count; i++) {
        operands[i] = call->operands[i];
        if (!is_absent_or_vector(operands[i], width))
            return hx_array_refuse(call, "the %s must be float32 [%zu]", i == 1 ? "scale" : "bias", width);
    }
    if (!operands[1])
        operands[1] = hx_array_table(call, (hx_table){.kind = HX_TABLE_ONES}, HX_F32, hx_vector(width));
    return hx_array_record(call, (hx_step){op, .number = epsilon}, operands, call->count);
}

hearth_array *hearth_array_layer_norm(hearth_array *x, hearth_array *scale, hearth_array *bias, float epsilon) {
    return normalise(&(hx_array_call){"layer_norm", HX_ARRAYS(x, scale, bias)}, HX_OP_LAYER_NORM, epsilon);
}

hearth_array *hearth_array_rms_norm(hearth_array *x, hearth_array *scale, float epsilon) {
    return normalise(&(hx_array_call){"rms_norm", HX_ARRAYS(x, scale)}, HX_OP_RMS_NORM, epsilon);
}

hearth_array *hearth_array_rope(hearth_array *x, hearth_array *frequencies, int64_t offset, bool adjacent) {
    hx_array_call call = {"rope", HX_ARRAYS(x, frequencies)};
    HX_CHECK_CALL(&call, 2, NULL);
    hx_shape rows = x->tensor.shape;
    if (!has_rows(x) || rows.rank < 3)
        return hx_array_refuse(&call, "it needs float32 [..., tokens, heads, size]");
    size_t size = rows.dims[--rows.rank], tokens = rows.dims[rows.rank - 2], pairs = hx_columns(&frequencies->tensor);
    if (!is_vector(frequencies) || !pairs || pairs > size / 2)
        return hx_array_refuse(&call, "it needs a vector of 1 to %zu float32 frequencies", size / 2);
    if (offset < 0 || offset > INT32_MAX - (int64_t)tokens)
        return hx_array_refuse(&call, "positions go from 0 to %d, and the offset is %lld", INT32_MAX - 1,
                               (long long)offset);
    rows.dims[rows.rank - 1] *= size;
    hearth_array *positions = hx_array_table(&call, (hx_table){HX_TABLE_POSITIONS, (size_t)offset, tokens}, HX_I32,
                                             hx_vector(hx_dims_product(&rows, 0, rows.rank - 1)));
    hearth_array *angles =
        hx_array_record(&call, (hx_step){.op = HX_OP_ROPE_ANGLES}, HX_ARRAYS(positions, positions, frequencies));
    hearth_array *turned = hx_array_record(&call, (hx_step){HX_OP_ROPE, .integer = (int64_t)size, .flag = adjacent},
                                           HX_ARRAYS(hx_array_reshaped(&call, x, rows), angles));
    return hx_array_reshaped(&call, turned, x->tensor.shape);
}

/* ---- Attention ---- */

static hx_shape head_shape(size_t batch, size_t tokens, size_t heads, size_t size) {
    return (hx_shape){HEAD_RANK, {batch, tokens, heads, size}};
}

/* Makes `shape` of the heads of x that a table lists. */
static hearth_array *select_heads(const hx_array_call *call, hearth_array *x, hx_table table, hx_shape shape) {
    size_t count = hx_dims_product(&shape, 0, SIZE);
    if (count > INT32_MAX)
        return hx_array_refuse(call, "it has too many heads in all");
    hearth_array *heads = hx_array_reshaped(call, x, hx_matrix(hx_rows(&x->tensor), shape.dims[SIZE]));
    hearth_array *selected = hx_array_record(call, (hx_step){.op = HX_OP_SELECT_ROWS},
                                             HX_ARRAYS(heads, hx_array_table(call, table, HX_I32, hx_vector(count))));
    return hx_array_reshaped(call, selected, shape);
}

static hearth_array *repeat_heads(const hx_array_call *call, hearth_array *x, size_t group) {
    hx_shape shape = x->tensor.shape;
    if (group == 1 || shape.dims[HEADS] == 1) /* the operator broadcasts a lone head */
        return x;
    shape.dims[HEADS] *= group;
    return select_heads(call, x, (hx_table){HX_TABLE_REPEATS, .a = group}, shape);
}

/* Decoding would spend its time on repeating the cache. Instead a group's queries become tokens of one head. */
static hearth_array *attend_with_one_token(const hx_array_call *call, hx_step step, size_t group) {
    hearth_array *queries = call->operands[0], *keys = call->operands[1], *values = call->operands[2];
    const size_t *sizes = values->tensor.shape.dims;
    queries = select_heads(call, queries, (hx_table){HX_TABLE_TURNS, sizes[HEADS], group},
                           head_shape(sizes[BATCH], group, sizes[HEADS], hx_columns(&keys->tensor)));
    return select_heads(call, hx_array_record(call, step, HX_ARRAYS(queries, keys, values)),
                        (hx_table){HX_TABLE_TURNS, group, sizes[HEADS]},
                        head_shape(sizes[BATCH], 1, sizes[HEADS] * group, sizes[SIZE]));
}

/* What is added to the scores, or NULL. */
static hearth_array *score_bias(const hx_array_call *call, hearth_array *mask, bool causal, hx_shape scores) {
    if (mask && mask->tensor.type == HX_BOOL)
        mask = hearth_array_where(mask, hearth_array_scalar(mask->context, 0),
                                  hearth_array_scalar(mask->context, -INFINITY));
    if (!causal || scores.dims[0] <= 1)
        return mask;
    hearth_array *order = hx_array_table(call, (hx_table){.kind = HX_TABLE_CAUSAL}, HX_F32, scores);
    return mask ? hearth_array_binary(HEARTH_ADD, mask, order) : order;
}

/* NULL if the operands fit each other. */
static const char *attention_fault(const hx_array_call *call, bool causal) {
    for (size_t i = 0; i < 3; i++) {
        const hx_tensor *part = &call->operands[i]->tensor;
        if (part->type != HX_F32 || part->shape.rank != HEAD_RANK || !part->shape.dims[HEADS] || !hx_columns(part))
            return "queries, keys and values are float32 [batch, tokens, heads, size], with heads and size above 0";
    }
    const size_t *queries = call->operands[0]->tensor.shape.dims, *keys = call->operands[1]->tensor.shape.dims;
    const size_t *values = call->operands[2]->tensor.shape.dims;
    if (keys[BATCH] != values[BATCH] || keys[TOKENS] != values[TOKENS] || keys[HEADS] != values[HEADS])
        return "keys and values may differ only in size";
    if (queries[BATCH] != keys[BATCH] || queries[SIZE] != keys[SIZE])
        return "queries and keys must have one batch and one size";
    if (queries[HEADS] % keys[HEADS])
        return "the heads of the queries, on axis 2, must be a multiple of those of the keys";
    if (causal && queries[TOKENS] > keys[TOKENS])
        return "causal attention needs a key for each query";
    const hearth_array *mask = call->operands[3];
    hx_shape scores = {4, {queries[BATCH], queries[HEADS], queries[TOKENS], keys[TOKENS]}}, widened = scores;
    if (mask && ((mask->tensor.type != HX_F32 && mask->tensor.type != HX_BOOL) ||
                 !hx_broadcast_with(&widened, &mask->tensor.shape) || !hx_shape_equal(&widened, &scores)))
        return "the mask must be float32 or bool, and broadcast to [batch, heads, queries, keys]";
    return NULL;
}

hearth_array *hearth_array_attention(hearth_array *queries, hearth_array *keys, hearth_array *values,
                                     hearth_array *mask, float scale, bool causal) {
    hx_array_call call = {"attention", HX_ARRAYS(queries, keys, values, mask)};
    HX_CHECK_CALL(&call, 3, NULL);
    const char *fault = isfinite(scale) ? attention_fault(&call, causal) : "the scale must be finite";
    if (fault)
        return hx_array_refuse(&call, "%s", fault);
    size_t tokens = queries->tensor.shape.dims[TOKENS];
    size_t group = queries->tensor.shape.dims[HEADS] / keys->tensor.shape.dims[HEADS];
    hx_step step = {HX_OP_BATCH_ATTENTION, .number = scale, .flag = mask != NULL};
    if (group > 1 && tokens == 1 && !mask)
        return attend_with_one_token(&call, step, group);
    hearth_array *bias = score_bias(&call, mask, causal, hx_matrix(tokens, keys->tensor.shape.dims[TOKENS]));
    return hx_array_record(
        &call, step, HX_ARRAYS(queries, repeat_heads(&call, keys, group), repeat_heads(&call, values, group), bias));
}
