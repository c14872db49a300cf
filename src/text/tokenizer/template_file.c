#include "text/tokenizer/template_file.h"

#include "base/os/file.h"
#include "base/saved_text.h"

enum { MAX_TEMPLATE_SIZE = 16 << 20 };

hearth_error *hx_template_file_read(const char *path, char **text) {
    *text = NULL;
    hx_buffer content = {0};
    hearth_error *error = hx_file_read(path, MAX_TEMPLATE_SIZE, &content);
    if (!error)
        error = hx_error_context(hx_saved_text_decode(&content), "%s", path);
    if (!error)
        error = hx_buffer_take(&content, text, NULL);
    hx_buffer_free(&content);
    return hearth_error_status(error) == HEARTH_SYSTEM ? error : hx_error_as(error, HEARTH_DAMAGED);
}
