/* How an answer's tokens are chosen and when it ends: the call options, settled. */
#ifndef HX_GENERATE_SEARCH_H
#define HX_GENERATE_SEARCH_H

#include "base/text.h"

typedef struct hx_search {
    bool sample;
    double temperature, top_p;
    size_t top_k; /* 0 for no cut */
    uint64_t seed;
    float repetition_penalty;
    size_t min_length, max_length, max_tokens; /* SIZE_MAX for no limit */
    bool ignore_eos, truncate;
    const hx_string *stops; /* borrowed from the caller's options */
    size_t stop_count;
} hx_search;

/* The caller's options win over those from the model's files. */
hearth_error *hx_search_settle(const hearth_options *caller, const hearth_options *from_files, hx_search *search);

#endif
