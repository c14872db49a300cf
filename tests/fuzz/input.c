#include "input.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>

#include "base/os/file.h"
#include "fuzzer.h"
#include "sketch.h"
#include "support/scratch.h"

static const char mark[] = "\n--- ";
static const char *folder;

static void add_file(fuzz_input *input, hx_string name, hx_string content) {
    hx_buffer drawn = {0};
    if (hx_string_ends_with(name, SKETCH_SUFFIX)) {
        name.size -= strlen(SKETCH_SUFFIX);
        drawn = sketch_draw(input->arena, name, content);
        content = (hx_string){drawn.data, drawn.size};
    }
    input->files[input->count++] =
        (fuzz_file){hx_arena_strndup(input->arena, name.data, name.size),
                    {hx_arena_copy(input->arena, content.data, content.size, 1), content.size}};
    hx_buffer_free(&drawn);
}

fuzz_input input_open(hx_arena *arena, hx_string bytes) {
    fuzz_input input = {.arena = arena};
    while (bytes.size && input.count < MOST_INPUT_FILES) {
        hx_string name = {"", 0};
        if (hx_string_starts_with(bytes, mark + 1)) {
            hx_string_split(&bytes, ' ');
            name = hx_string_split(&bytes, '\n');
        }
        size_t size = HX_MIN(hx_string_find(bytes, hx_string_of(mark)), bytes.size);
        add_file(&input, name, (hx_string){bytes.data, size});
        size += size < bytes.size;
        bytes = (hx_string){bytes.data + size, bytes.size - size};
    }
    return input;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind;
    return walk->level ? remove(path) : 0;
}

void input_close(const fuzz_input *input) {
    CHECK(!folder || nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0);
    hx_arena_free(input->arena);
}

static const fuzz_file *find(const fuzz_input *input, const char *name) {
    for (size_t i = input->count; i--;)
        if (strcmp(input->files[i].name, name) == 0)
            return &input->files[i];
    return NULL;
}

bool input_has(const fuzz_input *input, const char *name) {
    return find(input, name);
}

hx_string input_bytes(const fuzz_input *input, const char *name) {
    const fuzz_file *file = find(input, name);
    return file ? file->content : hx_string_of("");
}

const char *input_text(const fuzz_input *input, const char *name) {
    hx_string bytes = input_bytes(input, name);
    return hx_arena_strndup(input->arena, bytes.data, bytes.size);
}

static bool stays_in_folder(const char *name) {
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./");
    return size && size < 200 && !name[size] && *name != '/' && !strstr(name, "..");
}

const char *input_save(const fuzz_input *input) {
    for (const fuzz_file *file = input->files; file < input->files + input->count; file++) {
        if (!stays_in_folder(file->name))
            continue;
        const char *path = input_path(input, file->name);
        if (strchr(file->name, '/'))
            hx_error_ignore(hx_folder_create(hx_path_parent(input->arena, path)));
        FILE *stream = fopen(path, "wb");
        if (stream)
            CHECK(fwrite(file->content.data, 1, file->content.size, stream) == file->content.size && !fclose(stream));
    }
    return input_path(input, ".");
}

const char *input_path(const fuzz_input *input, const char *name) {
    if (!folder)
        folder = scratch_folder();
    return hx_path_join(input->arena, folder, name);
}
