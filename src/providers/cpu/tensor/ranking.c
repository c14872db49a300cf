/* The best of a line. Values of any type become unsigned scores in the same order. */
#include <string.h>

#include "providers/cpu/tensor/operators.h"

#define SIGN ((uint64_t)1 << 63)

static uint64_t score_of_real(uint64_t bits) {
    return bits & SIGN ? 0 - bits : bits | SIGN; /* both zeros get the same */
}

/* The better a value, the higher its score. */
static void score_line(const hx_lines *lines, size_t line, uint64_t nan_score, uint64_t *scores) {
    static const uint64_t infinity_bits = (uint64_t)0x7FF << 52;
    hx_lane values = hx_line_of(lines, hx_cpu_input(lines->call, 0), lines->length, line);
    bool is_real = hx_type_is_real(values.type);
    uint64_t flip = hx_tensor_attributes_of(lines->call)->best.smallest ? UINT64_MAX : 0;
    hx_lane_copy(hx_dense_lane(is_real ? HX_F64 : HX_I64, scores), values, lines->length);
    for (size_t i = 0; i < lines->length; i++) {
        uint64_t bits;
        memcpy(&bits, &scores[i], sizeof bits);
        if (is_real)
            scores[i] = (bits & ~SIGN) > infinity_bits ? nan_score : score_of_real(bits) ^ flip;
        else
            scores[i] = bits ^ (values.type == HX_U64 ? 0 : SIGN) ^ flip;
    }
}

/* As in NumPy, a NaN is both the largest and the smallest. */
static void find_best(const hx_lines *lines, size_t line, void *spare) {
    uint64_t *scores = spare;
    bool last_of_equals = hx_tensor_attributes_of(lines->call)->best.last_of_equals;
    size_t best = 0;
    score_line(lines, line, UINT64_MAX, scores);
    for (size_t i = 1; i < lines->length; i++)
        if (scores[i] > scores[best] || (last_of_equals && scores[i] == scores[best]))
            best = i;
    ((int64_t *)hx_cpu_output(lines->call, 0)->data)[line] = (int64_t)best;
}

hearth_error *hx_cpu_arg_best(const hx_cpu_call *call) {
    hx_lines lines = hx_lines_along(call, hx_tensor_attributes_of(call)->best.axis);
    return hx_lines_run(&lines, lines.length, find_best);
}

static bool is_worse(const uint64_t *scores, uint64_t a, uint64_t b) {
    return scores[a] < scores[b] || (scores[a] == scores[b] && a > b);
}

/* Puts `index` at or below `place` in a heap of indices whose root is the worst. */
static void sift_down(const uint64_t *scores, uint64_t *heap, size_t size, size_t place, uint64_t index) {
    for (size_t child; (child = 2 * place + 1) < size; place = child) {
        child += child + 1 < size && is_worse(scores, heap[child + 1], heap[child]);
        if (!is_worse(scores, heap[child], index))
            break;
        heap[place] = heap[child];
    }
    heap[place] = index;
}

/* As in NumPy's sort, a NaN is larger than any number. */
static void find_top(const hx_lines *lines, size_t line, void *spare) {
    const hx_cpu_call *call = lines->call;
    size_t k = *(const size_t *)lines->context;
    uint64_t *scores = spare, *heap = scores + lines->length;
    score_line(lines, line, hx_tensor_attributes_of(call)->best.smallest ? 0 : UINT64_MAX, scores);
    for (size_t i = k; i--;)
        sift_down(scores, heap, k, i, i);
    for (size_t i = k; i < lines->length; i++)
        if (scores[i] > scores[heap[0]])
            sift_down(scores, heap, k, 0, i);

    hx_lane values = hx_line_of(lines, hx_cpu_input(call, 0), lines->length, line);
    hx_lane top = hx_line_of(lines, hx_cpu_output(call, 0), k, line);
    hx_lane indices = hx_line_of(lines, hx_cpu_output(call, 1), k, line);
    for (size_t left = k; left--;) {
        hx_lane_copy(hx_lane_from(top, left), hx_lane_from(values, heap[0]), 1);
        *(uint64_t *)hx_lane_from(indices, left).data = heap[0];
        sift_down(scores, heap, left, 0, heap[left]);
    }
}

hearth_error *hx_cpu_top_k(const hx_cpu_call *call) {
    size_t k = (size_t)hx_index_at(hx_cpu_input(call, 1), 0);
    hx_lines lines = hx_lines_along(call, hx_tensor_attributes_of(call)->best.axis);
    lines.context = &k;
    return hx_lines_run(&lines, lines.length + k, find_top);
}
