#include "server/routes.h"

#include "server/metrics.h"
#include "server/ollama/routes.h"
#include "server/openai/routes.h"
#include "server/page.h"
#include "server/status.h"
#include "server/tasks/routes.h"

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
    {"POST", "/v1/embeddings", hx_route_embeddings, OPENAI},
    {"POST", "/v1/rerank", hx_route_rerank, OPENAI},
    {"POST", "/v1/classify", hx_route_classify, OPENAI},
    {"POST", "/tokenize", hx_route_tokenize, OPENAI},
    {"POST", "/detokenize", hx_route_detokenize, OPENAI},
    {"POST", "/api/chat", hx_ollama_chat, OLLAMA},
    {"POST", "/api/generate", hx_ollama_generate, OLLAMA},
    {"POST", "/api/embed", hx_ollama_embed, OLLAMA},
    {"POST", "/api/embeddings", hx_ollama_embeddings, OLLAMA},
    {"GET", "/api/tags", hx_ollama_tags, OLLAMA},
    {"GET", "/api/ps", hx_ollama_ps, OLLAMA},
    {"POST", "/api/show", hx_ollama_show, OLLAMA},
    {"GET", "/api/version", hx_ollama_version, OLLAMA},
    {"GET", "/", hx_route_page, OPENAI, .is_open = true},
    {"GET", "/web/*", hx_route_page_file, OPENAI, .is_open = true},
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
