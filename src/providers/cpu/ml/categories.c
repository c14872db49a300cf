/* Operators that look their inputs up in a dictionary. */
#include "base/number.h"
#include "graph/ml_dictionary.h"
#include "providers/cpu/ml/ml.h"

hearth_error *hx_cpu_look_up(const hx_cpu_call *call) {
    const hx_categories *categories = call->node->attributes.ml.categories;
    const hx_tensor *keys = hx_cpu_input(call, 0);
    const uint8_t *values = categories->values.data;
    uint8_t *y = hx_cpu_output(call, 0)->data;
    size_t size = hx_type_bytes(categories->values.type, 1), count = hx_shape_count(&keys->shape);
    for (size_t i = 0; i < count; i++) {
        int32_t index = hx_dictionary_find(&categories->dictionary, keys, i);
        memcpy(y + i * size, index < 0 ? categories->fallback.data : values + (size_t)index * size, size);
    }
    return NULL;
}

static hearth_error *refuse_category(const hx_tensor *keys, size_t index) {
    const char *cure = "use one that it was trained with, or train it with handle_unknown=\"ignore\"";
    if (keys->type == HX_STRING)
        return hx_error(HEARTH_INVALID_INPUT, "the model knows no category \"%.*s\"; %s",
                        HX_QUOTE(((const hx_string *)keys->data)[index]), cure);
    double number = keys->type == HX_I16 ? ((const int16_t *)keys->data)[index] : hx_feature_at(keys, index);
    return hx_error(HEARTH_INVALID_INPUT, "the model knows no category %s; %s", hx_format_double(number).text, cure);
}

hearth_error *hx_cpu_mark_category(const hx_cpu_call *call) {
    const hx_categories *categories = call->node->attributes.ml.categories;
    const hx_tensor *keys = hx_cpu_input(call, 0), *output = hx_cpu_output(call, 0);
    float *y = memset(output->data, 0, hx_tensor_bytes(output));
    size_t count = hx_shape_count(&keys->shape);
    for (size_t i = 0; i < count; i++) {
        int32_t index = hx_dictionary_find(&categories->dictionary, keys, i);
        if (index >= 0)
            y[i * categories->count + (size_t)index] = 1;
        else if (categories->refuses_unknown)
            return refuse_category(keys, i);
    }
    return NULL;
}

/* Counts the n-grams that begin with the first of `count` words, and take every `step`th one. */
static void count_from(const hx_ngrams *ngrams, const int32_t *words, size_t count, size_t step, float *counts) {
    int32_t ngram[HX_MAX_NGRAM];
    /* A lone word is the same whatever the step, and counts once. */
    size_t shortest = step == 1 ? ngrams->shortest : HX_MAX(ngrams->shortest, 2);
    for (size_t length = 1, at = 0; length <= ngrams->longest && at < count && words[at] >= 0; length++, at += step) {
        ngram[length - 1] = words[at];
        hx_string key = {(const char *)ngram, length * sizeof *ngram};
        int32_t column = length < shortest ? -1 : hx_map_get(&ngrams->columns_by_words, key);
        if (column >= 0)
            counts[column] = ngrams->counts ? counts[column] + 1 : 1;
    }
}

static void count_rows(const hx_cpu_call *call, size_t first_row, size_t end_row, void *scratch) {
    const hx_ngrams *ngrams = call->node->attributes.ml.ngrams;
    const hx_tensor *tokens = hx_cpu_input(call, 0);
    size_t count = hx_columns(tokens);
    int32_t *words = scratch;
    for (size_t row = first_row; row < end_row; row++) {
        float *y = (float *)hx_cpu_output(call, 0)->data + row * ngrams->columns;
        memset(y, 0, ngrams->columns * sizeof *y);
        for (size_t i = 0; i < count; i++)
            words[i] = hx_dictionary_find(&ngrams->words, tokens, row * count + i);
        for (size_t step = 1; step <= HX_MIN(ngrams->widest_step, count); step++)
            for (size_t i = 0; i < count; i++)
                count_from(ngrams, words + i, count - i, step, y);
        for (size_t i = 0; ngrams->weights && i < ngrams->columns; i++)
            y[i] *= ngrams->weights[i];
    }
}

hearth_error *hx_cpu_count_ngrams(const hx_cpu_call *call) {
    size_t count = hx_columns(hx_cpu_input(call, 0));
    return hx_cpu_work_on_rows(call, (hx_row_work){count_rows, 32 * count + call->node->attributes.ml.ngrams->columns,
                                                   count * sizeof(int32_t)});
}
