#include "cli/spelling.h"

#include <string.h>

hx_flag_name hx_option_flag(const hearth_option_info *option) {
    hx_flag_name flag = {0};
    strncpy(flag.text, option->name, sizeof flag.text - 1);
    for (char *underscore; (underscore = strchr(flag.text, '_'));)
        *underscore = '-';
    return flag;
}

bool hx_option_is_switch(const hearth_option_info *option) {
    return strcmp(option->type, "boolean") == 0;
}

static const hearth_option_info *option_quoted_at(const char *text) {
    const char *end = *text == '`' ? strchr(text + 1, '`') : NULL;
    const hearth_option_info *option;
    for (size_t i = 0; end && (option = hearth_option_at(i)); i++)
        if (hx_string_is((hx_string){text + 1, (size_t)(end - text - 1)}, option->name))
            return option;
    return NULL;
}

const char *hx_spell_flags(const char *message, hx_buffer *storage) {
    for (const char *at = message; *at;) {
        const hearth_option_info *option = option_quoted_at(at);
        if (option)
            hx_buffer_format(storage, "--%s", hx_option_flag(option).text);
        else
            hx_buffer_append_byte(storage, *at);
        at += option ? strlen(option->name) + 2 : 1;
    }
    return storage->failed ? message : hx_buffer_text(storage);
}
