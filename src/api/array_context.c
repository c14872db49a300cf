/* Makes a context of lazy arrays, and chooses its provider. */
#include "api/drivers.h"
#include "api/providers.h"
#include "arrays/context.h"
#include "base/arguments.h"
#include "base/options.h"
#include "providers/cpu/provider.h"

typedef struct chooser {
    hearth_array_context *context;
    hx_provider_choice choice;
} chooser;

/* auto keeps to the CPU, since the sizes to come are unknown. */
static hearth_error *try_entry(void *context, hx_string entry) {
    chooser *self = context;
    if (hx_string_is(entry, "auto"))
        return NULL;
    hearth_error *reason = hx_is_gpu_entry(entry) ? hx_open_gpu(entry, &self->context->gpu)
                                                  : hx_error(HEARTH_UNSUPPORTED, HX_ONLY_ONNX_IS_DELEGATED);
    if (reason)
        return hx_skip_entry(&self->choice, entry, HX_ASKED_BY_CALLER, reason);
    self->choice.name = self->context->gpu->driver->name;
    return NULL;
}

static hearth_error *open_provider(hearth_array_context *context) {
    chooser self = {context, {.options = context->options}};
    hearth_error *error = hx_choose_provider(&self.choice, try_entry, &self);
    if (!error)
        hx_announce_choice(&self.choice, context->gpu);
    hx_arena_free(&self.choice.texts);
    HX_TRY(error);
    return hx_cpu_provider.create(context->options, &context->provider);
}

hearth_error *hearth_array_context_create(const hearth_options *options, hearth_array_context **context) {
    HX_OUTPUT(context);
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
