/* A transformer block of lazy arrays, with made-up weights: a prompt, then single tokens that use its cache. */
#include <stdio.h>

#include "hearth_array.h"

enum { HEADS = 4, KV_HEADS = 2, HEAD_SIZE = 16, WIDTH = HEADS * HEAD_SIZE, KV_WIDTH = KV_HEADS * HEAD_SIZE };
enum { INNER = 128, VOCABULARY = 96, PROMPT_TOKENS = 5, NEW_TOKENS = 8 };

typedef struct block {
    hearth_array *embedding, *query, *key, *value, *output, *gate, *up, *down, *frequencies;
} block;

/* Keys and values [1, tokens, heads, size]; NULL before the first token. */
typedef struct cache {
    hearth_array *keys, *values;
} cache;

static hearth_array *made_up_weights(hearth_array_context *context, int64_t outputs, int64_t columns) {
    static float values[INNER * WIDTH];
    static uint32_t state = 1;
    for (int64_t i = 0; i < outputs * columns; i++) {
        state = state * 1664525 + 1013904223;
        values[i] = (float)(state >> 16) / 65536 - 0.5F;
    }
    hearth_tensor matrix = {.type = HEARTH_FLOAT32, .rank = 2, .shape = (int64_t[]){outputs, columns}, .data = values};
    return hearth_array_keep(hearth_array_weights(hearth_array_copy(context, &matrix), "Q8_0"));
}

static hearth_array *into_heads(hearth_array *x, hearth_array *weights, int64_t heads) {
    return hearth_array_reshape(hearth_array_linear(x, weights, NULL), (int64_t[]){1, -1, heads, HEAD_SIZE}, 4);
}

static void extend(hearth_array **past, hearth_array *more) {
    hearth_array *all = *past ? hearth_array_concatenate((hearth_array *[]){*past, more}, 2, 1) : more;
    hearth_array_free(*past);
    *past = hearth_array_keep(all);
}

/* x is [1, tokens, WIDTH], and starts at `position`. */
static hearth_array *forward(const block *weights, cache *past, hearth_array *x, int64_t position) {
    hearth_array *normed = hearth_array_rms_norm(x, NULL, 1e-5F);
    hearth_array *queries = into_heads(normed, weights->query, HEADS);
    hearth_array *keys = into_heads(normed, weights->key, KV_HEADS);
    queries = hearth_array_rope(queries, weights->frequencies, position, false);
    extend(&past->keys, hearth_array_rope(keys, weights->frequencies, position, false));
    extend(&past->values, into_heads(normed, weights->value, KV_HEADS));
    hearth_array *mixed = hearth_array_attention(queries, past->keys, past->values, NULL, 0, true);
    mixed = hearth_array_reshape(mixed, (int64_t[]){1, -1, WIDTH}, 3);
    x = hearth_array_binary(HEARTH_ADD, x, hearth_array_linear(mixed, weights->output, NULL));

    normed = hearth_array_rms_norm(x, NULL, 1e-5F);
    hearth_array *gate = hearth_array_unary(HEARTH_SILU, hearth_array_linear(normed, weights->gate, NULL));
    hearth_array *inner = hearth_array_binary(HEARTH_MULTIPLY, gate, hearth_array_linear(normed, weights->up, NULL));
    return hearth_array_binary(HEARTH_ADD, x, hearth_array_linear(inner, weights->down, NULL));
}

static hearth_error *generate(hearth_array_context *context, const block *weights, cache *past) {
    int64_t tokens[PROMPT_TOKENS + NEW_TOKENS] = {3, 1, 4, 1, 5};
    for (int64_t start = 0, end = PROMPT_TOKENS; end < PROMPT_TOKENS + NEW_TOKENS; start = end++) {
        hearth_tensor ids = {
            .type = HEARTH_INT64, .rank = 2, .shape = (int64_t[]){1, end - start}, .data = tokens + start};
        hearth_array *x = hearth_array_take(weights->embedding, hearth_array_copy(context, &ids), 0);
        hearth_array *last = hearth_array_slice(forward(weights, past, x, start), 1, -1, INT64_MAX, 1);
        hearth_array *best =
            hearth_array_reduce(HEARTH_ARGMAX, hearth_array_linear(last, weights->embedding, NULL), -1, false);

        /* Nothing has run yet, and any mistake above shows here. */
        hearth_error *error = hearth_array_eval((hearth_array *[]){best, past->keys, past->values}, 3);
        if (error)
            return error;
        tokens[end] = *(const int64_t *)hearth_array_tensor(best)->data;
        printf("%d ", (int)tokens[end]);
        hearth_array_context_sweep(context);
    }
    char *json;
    hearth_error *error = hearth_array_context_describe(context, &json);
    if (!error)
        printf("\n%s\n", json);
    hearth_free(json);
    return error;
}

static hearth_error *run(hearth_array_context *context) {
    block weights;
    weights.embedding = made_up_weights(context, VOCABULARY, WIDTH);
    weights.query = made_up_weights(context, WIDTH, WIDTH);
    weights.key = made_up_weights(context, KV_WIDTH, WIDTH);
    weights.value = made_up_weights(context, KV_WIDTH, WIDTH);
    weights.output = made_up_weights(context, WIDTH, WIDTH);
    weights.gate = made_up_weights(context, INNER, WIDTH);
    weights.up = made_up_weights(context, INNER, WIDTH);
    weights.down = made_up_weights(context, WIDTH, INNER);
    weights.frequencies = hearth_array_keep(hearth_array_rope_frequencies(context, HEAD_SIZE, 10000));
    cache past = {NULL, NULL};
    hearth_error *error = generate(context, &weights, &past);
    hearth_array *kept[] = {weights.embedding,   weights.query, weights.key, weights.value,
                            weights.output,      weights.gate,  weights.up,  weights.down,
                            weights.frequencies, past.keys,     past.values};
    for (size_t i = 0; i < sizeof kept / sizeof(hearth_array *); i++)
        hearth_array_free(kept[i]);
    return error;
}

int main(void) {
    hearth_array_context *context;
    hearth_error *error = hearth_array_context_create(NULL, &context);
    if (!error)
        error = run(context);
    hearth_array_context_free(context);
    if (error) {
        fprintf(stderr, "%s\n", hearth_error_message(error));
        hearth_error_free(error);
        return 1;
    }
    return 0;
}
