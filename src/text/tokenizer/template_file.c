#include "text/tokenizer/template_file.h"

#include "base/saved_text.h"

enum { MAX_TEMPLATE_SIZE = 16 << 20 };

hearth_error *hx_template_file_read(const char *path, hearth_status unreadable, char **text) {
    *text = NULL;
    hx_buffer content = {0};
    hearth_error *error = hx_error_as(hx_saved_text_read(path, MAX_TEMPLATE_SIZE, &content), unreadable);
    if (!error)
        error = hx_buffer_take(&content, text, NULL);
    hx_buffer_free(&content);
    return error;
}
