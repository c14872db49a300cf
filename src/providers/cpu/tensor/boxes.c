/* Non-maximum suppression: keeps each class's best boxes, and drops those that overlap a better one. */
#include <math.h>
#include <stdlib.h>

#include "graph/operator_info.h"
#include "providers/cpu/tensor/operators.h"

typedef struct box {
    float score, low[2], high[2];
    size_t index;
} box;

static int better_first(const void *a, const void *b) {
    const box *first = a, *second = b;
    if (first->score != second->score)
        return first->score > second->score ? -1 : 1;
    return (first->index > second->index) - (first->index < second->index);
}

static box box_of(const float *numbers, bool is_centred, float score, size_t index) {
    box made = {score, .index = index};
    for (size_t i = 0; i < 2; i++) {
        made.low[i] = is_centred ? numbers[i] - numbers[i + 2] / 2 : fminf(numbers[i], numbers[i + 2]);
        made.high[i] = is_centred ? numbers[i] + numbers[i + 2] / 2 : fmaxf(numbers[i], numbers[i + 2]);
    }
    return made;
}

static float shared_area(const box *a, const box *b) {
    float area = 1;
    for (size_t i = 0; i < 2; i++)
        area *= fmaxf(fminf(a->high[i], b->high[i]) - fmaxf(a->low[i], b->low[i]), 0);
    return area;
}

static bool overlaps(const box *a, const box *b, float most) {
    float shared = shared_area(a, b);
    return shared > 0 && shared / (shared_area(a, a) + shared_area(b, b) - shared) > most;
}

static const float *floats_of(const hx_cpu_call *call, size_t input) {
    return hx_cpu_input(call, input)->data;
}

/* Leaves those that are kept at the start of `boxes`, and counts them. */
static size_t suppress(const hx_cpu_call *call, const float *numbers, const float *scores, box *boxes) {
    size_t count = 0, kept = 0;
    for (size_t i = 0, total = hx_columns(hx_cpu_input(call, HX_BOX_SCORES)); i < total; i++)
        if (scores[i] > *floats_of(call, HX_LEAST_SCORE))
            boxes[count++] = box_of(numbers + 4 * i, hx_tensor_attributes_of(call)->boxes_are_centred, scores[i], i);
    qsort(boxes, count, sizeof *boxes, better_first);
    float most_overlap = *floats_of(call, HX_MOST_OVERLAP);
    for (size_t i = 0; i < count && (int64_t)kept < hx_index_at(hx_cpu_input(call, HX_MOST_BOXES), 0); i++) {
        size_t better = 0;
        while (better < kept && !overlaps(&boxes[better], &boxes[i], most_overlap))
            better++;
        if (better == kept)
            boxes[kept++] = boxes[i];
    }
    return kept;
}

static bool has_sound_inputs(const hx_cpu_call *call) {
    const hx_shape *scores = &hx_cpu_input(call, HX_BOX_SCORES)->shape;
    for (size_t i = 0; i <= HX_LEAST_SCORE; i++) {
        const hx_tensor *input = hx_cpu_input(call, i);
        if (input->type != (i == HX_MOST_BOXES ? HX_I64 : HX_F32) ||
            (i >= HX_MOST_BOXES && hx_shape_count(&input->shape) != 1))
            return false;
    }
    return scores->rank == 3 &&
           hx_shape_equal(&hx_cpu_input(call, HX_BOXES)->shape, &(hx_shape){3, {scores->dims[0], scores->dims[2], 4}});
}

hearth_error *hx_cpu_suppress_boxes(const hx_cpu_call *call) {
    if (!has_sound_inputs(call))
        return hx_node_refuse(call->node, call->tensors,
                              "it needs boxes [n, boxes, 4], scores [n, classes, boxes] and one number for each limit");
    const hx_tensor *scores = hx_cpu_input(call, HX_BOX_SCORES);
    size_t classes = scores->shape.dims[1], count = hx_columns(scores), lines = count ? hx_rows(scores) : 0;
    box *boxes = hx_alloc(lines ? count : 0, sizeof *boxes);
    hx_buffer rows = {.failed = !boxes};
    int64_t row[3];
    for (size_t line = 0; boxes && line < lines; line++) {
        size_t image = line / classes;
        size_t kept = suppress(call, floats_of(call, HX_BOXES) + image * count * 4,
                               floats_of(call, HX_BOX_SCORES) + line * count, boxes);
        for (size_t i = 0; i < kept; i++) {
            row[0] = (int64_t)image, row[1] = (int64_t)(line % classes), row[2] = (int64_t)boxes[i].index;
            hx_buffer_append(&rows, row, sizeof row);
        }
    }
    hearth_error *error = hx_buffer_check(&rows);
    if (!error)
        error = hx_cpu_make_output(call, 0, HX_I64, hx_matrix(rows.size / sizeof row, HX_COUNT(row)));
    if (!error)
        hx_lane_write(hx_elements(hx_cpu_output(call, 0), 0), rows.size / sizeof *row, HX_I64, rows.data);
    hx_buffer_free(&rows);
    hx_free(boxes);
    return error;
}
