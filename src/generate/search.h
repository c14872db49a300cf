/* How an answer's tokens are chosen and when it ends: the call options, settled. */
#ifndef HX_GENERATE_SEARCH_H
#define HX_GENERATE_SEARCH_H

#include "base/text.h"

typedef struct hx_token_bias {
    int32_t token;
    float bias;
} hx_token_bias;

typedef struct hx_search {
    bool sample;
    double temperature, top_p, min_p;
    size_t top_k; /* 0 for no cut */
    uint64_t seed;
    bool is_seeded;

    float repetition_penalty, presence_penalty, frequency_penalty;
    size_t repetition_window; /* 0 for the whole sequence */
    size_t banned_ngram;      /* 0 for none */
    hx_token_bias *biases;
    size_t bias_count;

    size_t beams, groups, returned;
    double length_penalty;
    float diversity_penalty;
    bool early_stopping;

    size_t min_length, max_length, max_tokens; /* SIZE_MAX for no limit */
    bool ignore_eos, truncate;
    const hx_string *stops; /* borrowed from the caller's options */
    size_t stop_count;
    struct hx_answer_form *form; /* borrowed, for the answers that start from now on; may be NULL */

    size_t logprobs_per_token; /* the chosen token's and its alternatives'; 0 for none */
    bool speculate, cache_prompt;
} hx_search;

/* The caller's options win over those from the model's files. Free it after a failure too. */
hearth_error *hx_search_settle(const hearth_options *caller, const hearth_options *from_files, size_t vocabulary,
                               hx_search *search);
/* Draws a seed for a new answer, unless one was given. */
void hx_search_reseed(hx_search *search);
void hx_search_clear(hx_search *search);

#endif
