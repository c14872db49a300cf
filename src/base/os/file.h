/* Files and folders. Errors name the path and the system's reason: HEARTH_NOT_FOUND if it is absent, else
 * HEARTH_SYSTEM. */
#ifndef HX_BASE_OS_FILE_H
#define HX_BASE_OS_FILE_H

#include "base/arena.h"
#include "base/text.h"

typedef enum hx_path_kind { HX_PATH_MISSING, HX_PATH_FILE, HX_PATH_FOLDER, HX_PATH_OTHER } hx_path_kind;

/* No padding, so that it can be hashed whole. Any change to a file's content changes it. */
typedef struct hx_file_identity {
    uint64_t device, inode, size;
    int64_t modified_ns, changed_ns;
} hx_file_identity;

/* These follow symbolic links. To the first, whatever it cannot ask about is missing. The second fails if the disk or
 * the system is at fault, so that an optional file is never overlooked. */
hx_path_kind hx_path_kind_of(const char *path);
hearth_error *hx_path_examine(const char *path, hx_path_kind *kind);
hearth_error *hx_file_identify(const char *path, hx_file_identity *identity);

/* Text only: links are not resolved, since a hub model's files are links whose siblings matter. NULL without memory.
 * On Windows both slashes separate, and a drive or a share is a root. */
char *hx_path_join(hx_arena *arena, const char *folder, const char *name);
char *hx_path_parent(hx_arena *arena, const char *path);
const char *hx_path_name(const char *path);
/* Whether this part of a path can only mean a file of that very name in its folder: not "..", nor a device. */
bool hx_is_file_name(hx_string part);
bool hx_is_path_separator(char character);

/* Appends the whole file, which may be a pipe. More than `limit` bytes is HEARTH_INVALID_INPUT. */
hearth_error *hx_file_read(const char *path, size_t limit, hx_buffer *content);
/* Reads up to `capacity` bytes from the start of a regular file. */
hearth_error *hx_file_read_start(const char *path, void *bytes, size_t capacity, size_t *size);
hearth_error *hx_file_remove(const char *path);
/* Marks the file as used now, in its `changed_ns`; `modified_ns` stays. Failure does no harm. */
void hx_file_touch(const char *path);

/* Makes the missing parents too. */
hearth_error *hx_folder_create(const char *path);
/* Likewise, and only its owner may enter it, unless it is there already. */
hearth_error *hx_folder_create_private(const char *path);
/* The names inside, sorted, without "." and "..". */
hearth_error *hx_folder_list(hx_arena *arena, const char *path, const char ***names, size_t *count);
/* The bytes that this user may still write there; UINT64_MAX if unknown. */
uint64_t hx_folder_free_space(const char *path);

/* A file that appears under its name only when whole and on disk. Where the system allows, it has no name until then,
 * so a killed process leaves nothing; elsewhere its name ends in HX_UNFINISHED_SUFFIX. */
typedef struct hx_new_file hx_new_file;
#define HX_UNFINISHED_SUFFIX ".unfinished"

hearth_error *hx_new_file_create(const char *path, hx_new_file **file);
hearth_error *hx_new_file_write(hx_new_file *file, const void *data, size_t size);
/* Writes over its first bytes, for a header that is known only at the end. */
hearth_error *hx_new_file_rewrite_start(hx_new_file *file, const void *data, size_t size);
/* The modification time that committing gives it. */
void hx_new_file_set_modified(hx_new_file *file, int64_t modified_ns);
/* Both free the file. Committing replaces what had the name; discarding takes NULL. */
hearth_error *hx_new_file_commit(hx_new_file *file);
void hx_new_file_discard(hx_new_file *file);
/* A whole new file that only its owner may read. It does not wait for the disk, so a crash may leave it damaged. */
hearth_error *hx_file_write_private(const char *path, const void *data, size_t size);

#endif
