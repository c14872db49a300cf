#include "generate/prefixes.h"

#include "base/os/machine.h"

enum { MOST_OWNERLESS = 64, WORTH_WAITING_FOR = 16 /* tokens */ };

/* An answer that has not asked for a token for this long is taken to have been left. */
static const double idle_seconds = 0.25;

static const void *this_thread(void) {
    static _Thread_local char marker;
    return &marker;
}

static bool may_share(const hx_sequence *a, const hx_sequence *b) {
    return a != b && ((a->is_shared && b->is_shared) || (a->family && a->family == b->family));
}

static void add_to_list(hx_prefixes *prefixes, hx_sequence *sequence) {
    sequence->next = prefixes->sequences;
    sequence->is_listed = true;
    prefixes->sequences = sequence;
}

static void discard(hx_prefixes *prefixes, hx_sequence *sequence) {
    hx_sequence **link = &prefixes->sequences;
    while (*link != sequence)
        link = &(*link)->next;
    *link = sequence->next;
    hx_kv_clear(&prefixes->cache, sequence);
    if (sequence->is_ownerless)
        hx_free(sequence);
}

void hx_prefixes_admit(hx_prefixes *prefixes, const hx_request *request) {
    hx_sequence *sequence = request->sequence;
    if (request->is_prompt || !sequence->is_listed || hx_seconds() - sequence->last_used > idle_seconds)
        sequence->ticket = ++prefixes->tickets;
    if (!sequence->is_listed)
        add_to_list(prefixes, sequence);
    sequence->thread = this_thread();
}

/* ---- Ownerless sequences ---- */

static bool covers(const hx_prefixes *prefixes, const hx_sequence *longer, const hx_sequence *shorter) {
    size_t length = shorter->computed;
    return longer->computed >= length && hx_same_variant(longer->variant, shorter->variant) &&
           hx_kv_resume_point(&prefixes->cache, longer, length - 1) >=
               hx_kv_resume_point(&prefixes->cache, shorter, length - 1) &&
           hx_common_tokens(longer->tokens, shorter->tokens, length) == length;
}

/* The least recently used one, if there are too many. */
static hx_sequence *surplus(const hx_prefixes *prefixes) {
    hx_sequence *oldest = NULL;
    size_t count = 0, bytes = 0;
    for (hx_sequence *other = prefixes->sequences; other; other = other->next) {
        if (!other->is_ownerless)
            continue;
        count++;
        bytes += hx_kv_share_of(&prefixes->cache, other);
        if (!oldest || other->last_used <= oldest->last_used)
            oldest = other;
    }
    return count > MOST_OWNERLESS || (count > 1 && bytes > prefixes->ownerless_bytes) ? oldest : NULL;
}

void hx_prefixes_remember(hx_prefixes *prefixes, const hx_sequence *sequence) {
    if (!sequence->is_shared || !sequence->computed)
        return;
    for (hx_sequence *other = prefixes->sequences, *next; other; other = next) {
        next = other->next;
        if (other->is_ownerless && covers(prefixes, other, sequence)) {
            other->last_used = hx_seconds();
            return;
        }
        if (other->is_ownerless && covers(prefixes, sequence, other))
            discard(prefixes, other);
    }
    hx_sequence *copy = hx_alloc(1, sizeof *copy);
    if (!copy)
        return;
    *copy = (hx_sequence){.is_shared = true, .is_ownerless = true, .last_used = hx_seconds()};
    add_to_list(prefixes, copy);
    if (!hx_kv_borrow(&prefixes->cache, copy, sequence, sequence->computed))
        discard(prefixes, copy);
}

static void drop_surplus(hx_prefixes *prefixes) {
    for (hx_sequence *oldest; (oldest = surplus(prefixes));)
        discard(prefixes, oldest);
}

void hx_prefixes_release(hx_prefixes *prefixes, hx_sequence *sequence) {
    if (!sequence->is_listed)
        return;
    hx_prefixes_remember(prefixes, sequence);
    discard(prefixes, sequence);
    drop_surplus(prefixes);
    hx_kv_trim(&prefixes->cache);
}

void hx_prefixes_free(hx_prefixes *prefixes) {
    while (prefixes->sequences)
        discard(prefixes, prefixes->sequences);
    hx_kv_free(&prefixes->cache);
}

/* ---- Reuse ---- */

static size_t resumable(const hx_prefixes *prefixes, const hx_sequence *sequence, const hx_request *request) {
    return hx_kv_resume_point(&prefixes->cache, sequence, hx_reusable(sequence, request));
}

static void borrow_longest(hx_prefixes *prefixes, const hx_request *request) {
    hx_sequence *sequence = request->sequence, *lender = NULL;
    size_t longest = sequence->computed;
    for (hx_sequence *other = prefixes->sequences; other && longest < request->first_wanted; other = other->next) {
        size_t length =
            other->computed > longest && may_share(sequence, other) ? resumable(prefixes, other, request) : 0;
        if (length > longest) {
            longest = length;
            lender = other;
        }
    }
    /* A borrowed BOS is no reason to keep a long sequence. */
    if (lender && hx_kv_borrow(&prefixes->cache, sequence, lender, longest) && lender->is_ownerless &&
        2 * longest >= lender->computed)
        lender->last_used = hx_seconds();
}

void hx_prefixes_align(hx_prefixes *prefixes, hx_request *request) {
    hx_sequence *sequence = request->sequence;
    if (!request->is_aligned) {
        size_t length = resumable(prefixes, sequence, request);
        /* The generator turns to another conversation, and may come back. */
        if (request->is_prompt && sequence->computed - length > HX_PAGE_POSITIONS)
            hx_prefixes_remember(prefixes, sequence);
        hx_kv_cut(&prefixes->cache, sequence, length);
    }
    borrow_longest(prefixes, request);
    if (!request->is_aligned && request->is_prompt)
        drop_surplus(prefixes);
    request->is_aligned = true;
}

bool hx_prefixes_leads(const hx_request *leader, const hx_request *request) {
    size_t end = request->sequence->computed + WORTH_WAITING_FOR;
    return end <= HX_MIN(request->first_wanted, leader->count) && leader->sequence->computed < end &&
           may_share(leader->sequence, request->sequence) && hx_same_variant(leader->variant, request->variant) &&
           hx_common_tokens(leader->tokens, request->tokens, end) == end;
}

/* ---- Eviction ---- */

typedef enum claim { OWNERLESS, IDLE, YOUNGER, HELD_UP, SAFE } claim;

static claim claim_against(const hx_sequence *holder, const hx_sequence *needy, double now) {
    if (holder == needy || !holder->page_count)
        return SAFE;
    if (holder->is_ownerless)
        return OWNERLESS;
    if (!holder->is_queued && now - holder->last_used > idle_seconds)
        return IDLE;
    if (holder->ticket > needy->ticket)
        return YOUNGER;
    /* It cannot go on while its thread waits here. */
    return !holder->is_queued && holder->thread == needy->thread ? HELD_UP : SAFE;
}

static hx_sequence *weakest_holder(const hx_prefixes *prefixes, const hx_sequence *needy) {
    double now = hx_seconds();
    hx_sequence *weakest = NULL;
    claim lowest = SAFE;
    for (hx_sequence *holder = prefixes->sequences; holder; holder = holder->next) {
        claim its = claim_against(holder, needy, now);
        bool ties = weakest && its == lowest;
        if (its < lowest ||
            (ties && (its >= YOUNGER ? holder->ticket > weakest->ticket : holder->last_used < weakest->last_used))) {
            weakest = holder;
            lowest = its;
        }
    }
    return weakest;
}

/* A page at a time, since most of what a sequence holds may be shared, or spared. */
static bool evict_a_page(hx_prefixes *prefixes, const hx_sequence *needy) {
    hx_sequence *victim = weakest_holder(prefixes, needy);
    if (!victim)
        return false;
    size_t kept = (victim->page_count - 1) * HX_PAGE_POSITIONS;
    hx_kv_cut(&prefixes->cache, victim, hx_kv_resume_point(&prefixes->cache, victim, kept));
    if (victim->is_ownerless && !victim->computed)
        discard(prefixes, victim);
    return true;
}

bool hx_prefixes_make_room(hx_prefixes *prefixes, const hx_request *request) {
    while (!hx_kv_has_room(&prefixes->cache, request->sequence, request->count))
        if (!evict_a_page(prefixes, request->sequence))
            return false;
    return true;
}

static hearth_error *prepare_step(hx_kv_cache *cache, const hx_request *request, size_t end) {
    HX_TRY(hx_kv_extend(cache, request->sequence, end));
    return hx_states_prepare(&cache->states, request, end);
}

hearth_error *hx_prefixes_extend(hx_prefixes *prefixes, const hx_request *request, size_t end, bool *must_wait) {
    hx_sequence *sequence = request->sequence;
    hearth_error *error = prepare_step(&prefixes->cache, request, end);
    while (hearth_error_status(error) == HEARTH_OUT_OF_MEMORY && evict_a_page(prefixes, sequence)) {
        hearth_error_free(error);
        hx_kv_trim(&prefixes->cache);
        error = prepare_step(&prefixes->cache, request, end);
    }
    *must_wait = false;
    for (const hx_sequence *other = prefixes->sequences; other && error; other = other->next)
        *must_wait |= other != sequence && other->page_count && hearth_error_status(error) == HEARTH_OUT_OF_MEMORY;
    if (!*must_wait)
        return error;
    hearth_error_free(error);
    hx_kv_cut(&prefixes->cache, sequence, sequence->computed);
    return NULL;
}
