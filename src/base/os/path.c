#include "base/os/file.h"

#include <string.h>

#include "base/memory.h"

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

/* These are devices in every folder, and before any extension. */
static bool is_device(hx_string part) {
    static const char *const devices[] = {"CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"};
    static const char *const port_numbers[] = {"1", "2", "3", "4", "5", "6", "7", "8", "9", "¹", "²", "³"};
    hx_string stem = hx_string_split(&part, '.');
    while (hx_string_ends_with(stem, " "))
        stem.size--;
    for (size_t i = 0; i < HX_COUNT(devices); i++)
        if (hx_string_equal_any_case(stem, hx_string_of(devices[i])))
            return true;
    hx_string port = {stem.data, HX_MIN(stem.size, 3)}, number = {stem.data + port.size, stem.size - port.size};
    for (size_t i = 0; i < HX_COUNT(port_numbers); i++)
        if (hx_string_is(number, port_numbers[i]))
            return hx_string_equal_any_case(port, hx_string_of("COM")) ||
                   hx_string_equal_any_case(port, hx_string_of("LPT"));
    return false;
}

/* A colon would name a drive, or a hidden stream of another file. Final dots and spaces would be dropped. */
static bool is_reserved(hx_string part) {
    for (size_t i = 0; i < part.size; i++)
        if (strchr(":*?\"<>|", part.data[i]))
            return true;
    return hx_string_ends_with(part, ".") || hx_string_ends_with(part, " ") || is_device(part);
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

static bool is_reserved(hx_string part) {
    return hx_string_is(part, ".") || hx_string_is(part, "..");
}
#endif

bool hx_is_path_separator(char character) {
    return character && strchr(separators, character);
}

bool hx_is_file_name(hx_string part) {
    for (size_t i = 0; i < part.size; i++)
        if (!part.data[i] || hx_is_path_separator(part.data[i]))
            return false;
    return part.size && !is_reserved(part);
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
