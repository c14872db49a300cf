#include <string.h>

#include "base/cache_folder.h"
#include "base/number.h"
#include "base/options.h"
#include "cli/command.h"
#include "cli/output.h"

typedef struct tally {
    size_t files;
    uint64_t bytes;
} tally;

typedef struct cache_kind {
    hx_option folder;
    const char *suffix, *title;
} cache_kind;

static hearth_error *visit_file(const char *path, bool removes, tally *found) {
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

static hearth_error *visit_files(hx_arena *arena, const char *folder, cache_kind kind, bool removes, tally *found) {
    if (!folder || hx_path_kind_of(folder) == HX_PATH_MISSING)
        return NULL;
    const char **names;
    size_t count;
    HX_TRY(hx_error_as(hx_folder_list(arena, folder, &names, &count), HEARTH_SYSTEM));
    for (size_t i = 0; i < count; i++) {
        const char *path = hx_path_join(arena, folder, names[i]);
        if (!path)
            return hx_no_memory();
        if (hx_is_cache_file(names[i], kind.suffix) && hx_path_kind_of(path) == HX_PATH_FILE)
            HX_TRY(visit_file(path, removes, found));
    }
    return NULL;
}

static void put_result(hx_json_writer *json, const char *folder, bool cleared, tally found) {
    hx_json_put_text(json, "path", folder);
    hx_json_put_uint(json, "files", cleared ? 0 : found.files);
    hx_json_put_uint(json, "bytes", cleared ? 0 : found.bytes);
    if (cleared) {
        hx_json_put_uint(json, "removed_files", found.files);
        hx_json_put_uint(json, "removed_bytes", found.bytes);
    }
}

static hearth_error *report(hx_call *call, cache_kind kind, bool clears) {
    const char *folder = hx_option_text(call->options, kind.folder);
    tally found = {0};
    HX_TRY(visit_files(&call->arena, folder, kind, clears, &found));
    if (call->json)
        put_result(&call->result, folder, clears, found);
    else if (!folder)
        hx_print("The pack cache is off.\n");
    else
        hx_print("%s %s in %zu file%s %s %s\n", clears ? "Removed" : kind.title, hx_format_bytes(found.bytes).text,
                 found.files, found.files == 1 ? "" : "s", clears ? "from" : "at", folder);
    return NULL;
}

static hearth_error *cache(hx_call *call) {
    bool clears = call->operand_count > 0;
    if (clears && strcmp(call->operands[0], "clear") != 0)
        return hx_error(HEARTH_INVALID_INPUT, "unknown action '%s'; use 'hearth cache' or 'hearth cache clear'",
                        call->operands[0]);
    hx_json_begin_object(&call->result, NULL);
    HX_TRY(report(call, (cache_kind){HX_OPTION_PACK_CACHE, HX_PACK_SUFFIX, "Packed weights take"}, clears));
    if (hx_option_text(call->options, HX_OPTION_PROMPT_CACHE)) {
        hx_json_begin_object(&call->result, "prompts");
        HX_TRY(report(call, (cache_kind){HX_OPTION_PROMPT_CACHE, HX_PROMPT_STORE_SUFFIX, "Prompts take"}, clears));
        hx_json_end_object(&call->result);
    }
    hx_json_end_object(&call->result);
    return NULL;
}

const hx_command hx_command_cache = {
    .name = "cache",
    .usage = "[clear]",
    .summary = "Show or clear the caches of packed weights and prompts",
    .details = "Clearing them only slows each model's next start. For downloads, see 'hearth list' and 'hearth rm'.\n",
    .max_operands = 1,
    .run = cache};
