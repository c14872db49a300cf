#include "generate/scheduler.h"

#include "base/number.h"
#include "base/os/machine.h"
#include "base/os/thread.h"
#include "generate/page_pool.h"

/* Callers whose last step was shared come back within a moment. Waiting this share of that step for them keeps them in
 * one batch, where otherwise two halves would take turns. */
static const double gathering_share = 0.1;

typedef struct hx_scheduler {
    hx_tier tier;
    const hx_page_layout *layout;
    hx_scheduler_limits limits;
    hx_stepper stepper; /* belongs to whoever is stepping */

    hx_lock *lock; /* guards the rest */
    hx_page_pool pages;
    hx_request *queue; /* oldest first */
    size_t queue_length;
    bool stepping;
    size_t expected_callers;
    double gather_until;
} hx_scheduler;

/* ---- Pages ---- */

static void drop_spare_pages(hx_scheduler *scheduler, hx_sequence *sequence) {
    while (sequence->page_count > hx_divide_up(sequence->computed, HX_PAGE_POSITIONS))
        hx_page_give_back(&scheduler->pages, sequence->pages[--sequence->page_count]);
}

/* For the whole request at once, so that one over the budget fails before any work. */
static hearth_error *take_pages(hx_scheduler *scheduler, const hx_request *request) {
    hx_page_pool *pool = &scheduler->pages;
    hx_sequence *sequence = request->sequence;
    size_t needed = hx_divide_up(request->count, HX_PAGE_POSITIONS);
    size_t room = pool->most_pages - pool->used_count + sequence->page_count;
    if (needed > room)
        return hx_error(
            HEARTH_OUT_OF_MEMORY,
            "%zu tokens need %s of KV cache, but the memory budget leaves room for %zu tokens; raise `memory`, "
            "or shorten the text",
            request->count, hx_format_bytes((uint64_t)needed * pool->page_bytes).text, room * HX_PAGE_POSITIONS);
    if (!HX_RESERVE(sequence->pages, sequence->page_capacity, needed))
        return hx_no_memory();
    for (; sequence->page_count < needed; sequence->page_count++)
        HX_TRY(hx_page_take(pool, &sequence->pages[sequence->page_count]));
    return NULL;
}

static void shrink(hx_tier *tier, hx_sequence *sequence) {
    hx_scheduler *scheduler = (hx_scheduler *)tier;
    hx_lock_acquire(scheduler->lock);
    drop_spare_pages(scheduler, sequence);
    hx_lock_release(scheduler->lock);
}

static void release(hx_tier *tier, hx_sequence *sequence) {
    hx_scheduler *scheduler = (hx_scheduler *)tier;
    hx_lock_acquire(scheduler->lock);
    hx_page_pool_trim(&scheduler->pages);
    hx_lock_release(scheduler->lock);
    hx_free(sequence->pages);
}

/* ---- Steps. All of these hold the lock. ---- */

static void finish(hx_scheduler *scheduler, hx_request *request, hearth_error *error) {
    hx_request **link = &scheduler->queue;
    while (*link != request)
        link = &(*link)->next;
    *link = request->next;
    scheduler->queue_length--;
    drop_spare_pages(scheduler, request->sequence);
    request->error = error;
    request->finished = true;
}

static void gather_callers(hx_scheduler *scheduler) {
    while (scheduler->queue_length < scheduler->expected_callers && hx_seconds() < scheduler->gather_until) {
        hx_lock_release(scheduler->lock);
        hx_thread_yield();
        hx_lock_acquire(scheduler->lock);
    }
}

static void finish_the_unservable(hx_scheduler *scheduler) {
    for (hx_request *request = scheduler->queue, *next; request; request = next) {
        next = request->next;
        hearth_error *error = request->cancelled && atomic_load(request->cancelled)
                                  ? hx_error(HEARTH_CANCELLED, "interrupted")
                                  : take_pages(scheduler, request);
        if (error)
            finish(scheduler, request, error);
    }
}

/* Each request gets one token, so that a long prompt stalls no answer; then the oldest take what room is left. */
static hx_request *choose_step(hx_scheduler *scheduler) {
    size_t room = scheduler->limits.step_tokens;
    size_t spare = room - HX_MIN(room, scheduler->queue_length);
    hx_request *chosen = NULL, **end = &chosen;
    for (hx_request *request = scheduler->queue; request && room; request = request->next) {
        size_t extra = HX_MIN(spare, request->count - request->sequence->computed - 1);
        request->step_tokens = 1 + extra;
        spare -= extra;
        room -= request->step_tokens;
        *end = request;
        end = &request->next_in_step;
    }
    *end = NULL;
    return chosen;
}

static void run_step(hx_scheduler *scheduler, hx_request *chosen) {
    hx_cache_view cache = {scheduler->layout, scheduler->pages.addresses}; /* only the stepper moves them */
    double start = hx_seconds();
    hx_lock_release(scheduler->lock);
    hearth_error *error = hx_step(&scheduler->stepper, chosen, &cache);
    hx_lock_acquire(scheduler->lock);
    double end = hx_seconds();
    scheduler->expected_callers = scheduler->queue_length;
    scheduler->gather_until = end + HX_MIN(0.005, gathering_share * (end - start));
    for (hx_request *request = chosen; request; request = request->next_in_step)
        if (error)
            finish(scheduler, request, hx_error(hearth_error_status(error), "%s", hearth_error_message(error)));
        else if (request->sequence->computed == request->count)
            finish(scheduler, request, NULL);
    hearth_error_free(error);
}

static void step_for_all(hx_scheduler *scheduler) {
    scheduler->stepping = true;
    gather_callers(scheduler);
    finish_the_unservable(scheduler);
    hx_request *chosen = choose_step(scheduler);
    if (chosen)
        run_step(scheduler, chosen);
    scheduler->stepping = false;
    hx_lock_wake_all(scheduler->lock);
}

/* ---- The tier ---- */

static hearth_error *compute(hx_tier *tier, hx_request request) {
    hx_scheduler *scheduler = (hx_scheduler *)tier;
    hx_lock_acquire(scheduler->lock);
    hx_request **end = &scheduler->queue;
    while (*end)
        end = &(*end)->next;
    *end = &request;
    scheduler->queue_length++;
    while (!request.finished)
        if (scheduler->stepping)
            hx_lock_wait(scheduler->lock);
        else
            step_for_all(scheduler);
    hx_lock_release(scheduler->lock);
    return request.error;
}

static void destroy(hx_tier *tier) {
    hx_scheduler *scheduler = (hx_scheduler *)tier;
    hx_plan_free(&scheduler->stepper.plan);
    hx_free(scheduler->stepper.staging);
    hx_page_pool_free(&scheduler->pages);
    hx_lock_free(scheduler->lock);
    hx_free(scheduler);
}

hearth_error *hx_scheduler_create(const hx_decoder *decoder, const hx_page_layout *layout, hx_provider *provider,
                                  hx_scheduler_limits limits, hx_tier **tier) {
    static const hx_tier_class calls = {compute, shrink, release, destroy};
    hx_scheduler *scheduler = hx_alloc(1, sizeof *scheduler);
    if (!scheduler)
        return hx_no_memory();
    scheduler->tier = (hx_tier){&calls, decoder->long_above};
    scheduler->layout = layout;
    scheduler->limits = limits;
    scheduler->stepper.decoder = decoder;
    scheduler->pages = hx_page_pool_start(provider, layout->page_bytes, limits.cache_bytes / layout->page_bytes);
    hearth_error *error = hx_plan_create(&decoder->graph, provider, &scheduler->stepper.plan);
    if (!error)
        error = hx_lock_create(&scheduler->lock);
    if (error)
        destroy(&scheduler->tier);
    else
        *tier = &scheduler->tier;
    return error;
}
