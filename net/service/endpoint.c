#include "service/endpoint.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/os/machine.h"
#include "system.h"
#include "words.h"

enum { DEFAULT_TIMEOUT = 60, LONGEST_HOLD = 24 * 60 * 60 };

/* No message quotes the address, in case it holds a secret. */
static hearth_error *set_addresses(hx_endpoint *endpoint, const char *base) {
    hx_string rest = hx_string_of(base);
    if (!hx_net_drop_prefix(&rest, "https://") && !hx_net_drop_prefix(&rest, "http://"))
        return hx_error(HEARTH_INVALID_INPUT, "the remote's address must start with https:// or http://");
    if (memchr(rest.data, '@', strcspn(rest.data, "/?")))
        return hx_error(HEARTH_INVALID_INPUT, "the remote's address may hold no user or password; put the key in "
                                              "HEARTH_REMOTE_KEY");
    const char *query = base + strcspn(base, "?#"), *end = query;
    while (end > rest.data && end[-1] == '/')
        end--;
    if (end == rest.data || rest.data[0] == '/')
        return hx_error(HEARTH_INVALID_INPUT, "the remote's address names no host");
    endpoint->chat_url = hx_arena_format(&endpoint->arena, "%.*s/chat/completions%s", (int)(end - base), base, query);
    endpoint->text_url = hx_arena_format(&endpoint->arena, "%.*s/completions%s", (int)(end - base), base, query);
    return endpoint->chat_url && endpoint->text_url ? NULL : hx_no_memory();
}

static hearth_error *set_key(hx_endpoint *endpoint, const char *given) {
    const char *text = given ? given : hx_net_variable("HEARTH_REMOTE_KEY");
    hx_string key = hx_string_trim(hx_string_of(text ? text : ""));
    for (size_t i = 0; i < key.size; i++)
        if (key.data[i] < ' ' || key.data[i] > '~')
            return hx_error(HEARTH_INVALID_INPUT, "the remote's key holds a character that is not printable ASCII; "
                                                  "copy it again");
    if (key.size && !(endpoint->key = hx_arena_strndup(&endpoint->arena, key.data, key.size)))
        return hx_no_memory();
    return NULL;
}

static hearth_error *create_client(const hx_endpoint *endpoint, hx_http **http) {
    return hx_http_create(
        &(hx_http_settings){.home = endpoint->chat_url, .token = endpoint->key, .timeout = endpoint->timeout}, http);
}

hearth_error *hx_endpoint_create(const hearth_service_settings *settings, hx_endpoint **endpoint) {
    hx_endpoint *made = *endpoint = hx_alloc(1, sizeof *made);
    if (!made)
        return hx_no_memory();
    if (!settings->remote || !settings->remote_model || !*settings->remote_model)
        return hx_error(HEARTH_INVALID_INPUT, "the route %s needs the remote's address and the name of its model",
                        settings->route);
    if (!isfinite(settings->remote_timeout) || settings->remote_timeout < 0)
        return hx_error(HEARTH_INVALID_INPUT, "the remote's timeout must be a number of seconds, or 0 for the default");
    made->timeout = settings->remote_timeout > 0 ? settings->remote_timeout : DEFAULT_TIMEOUT;
    if (!(made->model = hx_arena_format(&made->arena, "%s", settings->remote_model)))
        return hx_no_memory();
    HX_TRY(set_addresses(made, settings->remote));
    HX_TRY(set_key(made, settings->remote_key));
    HX_TRY(hx_lock_create(&made->lock));
    hearth_error *error = create_client(made, &made->idle[made->idle_count++]);
    if (hearth_error_status(error) != HEARTH_INVALID_INPUT)
        return error;
    hearth_error_free(error);
    return hx_error(HEARTH_INVALID_INPUT, "the remote's address is malformed; check its host and port, and for spaces");
}

void hx_endpoint_free(hx_endpoint *endpoint) {
    if (!endpoint)
        return;
    while (endpoint->idle_count)
        hx_http_free(endpoint->idle[--endpoint->idle_count]);
    hx_lock_free(endpoint->lock);
    hx_arena_free(&endpoint->arena);
    hx_free(endpoint);
}

hearth_error *hx_endpoint_take(hx_endpoint *endpoint, hx_http **http) {
    hx_lock_acquire(endpoint->lock);
    *http = endpoint->idle_count ? endpoint->idle[--endpoint->idle_count] : NULL;
    hx_lock_release(endpoint->lock);
    return *http ? NULL : create_client(endpoint, http);
}

void hx_endpoint_give_back(hx_endpoint *endpoint, hx_http *http) {
    hx_lock_acquire(endpoint->lock);
    bool is_kept = endpoint->idle_count < HX_IDLE_CLIENTS;
    if (is_kept)
        endpoint->idle[endpoint->idle_count++] = http;
    hx_lock_release(endpoint->lock);
    if (!is_kept)
        hx_http_free(http);
}

static void extend(hx_endpoint *endpoint, double *until, double seconds) {
    hx_lock_acquire(endpoint->lock);
    *until = fmax(*until, hx_seconds() + seconds);
    hx_lock_release(endpoint->lock);
}

static double time_left(hx_endpoint *endpoint, const double *until) {
    hx_lock_acquire(endpoint->lock);
    double left = fmax(*until - hx_seconds(), 0);
    hx_lock_release(endpoint->lock);
    return left;
}

void hx_endpoint_hold(hx_endpoint *endpoint, double seconds) {
    extend(endpoint, &endpoint->held_until, fmin(seconds, LONGEST_HOLD));
}

double hx_endpoint_hold_left(hx_endpoint *endpoint) {
    return time_left(endpoint, &endpoint->held_until);
}

void hx_endpoint_note_stall(hx_endpoint *endpoint) {
    extend(endpoint, &endpoint->stalling_until, endpoint->timeout);
}

bool hx_endpoint_is_stalling(hx_endpoint *endpoint) {
    return time_left(endpoint, &endpoint->stalling_until) > 0;
}
