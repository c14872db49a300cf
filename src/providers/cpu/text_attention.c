/* Attention without a cache: within each text of a flat list, or within each item of a batch. Each head of each text
 * packs its keys and values as weights, and takes the queries past them a band at a time. */
#include <math.h>

#include "base/shuffle.h"
#include "graph/operator_info.h"
#include "providers/cpu/cpu.h"

enum { BAND_ROWS = 48, LINE_FLOATS = 16, TASKS_PER_THREAD = 8 };

typedef struct attention_job {
    const hx_cpu_call *call;
    size_t heads, key_size, value_size;
    size_t most_keys; /* padded as the softmax wants */
    float scale;
    struct head (*head_at)(const struct attention_job *job, size_t number); /* among those of all texts */
    size_t head_count, tasks;
} attention_job;

/* One head's part of a tensor: a row for each token. */
typedef struct head_rows {
    float *data;
    size_t count, stride;
} head_rows;

typedef struct head {
    head_rows queries, keys, values, results;
    head_rows bias;      /* optional; `count` is its columns, 1 or all, and `stride` may be 0 */
    const int32_t *mask; /* optional: 0 for a key that is padding */
    size_t unpadded;     /* the keys after these are padding too */
    float padding_score;
    bool ignores_nan;
} head;

static size_t padded_keys(size_t count) {
    return hx_round_up(count, HX_TILE_POSITIONS);
}

typedef float quad __attribute__((vector_size(4 * sizeof(float)), aligned(sizeof(float))));
typedef int32_t quad_lanes __attribute__((vector_size(16)));

/* Four values of four keys, which become four lanes of four columns. */
static void turn_square(const float *from, size_t stride, float scale, float *to) {
    quad pairs[4];
    for (size_t i = 0; i < 4; i += 2) {
        quad upper = *(const quad *)(from + i * stride) * scale,
             lower = *(const quad *)(from + (i + 1) * stride) * scale;
        pairs[i] = HX_SHUFFLE(quad_lanes, upper, lower, 0, 4, 1, 5);
        pairs[i + 1] = HX_SHUFFLE(quad_lanes, upper, lower, 2, 6, 3, 7);
    }
    for (size_t i = 0; i < 2; i++) {
        *(quad *)(to + 2 * i * HX_PANEL_ROWS) = HX_SHUFFLE(quad_lanes, pairs[i], pairs[i + 2], 0, 1, 4, 5);
        *(quad *)(to + (2 * i + 1) * HX_PANEL_ROWS) = HX_SHUFFLE(quad_lanes, pairs[i], pairs[i + 2], 2, 3, 6, 7);
    }
}

/* The scale goes into the keys. */
static void pack_keys(const attention_job *job, head_rows keys, float *panels) {
    size_t size = job->key_size, whole = keys.count - keys.count % HX_PANEL_ROWS;
    memset(panels + whole * size, 0, (padded_keys(keys.count) - whole) * size * sizeof *panels);
    for (size_t key = 0, taken; key < keys.count; key += taken) {
        float *lane = panels + (key - key % HX_PANEL_ROWS) * size + key % HX_PANEL_ROWS;
        const float *row = keys.data + key * keys.stride;
        taken = key + 4 <= keys.count && size % 4 == 0 ? 4 : 1;
        for (size_t i = 0; i < size; i += taken)
            if (taken == 4)
                turn_square(row + i, keys.stride, job->scale, lane + i * HX_PANEL_ROWS);
            else
                lane[i * HX_PANEL_ROWS] = row[i] * job->scale;
    }
}

static void pack_values(const attention_job *job, head_rows values, float *panels) {
    for (size_t first = 0; first < job->value_size; first += HX_PANEL_ROWS)
        hx_pack_columns(HX_F32, values.data + first, values.stride, HX_MIN(HX_PANEL_ROWS, job->value_size - first),
                        values.count, panels + first * values.count);
}

/* Turns one query's scores into weights, and returns what makes them add up to 1. */
static float weigh(const hx_kernels *kernels, const head *at, size_t query, float *scores) {
    size_t count = at->keys.count;
    const float *bias = at->bias.data ? at->bias.data + query * at->bias.stride : NULL;
    if (bias && at->bias.count > 1)
        kernels->add(scores, bias, count, scores);
    for (size_t i = 0; bias && at->bias.count == 1 && i < count; i++)
        scores[i] += *bias;
    for (size_t i = at->mask ? 0 : at->unpadded; i < count; i++)
        scores[i] += at->mask && at->mask[i] > 0 ? 0 : at->padding_score;
    for (size_t i = count; i < padded_keys(count); i++)
        scores[i] = -INFINITY;
    float largest, sum = kernels->exponentiate(scores, padded_keys(count), &largest);
    if (isfinite(largest) && !isnan(sum))
        return 1 / sum;
    memset(scores, 0, count * sizeof *scores);
    return at->ignores_nan ? 0 : NAN;
}

static size_t scratch_floats(const attention_job *job) {
    size_t value_width = hx_round_up(job->value_size, HX_PANEL_ROWS);
    return job->most_keys * (job->key_size + value_width + BAND_ROWS) + BAND_ROWS * value_width;
}

/* A head is a short piece of each long row, which no hardware prefetcher follows. Unless these are inlined, GCC takes
 * them to do nothing. */
static inline __attribute__((always_inline)) void fetch_row(head_rows rows, size_t row, size_t size) {
    for (size_t i = 0; row < rows.count && i < size; i += LINE_FLOATS)
        __builtin_prefetch(rows.data + row * rows.stride + i, 0, 2);
}

static inline __attribute__((always_inline)) void fetch_rows(const attention_job *job, const head *upcoming,
                                                             size_t row) {
    fetch_row(upcoming->queries, row, job->key_size);
    fetch_row(upcoming->keys, row, job->key_size);
    fetch_row(upcoming->values, row, job->value_size);
    fetch_row(upcoming->results, row, job->value_size);
}

static void attend(const attention_job *job, const head *at, const head *upcoming, size_t thread) {
    const hx_kernels *kernels = &job->call->cpu->kernels;
    size_t count = at->keys.count, value_width = hx_round_up(job->value_size, HX_PANEL_ROWS);
    float *keys = hx_cpu_thread_scratch(job->call->cpu, thread), *values = keys + padded_keys(count) * job->key_size;
    float *scores = values + count * value_width, *mixed = scores + BAND_ROWS * padded_keys(count);
    pack_keys(job, at->keys, keys);
    pack_values(job, at->values, values);
    for (size_t first = 0; first < at->queries.count; first += BAND_ROWS) {
        size_t rows = HX_MIN(BAND_ROWS, at->queries.count - first);
        float shares[BAND_ROWS];
        kernels->weights[HX_F32].multiply(&(hx_product){
            (const uint8_t *)keys, hx_panel_count(padded_keys(count)), hx_panel_bytes(HX_F32, job->key_size),
            job->key_size, at->queries.data + first * at->queries.stride, rows, scores, at->queries.stride});
        for (size_t row = 0; row < rows; row++) {
            fetch_rows(job, upcoming, first + row);
            shares[row] = weigh(kernels, at, first + row, scores + row * padded_keys(count));
        }
        kernels->weights[HX_F32].multiply(&(hx_product){(const uint8_t *)values, hx_panel_count(value_width),
                                                        hx_panel_bytes(HX_F32, count), count, scores, rows, mixed,
                                                        padded_keys(count)});
        for (size_t row = 0; row < rows; row++)
            kernels->scale(mixed + row * value_width, shares[row], job->value_size,
                           at->results.data + (first + row) * at->results.stride);
    }
}

static void attend_in_turn(const void *context, size_t task, size_t thread) {
    const attention_job *job = context;
    size_t index = hx_part_start(job->head_count, job->tasks, task);
    size_t end = hx_part_start(job->head_count, job->tasks, task + 1);
    for (head at = job->head_at(job, index); index++ < end;) {
        head upcoming = index < end ? job->head_at(job, index) : (head){0};
        attend(job, &at, &upcoming, thread);
        at = upcoming;
    }
}

static hearth_error *run_heads(attention_job *job, size_t texts) {
    job->head_count = texts * job->heads;
    job->tasks = HX_MIN(job->head_count, TASKS_PER_THREAD * job->call->cpu->threads);
    HX_TRY(hx_cpu_reserve_scratch(job->call, 0, scratch_floats(job) * sizeof(float)));
    hx_pool_run(job->call->cpu->pool, attend_in_turn, job, job->tasks);
    return NULL;
}

/* ---- A flat list of texts ---- */

static head_rows rows_in_text(const attention_job *job, const hx_tensor *tensor, size_t number) {
    const int32_t *offsets =
        (const int32_t *)hx_cpu_input_data(job->call, HX_TEXT_ATTENTION_OFFSETS) + number / job->heads;
    size_t stride = hx_columns(tensor);
    return (head_rows){(float *)tensor->data + (size_t)offsets[0] * stride + number % job->heads * job->key_size,
                       (size_t)(offsets[1] - offsets[0]), stride};
}

static head head_in_texts(const attention_job *job, size_t number) {
    return (head){
        .queries = rows_in_text(job, hx_cpu_input(job->call, HX_ATTENTION_QUERIES), number),
        .keys = rows_in_text(job, hx_cpu_input(job->call, HX_ATTENTION_KEYS), number),
        .values = rows_in_text(job, hx_cpu_input(job->call, HX_ATTENTION_VALUES), number),
        .results = rows_in_text(job, hx_cpu_output(job->call, 0), number),
        .unpadded = SIZE_MAX,
    };
}

hearth_error *hx_cpu_check_offsets(const hx_cpu_call *call, const hx_tensor *offsets, size_t rows) {
    const int32_t *starts = offsets->data;
    size_t texts = hx_columns(offsets) - 1;
    bool sound = starts[0] == 0 && (size_t)starts[texts] == rows;
    for (size_t i = 0; sound && i < texts; i++)
        sound = starts[i] <= starts[i + 1];
    return sound ? NULL : hx_node_refuse(call->node, call->tensors, "the offsets do not divide the rows into texts");
}

static hearth_error *attend_in_texts(const hx_cpu_call *call) {
    const hx_attention_attributes *attention = &call->node->attributes.attention;
    const hx_tensor *offsets = hx_cpu_input(call, HX_TEXT_ATTENTION_OFFSETS);
    const int32_t *starts = offsets->data;
    attention_job job = {call,
                         attention->heads,
                         attention->head_size,
                         attention->head_size,
                         .scale = attention->scale,
                         .head_at = head_in_texts};
    HX_TRY(hx_cpu_check_offsets(call, offsets, hx_rows(hx_cpu_output(call, 0))));
    for (size_t i = 1; i < hx_columns(offsets); i++)
        job.most_keys = HX_MAX(job.most_keys, padded_keys((size_t)(starts[i] - starts[i - 1])));
    return run_heads(&job, hx_columns(offsets) - 1);
}

hearth_error *hx_cpu_text_attention(const hx_cpu_call *call) {
    return hx_cpu_with_scratch(call, attend_in_texts);
}

/* ---- A batch ---- */

static head_rows rows_in_batch(const hx_tensor *tensor, size_t item, size_t index) {
    const size_t *dims = tensor->shape.dims;
    return (head_rows){(float *)tensor->data + (item % dims[0] * dims[1] * dims[2] + index % dims[2]) * dims[3],
                       dims[1], dims[2] * dims[3]};
}

static head_rows bias_in_batch(const hx_tensor *bias, size_t item, size_t index) {
    size_t dims[] = {1, 1, 1, 1};
    memcpy(dims + HX_COUNT(dims) - bias->shape.rank, bias->shape.dims, bias->shape.rank * sizeof *dims);
    return (head_rows){(float *)bias->data + (item % dims[0] * dims[1] + index % dims[1]) * dims[2] * dims[3], dims[3],
                       dims[2] > 1 ? dims[3] : 0};
}

/* Keys at the end that the bias hides from every query would get weights of exactly 0, unless a query sees none. */
static void drop_hidden_keys(head *at) {
    size_t visible = 0, rows = at->bias.stride ? at->queries.count : 1;
    for (size_t query = 0; query < rows && visible < at->keys.count; query++) {
        size_t end = at->keys.count;
        while (end && at->bias.data[query * at->bias.stride + end - 1] <= HX_DROWNING_SCORE)
            end--;
        visible = HX_MAX(visible, end ? end : at->keys.count);
    }
    at->keys.count = at->values.count = visible;
    while (rows == 1 && visible && at->bias.data[visible - 1] == 0)
        visible--;
    if (!visible)
        at->bias.data = NULL;
}

static head head_in_batch(const attention_job *job, size_t number) {
    const hx_cpu_call *call = job->call;
    const hx_tensor *bias = hx_node_input(call->node, call->tensors, HX_BATCH_ATTENTION_BIAS);
    const hx_tensor *mask = hx_node_input(call->node, call->tensors, HX_BATCH_ATTENTION_MASK);
    size_t item = number / job->heads, index = number % job->heads;
    head at = {
        .queries = rows_in_batch(hx_cpu_input(call, HX_ATTENTION_QUERIES), item, index),
        .keys = rows_in_batch(hx_cpu_input(call, HX_ATTENTION_KEYS), item, index),
        .values = rows_in_batch(hx_cpu_input(call, HX_ATTENTION_VALUES), item, index),
        .results = rows_in_batch(hx_cpu_output(call, 0), item, index),
        .bias = bias ? bias_in_batch(bias, item, index) : (head_rows){0},
        .unpadded = SIZE_MAX,
        .padding_score = call->node->attributes.batch_attention.padding_score,
        .ignores_nan = call->node->attributes.batch_attention.ignores_nan,
    };
    if (mask && mask->shape.rank == 1)
        at.unpadded = (size_t)HX_MAX(0, ((const int32_t *)mask->data)[item]);
    else if (mask)
        at.mask = (const int32_t *)mask->data + item * at.keys.count;
    else if (bias && at.bias.count == at.keys.count)
        drop_hidden_keys(&at);
    return at;
}

static hearth_error *attend_in_batch(const hx_cpu_call *call) {
    const hx_tensor *keys = hx_cpu_input(call, HX_ATTENTION_KEYS), *results = hx_cpu_output(call, 0);
    float scale = call->node->attributes.batch_attention.scale;
    if (!keys->shape.dims[1]) {
        memset(results->data, 0, hx_tensor_bytes(results));
        return NULL;
    }
    attention_job job = {call,
                         results->shape.dims[2],
                         hx_columns(keys),
                         hx_columns(results),
                         padded_keys(keys->shape.dims[1]),
                         scale != 0 ? scale : 1 / sqrtf((float)hx_columns(keys)),
                         .head_at = head_in_batch};
    return run_heads(&job, results->shape.dims[0]);
}

hearth_error *hx_cpu_batch_attention(const hx_cpu_call *call) {
    return hx_cpu_with_scratch(call, attend_in_batch);
}
