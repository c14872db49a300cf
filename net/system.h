/* What this library needs of the operating system beyond base/os. Errors are HEARTH_SYSTEM, and name the path and the
 * system's reason. */
#ifndef HX_NET_SYSTEM_H
#define HX_NET_SYSTEM_H

#include "base/os/file.h"

/* NULL when unset or empty. */
const char *hx_net_variable(const char *name);
/* The user's folder; NULL if the environment names none. */
const char *hx_net_home(void);
void hx_net_sleep(double seconds);
/* Between these, a write of this thread to a closed connection fails without SIGPIPE, which would end the host. libcurl
 * cannot always prevent that signal. The second takes what the first returns. */
bool hx_net_mute_broken_pipes(void);
void hx_net_unmute_broken_pipes(bool is_muted);

/* An open file. A zeroed one is closed, and may be closed again. */
typedef struct hx_net_file {
    const char *path; /* borrowed; NULL when closed */
    int descriptor;   /* on Windows a handle, of which 32 bits count */
} hx_net_file;

/* Opens the file to read and write, and makes it if need be. */
hearth_error *hx_net_file_open(const char *path, hx_net_file *file);
/* Opens it only to be locked, which others who share the folder may do too. */
hearth_error *hx_net_file_open_lock(const char *path, hx_net_file *file);
/* Held until the file is closed. False if another holds it; true on a file system without locks. */
bool hx_net_file_try_lock(const hx_net_file *file, bool exclusive);
hearth_error *hx_net_file_read(const hx_net_file *file, uint64_t offset, void *data, size_t size);
hearth_error *hx_net_file_write(const hx_net_file *file, uint64_t offset, const void *data, size_t size);
/* What a file grows by reads as zeros, and takes no room. */
hearth_error *hx_net_file_resize(const hx_net_file *file, uint64_t size);
/* Puts the content on disk, and then gives it its final name. */
hearth_error *hx_net_file_publish(const hx_net_file *file, const char *path);
void hx_net_file_close(hx_net_file *file);

/* Makes `path` a link that reads `target` and so leads to the file `source`. On Windows the link is a hard
 * one. On a file system without links, the file moves to `path`. */
hearth_error *hx_net_link(const char *path, const char *target, const char *source);
bool hx_net_is_link(const char *path);
/* Whether the file has another name too, where hx_net_link makes hard links. */
bool hx_net_is_hard_linked(const char *path);
/* False unless the path is a link, and its text fits. */
bool hx_net_read_link(const char *path, char *target, size_t size);
/* Does nothing unless the folder is empty. */
bool hx_net_remove_folder(const char *path);

const char *hx_net_temporary_folder(void);
/* Makes a private folder, and replaces the "XXXXXX" that ends `path` with the rest of its name. */
hearth_error *hx_net_make_unique_folder(char *path);
/* Removes a folder with all that it holds, and follows no link. */
void hx_net_remove_tree(const char *path);

#endif
