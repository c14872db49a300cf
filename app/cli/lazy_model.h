/* The call's model, opened by the first thread that needs it. */
#ifndef HX_CLI_LAZY_MODEL_H
#define HX_CLI_LAZY_MODEL_H

#include "base/os/thread.h"
#include "cli/command.h"

typedef struct hx_lazy_model {
    hx_call call; /* a copy with an arena of its own, since the original's belongs to the main thread */
    hx_lock *lock;
    hearth_error *failure; /* kept, so that a thousand rows do not try a thousand times */
    /* For whoever has got the model. */
    hearth_model *model;
    size_t context_length;
    double load_seconds;
} hx_lazy_model;

/* In the call's arena. Close it on failure too. */
hearth_error *hx_lazy_model_create(hx_call *call, hx_lazy_model **lazy);
hearth_error *hx_lazy_model_get(hx_lazy_model *lazy, hearth_model **model);
/* Takes NULL, and passes `error` on as hx_close_model does. */
hearth_error *hx_lazy_model_close(hx_call *call, hx_lazy_model *lazy, hearth_error *error);

#endif
