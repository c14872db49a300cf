/* Files for tests, in a temporary folder that is removed when the program ends. The paths last until then. */
#ifndef TESTS_SUPPORT_SCRATCH_H
#define TESTS_SUPPORT_SCRATCH_H

#include <stddef.h>

/* A new, empty folder on every call. */
const char *scratch_folder(void);
/* Creates the folders that `name` passes through, but not the last part. */
const char *scratch_path(const char *folder, const char *name);
/* Each creates or replaces the file, and returns its path. */
const char *scratch_file(const char *folder, const char *name, const void *data, size_t size);
const char *scratch_text(const char *folder, const char *name, const char *text);

#endif
