#include "text/tokenizer/template_file.h"

#include <string.h>

#include "base/memory.h"
#include "base/os/file.h"
#include "base/utf8.h"

enum { MAX_TEMPLATE_SIZE = 16 << 20 };

static hearth_error *copy_text(hx_string content, const char *path, hearth_status not_text, char **text) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (hx_utf8_valid_size(content.data, content.size) < content.size || memchr(content.data, '\0', content.size))
        return hx_error(not_text, "%s: the chat template is not UTF-8 text", path);
    *text = hx_strdup(content.data + (hx_string_starts_with(content, byte_order_mark) ? strlen(byte_order_mark) : 0));
    return *text ? NULL : hx_no_memory();
}

hearth_error *hx_template_file_read(const char *path, hearth_status not_text, char **text) {
    *text = NULL;
    hx_buffer content = {0};
    hearth_error *error = hx_file_read(path, MAX_TEMPLATE_SIZE, &content);
    if (!error)
        error = copy_text((hx_string){hx_buffer_text(&content), content.size}, path, not_text, text);
    hx_buffer_free(&content);
    return error;
}
