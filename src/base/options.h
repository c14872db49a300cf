/* The one table of options, and typed access to a set of them. Every reader takes NULL for an empty set. */
#ifndef HX_BASE_OPTIONS_H
#define HX_BASE_OPTIONS_H

#include "base/json.h"

typedef enum hx_option {
    HX_OPTION_THREADS,
    HX_OPTION_PROVIDER,
    HX_OPTION_REQUIRE_PROVIDER,
    HX_OPTION_DEVICE_MEMORY,
    HX_OPTION_ORT_LIBRARY,
    HX_OPTION_MEMORY,
    HX_OPTION_MMAP,
    HX_OPTION_QUANTIZE,
    HX_OPTION_ACTIVATIONS,
    HX_OPTION_KV_TYPE,
    HX_OPTION_KERNELS,
    HX_OPTION_PREFILL_CHUNK,
    HX_OPTION_TIER,
    HX_OPTION_TOKENIZER,
    HX_OPTION_CHAT_TEMPLATE,
    HX_OPTION_PACK_CACHE,
    HX_OPTION_PROMPT_CACHE,
    HX_OPTION_PROMPT_CACHE_LIMIT,
    HX_OPTION_DRAFT,
    HX_OPTION_ADAPTER,
    HX_OPTION_PROFILE,

    HX_OPTION_DO_SAMPLE,
    HX_OPTION_TEMPERATURE,
    HX_OPTION_TOP_K,
    HX_OPTION_TOP_P,
    HX_OPTION_MIN_P,
    HX_OPTION_REPETITION_PENALTY,
    HX_OPTION_REPETITION_WINDOW,
    HX_OPTION_PRESENCE_PENALTY,
    HX_OPTION_FREQUENCY_PENALTY,
    HX_OPTION_NO_REPEAT_NGRAM_SIZE,
    HX_OPTION_LOGIT_BIAS,
    HX_OPTION_NUM_BEAMS,
    HX_OPTION_NUM_BEAM_GROUPS,
    HX_OPTION_NUM_RETURN_SEQUENCES,
    HX_OPTION_LENGTH_PENALTY,
    HX_OPTION_EARLY_STOPPING,
    HX_OPTION_DIVERSITY_PENALTY,
    HX_OPTION_MIN_LENGTH,
    HX_OPTION_MAX_LENGTH,
    HX_OPTION_MAX_TOKENS,
    HX_OPTION_SEED,
    HX_OPTION_STOP,
    HX_OPTION_IGNORE_EOS,
    HX_OPTION_TRUNCATE,
    HX_OPTION_LOGPROBS,
    HX_OPTION_JSON_SCHEMA,
    HX_OPTION_SHOW_SCHEMA,
    HX_OPTION_REGEX,
    HX_OPTION_CHOICE,
    HX_OPTION_SPECULATE,
    HX_OPTION_CACHE_PROMPT,
    HX_OPTION_USE_ADAPTER,
    HX_OPTION_PAST_PRESENT_SHARE_BUFFER,
    HX_OPTION_POOLING,
    HX_OPTION_NORMALIZE,
    HX_OPTION_PREFIX,
    HX_OPTION_DIMENSIONS,
    HX_OPTION_LABEL,
    HX_OPTION_ASPECT,

    HX_OPTION_COUNT
} hx_option;

enum { HX_MOST_ALTERNATIVES = 100 }; /* of `logprobs` */

bool hx_option_is_set(const hearth_options *options, hx_option option);

/* The value set, else the table's default. A default that depends on the machine or the model reads as 0 or NULL. */
bool hx_option_bool(const hearth_options *options, hx_option option);
/* Integers and byte counts; none is negative. */
uint64_t hx_option_uint(const hearth_options *options, hx_option option);
double hx_option_number(const hearth_options *options, hx_option option);
/* Text, paths, and choices in the table's spelling. An empty path reads as NULL. */
const char *hx_option_text(const hearth_options *options, hx_option option);
bool hx_option_is(const hearth_options *options, hx_option option, const char *choice);
const hx_string *hx_option_list(const hearth_options *options, hx_option option, size_t *count);

/* Whether a value of `draft` is a model, and not one of its words. */
bool hx_names_draft_model(const char *draft);

const char *hx_option_name(hx_option option);
hearth_error *hx_option_set_json(hearth_options *options, hx_option option, const hx_json *value);
/* Copies all that `over` sets into `options`, its notice callback too. */
hearth_error *hx_options_overlay(hearth_options *options, const hearth_options *over);
hearth_error *hx_options_copy(const hearth_options *options, hearth_options **copy);

HX_PRINTF(2, 3) void hx_notice(const hearth_options *options, const char *format, ...);

#endif
