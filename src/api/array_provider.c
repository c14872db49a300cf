/* Gives a context of lazy arrays its provider, and each of its plans an instance of that. */
#include "api/providers.h"
#include "arrays/context.h"
#include "base/memory.h"
#include "base/options.h"
#include "providers/cpu/provider.h"

/* All plans share one pool of threads, and each array of weights is packed once. */
static hearth_error *provide_cpu(hearth_array_context *context, hx_array_plan *plan) {
    HX_TRY(hx_cpu_guest_create(context->provider, plan->graph.value_count, &plan->provider));
    for (size_t i = 0; i < plan->graph.value_count; i++) {
        hx_array_weights *weights = plan->weights[i];
        if (!weights)
            continue;
        if (!weights->packed) {
            HX_TRY(hx_cpu_pack_for_guests(context->provider, &plan->graph.values[i], &weights->packed,
                                          &weights->packed_size));
            context->weights_packed++;
        }
        hx_cpu_guest_set_weight(plan->provider, (hx_value_id)i, weights->packed);
    }
    return NULL;
}

static void leave_alone(__attribute__((unused)) const void *context, __attribute__((unused)) const void *start,
                        __attribute__((unused)) size_t size) {}

static hearth_error *provide_device(hearth_array_context *context, hx_array_plan *plan) {
    static const hx_weight_source callers_memory = {.done_with = leave_alone};
    const hx_provider_class *calls = context->provider->calls;
    HX_TRY(calls->create(context->options, &plan->provider));
    HX_TRY(calls->prepare(plan->provider, &plan->graph, &callers_memory));
    for (size_t i = 0; i < plan->graph.value_count; i++)
        context->weights_packed += plan->weights[i] != NULL;
    return NULL;
}

static hearth_error *open_provider(hearth_array_context *context) {
    hx_provider_choice choice;
    HX_TRY(hx_choose_provider(context->options, &choice));
    HX_TRY(choice.chosen->create(context->options, &context->provider));
    hx_announce_fallbacks(&choice, context->options);
    context->provide = choice.chosen == &hx_cpu_provider ? provide_cpu : provide_device;
    return NULL;
}

hearth_error *hearth_array_context_create(const hearth_options *options, hearth_array_context **context) {
    *context = hx_alloc(1, sizeof **context);
    if (!*context)
        return hx_no_memory();
    atomic_init(&(*context)->references, 1);
    hearth_error *error = hx_options_copy(options, &(*context)->options);
    if (!error)
        error = open_provider(*context);
    if (error) {
        hearth_array_context_free(*context);
        *context = NULL;
    }
    return error;
}
