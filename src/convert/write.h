/* Carries a plan out, a few rows at a time, so that memory does not grow with the model. */
#ifndef HX_CONVERT_WRITE_H
#define HX_CONVERT_WRITE_H

#include "convert/plan.h"

/* The tensors have their types. The file gets its name only when it is whole. `callback` may be NULL. */
hearth_error *hx_write_plan(hx_gguf_plan *plan, const char *path, size_t threads, hearth_convert_callback *callback,
                            void *user);

#endif
