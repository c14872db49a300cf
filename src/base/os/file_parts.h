/* What file.c and each system's own code for files give each other. */
#ifndef HX_BASE_OS_FILE_PARTS_H
#define HX_BASE_OS_FILE_PARTS_H

#include "base/os/file.h"

/* Windows counts the bytes of one read or write in 32 bits, and Apple's systems in 31. */
#define HX_LARGEST_TRANSFER ((size_t)1 << 30)

typedef struct hx_name_list {
    hx_arena *arena;
    const char **names;
    size_t count, capacity;
} hx_name_list;

/* Passes over "." and "..". */
hearth_error *hx_name_list_add(hx_name_list *list, const char *name);
/* The system's part: adds the folder's names in any order. */
hearth_error *hx_folder_read_names(const char *path, hx_name_list *list);

typedef struct hx_open_input {
    const char *path;
    uint64_t likely_size;
    /* `count` is 0 at the end. */
    hearth_error *(*read)(void *file, const char *path, void *bytes, size_t capacity, size_t *count);
    void *file;
} hx_open_input;

/* As hx_file_read. */
hearth_error *hx_read_to_end(const hx_open_input *input, size_t limit, hx_buffer *content);

HX_NEVER_NULL hearth_error *hx_not_a_file(const char *path, bool is_folder);
HX_NEVER_NULL hearth_error *hx_file_shrank(const char *path);

#endif
