/* Counts for Prometheus. No label holds anything that a client sent. */
#ifndef HX_SERVER_METRICS_H
#define HX_SERVER_METRICS_H

#include "server/routes.h"

typedef struct hx_metrics hx_metrics;

hearth_error *hx_metrics_create(size_t model_count, hx_metrics **metrics);
void hx_metrics_free(hx_metrics *metrics);

/* `route` is NULL for an unknown path. */
void hx_metrics_count_request(hx_metrics *metrics, const hx_route *route, unsigned status);

/* What a generation did, whether or not it finished. */
typedef struct hx_generation_count {
    size_t model; /* its index */
    bool is_remote;
    size_t prompt_tokens, cached_tokens, new_tokens;
    double first_token_seconds; /* the wait included; 0 if it never came */
} hx_generation_count;

void hx_metrics_count_generation(hx_metrics *metrics, hx_generation_count generation);

hearth_error *hx_route_metrics(hx_exchange *exchange);

#endif
