/* Attention with the past in tensors. It shares no code with the paged kind, so that each checks the other. */
#include <math.h>
#include <string.h>

#include "providers/cpu/exported/exported.h"

enum { LANES = 8 };

/* The heads of the queries, keys or values: a row for each token of the batch. */
typedef struct head_rows {
    const float *data;
    size_t stride;
} head_rows;

typedef struct attention_job {
    const hx_cpu_call *call;
    const hx_exported_attention *attention;
    head_rows queries, keys, values;
    size_t batch, tokens, new_keys, head_size;
    size_t past_capacity, capacity;
    const int32_t *last_positions, *mask;
    const hx_tensor *bias;
    hx_rotation rotation;
    float *scratch; /* for each thread: a query, then its scores */
} attention_job;

static size_t length_of(const attention_job *job, size_t sequence) {
    return job->last_positions ? (size_t)((int64_t)job->last_positions[sequence] + 1) : job->capacity;
}

/* A sequence that is shorter than the new tokens has no past, and is padded on the right. */
static size_t past_of(const attention_job *job, size_t sequence) {
    return HX_MAX(length_of(job, sequence), job->new_keys) - job->new_keys;
}

/* `index` counts the key heads of the whole batch. */
static float *present_head(const attention_job *job, size_t output, size_t index) {
    return (float *)hx_cpu_output(job->call, output)->data + index * job->capacity * job->head_size;
}

/* Each task writes the keys or the values of one head. */
static void write_present(const void *context, size_t task, __attribute__((unused)) size_t thread) {
    const attention_job *job = context;
    size_t index = task / 2, sequence = index / job->attention->kv_heads, head = index % job->attention->kv_heads;
    size_t size = job->head_size, past = past_of(job, sequence), end = past + job->new_keys;
    bool is_key = task % 2 == 0;
    head_rows rows = is_key ? job->keys : job->values;
    const float *old = hx_cpu_input_data(job->call, is_key ? HX_EXPORTED_PAST_KEYS : HX_EXPORTED_PAST_VALUES);
    float *present = present_head(job, is_key ? HX_EXPORTED_PRESENT_KEYS : HX_EXPORTED_PRESENT_VALUES, index);
    if (past)
        memcpy(present, old + index * job->past_capacity * size, past * size * sizeof *present);
    for (size_t i = 0; i < job->new_keys; i++)
        hx_rotate_head(is_key ? &job->rotation : &(hx_rotation){0}, past + i,
                       rows.data + (sequence * job->new_keys + i) * rows.stride + head * size, size,
                       present + (past + i) * size);
    memset(present + end * size, 0, (job->capacity - end) * size * sizeof *present);
}

/* Separate sums let the compiler use vectors. */
static float dot(const float *a, const float *b, size_t count) {
    float sums[LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < count; i++)
        sum += a[i] * b[i];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum;
}

static void add_scaled(float *restrict sum, const float *restrict values, float factor, size_t count) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sum[i + lane] += factor * values[i + lane];
    for (; i < count; i++)
        sum[i] += factor * values[i];
}

/* One head of one token, and the keys that it sees. */
typedef struct query {
    size_t sequence, head, token;
    size_t kv_index, first, end;
} query;

static const float *bias_of(const attention_job *job, query q) {
    const size_t *dims = job->bias->shape.dims;
    size_t row = (q.sequence % dims[0] * dims[1] + q.head % dims[1]) * dims[2] + q.token;
    return (const float *)job->bias->data + row * dims[3];
}

/* Returns the highest score. */
static float score(const attention_job *job, query q, const float *turned, float *scores) {
    const float *keys = present_head(job, HX_EXPORTED_PRESENT_KEYS, q.kv_index);
    const float *bias = job->bias ? bias_of(job, q) : NULL;
    float scale = hx_exported_scale(job->attention, job->head_size), softcap = job->attention->softcap;
    float highest = -INFINITY;
    for (size_t i = q.first; i < q.end; i++) {
        float value = scale * dot(turned, keys + i * job->head_size, job->head_size);
        if (softcap > 0)
            value = softcap * tanhf(value / softcap);
        if (bias)
            value += bias[i];
        if (job->mask && job->mask[q.sequence * job->capacity + i] <= 0)
            value += job->attention->padding_score;
        scores[i] = value;
        highest = HX_MAX(highest, value);
    }
    return highest;
}

static void attend(const void *context, size_t task, size_t thread) {
    const attention_job *job = context;
    const hx_exported_attention *attention = job->attention;
    query q = {task / job->tokens / attention->heads, task / job->tokens % attention->heads,
               .token = task % job->tokens};
    size_t size = job->head_size, row = q.sequence * job->tokens + q.token;
    size_t position = past_of(job, q.sequence) + q.token, length = length_of(job, q.sequence);
    q.kv_index = q.sequence * attention->kv_heads + q.head / (attention->heads / attention->kv_heads);
    /* As in ONNX Runtime, the last query sees every key, even where there are more new keys than queries. */
    q.end = attention->causal && q.token + 1 < job->tokens ? HX_MIN(position + 1, length) : length;
    q.first = attention->window && q.end > attention->window ? q.end - attention->window : 0;

    float *turned = job->scratch + thread * (size + job->capacity), *scores = turned + size;
    hx_rotate_head(&job->rotation, position, job->queries.data + row * job->queries.stride + q.head * size, size,
                   turned);
    float highest = score(job, q, turned, scores);
    double sum = 0;
    for (size_t i = q.first; i < q.end; i++)
        sum += scores[i] = expf(scores[i] - highest);

    const float *values = present_head(job, HX_EXPORTED_PRESENT_VALUES, q.kv_index);
    float *result = (float *)hx_cpu_output(job->call, 0)->data + (row * attention->heads + q.head) * size;
    memset(result, 0, size * sizeof *result);
    for (size_t i = q.first; i < q.end; i++)
        add_scaled(result, values + i * size, (float)(scores[i] / sum), size);
}

static head_rows rows_of(const hx_cpu_call *call, size_t input, size_t packed_column) {
    const hx_tensor *own = hx_node_input(call->node, call->tensors, input);
    const hx_tensor *tensor = own ? own : hx_cpu_input(call, HX_EXPORTED_QUERIES);
    bool is_packed = !own && hx_rows(tensor);
    return (head_rows){is_packed ? (const float *)tensor->data + packed_column : tensor->data, hx_columns(tensor)};
}

static attention_job start_job(const hx_cpu_call *call) {
    const hx_exported_attention *attention = &call->node->attributes.exported.attention;
    const hx_tensor *keys = hx_node_input(call->node, call->tensors, HX_EXPORTED_KEYS);
    const hx_tensor *past = hx_node_input(call->node, call->tensors, HX_EXPORTED_PAST_KEYS);
    const size_t *present = hx_cpu_output(call, HX_EXPORTED_PRESENT_KEYS)->shape.dims;
    size_t tokens = hx_cpu_input(call, HX_EXPORTED_QUERIES)->shape.dims[1];
    return (attention_job){
        .call = call,
        .attention = attention,
        .queries = rows_of(call, HX_EXPORTED_QUERIES, 0),
        .keys = rows_of(call, HX_EXPORTED_KEYS, attention->heads * present[3]),
        .values = rows_of(call, HX_EXPORTED_VALUES, (attention->heads + attention->kv_heads) * present[3]),
        .batch = present[0],
        .tokens = tokens,
        .new_keys = keys ? keys->shape.dims[1] : tokens,
        .head_size = present[3],
        .past_capacity = past ? past->shape.dims[2] : 0,
        .capacity = present[2],
    };
}

static hearth_error *check_lengths(const attention_job *job) {
    int32_t longest = *(const int32_t *)hx_cpu_input_data(job->call, HX_GROUP_LONGEST);
    for (size_t i = 0; i < job->batch; i++) {
        if (job->last_positions[i] < 0 || job->last_positions[i] >= longest)
            return hx_error(HEARTH_INVALID_INPUT,
                            "sequence %zu does not have 1 to %d tokens; mark each of them with 1 in the attention mask",
                            i, longest);
        HX_TRY(hx_rotation_check(&job->rotation, (int64_t)(past_of(job, i) + job->new_keys) - 1));
    }
    return NULL;
}

hearth_error *hx_cpu_exported_attention(const hx_cpu_call *call) {
    attention_job job = start_job(call);
    if (call->node->op == HX_OP_GROUP_ATTENTION) {
        job.last_positions = hx_cpu_input_data(call, HX_GROUP_LAST_POSITIONS);
        job.rotation = hx_rotation_of(call, HX_GROUP_COSINES, job.attention->adjacent);
        HX_TRY(check_lengths(&job));
    } else {
        job.mask = hx_cpu_input_data(call, HX_MULTI_HEAD_MASK);
        job.bias = hx_node_input(call->node, call->tensors, HX_MULTI_HEAD_BIAS);
    }
    job.scratch = hx_alloc(call->cpu->threads, (job.head_size + job.capacity) * sizeof *job.scratch);
    if (!job.scratch)
        return hx_no_memory();
    if (job.capacity)
        hx_pool_run(call->cpu->pool, write_present, &job, 2 * job.batch * job.attention->kv_heads);
    hx_pool_run(call->cpu->pool, attend, &job, job.batch * job.attention->heads * job.tokens);
    hx_free(job.scratch);
    return NULL;
}
