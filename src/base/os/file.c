#include "base/os/file.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/os/file_parts.h"

hearth_error *hx_name_list_add(hx_name_list *list, const char *name) {
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return NULL;
    const char *copy = hx_arena_strndup(list->arena, name, strlen(name));
    if (!copy || !HX_RESERVE(list->names, list->capacity, list->count + 1))
        return hx_no_memory();
    list->names[list->count++] = copy;
    return NULL;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

hearth_error *hx_folder_list(hx_arena *arena, const char *path, const char ***names, size_t *count) {
    *names = NULL;
    *count = 0;
    hx_name_list list = {.arena = arena};
    hearth_error *error = hx_folder_read_names(path, &list);
    const char **sorted = error ? NULL : hx_arena_copy(arena, list.names, list.count, sizeof *list.names);
    hx_free(list.names);
    if (!sorted)
        return error ? error : hx_no_memory();
    qsort(sorted, list.count, sizeof *sorted, compare_names);
    *names = sorted;
    *count = list.count;
    return NULL;
}

hearth_error *hx_read_to_end(const hx_open_input *input, size_t limit, hx_buffer *content) {
    bool may_fit = input->likely_size <= limit;
    if (input->likely_size > 0 && may_fit)
        hx_buffer_reserve(content, (size_t)input->likely_size + 1);
    for (size_t total = 0, count; may_fit && total <= limit; total += count) {
        bool is_full = content->capacity - content->size <= 1;
        if (!hx_buffer_reserve(content, is_full ? 4096 : 0))
            return hx_no_memory();
        size_t room = content->capacity - content->size - 1;
        HX_TRY(input->read(input->file, input->path, content->data + content->size, room, &count));
        if (count == 0)
            return NULL;
        content->size += count;
        content->data[content->size] = '\0';
    }
    return hx_error(HEARTH_INVALID_INPUT, "%s is larger than the limit of %s; check that it is the right file",
                    input->path, hx_format_bytes(limit).text);
}

hearth_error *hx_not_a_file(const char *path, bool is_folder) {
    return hx_error(HEARTH_SYSTEM, "%s is %s, not a file", path, is_folder ? "a folder" : "a pipe or a device");
}

hearth_error *hx_file_shrank(const char *path) {
    return hx_error(HEARTH_SYSTEM, "%s shrank while it was being read; wait until it is fully written", path);
}
