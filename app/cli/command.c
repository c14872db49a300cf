#include "cli/command.h"

#include <string.h>

#include "base/number.h"

const hx_command *const hx_commands[] = {
    &hx_command_run,     &hx_command_serve,    &hx_command_classify, &hx_command_embed, &hx_command_rerank,
    &hx_command_infer,   &hx_command_pull,     &hx_command_list,     &hx_command_rm,    &hx_command_inspect,
    &hx_command_convert, &hx_command_tokenize, &hx_command_template, &hx_command_score, &hx_command_bench,
    &hx_command_cost,    &hx_command_devices,  &hx_command_cache,    &hx_command_help,  NULL};

hearth_error *hx_command_find(const char *name, const hx_command **command) {
    const hx_command *nearest = &hx_command_run;
    for (const hx_command *const *other = hx_commands; *other; other++)
        if (hx_edit_distance(name, (*other)->name) < hx_edit_distance(name, nearest->name))
            nearest = *other;
    if (strcmp(name, nearest->name) != 0)
        return hx_error(HEARTH_INVALID_INPUT, "unknown command '%s'; the nearest is '%s' ('hearth help' lists them)",
                        name, nearest->name);
    *command = nearest;
    return NULL;
}

const char *hx_flag_text(const hx_call *call, const char *name) {
    for (size_t i = call->flag_count; i-- > 0;)
        if (strcmp(call->flags[i].name, name) == 0)
            return call->flags[i].value;
    return NULL;
}

hearth_error *hx_flag_count(const hx_call *call, const char *name, size_t min, size_t max, size_t *value) {
    const char *text = hx_flag_text(call, name);
    if (!text)
        return NULL;
    uint64_t number;
    if (!hx_parse_uint(hx_string_of(text), &number) || number < min || number > max)
        return hx_error(HEARTH_INVALID_INPUT, "--%s must be a whole number from %zu to %zu, not '%s'", name, min, max,
                        text);
    *value = (size_t)number;
    return NULL;
}

void hx_put_text_result(hx_call *call, const char *key, const char *text) {
    hx_json_begin_object(&call->result, NULL);
    hx_json_put_text(&call->result, key, text);
    hx_json_end_object(&call->result);
}
