#include "cli/interrupt.h"

#include <stdatomic.h>

#include "cli/system.h"

static atomic_bool uses_json, catching, caught;
static hearth_request *_Atomic to_cancel;

void hx_interrupt_handle(void) {
    if (catching) {
        caught = true;
        if (to_cancel)
            hearth_request_cancel(to_cancel);
        return;
    }
    if (hx_system_is_terminal(HX_STDERR))
        hx_system_write(HX_STDERR, hx_string_of("\n"));
    if (uses_json)
        hx_system_write(HX_STDOUT, hx_string_of("{\"error\":{\"code\":\"cancelled\",\"message\":\"interrupted\"}}\n"));
    hx_system_exit(HX_EXIT_INTERRUPTED);
}

void hx_interrupt_use_json(void) {
    uses_json = true;
}

void hx_interrupt_catch(hearth_request *request) {
    to_cancel = request;
    caught = false;
    catching = true;
}

bool hx_interrupted(void) {
    return caught;
}

bool hx_interrupt_detach(void) {
    to_cancel = NULL;
    return caught;
}

bool hx_interrupt_release(void) {
    catching = false;
    to_cancel = NULL;
    return atomic_exchange(&caught, false);
}
