#include "cli/interrupt.h"

#include <stdatomic.h>

#include "base/os/thread.h"
#include "cli/system.h"

static atomic_bool uses_json, catching, caught;
static hearth_request *_Atomic to_cancel;
static atomic_int cancelling;

/* On Windows the handler runs beside the caller, who may free the earlier request next. */
static void watch(hearth_request *request) {
    to_cancel = request;
    while (cancelling)
        hx_thread_yield();
}

void hx_interrupt_handle(void) {
    if (catching) {
        caught = true;
        cancelling++;
        hearth_request *request = to_cancel;
        if (request)
            hearth_request_cancel(request);
        cancelling--;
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
    watch(request);
    caught = false;
    catching = true;
}

bool hx_interrupted(void) {
    return caught;
}

bool hx_interrupt_detach(void) {
    watch(NULL);
    return caught;
}

bool hx_interrupt_release(void) {
    catching = false;
    watch(NULL);
    return atomic_exchange(&caught, false);
}
