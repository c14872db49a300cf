#include "generate/scheduler.h"

#include "base/options.h"
#include "base/os/machine.h"
#include "base/os/thread.h"
#include "generate/prefixes.h"

enum {
    TOKENS_BESIDE_ANSWERS = 64, /* of prompts, in a step that answers wait for */
    PAGES_READ_PER_TURN = 8,    /* from the store, which takes about as long */
    /* Ownerless sequences hold at most this many positions, and this share of the memory that is free at loading. */
    OWNERLESS_POSITIONS = 8192,
    OWNERLESS_MEMORY_SHARE = 8
};

/* Callers whose last step was shared come back within a moment. Waiting this share of that step for them keeps them in
 * one batch, where otherwise two halves would take turns. */
static const double gathering_share = 0.1, longest_gathering = 0.005;
/* A request that waits for memory looks this often whether it was cancelled, or the holders have gone idle. */
static const double memory_poll_seconds = 0.01;

typedef struct hx_scheduler {
    hx_tier tier;
    hx_scheduler_settings settings;
    hx_stepper stepper; /* belongs to whoever is stepping, as do the store and the queued sequences' pages */

    hx_lock *lock; /* guards the rest */
    hx_prefixes prefixes;
    hx_request *queue; /* by ticket */
    size_t queue_length, finished_count;
    bool stepping;
    size_t expected_requests;
    double gather_until;
} hx_scheduler;

/* All but the tier's calls hold the lock. */

/* ---- The queue ---- */

static void enqueue(hx_scheduler *scheduler, hx_request *request) {
    hx_prefixes_admit(&scheduler->prefixes, request);
    hx_request **link = &scheduler->queue;
    while (*link && (*link)->sequence->ticket < request->sequence->ticket)
        link = &(*link)->next;
    request->next = *link;
    *link = request;
    request->sequence->is_queued = true;
    scheduler->queue_length++;
}

static void finish(hx_scheduler *scheduler, hx_request *request, hearth_error *error) {
    hx_sequence *sequence = request->sequence;
    hx_request **link = &scheduler->queue;
    while (*link != request)
        link = &(*link)->next;
    *link = request->next;
    scheduler->queue_length--;
    scheduler->finished_count++;
    hx_kv_cut(&scheduler->prefixes.cache, sequence, sequence->computed);
    /* A window moves on and snapshots thin out, and the prompt's end could then not be resumed from. */
    if (request->is_prompt && (scheduler->prefixes.cache.layout->window || sequence->snapshot_count))
        hx_prefixes_remember(&scheduler->prefixes, sequence);
    sequence->is_queued = false;
    sequence->last_used = hx_seconds();
    request->error = error;
    request->finished = true;
}

static void gather_requests(hx_scheduler *scheduler) {
    while (scheduler->queue_length < scheduler->expected_requests && hx_seconds() < scheduler->gather_until) {
        hx_lock_release(scheduler->lock);
        hx_thread_yield();
        hx_lock_acquire(scheduler->lock);
    }
}

static void align_requests(hx_scheduler *scheduler) {
    for (hx_request *request = scheduler->queue, *next; request; request = next) {
        next = request->next;
        hearth_error *error = hx_is_cancelled(request) ? hx_error(HEARTH_CANCELLED, "interrupted")
                                                       : hx_kv_check_fit(&scheduler->prefixes.cache, request->count);
        if (error)
            finish(scheduler, request, error);
        else
            hx_prefixes_align(&scheduler->prefixes, request);
    }
}

/* ---- The prompt store ---- */

static bool uses_store(const hx_scheduler *scheduler, const hx_request *request) {
    return scheduler->settings.store && request->is_prompt && request->sequence->is_shared;
}

static bool restore_page(hx_scheduler *scheduler, const hx_request *request) {
    size_t index = request->sequence->computed / HX_PAGE_POSITIONS, end = (index + 1) * HX_PAGE_POSITIONS;
    if (end > request->first_wanted || hx_is_cancelled(request) ||
        !hx_error_ignore(hx_kv_extend(&scheduler->prefixes.cache, request->sequence, end)))
        return false;
    hx_cache_view view = hx_kv_view(&scheduler->prefixes.cache);
    hx_lock_release(scheduler->lock);
    bool found = hx_prompt_store_read(scheduler->settings.store, request, index, &view);
    hx_lock_acquire(scheduler->lock);
    if (found)
        hx_advance(request, end);
    return found;
}

/* Restored pages count only up to the last stored recurrent state. */
static void restore_state(hx_scheduler *scheduler, const hx_request *request) {
    hx_kv_cache *cache = &scheduler->prefixes.cache;
    hx_sequence *sequence = request->sequence;
    size_t length = sequence->computed, held = hx_kv_resume_point(cache, sequence, length);
    for (; length > held; length = (length - 1) / HX_PAGE_POSITIONS * HX_PAGE_POSITIONS) {
        if (!hx_prompt_store_has_state(scheduler->settings.store, request, length) ||
            !hx_error_ignore(hx_states_add(&cache->states, sequence, length)))
            continue;
        hx_cache_view view = hx_kv_view(cache);
        hx_lock_release(scheduler->lock);
        bool found = hx_prompt_store_read_state(scheduler->settings.store, request,
                                                sequence->snapshots[sequence->snapshot_count - 1], &view);
        hx_lock_acquire(scheduler->lock);
        if (found)
            break;
        hx_states_cut(&cache->states, sequence, length - 1);
    }
    hx_kv_cut(cache, sequence, HX_MAX(length, held));
}

static bool awaits_store(const hx_scheduler *scheduler, const hx_request *request) {
    return uses_store(scheduler, request) && !request->has_missed_store;
}

/* Reads on for the prompts that have not yet missed a page, oldest first. False if none has, or has room to. */
static bool restore_prompts(hx_scheduler *scheduler) {
    size_t read = 0;
    for (hx_request *request = scheduler->queue; request && read < PAGES_READ_PER_TURN; request = request->next) {
        if (!request->is_aligned || !awaits_store(scheduler, request))
            continue;
        hx_prefixes_align(&scheduler->prefixes, request);
        if (!hx_prefixes_make_room(&scheduler->prefixes, request))
            break;
        for (; !request->has_missed_store && read < PAGES_READ_PER_TURN; read++)
            request->has_missed_store = !restore_page(scheduler, request);
        hx_kv_cut(&scheduler->prefixes.cache, request->sequence, request->sequence->computed);
        if (request->has_missed_store)
            restore_state(scheduler, request);
    }
    return read > 0;
}

/* ---- Steps ---- */

static size_t tokens_left(const hx_request *request) {
    return request->count - request->sequence->computed;
}

static size_t step_room(const hx_scheduler *scheduler) {
    for (const hx_request *request = scheduler->queue; request; request = request->next)
        if (!request->is_prompt && tokens_left(request) <= HX_PAGE_POSITIONS)
            return HX_MIN(scheduler->settings.step_tokens, scheduler->queue_length + TOKENS_BESIDE_ANSWERS);
    return scheduler->settings.step_tokens;
}

static bool is_led(const hx_request *request, const hx_request *chosen) {
    while (chosen && !hx_prefixes_leads(chosen, request))
        chosen = chosen->next_in_step;
    return chosen;
}

/* What the request may take of the spare room. It leaves up to half to younger ones that are much shorter. */
static size_t share_of_spare(const hx_request *request, size_t spare) {
    size_t left = tokens_left(request), spared = 0;
    for (const hx_request *other = request->next; other && left > 1; other = other->next)
        if (2 * tokens_left(other) < left && !hx_prefixes_leads(request, other))
            spared += tokens_left(other) - 1;
    return HX_MIN(left - 1, spare - HX_MIN(spared, spare / 2));
}

/* Each request gets one token, so that a long prompt stalls no answer; then the oldest share what room is left. One
 * that waits for memory holds up the younger ones, or they could starve it. */
static hx_request *choose_step(hx_scheduler *scheduler) {
    size_t room = step_room(scheduler), spare = room - HX_MIN(room, scheduler->queue_length);
    hx_request *chosen = NULL, **end = &chosen;
    for (hx_request *request = scheduler->queue, *next; request && room; request = next) {
        next = request->next;
        if (is_led(request, chosen))
            continue;
        if (!hx_prefixes_make_room(&scheduler->prefixes, request))
            break;
        if (awaits_store(scheduler, request))
            continue;
        size_t extra = share_of_spare(request, spare);
        bool must_wait;
        hearth_error *error =
            hx_prefixes_extend(&scheduler->prefixes, request, request->sequence->computed + 1 + extra, &must_wait);
        if (must_wait)
            break;
        if (error) {
            finish(scheduler, request, error);
            continue;
        }
        request->step_tokens = 1 + extra;
        request->next_in_step = NULL;
        spare -= extra;
        room -= request->step_tokens;
        *end = request;
        end = &request->next_in_step;
    }
    return chosen;
}

static void run_step(hx_scheduler *scheduler, hx_request *chosen) {
    hx_cache_view view = hx_kv_view(&scheduler->prefixes.cache); /* only the stepper moves the addresses */
    double start = hx_seconds();
    hx_lock_release(scheduler->lock);
    hearth_error *error = hx_step(&scheduler->stepper, chosen, &view);
    for (hx_request *request = chosen; request && !error; request = request->next_in_step)
        if (uses_store(scheduler, request))
            hx_prompt_store_write(scheduler->settings.store, request,
                                  request->sequence->computed + request->step_tokens, &view);
    hx_lock_acquire(scheduler->lock);
    double end = hx_seconds();
    scheduler->expected_requests = scheduler->queue_length;
    scheduler->gather_until = end + HX_MIN(longest_gathering, gathering_share * (end - start));
    for (hx_request *request = chosen; request; request = request->next_in_step) {
        if (error) {
            finish(scheduler, request, hx_error(hearth_error_status(error), "%s", hearth_error_message(error)));
            continue;
        }
        hx_advance(request, request->sequence->computed + request->step_tokens);
        request->worked += request->step_tokens;
        request->neighbours = scheduler->expected_requests - 1;
        if (request->sequence->computed == request->count)
            finish(scheduler, request, NULL);
    }
    hearth_error_free(error);
}

/* False if everything waits for memory. */
static bool take_turn(hx_scheduler *scheduler) {
    size_t finished_before = scheduler->finished_count;
    gather_requests(scheduler);
    align_requests(scheduler);
    bool has_read = restore_prompts(scheduler);
    if (has_read) /* requests may have come meanwhile */
        align_requests(scheduler);
    hx_request *chosen = choose_step(scheduler);
    if (chosen)
        run_step(scheduler, chosen);
    return chosen || has_read || scheduler->finished_count != finished_before;
}

static void wait_for(hx_scheduler *scheduler, const hx_request *request) {
    while (!request->finished) {
        if (scheduler->stepping) {
            hx_lock_wait(scheduler->lock);
            continue;
        }
        scheduler->stepping = true;
        bool has_moved = take_turn(scheduler);
        scheduler->stepping = false;
        if (has_moved)
            hx_lock_wake_all(scheduler->lock);
        else
            hx_lock_wait_for(scheduler->lock, memory_poll_seconds);
    }
}

/* ---- The tier ---- */

/* A sequence that outgrows the device leaves the others as much room as they had. */
static void stretch_budget(hx_scheduler *scheduler, const hx_request *request) {
    const hx_scheduler_settings *settings = &scheduler->settings;
    hx_kv_cache *cache = &scheduler->prefixes.cache;
    uint64_t needed = hx_kv_bytes_alone(cache, request->count);
    if (!settings->fast_bytes || needed <= settings->fast_bytes)
        return;
    bool is_first = cache->budget == settings->fast_bytes;
    cache->budget = (size_t)HX_MIN(HX_MAX(cache->budget, needed + settings->fast_bytes), settings->cache_bytes);
    if (!is_first)
        return;
    hx_lock_release(scheduler->lock);
    hx_notice(
        settings->options,
        "the KV cache of %zu tokens is too large for the GPU; the rest lies in the host's memory, which is slower",
        request->count);
    hx_lock_acquire(scheduler->lock);
}

static void compute(hx_tier *tier, hx_request *requests, size_t count) {
    hx_scheduler *scheduler = (hx_scheduler *)tier;
    hx_lock_acquire(scheduler->lock);
    for (size_t i = 0; i < count; i++)
        stretch_budget(scheduler, &requests[i]);
    for (size_t i = 0; i < count; i++)
        enqueue(scheduler, &requests[i]);
    for (size_t i = 0; i < count; i++)
        wait_for(scheduler, &requests[i]);
    hx_lock_release(scheduler->lock);
}

static void release(hx_tier *tier, hx_sequence *sequence) {
    hx_scheduler *scheduler = (hx_scheduler *)tier;
    hx_lock_acquire(scheduler->lock);
    hx_prefixes_release(&scheduler->prefixes, sequence);
    hx_lock_release(scheduler->lock);
}

static void destroy(hx_tier *tier) {
    hx_scheduler *scheduler = (hx_scheduler *)tier;
    hx_plan_free(&scheduler->stepper.plan);
    hx_free(scheduler->stepper.staging);
    hx_prefixes_free(&scheduler->prefixes);
    hx_lock_free(scheduler->lock);
    hx_free(scheduler);
}

hearth_error *hx_scheduler_create(const hx_decoder *decoder, const hx_page_layout *layout, hx_provider *provider,
                                  hx_scheduler_settings settings, hx_tier **tier) {
    static const hx_tier_class calls = {compute, release, destroy};
    hx_scheduler *scheduler = hx_alloc(1, sizeof *scheduler);
    if (!scheduler)
        return hx_no_memory();
    scheduler->tier = (hx_tier){&calls, decoder->long_above};
    scheduler->settings = settings;
    scheduler->stepper.decoder = decoder;
    scheduler->prefixes.cache = hx_kv_start(
        layout, provider, settings.fast_bytes ? settings.fast_bytes : settings.cache_bytes, settings.step_tokens);
    uint64_t share = hx_available_memory() / OWNERLESS_MEMORY_SHARE;
    uint64_t wanted = (uint64_t)layout->page_bytes * (OWNERLESS_POSITIONS / HX_PAGE_POSITIONS) +
                      (uint64_t)layout->state_bytes * HX_MOST_SNAPSHOTS;
    scheduler->prefixes.ownerless_bytes = (size_t)HX_MIN(wanted, share);
    hearth_error *error = hx_plan_create(&decoder->graph, provider, &scheduler->stepper.plan);
    if (!error)
        error = hx_lock_create(&scheduler->lock);
    if (error)
        destroy(&scheduler->tier);
    else
        *tier = &scheduler->tier;
    return error;
}
