/* The public session handle: session.c runs it, and session_inputs.c checks what the caller gives. */
#ifndef HX_API_SESSION_H
#define HX_API_SESSION_H

#include "api/model.h"
#include "base/hash.h"

typedef struct hx_session_ports {
    const char *kind; /* "input" or "output" */
    hearth_port *items;
    size_t count;
    hx_map by_name;
} hx_session_ports;

/* Nothing in it changes once it is made. */
struct hearth_session {
    hearth_model *model;
    uint32_t adapter;
    hx_session_ports inputs, outputs;
    int32_t *same_symbol; /* by input * HX_MAX_RANK + axis: the last such place before with its symbol, or -1 */
    hx_arena arena;
};

/* `guess` is where the port would be if the caller kept to the model's order. */
hearth_error *hx_session_find_port(const hx_session_ports *ports, const char *name, size_t guess, size_t *index);
hearth_error *hx_session_link_symbols(hearth_session *session);
/* Checks the caller's tensors, and puts that of input i in `tensors[values[i]]`. Those places have no data before, and
 * stay so for an optional input that is left out. */
hearth_error *hx_session_bind(const hearth_session *session, const hearth_tensor *inputs, size_t count,
                              hx_tensor *tensors, const hx_value_id *values);

#endif
