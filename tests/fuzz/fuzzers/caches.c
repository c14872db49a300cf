/* The files of the pack cache and the prompt cache are damaged as the input's statements say. FILE is a number.
 *
 *     set FILE OFFSET BYTE, cut FILE SIZE, copy FILE OTHER, remove FILE
 *     hide FILE       gives it back its time, as no accident would
 *
 * The model must then give the logits that it gave before, unless the damage to its pack was hidden. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/file.h"
#include "fuzzer.h"
#include "sketch.h"
#include "support/scratch.h"
#include "support/tiny_model.h"

enum { PROMPT_TOKENS = 66, MOST_FILES = 8, LARGEST_FILE = 1 << 20 };

typedef struct cached_file {
    const char *path;
    hx_buffer content;
    struct timespec times[2];
} cached_file;

static struct {
    const char *model, *folder;
    hearth_options *options;
    int32_t prompt[PROMPT_TOKENS];
    float logits[TINY_VOCABULARY];
    cached_file files[MOST_FILES];
    size_t count;
    hx_arena arena;
} sound;

static void compute(float *logits) {
    hearth_model *model;
    hearth_generator *generator;
    const float *computed;
    CHECK(succeeds(hearth_model_open(sound.model, sound.options, &model)));
    CHECK(succeeds(hearth_generator_create(model, NULL, &generator)));
    CHECK(succeeds(hearth_generator_append(generator, sound.prompt, PROMPT_TOKENS)));
    CHECK(succeeds(hearth_generator_logits(generator, &computed, &(size_t){0})));
    memcpy(logits, computed, sizeof sound.logits);
    hearth_generator_free(generator);
    hearth_model_free(model);
}

static void keep_file(const char *name) {
    CHECK(sound.count < MOST_FILES);
    cached_file *file = &sound.files[sound.count++];
    struct stat status;
    file->path = hx_path_join(&sound.arena, sound.folder, name);
    CHECK(succeeds(hx_file_read(file->path, LARGEST_FILE, &file->content)) && stat(file->path, &status) == 0);
    file->times[0] = file->times[1] = status.st_mtim;
}

/* The pack is file 0. */
static void fill_caches(void) {
    static const char *const suffixes[] = {".pack", ".kv"};
    sound.model = tiny_file((tiny_spec){.type = HX_Q4_0, .hybrid = true});
    sound.folder = scratch_folder();
    sound.options = options_from("{\"threads\": 1, \"provider\": \"cpu\"}");
    CHECK(succeeds(hearth_options_set(sound.options, "pack_cache", sound.folder)));
    CHECK(succeeds(hearth_options_set(sound.options, "prompt_cache", sound.folder)));
    random_tokens(&(uint64_t){0}, sound.prompt, PROMPT_TOKENS);
    usleep(40000); /* a model that has only just changed is not cached */
    compute(sound.logits);
    const char **names;
    size_t count;
    CHECK(succeeds(hx_folder_list(&sound.arena, sound.folder, &names, &count)));
    for (size_t kind = 0; kind < HX_COUNT(suffixes); kind++) {
        for (size_t i = 0; i < count; i++)
            if (hx_string_ends_with(hx_string_of(names[i]), suffixes[kind]))
                keep_file(names[i]);
        CHECK(sound.count > kind);
    }
}

static void write_at(const cached_file *file, int flags, size_t offset, const void *data, size_t size) {
    int descriptor = open(file->path, O_WRONLY | O_CREAT | flags, 0600);
    CHECK(pwrite(descriptor, data, size, (off_t)offset) == (ssize_t)size && close(descriptor) == 0);
}

static size_t next_number(sketch_reader *in, size_t limit) {
    return (size_t)sketch_int(sketch_word(in)) % limit;
}

/* Whether it hid something. */
static bool damage(sketch_reader *in) {
    hx_string verb = sketch_word(in);
    const cached_file *file = &sound.files[next_number(in, sound.count)];
    size_t number = next_number(in, LARGEST_FILE);
    const hx_buffer *other = &sound.files[number % sound.count].content;
    if (hx_string_is(verb, "set"))
        write_at(file, 0, number % file->content.size, &(uint8_t){(uint8_t)next_number(in, 256)}, 1);
    else if (hx_string_is(verb, "copy"))
        write_at(file, O_TRUNC, 0, other->data, other->size);
    else if (hx_string_is(verb, "cut"))
        CHECK(truncate(file->path, (off_t)number) == 0 || access(file->path, F_OK) != 0);
    else if (hx_string_is(verb, "remove"))
        remove(file->path);
    return hx_string_is(verb, "hide") && utimensat(AT_FDCWD, file->path, file->times, 0) == 0 && file == sound.files;
}

static bool run(const fuzz_input *input) {
    if (!sound.count)
        fill_caches();
    for (const cached_file *file = sound.files; file < sound.files + sound.count; file++) {
        write_at(file, O_TRUNC, 0, file->content.data, file->content.size);
        CHECK(utimensat(AT_FDCWD, file->path, file->times, 0) == 0);
    }
    bool is_hidden = false;
    for (sketch_reader in = {input->arena, .rest = input_bytes(input, "")}; sketch_has_statement(&in);)
        is_hidden |= damage(&in);
    float logits[TINY_VOCABULARY];
    compute(logits);
    CHECK(is_hidden || hx_string_equal((hx_string){(char *)logits, sizeof logits},
                                       (hx_string){(char *)sound.logits, sizeof logits}));
    return true;
}

const fuzzer caches_fuzzer = {"caches", run, 10, NULL};
