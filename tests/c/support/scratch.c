#include "support/scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os/file.h"
#include "support/test.h"

static hx_arena paths;
static char *root;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

static void remove_all(void) {
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    hx_arena_free(&paths);
}

static char *new_folder(const char *parent, const char *pattern) {
    char *path = hx_path_join(&paths, parent, pattern);
    assert_non_null(mkdtemp(path));
    return path;
}

const char *scratch_folder(void) {
    if (!root) {
        const char *temporary = getenv("TMPDIR");
        root = new_folder(temporary && *temporary ? temporary : "/tmp", "hearth-test-XXXXXX");
        atexit(remove_all);
    }
    return new_folder(root, "XXXXXX");
}

const char *scratch_path(const char *folder, const char *name) {
    const char *path = hx_path_join(&paths, folder, name);
    assert_ok(hx_folder_create(hx_path_parent(&paths, path)));
    return path;
}

const char *scratch_file(const char *folder, const char *name, const void *data, size_t size) {
    const char *path = scratch_path(folder, name);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    if (size)
        assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return path;
}

const char *scratch_text(const char *folder, const char *name, const char *text) {
    return scratch_file(folder, name, text, strlen(text));
}
