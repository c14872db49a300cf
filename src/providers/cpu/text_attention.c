/* Attention of every token to all of its own text. A task is one head of one text: it lays the keys and values out in
 * the tiles that the attention kernels read, and takes the queries past them a band at a time. */
#include <math.h>
#include <string.h>

#include "graph/operator_info.h"
#include "providers/cpu/cpu.h"

enum { BAND_ROWS = 32 };

typedef struct text_job {
    const hx_cpu_call *call;
    const hx_attention_attributes *attention;
    const int32_t *offsets;
    size_t head_size; /* padded for the kernels */
    size_t positions; /* of the longest text, in whole tiles */
} text_job;

typedef struct text_head {
    size_t first_row, length, column;
    float *keys, *values; /* [tiles][32 * head_size] */
    float *heads;         /* [BAND_ROWS][head_size] */
    float *scores;        /* [BAND_ROWS][positions] */
} text_head;

static float *head_at(const hx_tensor *tensor, const text_head *head, size_t token) {
    return (float *)tensor->data + (head->first_row + token) * hx_columns(tensor) + head->column;
}

static void fill_tiles(const text_job *job, const text_head *head) {
    size_t size = job->head_size, bytes = job->attention->head_size * sizeof(float);
    memset(head->heads, 0, 2 * size * sizeof(float));
    memset(head->keys, 0, hx_round_up(head->length, HX_TILE_POSITIONS) * size * sizeof(float));
    for (size_t token = 0; token < head->length; token++) {
        size_t position = token % HX_TILE_POSITIONS, tile = (token - position) * size;
        memcpy(head->heads, head_at(hx_cpu_input(job->call, HX_ATTENTION_KEYS), head, token), bytes);
        memcpy(head->heads + size, head_at(hx_cpu_input(job->call, HX_ATTENTION_VALUES), head, token), bytes);
        job->call->cpu->kernels.cache[HX_F32].store(head->heads, head->heads + size, size, position, head->keys + tile,
                                                    head->values + tile);
    }
}

static void over_tiles(const text_job *job, const text_head *head, size_t rows, const float *tiles,
                       void (*kernel)(const hx_tile_job *)) {
    for (size_t start = 0; start < head->length; start += HX_TILE_POSITIONS) {
        const float *tile = tiles + start * job->head_size;
        kernel(&(hx_tile_job){tile, tile, job->head_size, rows, head->heads, head->scores + start, job->positions, 0,
                              HX_MIN(HX_TILE_POSITIONS, head->length - start)});
    }
}

static void attend_band(const text_job *job, const text_head *head, size_t first, size_t rows) {
    const hx_kernels *kernels = &job->call->cpu->kernels;
    size_t size = job->head_size, padded_length = hx_round_up(head->length, HX_TILE_POSITIONS);
    float sums[BAND_ROWS], largest;
    for (size_t row = 0; row < rows; row++) {
        const float *query = head_at(hx_cpu_input(job->call, HX_ATTENTION_QUERIES), head, first + row);
        for (size_t i = 0; i < size; i++)
            head->heads[row * size + i] = i < job->attention->head_size ? query[i] * job->attention->scale : 0;
    }
    over_tiles(job, head, rows, head->keys, kernels->cache[HX_F32].score);
    for (size_t row = 0; row < rows; row++) {
        float *scores = head->scores + row * job->positions;
        for (size_t i = head->length; i < padded_length; i++)
            scores[i] = -INFINITY;
        sums[row] = kernels->exponentiate(scores, padded_length, &largest);
    }
    memset(head->heads, 0, rows * size * sizeof(float));
    over_tiles(job, head, rows, head->values, kernels->cache[HX_F32].mix);
    for (size_t row = 0; row < rows; row++) {
        float *result = head_at(hx_cpu_output(job->call, 0), head, first + row), share = 1 / sums[row];
        for (size_t i = 0; i < job->attention->head_size; i++)
            result[i] = head->heads[row * size + i] * share;
    }
}

static void attend(const void *context, size_t task, size_t thread) {
    const text_job *job = context;
    const int32_t *offsets = job->offsets + task / job->attention->heads;
    text_head head = {(size_t)offsets[0], (size_t)(offsets[1] - offsets[0]),
                      task % job->attention->heads * job->attention->head_size,
                      .keys = hx_cpu_thread_scratch(job->call->cpu, thread)};
    head.values = head.keys + job->positions * job->head_size;
    head.heads = head.values + job->positions * job->head_size;
    head.scores = head.heads + BAND_ROWS * job->head_size;
    fill_tiles(job, &head);
    for (size_t first = 0; first < head.length; first += BAND_ROWS)
        attend_band(job, &head, first, HX_MIN(BAND_ROWS, head.length - first));
}

static hearth_error *attend_all(const hx_cpu_call *call) {
    const hx_attention_attributes *attention = &call->node->attributes.attention;
    text_job job = {call, attention, hx_cpu_input_data(call, HX_TEXT_ATTENTION_OFFSETS),
                    hx_round_up(attention->head_size, HX_HEAD_STEP), 0};
    size_t texts = hx_columns(hx_cpu_input(call, HX_TEXT_ATTENTION_OFFSETS)) - 1;
    bool sound = job.offsets[0] == 0 && (size_t)job.offsets[texts] == hx_rows(hx_cpu_output(call, 0));
    for (size_t i = 0; sound && i < texts; i++) {
        sound = job.offsets[i] <= job.offsets[i + 1];
        job.positions = HX_MAX(job.positions, (size_t)job.offsets[i + 1] - (size_t)job.offsets[i]);
    }
    if (!sound)
        return hx_node_refuse(call->node, call->tensors, "the offsets do not divide the rows into texts");
    job.positions = hx_round_up(job.positions, HX_TILE_POSITIONS);
    size_t floats = 2 * job.positions * job.head_size + BAND_ROWS * (job.head_size + job.positions);
    HX_TRY(hx_cpu_reserve_scratch(call->cpu, 0, floats * sizeof(float)));
    hx_pool_run(call->cpu->pool, attend, &job, texts * attention->heads);
    return NULL;
}

hearth_error *hx_cpu_text_attention(const hx_cpu_call *call) {
    return hx_cpu_with_scratch(call, attend_all);
}
