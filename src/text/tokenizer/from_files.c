/* Finds the tokenizer in a folder, and hands each kind of file to its reader. */
#include "text/tokenizer/from_files.h"

#include "base/memory.h"
#include "base/os/mapping.h"
#include "formats/content.h"

typedef hearth_error *file_reader(const hx_tokenizer_folder *folder, hx_string content);

/* In order of preference. */
static const struct {
    const char *name;
    file_reader *read;
} known_files[] = {
    {"tokenizer.json", hx_read_tokenizer_json}, {"tokenizer.model", hx_read_sentencepiece},
    {"spiece.model", hx_read_sentencepiece},    {"sentencepiece.bpe.model", hx_read_sentencepiece},
    {"vocab.json", hx_read_vocab_json},         {"vocab.txt", hx_read_vocab_txt},
};

static file_reader *reader_of(const char *path) {
    for (size_t i = 0; i < HX_COUNT(known_files); i++)
        if (hx_string_ends_with(hx_string_of(path), known_files[i].name))
            return known_files[i].read;
    return hx_string_ends_with(hx_string_of(path), ".model") ? hx_read_sentencepiece : hx_read_tokenizer_json;
}

static hearth_error *read_mapped(hx_tokenizer *tokenizer, const char *path, const hx_mapping *file, hx_arena *scratch) {
    hx_tokenizer_folder folder = {.tokenizer = tokenizer,
                                  .path = hx_path_parent(scratch, path),
                                  .file_name = hx_path_name(path),
                                  .scratch = scratch};
    if (!folder.path)
        return hx_no_memory();
    HX_TRY(hx_open_tokenizer_config(&folder));
    HX_TRY(hx_error_context(reader_of(path)(&folder, (hx_string){(const char *)file->data, file->size}), "%s", path));
    return hx_read_tokenizer_config(&folder);
}

static hearth_error *fill(hx_tokenizer *tokenizer, const void *path) {
    hx_mapping file;
    HX_TRY(hx_mapping_open(path, HX_MAP, &file));
    hx_arena scratch = {0};
    hearth_error *error = read_mapped(tokenizer, path, &file, &scratch);
    hx_arena_free(&scratch);
    hx_mapping_close(&file);
    return error;
}

hearth_error *hx_tokenizer_from_file(const char *path, hx_tokenizer **tokenizer) {
    *tokenizer = NULL;
    hx_file_start start;
    HX_TRY(hx_read_file_start(path, &start));
    hx_string bytes = {start.bytes, start.size};
    bool lacks_json = reader_of(path) == hx_read_tokenizer_json && hx_string_find(bytes, hx_string_of("{")) == SIZE_MAX;
    hearth_error *foreign =
        lacks_json ? hx_refuse_content(bytes, "a model or a tokenizer.json") : hx_explain_foreign(bytes);
    HX_TRY(hx_error_context(foreign, "%s", path));
    return hx_tokenizer_build(fill, path, tokenizer);
}

hearth_error *hx_tokenizer_from_folder(const char *folder, hx_tokenizer **tokenizer) {
    *tokenizer = NULL;
    hx_arena arena = {0};
    hearth_error *error = NULL;
    for (size_t i = 0; i < HX_COUNT(known_files) && !error && !*tokenizer; i++) {
        const char *path = hx_path_join(&arena, folder, known_files[i].name);
        hx_path_kind kind = HX_PATH_MISSING;
        error = path ? hx_path_examine(path, &kind) : hx_no_memory();
        if (kind != HX_PATH_MISSING)
            error = hx_tokenizer_from_file(path, tokenizer);
    }
    hx_arena_free(&arena);
    return error;
}
