#include "cli/lazy_model.h"

#include "base/options.h"
#include "cli/locate.h"
#include "cli/output.h"

hearth_error *hx_lazy_model_create(hx_call *call, hx_lazy_model **lazy) {
    if (!(*lazy = hx_arena_alloc(&call->arena, 1, sizeof **lazy)))
        return hx_no_memory();
    (*lazy)->call = *call;
    (*lazy)->call.arena = (hx_arena){0};
    return hx_lock_create(&(*lazy)->lock);
}

static hearth_error *open_model(hx_lazy_model *lazy) {
    HX_TRY(hx_open_model(&lazy->call, &lazy->model, &lazy->load_seconds));
    return hx_model_count(lazy->model, "context_length", &lazy->context_length);
}

hearth_error *hx_lazy_model_get(hx_lazy_model *lazy, hearth_model **model) {
    hx_lock_acquire(lazy->lock);
    if (!lazy->model && !lazy->failure)
        lazy->failure = open_model(lazy);
    hearth_status status = hearth_error_status(lazy->failure);
    hearth_error *error = status ? hx_error(status, "%s", hearth_error_message(lazy->failure)) : NULL;
    /* A download that the user stopped may go on at the next turn. */
    if (status == HEARTH_CANCELLED) {
        hearth_error_free(lazy->failure);
        lazy->failure = NULL;
    }
    *model = error ? NULL : lazy->model;
    hx_lock_release(lazy->lock);
    return error;
}

hearth_error *hx_lazy_model_close(hx_call *call, hx_lazy_model *lazy, hearth_error *error) {
    if (!lazy)
        return error;
    hearth_error_free(lazy->failure);
    hx_lock_free(lazy->lock);
    hx_arena_free(&lazy->call.arena);
    if (!error && !lazy->model && hx_option_bool(call->options, HX_OPTION_PROFILE))
        hx_note("no local model was loaded, so there is no profile or trace");
    return hx_close_model(call, lazy->model, error);
}
