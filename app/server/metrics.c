#include "server/metrics.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/os/thread.h"
#include "server/connections.h"
#include "server/server.h"
#include "server/system.h"

typedef struct metric_family {
    const char *name, *type, *help;
} metric_family;

enum { GENERATIONS, PROMPT_TOKENS, CACHED_TOKENS, NEW_TOKENS, TALLY_COUNT };
static const metric_family tally_families[TALLY_COUNT] = {
    {"hearth_generations_total", "counter", "Prompts that a side began to answer."},
    {"hearth_prompt_tokens_total", "counter", "Tokens of those prompts."},
    {"hearth_cached_tokens_total", "counter", "Prompt tokens that needed no computing."},
    {"hearth_generated_tokens_total", "counter", "Tokens of answers, counted when an answer ends."},
};

enum { LOADED, LOADS, SHARE, RUNNING, WAITING, STATE_COUNT };
static const metric_family state_families[STATE_COUNT] = {
    {"hearth_model_loaded", "gauge", "Whether the model is in memory."},
    {"hearth_model_loads_total", "counter", "Times that the model was loaded."},
    {"hearth_model_share_bytes", "gauge", "The memory that the model counts for while loaded."},
    {"hearth_requests_running", "gauge", "Requests that have the model."},
    {"hearth_requests_waiting", "gauge", "Requests in the model's queue."},
};

static const double first_token_bounds[] = {0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60};

typedef struct request_count {
    const hx_route *route;
    unsigned status;
    uint64_t count;
} request_count;

struct hx_metrics {
    hx_lock *lock;
    request_count *requests;
    size_t request_kinds, request_capacity;
    uint64_t (*tallies)[2][TALLY_COUNT]; /* [model][local, remote] */
    uint64_t first_tokens, first_tokens_within[HX_COUNT(first_token_bounds)];
    double first_token_seconds;
};

hearth_error *hx_metrics_create(size_t model_count, hx_metrics **metrics) {
    hx_metrics *made = *metrics = hx_alloc(1, sizeof *made);
    if (!made || !(made->tallies = hx_alloc(model_count, sizeof *made->tallies)))
        return hx_no_memory();
    return hx_lock_create(&made->lock);
}

void hx_metrics_free(hx_metrics *metrics) {
    if (!metrics)
        return;
    hx_lock_free(metrics->lock);
    hx_free(metrics->requests);
    hx_free(metrics->tallies);
    hx_free(metrics);
}

void hx_metrics_count_request(hx_metrics *metrics, const hx_route *route, unsigned status) {
    hx_lock_acquire(metrics->lock);
    size_t at = 0;
    while (at < metrics->request_kinds &&
           (metrics->requests[at].route != route || metrics->requests[at].status != status))
        at++;
    if (at < metrics->request_kinds)
        metrics->requests[at].count++;
    else if (HX_RESERVE(metrics->requests, metrics->request_capacity, at + 1))
        metrics->requests[metrics->request_kinds++] = (request_count){route, status, 1};
    hx_lock_release(metrics->lock);
}

void hx_metrics_count_generation(hx_metrics *metrics, hx_generation_count generation) {
    hx_lock_acquire(metrics->lock);
    uint64_t *tally = metrics->tallies[generation.model][generation.is_remote];
    tally[GENERATIONS]++;
    tally[PROMPT_TOKENS] += generation.prompt_tokens;
    tally[CACHED_TOKENS] += generation.cached_tokens;
    tally[NEW_TOKENS] += generation.new_tokens;
    if (generation.first_token_seconds > 0) {
        metrics->first_tokens++;
        metrics->first_token_seconds += generation.first_token_seconds;
        for (size_t i = 0; i < HX_COUNT(first_token_bounds); i++)
            metrics->first_tokens_within[i] += generation.first_token_seconds <= first_token_bounds[i];
    }
    hx_lock_release(metrics->lock);
}

static void put_family(hx_buffer *text, metric_family family) {
    hx_buffer_format(text, "# HELP %s %s\n# TYPE %s %s\n", family.name, family.help, family.name, family.type);
}

static void put_gauge(hx_buffer *text, const char *name, const char *help, uint64_t value) {
    put_family(text, (metric_family){name, "gauge", help});
    hx_buffer_format(text, "%s %" PRIu64 "\n", name, value);
}

/* `source` may be NULL. An id holds no line end. */
static void put_sample(hx_buffer *text, const char *name, const char *id, const char *source, uint64_t value) {
    hx_buffer_format(text, "%s{model=\"", name);
    for (; *id; id++)
        hx_buffer_format(text, "%s%c", *id == '"' || *id == '\\' ? "\\" : "", *id);
    hx_buffer_format(text, "%s%s\"} %" PRIu64 "\n", source ? "\",source=\"" : "", source ? source : "", value);
}

static void put_requests(hx_buffer *text, const hx_metrics *metrics) {
    put_family(text,
               (metric_family){"hearth_requests_total", "counter", "Ended requests; 499 means that the client left."});
    for (size_t i = 0; i < metrics->request_kinds; i++) {
        const request_count *kind = &metrics->requests[i];
        hx_buffer_format(text, "hearth_requests_total{route=\"%s\",status=\"%u\"} %" PRIu64 "\n",
                         kind->route ? kind->route->path : "other", kind->status, kind->count);
    }
}

static void put_tallies(hx_buffer *text, const hx_exchange *exchange, const hx_metrics *metrics) {
    const hx_served_model *model;
    for (size_t kind = 0; kind < TALLY_COUNT; kind++) {
        put_family(text, tally_families[kind]);
        for (size_t i = 0; (model = hx_model_at(exchange, i)); i++)
            for (size_t side = 0; side < 2 && hx_model_can(model, HX_JOB_GENERATE); side++)
                put_sample(text, tally_families[kind].name, model->id, side ? "remote" : "local",
                           metrics->tallies[i][side][kind]);
    }
}

static void put_first_tokens(hx_buffer *text, const hx_metrics *metrics) {
    const char *name = "hearth_first_token_seconds";
    put_family(text, (metric_family){name, "histogram", "Time to the first token, with the queue and loading."});
    for (size_t i = 0; i < HX_COUNT(first_token_bounds); i++)
        hx_buffer_format(text, "%s_bucket{le=\"%s\"} %" PRIu64 "\n", name, hx_format_double(first_token_bounds[i]).text,
                         metrics->first_tokens_within[i]);
    hx_buffer_format(text, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, metrics->first_tokens);
    hx_buffer_format(text, "%s_sum %s\n", name, hx_format_double(metrics->first_token_seconds).text);
    hx_buffer_format(text, "%s_count %" PRIu64 "\n", name, metrics->first_tokens);
}

static void put_states(hx_buffer *text, const hx_exchange *exchange) {
    const hx_served_model *model;
    for (size_t kind = 0; kind < STATE_COUNT; kind++) {
        put_family(text, state_families[kind]);
        for (size_t i = 0; (model = hx_model_at(exchange, i)); i++) {
            hx_model_state state = hx_model_state_of(exchange, model);
            uint64_t values[STATE_COUNT] = {state.is_loaded, state.loads, state.share, state.running, state.waiting};
            put_sample(text, state_families[kind].name, model->id, NULL, values[kind]);
        }
    }
}

hearth_error *hx_route_metrics(hx_exchange *exchange) {
    const hx_metrics *metrics = exchange->server->metrics;
    hx_buffer text = {0};
    put_states(&text, exchange);
    hx_lock_acquire(metrics->lock);
    put_requests(&text, metrics);
    put_tallies(&text, exchange, metrics);
    put_first_tokens(&text, metrics);
    hx_lock_release(metrics->lock);
    put_gauge(&text, "hearth_connections", "Open connections.",
              hx_connections_count(exchange->server->connections).open);
    put_gauge(&text, "process_resident_memory_bytes", "Resident memory, mapped weights included.",
              hx_resident_memory());
    hearth_error *error = text.failed ? hx_no_memory()
                                      : hx_exchange_reply(exchange, "text/plain; version=0.0.4; charset=utf-8",
                                                          (hx_string){text.data, text.size});
    hx_buffer_free(&text);
    return error;
}
