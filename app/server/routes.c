#include "server/routes.h"

#include "server/metrics.h"
#include "server/openai/openai.h"
#include "server/status.h"

#define OPENAI .dialect = HX_DIALECT_OPENAI
#define OLLAMA .dialect = HX_DIALECT_OLLAMA

const hx_route hx_routes[] = {
    {"GET", "/health", hx_route_health, OPENAI, .is_open = true},
    {"GET", "/metrics", hx_route_metrics, OPENAI},
    {"GET", "/v1/models", hx_route_models, OPENAI},
    {"GET", "/v1/models/*", hx_route_model, OPENAI},
    {"POST", "/v1/chat/completions", hx_route_chat_completions, OPENAI},
    {"POST", "/v1/completions", hx_route_completions, OPENAI},
    {"POST", "/v1/responses", hx_route_responses, OPENAI},
    {0},
};

static bool matches(hx_string path, hx_string pattern) {
    if (hx_string_ends_with(pattern, "*") && path.size >= --pattern.size)
        path.size = pattern.size;
    return hx_string_equal(path, pattern);
}

const hx_route *hx_route_find(const char *path) {
    for (const hx_route *route = hx_routes; route->path; route++)
        if (matches(hx_string_of(path), hx_string_of(route->path)))
            return route;
    return NULL;
}
