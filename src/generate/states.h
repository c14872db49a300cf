/* The recurrent state of a hybrid model's sequences. A state cannot be cut back as keys and values can, so a sequence
 * keeps a few snapshots, and goes on from the last one that it can use. A step reads one and writes new ones, so none
 * ever changes and any can be shared. The caller does the locking. */
#ifndef HX_GENERATE_STATES_H
#define HX_GENERATE_STATES_H

#include "generate/page_pool.h"
#include "generate/tier.h"

typedef struct hx_states {
    hx_page_pool pool; /* its pages have no bytes unless the model has such state */
    size_t most;       /* snapshots of one sequence */
} hx_states;

hx_states hx_states_start(hx_provider *provider, size_t state_bytes, size_t budget);

/* The longest start of the first `length` tokens after which the sequence has its state. */
size_t hx_states_resume_point(const hx_states *states, const hx_sequence *sequence, size_t length);
/* Makes room for the snapshots that the request's step up to `end` writes. */
hearth_error *hx_states_prepare(hx_states *states, const hx_request *request, size_t end);
/* The sequence's row of HX_DECODER_STATES for that step. */
void hx_states_describe(const hx_sequence *sequence, int32_t row[HX_STATE_FIELDS]);
/* Whether a later run of a prompt like this one is likely to resume after `length` tokens. */
bool hx_is_landmark(const hx_request *request, size_t length);

/* Adds a snapshot after all others, for the caller to fill. */
hearth_error *hx_states_add(hx_states *states, hx_sequence *sequence, size_t length);
/* Drops those beyond `length`. */
void hx_states_cut(hx_states *states, hx_sequence *sequence, size_t length);
/* To a sequence that has none. */
void hx_states_borrow(hx_states *states, hx_sequence *sequence, const hx_sequence *lender, size_t length);

/* The sequence's bytes, each snapshot's divided among those that hold it. */
size_t hx_states_share_of(const hx_states *states, const hx_sequence *sequence);
/* The bytes in use, once the sequence holds as many of its own as it may. */
uint64_t hx_states_bytes_with(const hx_states *states, const hx_sequence *sequence);

#endif
