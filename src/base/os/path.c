#include "base/os/file.h"

#include <string.h>

#ifdef _WIN32
static const char separators[] = "\\/";

static size_t after_part(const char *path, size_t start) {
    size_t end = start + strcspn(path + start, separators);
    return end + (path[end] != '\0');
}

/* "C:", "C:\", "\" or "\\server\share\". Read as a share, "\\?\C:\" comes out right too. */
static size_t root_size(const char *path) {
    if (hx_is_path_separator(path[0]) && hx_is_path_separator(path[1]))
        return after_part(path, after_part(path, strncmp(path + 2, "?\\UNC\\", 6) == 0 ? 8 : 2));
    size_t drive = (path[0] | 0x20) >= 'a' && (path[0] | 0x20) <= 'z' && path[1] == ':' ? 2 : 0;
    return drive + hx_is_path_separator(path[drive]);
}

/* Keeps to the kind that the user wrote. "C:" means that drive's current folder, which a slash would leave. */
static const char *separator_after(const char *folder) {
    return strlen(folder) == 2 && root_size(folder) == 2 ? "" : strchr(folder, '\\') ? "\\" : "/";
}
#else
static const char separators[] = "/";

static size_t root_size(const char *path) {
    return path[0] == '/';
}

static const char *separator_after(const char *folder) {
    (void)folder;
    return "/";
}
#endif

bool hx_is_path_separator(char character) {
    return character && strchr(separators, character);
}

char *hx_path_join(hx_arena *arena, const char *folder, const char *name) {
    bool is_ready = !*folder || hx_is_path_separator(folder[strlen(folder) - 1]);
    return hx_arena_format(arena, "%s%s%s", folder, is_ready ? "" : separator_after(folder), name);
}

/* Shortens the path by the separators at its end, or by what is not, but never into its root. */
static size_t without_final(const char *path, size_t size, bool separator) {
    for (size_t root = root_size(path); size > root && hx_is_path_separator(path[size - 1]) == separator;)
        size--;
    return size;
}

char *hx_path_parent(hx_arena *arena, const char *path) {
    size_t size = without_final(path, without_final(path, without_final(path, strlen(path), true), false), true);
    return size ? hx_arena_strndup(arena, path, size) : hx_arena_strndup(arena, ".", 1);
}

const char *hx_path_name(const char *path) {
    return path + without_final(path, strlen(path), false);
}
