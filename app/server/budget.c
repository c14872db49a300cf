#include "server/budget.h"

#include "base/memory.h"
#include "base/options.h"
#include "base/os/machine.h"

/* A model that must take turns with others still gets a cache for so many tokens. An encoder has no cache, but an
 * exported one takes its activations from its budget. */
enum { USUAL_TOKENS = 8192, ENCODER_WORK = 64 << 20 };

uint64_t hx_budget_total(const hx_shelf_settings *shelf) {
    return hx_option_is_set(shelf->options, HX_OPTION_MEMORY) ? hx_option_uint(shelf->options, HX_OPTION_MEMORY)
                                                              : hx_available_memory();
}

static uint64_t count_in(const hx_json *object, const char *key) {
    int64_t count = 0;
    hx_json_int(hx_json_get(object, key), &count);
    return (uint64_t)count;
}

uint64_t hx_budget_least(const hx_served_model *model) {
    return count_in(hx_json_get(model->description, "memory"), "least");
}

static uint64_t usual_cache(const hx_served_model *model) {
    uint64_t tokens = HX_MIN(count_in(model->description, "context_length"), USUAL_TOKENS);
    return tokens * count_in(hx_json_get(model->description, "memory"), "kv_per_token");
}

static uint64_t usual_need(const hx_served_model *model) {
    uint64_t least = hx_budget_least(model), cache = usual_cache(model);
    return least + (cache || !model->path ? cache : ENCODER_WORK + least / 4);
}

uint64_t hx_budget_share(const hx_shelf_settings *shelf, uint64_t total, const hx_served_model *model) {
    uint64_t all_needs = 0, share = usual_need(model);
    size_t caches = 0;
    for (size_t i = 0; i < shelf->count; i++) {
        all_needs += usual_need(&shelf->models[i]);
        caches += usual_cache(&shelf->models[i]) > 0;
    }
    size_t takers = caches ? caches : shelf->count;
    if (all_needs < total && takers && (usual_cache(model) || !caches))
        share += (total - all_needs) / takers;
    return HX_MIN(share, total);
}
