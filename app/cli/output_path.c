#include "cli/output_path.h"

#include <string.h>

#include "base/os/file.h"
#include "cli/input.h"
#include "cli/system.h"

bool hx_is_same_file(const char *path, const char *input) {
    hx_file_identity a, b;
    hearth_error *error = hx_file_identify(path, &a);
    if (!error)
        error = hx_file_identify(hx_names_stdin(input) ? HX_STDIN_PATH : input, &b);
    bool is_same = !error && a.device == b.device && a.inode == b.inode;
    hearth_error_free(error);
    return is_same;
}

static bool takes_file(const hx_command *command, const char *name) {
    for (const hx_flag *flag = command->flags; flag->name; flag++)
        if (strcmp(flag->name, name) == 0)
            return flag->value && (strstr(flag->value, "FILE") || strstr(flag->value, "OUT"));
    return false;
}

/* `value` may also be NAME=FILE, and may name an output that is not there yet. */
static bool names_file(const char *value, const char *path) {
    const char *equals = strchr(value, '=');
    return strcmp(value, path) == 0 || hx_is_same_file(path, value) || (equals && hx_is_same_file(path, equals + 1));
}

hearth_error *hx_check_output_path(hx_call *call, const char *flag, const char *input) {
    const char *path = hx_flag_text(call, flag);
    if (!path)
        return NULL;
    hx_path_kind kind = hx_path_kind_of(path);
    if (!*path || hx_names_stdin(path) || kind == HX_PATH_FOLDER || kind == HX_PATH_OTHER)
        return hx_error(HEARTH_INVALID_INPUT, "--%s needs a file's name, not '%s'", flag, path);
    const char *folder = hx_path_parent(&call->arena, path);
    if (!folder)
        return hx_no_memory();
    if (hx_path_kind_of(folder) != HX_PATH_FOLDER)
        return hx_error(HEARTH_INVALID_INPUT, "--%s: there is no folder %s; create it first", flag, folder);
    if (hx_is_same_file(path, call->operands[0]) || (input && hx_is_same_file(path, input)))
        return hx_error(HEARTH_INVALID_INPUT, "--%s would overwrite the input %s; give another name", flag, path);
    for (const hx_given_flag *other = call->flags; other < call->flags + call->flag_count; other++)
        if (strcmp(other->name, flag) != 0 && takes_file(call->command, other->name) && names_file(other->value, path))
            return hx_error(HEARTH_INVALID_INPUT, "--%s would overwrite the file of --%s; give another name", flag,
                            other->name);
    return NULL;
}
