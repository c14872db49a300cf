#include "server/shelf.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/options.h"
#include "base/os/machine.h"
#include "base/os/thread.h"
#include "server/budget.h"
#include "server/outbox.h"
#include "server/server.h"

typedef struct shelf_place {
    hx_model_state state; /* `is_loaded` is left to `model` */
    hearth_model *model;
    bool is_changing; /* being loaded or unloaded, outside the lock */
    uint64_t last_use;
    hearth_tokenizer *tokenizer;
} shelf_place;

typedef struct waiter {
    shelf_place *place;
    struct waiter *next;
} waiter;

struct hx_shelf {
    hx_shelf_settings settings;
    hx_lock *tokenizer_lock;
    hx_lock *lock;
    shelf_place *places;
    waiter *line; /* oldest first */
    uint64_t room, uses;
};

hearth_error *hx_shelf_create(hx_shelf_settings settings, hx_shelf **shelf) {
    hx_shelf *made = *shelf = hx_alloc(1, sizeof *made);
    if (!made || !(made->places = hx_alloc(settings.count, sizeof *made->places)))
        return hx_no_memory();
    made->settings = settings;
    made->room = hx_budget_total(&settings);
    for (size_t i = 0; i < settings.count; i++)
        made->places[i].state.share = hx_budget_share(&settings, made->room, &settings.models[i]);
    HX_TRY(hx_lock_create(&made->tokenizer_lock));
    return hx_lock_create(&made->lock);
}

void hx_shelf_free(hx_shelf *shelf) {
    if (!shelf)
        return;
    for (size_t i = 0; i < shelf->settings.count; i++) {
        hearth_model_free(shelf->places[i].model);
        hearth_tokenizer_free(shelf->places[i].tokenizer);
    }
    hx_lock_free(shelf->tokenizer_lock);
    hx_lock_free(shelf->lock);
    hx_free(shelf->places);
    hx_free(shelf);
}

static shelf_place *place_of(const hx_shelf *shelf, const hx_served_model *model) {
    return &shelf->places[model - shelf->settings.models];
}

static const hx_served_model *model_of(const hx_shelf *shelf, const shelf_place *place) {
    return &shelf->settings.models[place - shelf->places];
}

/* The cause names files, so it goes to the log alone. */
static hearth_error *hide_cause(const hx_shelf *shelf, const hx_served_model *model, hearth_error *error) {
    if (!error)
        return NULL;
    hx_notice(shelf->settings.options, "cannot load %s: %s", model->id, hearth_error_message(error));
    hearth_status status = hearth_error_status(error) == HEARTH_OUT_OF_MEMORY ? HEARTH_OUT_OF_MEMORY : HEARTH_SYSTEM;
    hearth_error *told = hx_error(status, "model '%s' could not be loaded (%s); the server's log says why", model->id,
                                  hearth_error_code(error));
    hearth_error_free(error);
    return told;
}

static hearth_error *open_model(const hx_shelf *shelf, const shelf_place *place, hearth_model **opened) {
    const hx_served_model *model = model_of(shelf, place);
    double start = hx_seconds();
    char share[24];
    snprintf(share, sizeof share, "%" PRIu64, place->state.share);
    hearth_options *options;
    HX_TRY(hx_options_copy(model->options, &options));
    hearth_error *error = NULL;
    if (hx_option_is_set(options, HX_OPTION_MEMORY))
        error = hearth_options_set(options, "memory", share);
    if (!error)
        error = hearth_model_open(model->path, options, opened);
    if (!error)
        hx_notice(options, "loaded %s in %u ms", model->id, (unsigned)(1000 * (hx_seconds() - start)));
    hearth_options_free(options);
    return hide_cause(shelf, model, error);
}

/* 0 if it cannot be told. */
static uint64_t weights_on_gpu(const hearth_model *model) {
    hx_arena arena = {0};
    char *text = NULL;
    const hx_json *description = NULL;
    int64_t in_place = 0, copied = 0;
    bool is_known = hx_error_ignore(hearth_model_describe(model, &text)) &&
                    hx_error_ignore(hx_json_parse(&arena, text, strlen(text), &description));
    const hx_json *shares = is_known ? hx_json_get(description, "placement") : NULL;
    if (shares && shares->count) {
        hx_json_int(hx_json_get(shares->items, "weight_bytes_in_place"), &in_place);
        hx_json_int(hx_json_get(shares->items, "weight_bytes_copied"), &copied);
    }
    hearth_free(text);
    hx_arena_free(&arena);
    return (uint64_t)(in_place + copied);
}

/* ---- These are called under the lock. Loading and unloading let go of it meanwhile. ---- */

static hearth_error *load(hx_shelf *shelf, shelf_place *place) {
    hearth_model *opened = NULL;
    place->is_changing = true;
    shelf->room -= place->state.share;
    hx_lock_wake_all(shelf->lock);
    hx_lock_release(shelf->lock);
    hearth_error *error = open_model(shelf, place, &opened);
    uint64_t gpu_bytes = error ? 0 : weights_on_gpu(opened);
    hx_lock_acquire(shelf->lock);
    place->state.gpu_bytes = gpu_bytes;
    place->model = opened;
    place->is_changing = false;
    place->state.loads += !error;
    shelf->room += error ? place->state.share : 0;
    return error;
}

static void unload(hx_shelf *shelf, shelf_place *place) {
    hearth_model *model = place->model;
    place->model = NULL;
    place->is_changing = true;
    hx_lock_release(shelf->lock);
    hearth_model_free(model);
    hx_notice(shelf->settings.options, "unloaded %s", model_of(shelf, place)->id);
    hx_lock_acquire(shelf->lock);
    place->is_changing = false;
    shelf->room += place->state.share;
    hx_lock_wake_all(shelf->lock);
}

static bool needs_room(const shelf_place *place) {
    return !place->model && !place->is_changing;
}

/* Between two of its requests a model has none running, but the next may be ahead in the line. */
static bool is_idle(const hx_shelf *shelf, const shelf_place *place, const waiter *self) {
    for (const waiter *earlier = shelf->line; earlier != self; earlier = earlier->next)
        if (earlier->place == place)
            return false;
    return place->model && !place->state.running;
}

/* The idle model that was used longest ago; NULL unless unloading idle models can make the room. */
static shelf_place *choose_to_unload(const hx_shelf *shelf, const waiter *self) {
    shelf_place *oldest = NULL;
    uint64_t room = shelf->room;
    for (shelf_place *other = shelf->places; other < shelf->places + shelf->settings.count; other++) {
        if (!is_idle(shelf, other, self))
            continue;
        room += other->state.share;
        if (!oldest || other->last_use < oldest->last_use)
            oldest = other;
    }
    return room >= self->place->state.share ? oldest : NULL;
}

/* Nobody passes one who waits for room, or a busy model would never come free. */
static bool is_next(const hx_shelf *shelf, const waiter *self) {
    for (const waiter *earlier = shelf->line; earlier != self; earlier = earlier->next)
        if (earlier->place == self->place || needs_room(earlier->place))
            return false;
    return !self->place->is_changing && self->place->state.running < shelf->settings.parallel;
}

static hearth_error *await_turn(hx_shelf *shelf, const waiter *self, const hx_exchange *exchange) {
    shelf_place *wanted = self->place, *idle;
    for (;;) {
        HX_TRY(hx_exchange_check_client(exchange));
        bool may_act = is_next(shelf, self);
        if (may_act && wanted->model)
            return NULL;
        if (may_act && shelf->room >= wanted->state.share)
            return load(shelf, wanted);
        if (may_act && (idle = choose_to_unload(shelf, self)))
            unload(shelf, idle);
        else
            hx_lock_wait(shelf->lock);
    }
}

static waiter **link_to(hx_shelf *shelf, const waiter *sought) {
    waiter **link = &shelf->line;
    while (*link != sought)
        link = &(*link)->next;
    return link;
}

static hearth_error *take_turn(hx_shelf *shelf, shelf_place *wanted, const hx_exchange *exchange) {
    waiter self = {wanted, NULL};
    *link_to(shelf, NULL) = &self;
    wanted->state.waiting++;
    hearth_error *error = await_turn(shelf, &self, exchange);
    *link_to(shelf, &self) = self.next;
    wanted->state.waiting--;
    wanted->state.running += !error;
    hx_lock_wake_all(shelf->lock);
    return error;
}

/* ---- Borrowing ---- */

static void wake_line(void *pointer) {
    const hx_shelf *shelf = pointer;
    hx_lock_acquire(shelf->lock);
    hx_lock_wake_all(shelf->lock);
    hx_lock_release(shelf->lock);
}

static hearth_error *queue_for(hx_exchange *exchange, hx_shelf *shelf, shelf_place *wanted) {
    const hx_shelf_settings *settings = &shelf->settings;
    hx_alarm alarm = {.sound = wake_line, .user = shelf};
    hx_outbox_add_alarm(exchange->outbox, &alarm);
    hx_lock_acquire(shelf->lock);
    bool is_full = wanted->state.running + wanted->state.waiting >= settings->parallel + settings->queue;
    hearth_error *error = is_full ? NULL : take_turn(shelf, wanted, exchange);
    hx_lock_release(shelf->lock);
    hx_outbox_remove_alarm(exchange->outbox, &alarm);
    if (is_full)
        return hx_refuse(exchange, 429, NULL, "the queue of model '%s' is full (%zu at once, %zu waiting); try again",
                         model_of(shelf, wanted)->id, settings->parallel, settings->queue);
    return error;
}

hearth_error *hx_model_borrow(hx_exchange *exchange, const hx_served_model *model, hearth_model **loaded) {
    hx_shelf *shelf = exchange->server->shelf;
    shelf_place *wanted = place_of(shelf, model);
    *loaded = NULL;
    if (!model->path)
        return hx_refuse(exchange, 400, "model", "model '%s' is remote, so it cannot be loaded here", model->id);
    if (exchange->borrowed != model) {
        hx_model_give_back(exchange);
        HX_TRY(queue_for(exchange, shelf, wanted));
    }
    exchange->borrowed = model;
    *loaded = wanted->model;
    return NULL;
}

void hx_model_give_back(hx_exchange *exchange) {
    hx_shelf *shelf = exchange->server->shelf;
    if (!exchange->borrowed)
        return;
    shelf_place *place = place_of(shelf, exchange->borrowed);
    exchange->borrowed = NULL;
    hx_lock_acquire(shelf->lock);
    place->state.running--;
    place->last_use = ++shelf->uses;
    hx_lock_wake_all(shelf->lock);
    hx_lock_release(shelf->lock);
}

void hx_model_unload(hx_exchange *exchange, const hx_served_model *model) {
    hx_shelf *shelf = exchange->server->shelf;
    shelf_place *place = place_of(shelf, model);
    hx_model_give_back(exchange);
    hx_lock_acquire(shelf->lock);
    if (place->model && !place->state.running && !place->state.waiting)
        unload(shelf, place);
    hx_lock_release(shelf->lock);
}

hearth_error *hx_model_borrow_tokenizer(hx_exchange *exchange, const hx_served_model *model,
                                        hearth_tokenizer **tokenizer) {
    const hx_shelf *shelf = exchange->server->shelf;
    shelf_place *place = place_of(shelf, model);
    *tokenizer = NULL;
    if (!model->path)
        return hx_refuse(exchange, 400, "model", "model '%s' is remote, so its tokenizer is not here", model->id);
    hx_lock_acquire(shelf->tokenizer_lock);
    hearth_error *error =
        place->tokenizer ? NULL : hearth_tokenizer_open(model->path, model->options, &place->tokenizer);
    *tokenizer = place->tokenizer;
    hx_lock_release(shelf->tokenizer_lock);
    return hide_cause(shelf, model, error);
}

hx_model_state hx_model_state_of(const hx_exchange *exchange, const hx_served_model *model) {
    const hx_shelf *shelf = exchange->server->shelf;
    const shelf_place *place = place_of(shelf, model);
    hx_lock_acquire(shelf->lock);
    hx_model_state state = place->state;
    state.is_loaded = place->model != NULL;
    hx_lock_release(shelf->lock);
    return state;
}
