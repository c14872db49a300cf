#include "cli/spelling.h"

#include <string.h>

#include "base/memory.h"

hx_flag_name hx_flag_name_of(const char *name) {
    hx_flag_name flag = {0};
    for (size_t i = 0; name[i] && i + 1 < sizeof flag.text; i++)
        flag.text[i] = (char)(name[i] == '_' ? '-' : name[i]);
    return flag;
}

bool hx_option_is_switch(const hearth_option_info *option) {
    return strcmp(option->type, "boolean") == 0;
}

static bool skip(const char **text, const char *prefix) {
    bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

/* Steps over a mention of an option, if the text starts with one. */
static const hearth_option_info *skip_mention(const char **text) {
    static const struct {
        const char *before, *after, *kept;
    } forms[] = {{"the `", "` option", ""}, {"the ", " option", ""}, {"`", "`", ""}, {"option ", "", ": "}};
    for (size_t form = 0; form < HX_COUNT(forms); form++) {
        const char *name = *text;
        if (!skip(&name, forms[form].before))
            continue;
        const hearth_option_info *option;
        for (size_t i = 0; (option = hearth_option_at(i)); i++) {
            const char *end = name;
            if (skip(&end, option->name) && skip(&end, forms[form].after) &&
                hx_string_starts_with(hx_string_of(end), forms[form].kept)) {
                *text = end;
                return option;
            }
        }
    }
    return NULL;
}

const char *hx_spell_flags(const char *message, hx_buffer *storage) {
    for (const char *rest = message; *rest;) {
        const hearth_option_info *option = skip_mention(&rest);
        if (option)
            hx_buffer_format(storage, "--%s", hx_flag_name_of(option->name).text);
        else
            hx_buffer_append_byte(storage, *rest++);
    }
    return storage->failed ? message : hx_buffer_text(storage);
}
