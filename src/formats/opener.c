#include "formats/opener.h"

#include <string.h>

#include "base/memory.h"
#include "formats/content.h"

hearth_error *hx_opener_map(hx_opener *open, const char *path) {
    hx_model_files *files = open->files;
    if (!HX_RESERVE(files->mappings, open->mapping_capacity, files->mapping_count + 1))
        return hx_no_memory();
    hx_mapping *file = &files->mappings[files->mapping_count];
    HX_TRY(hx_mapping_open(path, open->mode, file));
    files->mapping_count++;
    files->fingerprint = hx_hash(&file->identity, sizeof file->identity, files->fingerprint) | 1;
    return NULL;
}

hearth_error *hx_opener_check_part(const char *path) {
    if (!path)
        return hx_no_memory();
    hx_file_start start;
    hearth_error *error = hx_read_file_start(path, &start);
    if (hearth_error_status(error) != HEARTH_NOT_FOUND)
        return error;
    hearth_error_free(error);
    return hx_error(HEARTH_NOT_FOUND, "%s is missing; the model needs all of its parts, so download that one too",
                    path);
}

hearth_error *hx_opener_read_object(hx_opener *open, hx_arena *arena, const char *name, const hx_json **object) {
    *object = NULL;
    const char *path = hx_path_join(&open->scratch, open->files->folder, name);
    if (!path)
        return hx_no_memory();
    hx_path_kind kind;
    HX_TRY(hx_path_examine(path, &kind));
    if (kind == HX_PATH_MISSING)
        return NULL;
    hx_file_start start;
    HX_TRY(hx_read_file_start(path, &start));
    HX_TRY(hx_error_context(hx_explain_foreign((hx_string){start.bytes, start.size}), "%s", path));
    HX_TRY(hx_json_parse_file(arena, path, object));
    if (!hx_json_is(*object, HX_JSON_OBJECT))
        return hx_error(HEARTH_DAMAGED, "%s is not a JSON object; download it again", path);
    return NULL;
}

/* Backslashes and colons are refused everywhere, so that a model means the same on every system. */
bool hx_opener_is_inside(hx_string name) {
    bool stays_inside =
        name.size && name.data[0] != '/' && !memchr(name.data, '\\', name.size) && !memchr(name.data, ':', name.size);
    for (hx_string rest = name; stays_inside && rest.size;) {
        hx_string part = hx_string_split(&rest, '/');
        stays_inside = !part.size || hx_string_is(part, ".") || hx_is_file_name(part);
    }
    return stays_inside;
}

hearth_error *hx_opener_check_name(hx_string name, const char *source, const char *folder) {
    if (hx_opener_is_inside(name))
        return NULL;
    return hx_error(
        HEARTH_DAMAGED,
        "%s in %s names \"%.*s\", which is no file inside that folder; get the model from a source that you trust",
        source, folder, HX_QUOTE(name));
}
