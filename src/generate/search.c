#include "generate/search.h"

#include <math.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/options.h"
#include "base/os/machine.h"

typedef struct layers {
    const hearth_options *caller, *from_files;
} layers;

static const hearth_options *source_of(layers from, hx_option option) {
    return hx_option_is_set(from.caller, option) ? from.caller : from.from_files;
}

static size_t size_of(const hearth_options *options, hx_option option) {
    return (size_t)HX_MIN(hx_option_uint(options, option), SIZE_MAX);
}

static size_t limit_of(const hearth_options *options, hx_option option) {
    return hx_option_is_set(options, option) ? size_of(options, option) : SIZE_MAX;
}

static double number_in(layers from, hx_option option) {
    return hx_option_number(source_of(from, option), option);
}

static size_t size_in(layers from, hx_option option) {
    return size_of(source_of(from, option), option);
}

static void settle_sampling(layers from, hx_search *search) {
    search->temperature = number_in(from, HX_OPTION_TEMPERATURE);
    search->top_p = number_in(from, HX_OPTION_TOP_P);
    search->min_p = number_in(from, HX_OPTION_MIN_P);
    search->top_k = size_in(from, HX_OPTION_TOP_K);
    search->sample = size_in(from, HX_OPTION_DO_SAMPLE);
    /* Whoever gives a temperature expects it to matter, though the model's files say greedy in either way. */
    if (hx_option_is_set(from.caller, HX_OPTION_TEMPERATURE) && !hx_option_is_set(from.caller, HX_OPTION_DO_SAMPLE)) {
        search->sample = true;
        if (search->top_k == 1)
            search->top_k = size_of(from.caller, HX_OPTION_TOP_K);
    }
    search->sample &= search->temperature > 0;
    search->is_seeded = hx_option_is_set(source_of(from, HX_OPTION_SEED), HX_OPTION_SEED);
    search->seed = hx_option_uint(source_of(from, HX_OPTION_SEED), HX_OPTION_SEED);
}

/* A random seed has 53 bits, so that it survives any JSON reader. */
void hx_search_reseed(hx_search *search) {
    if (!search->is_seeded)
        search->seed = hx_entropy() >> 11;
}

/* What the model's files say gives way where it contradicts the caller. */
static void settle_beams(layers from, hx_search *search) {
    bool asks_for_sampling =
        hx_option_is_set(from.caller, HX_OPTION_DO_SAMPLE) || hx_option_is_set(from.caller, HX_OPTION_TEMPERATURE);
    search->beams = size_in(from, HX_OPTION_NUM_BEAMS);
    layers grouping = {from.caller,
                       search->beams > 1 && !(asks_for_sampling && search->sample) ? from.from_files : NULL};
    search->diversity_penalty = (float)number_in(grouping, HX_OPTION_DIVERSITY_PENALTY);
    search->groups = search->diversity_penalty > 0 ? search->beams : 1;
    if (hx_option_is_set(source_of(grouping, HX_OPTION_NUM_BEAM_GROUPS), HX_OPTION_NUM_BEAM_GROUPS))
        search->groups = size_in(grouping, HX_OPTION_NUM_BEAM_GROUPS);
    search->sample &= asks_for_sampling || search->groups == 1;
    search->returned = size_in(from, HX_OPTION_NUM_RETURN_SEQUENCES);
    if (!hx_option_is_set(from.caller, HX_OPTION_NUM_RETURN_SEQUENCES) && (search->beams > 1 || !search->sample))
        search->returned = HX_MIN(search->returned, search->beams);
    search->length_penalty = number_in(from, HX_OPTION_LENGTH_PENALTY);
    search->early_stopping = size_in(from, HX_OPTION_EARLY_STOPPING);
}

static hearth_error *check_beams(const hx_search *search) {
    if (search->beams % search->groups)
        return hx_error(HEARTH_INVALID_INPUT, "`num_beams` (%zu) must be a multiple of `num_beam_groups` (%zu)",
                        search->beams, search->groups);
    if ((search->groups > 1) != (search->diversity_penalty > 0))
        return hx_error(
            HEARTH_INVALID_INPUT,
            search->groups > 1
                ? "without a `diversity_penalty` above 0, all `num_beam_groups` would find the same; set one"
                : "`diversity_penalty` acts between groups of beams; set `num_beams` to 2 or more, and "
                  "`num_beam_groups` not to 1");
    if (search->groups > 1 && search->sample)
        return hx_error(HEARTH_INVALID_INPUT, "groups of beams cannot sample; drop `diversity_penalty`, or `do_sample` "
                                              "and `temperature`");
    if (search->returned > search->beams && search->beams > 1)
        return hx_error(HEARTH_INVALID_INPUT, "`num_return_sequences` (%zu) is above `num_beams` (%zu); change either",
                        search->returned, search->beams);
    if (search->returned > search->beams && !search->sample)
        return hx_error(HEARTH_INVALID_INPUT,
                        "greedy choice has one answer, not the %zu of `num_return_sequences`; set `temperature` or "
                        "`num_beams`",
                        search->returned);
    return NULL;
}

static hearth_error *read_bias(hx_string pair, size_t vocabulary, hx_token_bias *result) {
    const double most_bias = 100;
    hx_string bias = pair, token = hx_string_split(&bias, '=');
    uint64_t id;
    double amount;
    if (!hx_parse_uint(token, &id) || !hx_parse_double(bias, &amount) || !(fabs(amount) <= most_bias))
        return hx_error(HEARTH_INVALID_INPUT,
                        "logit_bias cannot be \"%.*s\"; it takes a token id and a number from -100 to 100, as in 42=-5",
                        HX_QUOTE(pair));
    if (id >= vocabulary)
        return hx_error(HEARTH_INVALID_INPUT, "logit_bias: token %.*s is outside the vocabulary; use ids from 0 to %zu",
                        HX_QUOTE(token), vocabulary - 1);
    *result = (hx_token_bias){(int32_t)id, (float)amount};
    return NULL;
}

static hearth_error *read_biases(const hearth_options *caller, size_t vocabulary, hx_search *search) {
    const hx_string *pairs = hx_option_list(caller, HX_OPTION_LOGIT_BIAS, &search->bias_count);
    if (search->bias_count && !(search->biases = hx_alloc(search->bias_count, sizeof *search->biases)))
        return hx_no_memory();
    for (size_t i = 0; i < search->bias_count; i++)
        HX_TRY(read_bias(pairs[i], vocabulary, &search->biases[i]));
    return NULL;
}

hearth_error *hx_search_settle(const hearth_options *caller, const hearth_options *from_files, size_t vocabulary,
                               hx_search *search) {
    layers from = {caller, from_files};
    /* The caller's count of new tokens replaces a length from the files, as in transformers. */
    layers lengths = {caller, hx_option_is_set(caller, HX_OPTION_MAX_TOKENS) ? NULL : from_files};
    *search = (hx_search){
        .repetition_penalty = (float)number_in(from, HX_OPTION_REPETITION_PENALTY),
        .presence_penalty = (float)number_in(from, HX_OPTION_PRESENCE_PENALTY),
        .frequency_penalty = (float)number_in(from, HX_OPTION_FREQUENCY_PENALTY),
        .repetition_window = size_in(from, HX_OPTION_REPETITION_WINDOW),
        .banned_ngram = size_in(from, HX_OPTION_NO_REPEAT_NGRAM_SIZE),
        .min_length = size_in(from, HX_OPTION_MIN_LENGTH),
        .max_length = limit_of(source_of(lengths, HX_OPTION_MAX_LENGTH), HX_OPTION_MAX_LENGTH),
        .max_tokens =
            limit_of(hx_option_is_set(caller, HX_OPTION_MAX_LENGTH) ? caller : source_of(from, HX_OPTION_MAX_TOKENS),
                     HX_OPTION_MAX_TOKENS),
        .ignore_eos = hx_option_bool(caller, HX_OPTION_IGNORE_EOS),
        .truncate = hx_option_bool(caller, HX_OPTION_TRUNCATE),
        .logprobs_per_token =
            hx_option_is_set(caller, HX_OPTION_LOGPROBS) ? 1 + size_of(caller, HX_OPTION_LOGPROBS) : 0,
        .speculate = hx_option_bool(caller, HX_OPTION_SPECULATE),
        .cache_prompt = hx_option_bool(caller, HX_OPTION_CACHE_PROMPT),
    };
    search->stops = hx_option_list(source_of(from, HX_OPTION_STOP), HX_OPTION_STOP, &search->stop_count);
    settle_sampling(from, search);
    settle_beams(from, search);
    if (size_of(caller, HX_OPTION_MIN_LENGTH) > limit_of(caller, HX_OPTION_MAX_LENGTH))
        return hx_error(HEARTH_INVALID_INPUT, "`min_length` (%zu) is above `max_length` (%zu); change either",
                        search->min_length, search->max_length);
    HX_TRY(check_beams(search));
    return read_biases(caller, vocabulary, search);
}

void hx_search_clear(hx_search *search) {
    hx_free(search->biases);
    *search = (hx_search){0};
}
