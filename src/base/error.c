#include "base/error.h"

#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"

struct hearth_error {
    hearth_status status;
    const char *message; /* follows the struct in the same block */
    bool is_static;      /* its address cannot tell: the shared network library has a copy of this file */
};

static hearth_error no_memory = {HEARTH_OUT_OF_MEMORY, "out of memory; close other programs or use a smaller model",
                                 true};

/* NULL when memory runs out. `cause` may be NULL. */
static hearth_error *create(hearth_status status, const char *format, va_list arguments, const char *cause) {
    hx_buffer raw = {0}, message = {0};
    hx_buffer_vformat(&raw, format, arguments);
    if (cause)
        hx_buffer_format(&raw, ": %s", cause);
    hx_utf8_append_printable(&message, raw.data, raw.size);
    hearth_error *error = raw.failed || message.failed ? NULL : hx_alloc(1, sizeof *error + message.size + 1);
    if (error)
        *error = (hearth_error){status, memcpy(error + 1, hx_buffer_text(&message), message.size), false};
    hx_buffer_free(&raw);
    hx_buffer_free(&message);
    return error;
}

hearth_error *hx_error(hearth_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    hearth_error *error = create(status, format, arguments, NULL);
    va_end(arguments);
    return error ? error : &no_memory;
}

hearth_error *hx_no_memory(void) {
    return &no_memory;
}

hearth_error *hx_error_context(hearth_error *error, const char *format, ...) {
    if (!error)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    hearth_error *longer = create(error->status, format, arguments, error->message);
    va_end(arguments);
    if (!longer)
        return error;
    hearth_error_free(error);
    return longer;
}

hearth_error *hx_error_as(hearth_error *error, hearth_status status) {
    if (error && error->status != HEARTH_OUT_OF_MEMORY)
        error->status = status;
    return error;
}

hearth_status hearth_error_status(const hearth_error *error) {
    return error ? error->status : HEARTH_OK;
}

const char *hearth_error_code(const hearth_error *error) {
    static const char *const codes[] = {
        [HEARTH_OK] = "ok",
        [HEARTH_INVALID_INPUT] = "invalid_input",
        [HEARTH_CONTEXT_EXCEEDED] = "context_exceeded",
        [HEARTH_NOT_FOUND] = "not_found",
        [HEARTH_DAMAGED] = "damaged",
        [HEARTH_UNSUPPORTED] = "unsupported",
        [HEARTH_OUT_OF_MEMORY] = "out_of_memory",
        [HEARTH_SYSTEM] = "system",
        [HEARTH_NETWORK] = "network",
        [HEARTH_DEVICE] = "device",
        [HEARTH_CANCELLED] = "cancelled",
    };
    return codes[hearth_error_status(error)];
}

const char *hearth_error_message(const hearth_error *error) {
    return error ? error->message : "";
}

void hearth_error_free(hearth_error *error) {
    if (error && !error->is_static)
        hx_free(error);
}
