#include "tasks/batch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

hearth_error *hx_batch_start(hx_batch *batch, size_t count, size_t width) {
    batch->values = hx_arena_alloc(&batch->arena, count, width * sizeof *batch->values);
    batch->tokens = hx_arena_alloc(&batch->arena, count, sizeof *batch->tokens);
    batch->errors = hx_arena_alloc(&batch->arena, count, sizeof(hearth_error *));
    if (!batch->values || !batch->tokens || !batch->errors)
        return hx_no_memory();
    batch->count = count;
    batch->width = width;
    return NULL;
}

hearth_error *hx_batch_blame(hx_batch *batch, size_t row, hearth_error *error) {
    hearth_status status = hearth_error_status(error);
    if (status != HEARTH_INVALID_INPUT && status != HEARTH_CONTEXT_EXCEEDED)
        return error;
    batch->errors[row] = error;
    return NULL;
}

void hx_batch_free(hx_batch *batch) {
    for (size_t i = 0; i < batch->count; i++)
        hearth_error_free(batch->errors[i]);
    hx_arena_free(&batch->arena);
    *batch = (hx_batch){0};
}

static size_t largest_of(const float *values, size_t count) {
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        best = values[i] > values[best] ? i : best;
    return best;
}

void hx_softmax(float *values, size_t count, double scale) {
    double largest = values[largest_of(values, count)], sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += exp(scale * (values[i] - largest));
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(exp(scale * (values[i] - largest)) / sum);
}

/* ---- Publishing ---- */

typedef struct ranked {
    float score;
    size_t row;
} ranked;

static int compare_ranked(const void *first, const void *second) {
    const ranked *a = first, *b = second;
    if (!isnan(a->score) != !isnan(b->score))
        return isnan(a->score) ? 1 : -1;
    if (a->score < b->score || a->score > b->score)
        return a->score < b->score ? 1 : -1;
    return (a->row > b->row) - (a->row < b->row);
}

static hearth_error *rank(const float *scores, size_t count, size_t *order) {
    ranked *rows = hx_alloc(count, sizeof *rows);
    if (!rows)
        return hx_no_memory();
    for (size_t i = 0; i < count; i++)
        rows[i] = (ranked){scores[i], i};
    qsort(rows, count, sizeof *rows, compare_ranked);
    for (size_t i = 0; i < count; i++)
        order[i] = rows[i].row;
    hx_free(rows);
    return NULL;
}

static void *carve(char **next, size_t size) {
    *next += size;
    return *next - size;
}

static const char *copy_text(char **next, const char *text) {
    size_t size = strlen(text) + 1;
    return memcpy(carve(next, size), text, size);
}

/* Every part is in memory already, so the sum cannot overflow. */
static size_t published_size(const hx_batch *batch, size_t labels) {
    size_t row_size = 2 * sizeof(size_t) + sizeof(char *) + batch->width * sizeof(float) + sizeof(hearth_status);
    size_t size = sizeof(hearth_rows) + batch->count * row_size;
    for (size_t i = 0; i < labels; i++)
        size += sizeof(char *) + strlen(batch->labels[i]) + 1;
    for (size_t i = 0; i < batch->count; i++)
        size += batch->errors[i] ? strlen(hearth_error_message(batch->errors[i])) + 1 : 0;
    return size;
}

hearth_error *hx_batch_publish(const hx_batch *batch, hearth_rows **rows) {
    size_t count = batch->count, width = batch->width, label_count = batch->labels ? width : 0;
    hearth_rows *result = hx_alloc(1, published_size(batch, label_count));
    if (!result)
        return hx_no_memory();
    char *next = (char *)(result + 1);
    size_t *tokens = carve(&next, count * sizeof *tokens), *choices = carve(&next, count * sizeof *choices);
    const char **errors = carve(&next, count * sizeof *errors), **labels = carve(&next, label_count * sizeof *labels);
    float *values = carve(&next, count * width * sizeof *values);
    hearth_status *statuses = carve(&next, count * sizeof *statuses);
    for (size_t i = 0; i < label_count; i++)
        labels[i] = copy_text(&next, batch->labels[i]);
    for (size_t i = 0; i < count; i++) {
        const hearth_error *error = batch->errors[i];
        for (size_t column = 0; column < width; column++)
            values[i * width + column] = error ? NAN : hx_batch_row(batch, i)[column];
        tokens[i] = batch->tokens[i];
        choices[i] = label_count ? largest_of(values + i * width, width) : 0;
        statuses[i] = hearth_error_status(error);
        errors[i] = error ? copy_text(&next, hearth_error_message(error)) : NULL;
    }
    *result = (hearth_rows){count,
                            width,
                            values,
                            label_count ? labels : NULL,
                            label_count ? choices : NULL,
                            batch->is_ranked ? choices : NULL,
                            tokens,
                            errors,
                            statuses};
    hearth_error *error = batch->is_ranked ? rank(values, count, choices) : NULL;
    if (error)
        hx_free(result);
    else
        *rows = result;
    return error;
}
