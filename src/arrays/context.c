#include "arrays/context.h"

#include "base/arguments.h"
#include "base/json_writer.h"
#include "base/memory.h"

void hx_array_context_release(hearth_array_context *context) {
    if (atomic_fetch_sub(&context->references, 1) != 1)
        return;
    hx_array_plans_free(context);
    if (context->provider)
        context->provider->calls->destroy(context->provider);
    hx_gpu_close(context->gpu);
    hearth_options_free(context->options);
    hx_free((void *)context->lent);
    hx_free(context);
}

void hearth_array_context_sweep(hearth_array_context *context) {
    while (context && context->lent_count)
        hearth_array_free(context->lent[--context->lent_count]);
}

hearth_error *hearth_array_context_describe(const hearth_array_context *context, char **json) {
    HX_OUTPUT(json);
    HX_REQUIRE(context);
    size_t plans_held = 0;
    for (const hx_array_plan *plan = context->plans; plan; plan = plan->next)
        plans_held++;
    hx_json_writer out = {0};
    hx_json_begin_object(&out, NULL);
    hx_json_put_text(&out, "provider", context->gpu ? context->gpu->driver->name : context->provider->calls->name);
    hx_json_put_uint(&out, "plans_made", context->plans_made);
    hx_json_put_uint(&out, "plans_reused", context->plans_reused);
    hx_json_put_uint(&out, "plans_held", plans_held);
    hx_json_put_uint(&out, "nodes_run", context->nodes_run);
    hx_json_put_uint(&out, "weights_packed", context->weights_packed);
    hx_json_end_object(&out);
    return hx_buffer_take(&out.buffer, json, NULL);
}

void hearth_array_context_free(hearth_array_context *context) {
    if (!context)
        return;
    context->is_closed = true;
    hearth_array_context_sweep(context);
    hx_array_context_release(context);
}
