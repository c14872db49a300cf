#include "support/scratch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os/file.h"
#include "support/system.h"
#include "support/test.h"

static hx_arena paths;
static char *root;

static void remove_all(void) {
    remove_tree(root);
    hx_arena_free(&paths);
}

const char *scratch_folder(void) {
    if (!root) {
        root = make_unique_folder(&paths, NULL);
        atexit(remove_all);
    }
    return make_unique_folder(&paths, root);
}

const char *scratch_path(const char *folder, const char *name) {
    const char *path = hx_path_join(&paths, folder, name);
    assert_ok(hx_folder_create(hx_path_parent(&paths, path)));
    return path;
}

const char *scratch_file(const char *folder, const char *name, const void *data, size_t size) {
    const char *path = scratch_path(folder, name);
    FILE *file = open_file(path, "wb");
    if (size)
        assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return path;
}

const char *scratch_text(const char *folder, const char *name, const char *text) {
    return scratch_file(folder, name, text, strlen(text));
}
