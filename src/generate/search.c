#include "generate/search.h"

#include "base/memory.h"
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

static void settle_sampling(layers from, hx_search *search) {
    search->temperature = hx_option_number(source_of(from, HX_OPTION_TEMPERATURE), HX_OPTION_TEMPERATURE);
    search->top_p = hx_option_number(source_of(from, HX_OPTION_TOP_P), HX_OPTION_TOP_P);
    search->top_k = size_of(source_of(from, HX_OPTION_TOP_K), HX_OPTION_TOP_K);
    search->sample = hx_option_bool(source_of(from, HX_OPTION_DO_SAMPLE), HX_OPTION_DO_SAMPLE);
    /* Whoever gives a temperature expects it to matter, though the model's files say greedy in either way. */
    if (hx_option_is_set(from.caller, HX_OPTION_TEMPERATURE) && !hx_option_is_set(from.caller, HX_OPTION_DO_SAMPLE)) {
        search->sample = true;
        if (search->top_k == 1)
            search->top_k = size_of(from.caller, HX_OPTION_TOP_K);
    }
    search->sample &= search->temperature > 0;
    /* A random seed has 53 bits, so that it survives any JSON reader. */
    search->seed = hx_option_is_set(from.caller, HX_OPTION_SEED) ? hx_option_uint(from.caller, HX_OPTION_SEED)
                                                                 : hx_entropy() >> 11;
}

hearth_error *hx_search_settle(const hearth_options *caller, const hearth_options *from_files, hx_search *search) {
    layers from = {caller, from_files};
    /* The caller's count of new tokens replaces a length from the files, as in transformers. */
    layers lengths = {caller, hx_option_is_set(caller, HX_OPTION_MAX_TOKENS) ? NULL : from_files};
    *search = (hx_search){
        .repetition_penalty =
            (float)hx_option_number(source_of(from, HX_OPTION_REPETITION_PENALTY), HX_OPTION_REPETITION_PENALTY),
        .min_length = size_of(source_of(from, HX_OPTION_MIN_LENGTH), HX_OPTION_MIN_LENGTH),
        .max_length = limit_of(source_of(lengths, HX_OPTION_MAX_LENGTH), HX_OPTION_MAX_LENGTH),
        .max_tokens = limit_of(caller, HX_OPTION_MAX_TOKENS),
        .ignore_eos = hx_option_bool(caller, HX_OPTION_IGNORE_EOS),
        .truncate = hx_option_bool(caller, HX_OPTION_TRUNCATE),
    };
    search->stops = hx_option_list(caller, HX_OPTION_STOP, &search->stop_count);
    settle_sampling(from, search);
    if (size_of(caller, HX_OPTION_MIN_LENGTH) > limit_of(caller, HX_OPTION_MAX_LENGTH))
        return hx_error(HEARTH_INVALID_INPUT, "`min_length` (%zu) is above `max_length` (%zu); change either",
                        search->min_length, search->max_length);
    return NULL;
}
