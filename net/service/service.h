/* What the requests of a service share. */
#ifndef HX_NET_SERVICE_SERVICE_H
#define HX_NET_SERVICE_SERVICE_H

#include <stdatomic.h>

#include "base/os/thread.h"
#include "hearth_net.h"

typedef enum hx_side { HX_SIDE_LOCAL, HX_SIDE_REMOTE } hx_side;

typedef struct hx_route {
    const char *name;
    hx_side first;
    bool has_fallback;
} hx_route;

struct hearth_service {
    atomic_size_t references;
    const hx_route *route;
    hearth_options *options;
    char *path;
    struct hx_endpoint *endpoint; /* NULL if the route has no remote side */

    hx_lock *lock; /* over the rest */
    hearth_model *model;
    bool is_opening;
};

hearth_service *hx_service_retain(hearth_service *service);
/* Lends the model at `path`, opening it if need be. Only the wait for another thread's opening can be cancelled. */
hearth_error *hx_service_model(hearth_service *service, const atomic_bool *cancelled, hearth_model **model);

/* How often a wait looks for a cancellation, which may come from a signal handler and so can wake nobody. */
#define HX_SERVICE_TICK_SECONDS 0.05

static inline hearth_error *hx_check_cancelled(const atomic_bool *cancelled) {
    return *cancelled ? hx_error(HEARTH_CANCELLED, "the request was cancelled") : NULL;
}

#endif
