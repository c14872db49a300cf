#include <string.h>

#include "base/number.h"
#include "base/options.h"
#include "base/os/file.h"
#include "cli/command.h"
#include "cli/output.h"

typedef struct tally {
    size_t files;
    uint64_t bytes;
} tally;

/* The folder may be one that the user keeps other files in. */
static bool is_pack(const char *name) {
    return hx_string_ends_with(hx_string_of(name), ".pack") ||
           hx_string_ends_with(hx_string_of(name), HX_UNFINISHED_SUFFIX);
}

static hearth_error *visit_pack(const char *path, bool removes, tally *found) {
    hx_file_identity identity;
    hearth_error *error = hx_file_identify(path, &identity);
    if (!error && removes)
        error = hx_file_remove(path);
    if (!error) {
        found->files++;
        found->bytes += identity.size;
    } else if (hearth_error_status(error) == HEARTH_NOT_FOUND) {
        /* Another process took it first. */
        hearth_error_free(error);
        error = NULL;
    }
    return error;
}

static hearth_error *visit_packs(hx_arena *arena, const char *folder, bool removes, tally *found) {
    if (!folder || hx_path_kind_of(folder) == HX_PATH_MISSING)
        return NULL;
    const char **names;
    size_t count;
    HX_TRY(hx_error_as(hx_folder_list(arena, folder, &names, &count), HEARTH_SYSTEM));
    for (size_t i = 0; i < count; i++) {
        const char *path = hx_path_join(arena, folder, names[i]);
        if (!path)
            return hx_no_memory();
        if (is_pack(names[i]) && hx_path_kind_of(path) == HX_PATH_FILE)
            HX_TRY(visit_pack(path, removes, found));
    }
    return NULL;
}

static void put_result(hx_json_writer *json, const char *folder, bool cleared, tally found) {
    hx_json_begin_object(json, NULL);
    hx_json_put_text(json, "path", folder);
    hx_json_put_uint(json, "files", cleared ? 0 : found.files);
    hx_json_put_uint(json, "bytes", cleared ? 0 : found.bytes);
    if (cleared) {
        hx_json_put_uint(json, "removed_files", found.files);
        hx_json_put_uint(json, "removed_bytes", found.bytes);
    }
    hx_json_end_object(json);
}

static hearth_error *cache(hx_call *call) {
    bool clears = call->operand_count > 0;
    if (clears && strcmp(call->operands[0], "clear") != 0)
        return hx_error(HEARTH_INVALID_INPUT, "unknown action '%s'; use 'hearth cache' or 'hearth cache clear'",
                        call->operands[0]);
    const char *folder = hx_option_text(call->options, HX_OPTION_PACK_CACHE);
    tally found = {0};
    HX_TRY(visit_packs(&call->arena, folder, clears, &found));
    if (call->json)
        put_result(&call->result, folder, clears, found);
    else if (!folder)
        hx_print("The pack cache is off.\n");
    else
        hx_print("%s %s in %zu file%s %s %s\n", clears ? "Removed" : "Packed weights take",
                 hx_format_bytes(found.bytes).text, found.files, found.files == 1 ? "" : "s", clears ? "from" : "at",
                 folder);
    return NULL;
}

const hx_command hx_command_cache = {
    .name = "cache",
    .usage = "[clear]",
    .summary = "Show or clear the cache of packed weights",
    .details = "Clearing it only slows each model's next start. For downloads, see 'hearth list' and 'hearth rm'.\n",
    .max_operands = 1,
    .run = cache};
