#include "service/service.h"

#include <string.h>

#include "base/arguments.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/sized.h"
#include "service/endpoint.h"

static const hx_route routes[] = {{"local", HX_SIDE_LOCAL, false},
                                  {"local-first", HX_SIDE_LOCAL, true},
                                  {"remote-first", HX_SIDE_REMOTE, true},
                                  {"remote", HX_SIDE_REMOTE, false}};

static hearth_error *find_route(const char *name, const hx_route **route) {
    for (*route = routes; *route < routes + HX_COUNT(routes); ++*route)
        if (!name || strcmp(name, (*route)->name) == 0)
            return NULL;
    return hx_error(HEARTH_INVALID_INPUT, "the route must be local, local-first, remote-first or remote, not \"%.*s\"",
                    HX_QUOTE(hx_string_of(name)));
}

static hearth_error *fill(hearth_service *service, const hearth_service_settings *settings) {
    HX_TRY(find_route(settings->route, &service->route));
    HX_TRY(hx_options_copy(settings->options, &service->options));
    if (settings->model && !(service->path = hx_strndup(settings->model, strlen(settings->model))))
        return hx_no_memory();
    if (service->route->first == HX_SIDE_REMOTE || service->route->has_fallback)
        HX_TRY(hx_endpoint_create(settings, &service->endpoint));
    return hx_lock_create(&service->lock);
}

hearth_error *hearth_service_create(const hearth_service_settings *settings, hearth_service **service) {
    HX_OUTPUT(service);
    hearth_service_settings known;
    HX_TRY(HX_READ_SETTINGS(hearth_service_settings, remote_timeout, settings, &known));
    hearth_service *created = hx_alloc(1, sizeof *created);
    if (!created)
        return hx_no_memory();
    created->references = 1;
    hearth_error *error = fill(created, &known);
    if (error)
        hearth_service_free(created);
    else
        *service = created;
    return error;
}

hearth_service *hx_service_retain(hearth_service *service) {
    service->references++;
    return service;
}

double hearth_service_retry_after(const hearth_service *service) {
    return service && service->endpoint ? hx_endpoint_hold_left(service->endpoint) : 0;
}

void hearth_service_free(hearth_service *service) {
    if (!service || --service->references)
        return;
    hx_endpoint_free(service->endpoint);
    hearth_model_free(service->model);
    hearth_options_free(service->options);
    hx_lock_free(service->lock);
    hx_free(service->path);
    hx_free(service);
}

hearth_error *hx_service_model(hearth_service *service, const atomic_bool *cancelled, hearth_model **model) {
    if (!service->path)
        return hx_error(HEARTH_NOT_FOUND,
                        "there is no local model; set the service's model, or the request's get_model");
    hx_lock_acquire(service->lock);
    while (service->is_opening && !*cancelled)
        hx_lock_wait_for(service->lock, HX_SERVICE_TICK_SECONDS);
    *model = service->model;
    hearth_error *error = hx_check_cancelled(cancelled);
    if (!error && !*model) {
        service->is_opening = true;
        hx_lock_release(service->lock);
        error = hearth_model_open(service->path, service->options, model);
        hx_lock_acquire(service->lock);
        service->model = *model;
        service->is_opening = false;
        hx_lock_wake_all(service->lock);
    }
    hx_lock_release(service->lock);
    return error;
}
