/* From token states to a vector: pool, apply the dense layers, cut to `dimensions`, normalise. */
#include <math.h>
#include <string.h>

#include "base/options.h"
#include "tasks/tasks.h"

typedef struct embedder {
    const hx_recipe *recipe;
    hx_poolings poolings;
    size_t skipped; /* tokens at the start of each text that pooling leaves out */
    size_t dimensions;
    bool normalize;
    double *vector, *spare; /* each as wide as any stage */
} embedder;

/* `rows` are those of the tokens from `first` to before `end`. */
static void pool(hx_pooling mode, const float *rows, size_t first, size_t end, size_t width, double *pooled) {
    const float *start = mode == HX_POOL_LAST ? rows + (end - first - 1) * width : rows;
    bool sums = mode != HX_POOL_CLS && mode != HX_POOL_LAST && mode != HX_POOL_MAX;
    double total = 0;
    for (size_t i = 0; i < width; i++)
        pooled[i] = sums ? 0 : start[i];
    for (size_t token = first; mode == HX_POOL_MAX && token < end; token++, rows += width)
        for (size_t i = 0; i < width; i++)
            pooled[i] = HX_MAX(pooled[i], rows[i]);
    for (size_t token = first; sums && token < end; token++, rows += width) {
        double weight = mode == HX_POOL_WEIGHTED_MEAN ? (double)(token + 1) : 1;
        for (size_t i = 0; i < width; i++)
            pooled[i] += weight * rows[i];
        total += weight;
    }
    double divisor = mode == HX_POOL_MEAN_SQRT ? sqrt(total) : total;
    for (size_t i = 0; sums && i < width; i++)
        pooled[i] /= divisor;
}

static void apply_dense(const hx_dense *dense, double *vector, double *spare) {
    for (size_t row = 0; row < dense->outputs; row++) {
        double sum = dense->bias ? dense->bias[row] : 0;
        for (size_t i = 0; i < dense->inputs; i++)
            sum += dense->weights[row * dense->inputs + i] * vector[i];
        spare[row] = dense->has_tanh ? tanh(sum) : sum;
    }
    memcpy(vector, spare, dense->outputs * sizeof *vector);
}

static void finish(const void *context, const hx_text_input *text, const float *rows, float *values) {
    const embedder *embed = context;
    size_t width = embed->recipe->width, skipped = HX_MIN(embed->skipped, text->wanted - 1);
    for (size_t i = 0; i < embed->poolings.count; i++)
        pool(embed->poolings.modes[i], rows + skipped * width, skipped, text->wanted, width, embed->vector + i * width);
    for (size_t i = 0; i < embed->recipe->dense_count; i++)
        apply_dense(&embed->recipe->dense[i], embed->vector, embed->spare);
    double squares = 0;
    for (size_t i = 0; i < embed->dimensions; i++)
        squares += embed->vector[i] * embed->vector[i];
    double length = embed->normalize ? HX_MAX(sqrt(squares), 1e-12) : 1;
    for (size_t i = 0; i < embed->dimensions; i++)
        values[i] = (float)(embed->vector[i] / length);
}

static hearth_error *choose_pooling(const hearth_options *options, embedder *embed) {
    const hx_recipe *recipe = embed->recipe;
    bool is_pooled = recipe->output == HX_TEXT_VECTORS;
    embed->poolings = is_pooled ? (hx_poolings){{HX_POOL_CLS}, 1} : recipe->poolings;
    if (hx_option_is(options, HX_OPTION_POOLING, "auto"))
        return NULL;
    if (is_pooled || (recipe->dense_count && recipe->poolings.count > 1))
        return hx_error(HEARTH_INVALID_INPUT, "this model works only with its own pooling; leave `pooling` at auto");
    for (hx_pooling mode = 0; mode < HX_POOLING_COUNT; mode++)
        if (hx_option_is(options, HX_OPTION_POOLING, hx_pooling_name(mode)))
            embed->poolings = (hx_poolings){{mode}, 1};
    return NULL;
}

/* Those of the prefix alone, less the special tokens that close a text. */
static hearth_error *count_prefix_tokens(const hx_tokenizer *tokenizer, const char *prefix, size_t *count) {
    const hx_string texts[] = {hx_string_of(prefix), hx_string_of("")};
    hx_encoded_pair with = {0}, without = {0};
    hearth_error *error = hx_tokenizer_encode_pair(tokenizer, &texts[0], 1, HEARTH_PARSE_SPECIAL, SIZE_MAX, &with);
    if (!error)
        error = hx_tokenizer_encode_pair(tokenizer, &texts[1], 1, 0, SIZE_MAX, &without);
    *count = with.tokens.count;
    for (size_t i = without.tokens.count; *count && i && with.tokens.ids[*count - 1] == without.tokens.ids[i - 1]; i--)
        --*count;
    hx_encoded_pair_free(&with);
    hx_encoded_pair_free(&without);
    return error;
}

static hearth_error *settle(const hearth_options *options, embedder *embed, hx_arena *arena) {
    const hx_recipe *recipe = embed->recipe;
    HX_TRY(choose_pooling(options, embed));
    size_t full = hx_recipe_dimensions(recipe, &embed->poolings), widest = embed->poolings.count * recipe->width;
    uint64_t asked = hx_option_uint(options, HX_OPTION_DIMENSIONS);
    if (asked > full)
        return hx_error(HEARTH_INVALID_INPUT, "`dimensions` is %llu, but the model's vectors have only %zu; lower it",
                        (unsigned long long)asked, full);
    embed->dimensions = asked ? (size_t)asked : HX_MIN(full, recipe->usual_dimensions);
    embed->normalize = hx_option_is_set(options, HX_OPTION_NORMALIZE) ? hx_option_bool(options, HX_OPTION_NORMALIZE)
                                                                      : recipe->normalize;
    for (size_t i = 0; i < recipe->dense_count; i++)
        widest = HX_MAX(widest, recipe->dense[i].outputs);
    embed->vector = hx_arena_alloc(arena, widest, sizeof *embed->vector);
    embed->spare = hx_arena_alloc(arena, widest, sizeof *embed->spare);
    return embed->vector && embed->spare ? NULL : hx_no_memory();
}

static hx_wanted_tokens tokens_to_pool(const embedder *embed) {
    hx_pooling mode = embed->poolings.modes[0];
    if (embed->poolings.count == 1 && mode == HX_POOL_LAST)
        return HX_LAST_TOKEN;
    return embed->poolings.count == 1 && mode == HX_POOL_CLS && !embed->skipped ? HX_FIRST_TOKEN : HX_ALL_TOKENS;
}

hearth_error *hx_embed(const hx_text_model *model, hx_task_input input, const char *prefix, hx_batch *batch) {
    if (model->recipe->output == HX_TEXT_LOGITS)
        return hx_error(HEARTH_UNSUPPORTED,
                        "this model gives scores, not vectors; use it to %s, or name an embedding model",
                        model->recipe->width == 1 ? "rerank" : "classify");
    embedder embed = {.recipe = model->recipe};
    if (hx_option_is_set(input.options, HX_OPTION_PREFIX))
        prefix = hx_option_text(input.options, HX_OPTION_PREFIX);
    else if (!prefix)
        prefix = model->recipe->prefix;
    HX_TRY(settle(input.options, &embed, &batch->arena));
    if (model->recipe->skips_prefix && prefix && *prefix)
        HX_TRY(count_prefix_tokens(model->tokenizer, prefix, &embed.skipped));
    HX_TRY(hx_batch_start(batch, input.count, embed.dimensions));
    return hx_run_texts(
        &(hx_text_job){model, input.options, input.texts, NULL, prefix, tokens_to_pool(&embed), finish, &embed}, batch);
}
