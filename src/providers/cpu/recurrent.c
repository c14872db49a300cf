/* The recurrent operators. A task takes some columns, or one head, through all of one sequence's tokens. */
#include <math.h>
#include <string.h>

#include "providers/cpu/cpu.h"

enum { TASK_COLUMNS = 256 };

/* Less leaves no trace in a float, and would make slow subnormal products. */
static const float least_decay = 1e-20F;

/* One sequence's rows in this step, and this node's part of its states. */
typedef struct run {
    size_t first_row, rows, mark;
    const float *before; /* NULL for zeros */
    float *after, *at_mark;
} run;

static float *state_at(const hx_cpu_call *call, int32_t page) {
    return (float *)call->run->cache->states[page] + call->node->attributes.recurrent.state_start;
}

static run run_of(const hx_cpu_call *call, size_t sequence) {
    const int32_t *sequences = hx_cpu_input_data(call, HX_RECURRENT_SEQUENCES);
    const int32_t *fields = (const int32_t *)hx_cpu_input_data(call, HX_RECURRENT_STATES) + sequence * HX_STATE_FIELDS;
    run found = {.mark = (size_t)fields[HX_STATE_MARK],
                 .before = fields[HX_STATE_BEFORE] < 0 ? NULL : state_at(call, fields[HX_STATE_BEFORE]),
                 .after = state_at(call, fields[HX_STATE_AFTER]),
                 .at_mark = fields[HX_STATE_AT_MARK] < 0 ? NULL : state_at(call, fields[HX_STATE_AT_MARK])};
    for (size_t row = hx_rows(hx_cpu_output(call, 0)); row--;)
        if ((size_t)sequences[row] == sequence) {
            found.first_row = row;
            found.rows++;
        }
    return found;
}

static size_t sequence_count(const hx_cpu_call *call) {
    return hx_rows(hx_cpu_input(call, HX_RECURRENT_STATES));
}

static const float *row_of(const hx_cpu_call *call, size_t input, size_t row) {
    return (const float *)hx_cpu_input_data(call, input) + row * hx_columns(hx_cpu_input(call, input));
}

/* ---- The convolution, whose state is its last inputs ---- */

/* Row `index` of the state followed by the step's inputs, from column `first`. */
static const float *history_row(const hx_cpu_call *call, const run *tokens, size_t index, size_t first) {
    static const float zeros[TASK_COLUMNS];
    const hx_tensor *taps = hx_cpu_input(call, HX_CAUSAL_CONV_TAPS);
    size_t kept = hx_rows(taps) - 1;
    if (index >= kept)
        return row_of(call, HX_RECURRENT_INPUT, tokens->first_row + index - kept) + first;
    return tokens->before ? tokens->before + index * hx_columns(taps) + first : zeros;
}

static void convolve(const void *context, size_t task, __attribute__((unused)) size_t thread) {
    const hx_cpu_call *call = context;
    const hx_tensor *taps = hx_cpu_input(call, HX_CAUSAL_CONV_TAPS);
    const float *bias = hx_cpu_input_data(call, HX_CAUSAL_CONV_BIAS);
    size_t width = hx_columns(taps), tap_count = hx_rows(taps), parts = hx_divide_up(width, TASK_COLUMNS);
    size_t first = task % parts * TASK_COLUMNS, count = HX_MIN(TASK_COLUMNS, width - first);
    run tokens = run_of(call, task / parts);
    for (size_t t = 0; t < tokens.rows; t++) {
        float *restrict sums = (float *)hx_cpu_output(call, 0)->data + (tokens.first_row + t) * width + first;
        for (size_t i = 0; i < count; i++)
            sums[i] = bias ? bias[first + i] : 0;
        for (size_t tap = 0; tap < tap_count; tap++) {
            const float *x = history_row(call, &tokens, t + tap, first);
            const float *weights = row_of(call, HX_CAUSAL_CONV_TAPS, tap) + first;
            for (size_t i = 0; i < count; i++)
                sums[i] += weights[i] * x[i];
        }
    }
    for (size_t kept = 0; kept + 1 < tap_count; kept++) {
        size_t at = kept * width + first;
        memcpy(tokens.after + at, history_row(call, &tokens, tokens.rows + kept, first), count * sizeof(float));
        if (tokens.at_mark)
            memcpy(tokens.at_mark + at, history_row(call, &tokens, tokens.mark + kept, first), count * sizeof(float));
    }
}

hearth_error *hx_cpu_causal_conv(const hx_cpu_call *call) {
    size_t parts = hx_divide_up(hx_columns(hx_cpu_output(call, 0)), TASK_COLUMNS);
    hx_pool_run(call->cpu->pool, convolve, call, sequence_count(call) * parts);
    return NULL;
}

/* ---- The delta rule ---- */

static float softplus(float x) {
    return x > 20 ? x : log1pf(expf(x));
}

static void fill(float *weights, size_t size, float value) {
    for (size_t i = 0; i < size; i++)
        weights[i] = value;
}

static void follow_head(const void *context, size_t task, size_t thread) {
    const hx_cpu_call *call = context;
    const hx_kernels *kernels = &call->cpu->kernels;
    const hx_recurrent_attributes *sizes = &call->node->attributes.recurrent;
    size_t head = task % sizes->value_heads, size = sizes->key_size, keys_start = sizes->key_heads * size;
    size_t key_head = sizes->keys_cycle ? head % sizes->key_heads : head / (sizes->value_heads / sizes->key_heads);
    size_t state_floats = size * sizes->value_size, at = head * state_floats;
    float *query = hx_cpu_thread_scratch(call->cpu, thread), *key = query + size;
    float *query_weights = key + size, *key_weights = query_weights + size, epsilon = 1e-6F / (float)size;
    /* Scaling to unit length is an RMS norm whose weights are 1 / sqrt(size). */
    fill(query_weights, size, 1 / (float)size);
    fill(key_weights, size, 1 / sqrtf((float)size));

    run tokens = run_of(call, task / sizes->value_heads);
    hx_delta_step step = {size, sizes->value_size, .query = query, .key = key, .after = tokens.after + at};
    step.before = tokens.before ? tokens.before + at : memset(step.after, 0, state_floats * sizeof(float));
    for (size_t row = tokens.first_row; row < tokens.first_row + tokens.rows; row++, step.before = step.after) {
        const float *x = row_of(call, HX_RECURRENT_INPUT, row);
        kernels->rms_norm(x + key_head * size, query_weights, size, epsilon, query);
        kernels->rms_norm(x + keys_start + key_head * size, key_weights, size, epsilon, key);
        float time = softplus(row_of(call, HX_DELTA_STEPS, row)[head] + row_of(call, HX_DELTA_STEP_BIASES, 0)[head]);
        step.decay = expf(row_of(call, HX_DELTA_RATES, 0)[head] * time);
        step.decay = step.decay < least_decay ? 0 : step.decay;
        step.strength = 1 / (1 + expf(-row_of(call, HX_DELTA_STRENGTHS, row)[head]));
        step.value = x + 2 * keys_start + head * sizes->value_size;
        step.answer = (float *)hx_cpu_output(call, 0)->data + (row * sizes->value_heads + head) * sizes->value_size;
        kernels->delta_step(&step);
        if (tokens.at_mark && row + 1 == tokens.first_row + tokens.mark)
            memcpy(tokens.at_mark + at, step.after, state_floats * sizeof(float));
    }
}

static hearth_error *follow_heads(const hx_cpu_call *call) {
    const hx_recurrent_attributes *sizes = &call->node->attributes.recurrent;
    HX_TRY(hx_cpu_reserve_scratch(call, 0, 4 * sizes->key_size * sizeof(float)));
    hx_pool_run(call->cpu->pool, follow_head, call, sequence_count(call) * sizes->value_heads);
    return NULL;
}

hearth_error *hx_cpu_delta_rule(const hx_cpu_call *call) {
    return hx_cpu_with_scratch(call, follow_heads);
}
