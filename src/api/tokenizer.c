#include "api/tokenizer.h"

#include "base/arguments.h"
#include "base/json_writer.h"
#include "base/memory.h"
#include "base/options.h"
#include "formats/content.h"
#include "formats/folder.h"
#include "text/chat/modelfile.h"
#include "text/tokenizer/detokenizer.h"
#include "text/tokenizer/template_file.h"

/* Fine-tuning often adds a token or two that the model never gets a row for, and vocabularies are padded to round
 * sizes. Beyond these margins the tokenizer belongs to another model. */
enum { MOST_TOKENS_WITHOUT_ROWS = 8, MOST_PADDING_ROWS = 1024, PADDING_SHARE = 16 };

static hearth_error *load_from_model(const hx_model_files *files, const hearth_options *options, hx_tokenizer **core) {
    if (files->format == HX_FORMAT_GGUF) {
        HX_TRY(hx_error_context(hx_tokenizer_from_gguf(&files->gguf, core), "%s", files->path));
        return hx_apply_modelfile(*core, &files->ollama, options);
    }
    if (!files->folder)
        return hx_error(HEARTH_NOT_FOUND,
                        "an ONNX model in memory has no tokenizer; name one with the `tokenizer` option");
    HX_TRY(hx_tokenizer_from_folder(files->folder, core));
    if (*core)
        return NULL;
    return hx_error(HEARTH_NOT_FOUND,
                    "%s has no tokenizer.json; download the model's, or name one with the `tokenizer` option",
                    files->folder);
}

static hearth_error *load_from_file(const char *path, const hearth_options *options, hx_tokenizer **core) {
    hx_file_start start;
    HX_TRY(hx_read_file_start(path, &start));
    hx_string bytes = {start.bytes, start.size};
    if (hx_content_of(bytes) == HX_CONTENT_OTHER && !hx_is_ollama_manifest(bytes) &&
        !hx_string_ends_with(hx_string_of(path), HX_SHARD_INDEX))
        return hx_tokenizer_from_file(path, core);
    hx_model_files *files;
    HX_TRY(hx_model_files_open(path, HX_MAP, &files));
    hearth_error *error = load_from_model(files, options, core);
    hx_model_files_free(files);
    return error;
}

/* A folder may hold both a GGUF model, which runs with its own tokenizer, and a tokenizer.json. */
static hearth_error *choose_in_folder(hx_arena *arena, const char *folder, bool prefers_json, hx_tokenizer **core) {
    const char *weights;
    hearth_error *no_model = hx_folder_find_model(arena, folder, &weights);
    if (hearth_error_status(no_model) == HEARTH_OUT_OF_MEMORY || hearth_error_status(no_model) == HEARTH_SYSTEM)
        return no_model;
    bool is_gguf = !no_model && hx_string_ends_with(hx_string_of(weights), ".gguf");
    hearth_error *error = prefers_json || !is_gguf ? hx_tokenizer_from_folder(folder, core) : NULL;
    if (error || *core) {
        hearth_error_free(no_model);
        return error;
    }
    if (no_model)
        return hx_error_context(no_model, "found no tokenizer.json (the `tokenizer` option can name one) and no model");
    return load_from_file(weights, NULL, core);
}

static hearth_error *load_from_path(const char *path, const hearth_options *options, bool prefers_json,
                                    hx_tokenizer **core) {
    hx_path_kind kind;
    HX_TRY(hx_path_examine(path, &kind));
    if (kind != HX_PATH_FOLDER)
        return load_from_file(path, options, core);
    hx_arena arena = {0};
    hearth_error *error = choose_in_folder(&arena, path, prefers_json, core);
    hx_arena_free(&arena);
    return error;
}

/* A file that an option names is the caller's input. Were its absence HEARTH_NOT_FOUND, it would pass for a model
 * that has no tokenizer. */
static hearth_error *blame_option(hearth_error *error, hx_option option) {
    if (hearth_error_status(error) == HEARTH_NOT_FOUND)
        error = hx_error_as(error, HEARTH_INVALID_INPUT);
    return hx_error_context(error, "option %s", hx_option_name(option));
}

/* The model is `files`, or else at `path`. */
static hearth_error *load_parts(const hx_model_files *files, const char *path, const hearth_options *options,
                                hearth_tokenizer *tokenizer) {
    const char *template_path = hx_option_text(options, HX_OPTION_CHAT_TEMPLATE);
    if (template_path)
        HX_TRY(blame_option(
            hx_error_as(hx_template_file_read(template_path, &tokenizer->template_override), HEARTH_INVALID_INPUT),
            HX_OPTION_CHAT_TEMPLATE));
    const char *other = hx_option_text(options, HX_OPTION_TOKENIZER);
    if (other) {
        HX_TRY(blame_option(load_from_path(other, options, true, &tokenizer->core), HX_OPTION_TOKENIZER));
        return files ? hx_apply_modelfile(tokenizer->core, &files->ollama, options) : NULL;
    }
    return files ? load_from_model(files, options, &tokenizer->core)
                 : load_from_path(path, options, false, &tokenizer->core);
}

static hearth_error *load(const hx_model_files *files, const char *path, const hearth_options *options,
                          hearth_tokenizer **tokenizer) {
    *tokenizer = NULL;
    hearth_tokenizer *loaded = hx_alloc(1, sizeof *loaded);
    if (!loaded)
        return hx_no_memory();
    atomic_init(&loaded->references, 1);
    hearth_error *error = load_parts(files, path, options, loaded);
    if (error)
        hearth_tokenizer_free(loaded);
    else
        *tokenizer = loaded;
    return error;
}

hearth_error *hx_tokenizer_load(const hx_model_files *files, const hearth_options *options,
                                hearth_tokenizer **tokenizer) {
    return load(files, NULL, options, tokenizer);
}

hearth_error *hx_check_tokenizer_size(const hearth_tokenizer *tokenizer, size_t rows) {
    size_t tokens = hx_tokenizer_size(tokenizer->core);
    if (rows &&
        (tokens > rows + MOST_TOKENS_WITHOUT_ROWS || rows > tokens + HX_MAX(MOST_PADDING_ROWS, rows / PADDING_SHARE)))
        return hx_error(HEARTH_DAMAGED,
                        "the tokenizer does not fit the model: it has %zu tokens, and the model a vocabulary of %zu; "
                        "name the model's own with the tokenizer option",
                        tokens, rows);
    return NULL;
}

hearth_error *hearth_tokenizer_open(const char *path, const hearth_options *options, hearth_tokenizer **tokenizer) {
    HX_OUTPUT(tokenizer);
    HX_REQUIRE(path);
    return load(NULL, path, options, tokenizer);
}

hearth_tokenizer *hx_tokenizer_retain(hearth_tokenizer *tokenizer) {
    atomic_fetch_add(&tokenizer->references, 1);
    return tokenizer;
}

void hearth_tokenizer_free(hearth_tokenizer *tokenizer) {
    if (!tokenizer || atomic_fetch_sub(&tokenizer->references, 1) > 1)
        return;
    hx_token_trie_free(tokenizer->trie);
    hx_tokenizer_free(tokenizer->core);
    hx_free(tokenizer->template_override);
    hx_free(tokenizer);
}

hearth_error *hx_tokenizer_check_flags(uint32_t flags) {
    if (flags & ~(uint32_t)(HEARTH_ADD_SPECIAL | HEARTH_PARSE_SPECIAL | HEARTH_KEEP_SPECIAL))
        return hx_error(HEARTH_INVALID_INPUT, "the flags 0x%x include one that this release lacks", (unsigned)flags);
    return NULL;
}

hearth_error *hx_tokenizer_check_token(const hearth_tokenizer *tokenizer, int32_t token) {
    size_t size = hx_tokenizer_size(tokenizer->core);
    if (token >= 0 && (size_t)token < size)
        return NULL;
    return hx_error(HEARTH_INVALID_INPUT, "token %ld is not in the vocabulary, whose ids run from 0 to %zu",
                    (long)token, size - 1);
}

hearth_error *hearth_tokenizer_encode(const hearth_tokenizer *tokenizer, const char *text, size_t size, uint32_t flags,
                                      int32_t **tokens, size_t *count) {
    HX_OUTPUT(tokens);
    HX_OUTPUT(count);
    HX_REQUIRE(tokenizer);
    HX_REQUIRE_ARRAY(text, size);
    HX_TRY(hx_tokenizer_check_flags(flags));
    hx_tokens encoded = {0};
    if (!HX_RESERVE(encoded.ids, encoded.capacity, 1))
        return hx_no_memory();
    hearth_error *error = hx_tokenizer_encode(tokenizer->core, (hx_string){text, size}, flags, NULL, 0, &encoded);
    if (error) {
        hx_free(encoded.ids);
        return error;
    }
    *tokens = encoded.ids;
    *count = encoded.count;
    return NULL;
}

hearth_error *hearth_tokenizer_decode(const hearth_tokenizer *tokenizer, const int32_t *tokens, size_t count,
                                      uint32_t flags, char **text, size_t *size) {
    HX_CLEAR(size);
    HX_OUTPUT(text);
    HX_REQUIRE(tokenizer);
    HX_REQUIRE_ARRAY(tokens, count);
    HX_TRY(hx_tokenizer_check_flags(flags));
    for (size_t i = 0; i < count; i++)
        HX_TRY(hx_tokenizer_check_token(tokenizer, tokens[i]));
    hx_buffer decoded = {0};
    hx_detokenizer detokenizer = hx_detokenizer_start(tokenizer->core, flags & HEARTH_KEEP_SPECIAL, false);
    for (size_t i = 0; i < count; i++)
        hx_detokenizer_push(&detokenizer, tokens[i], &decoded);
    hx_detokenizer_flush(&detokenizer, &decoded);
    hx_detokenizer_free(&detokenizer);
    return hx_buffer_take(&decoded, text, size);
}

hearth_error *hearth_tokenizer_piece(const hearth_tokenizer *tokenizer, int32_t token, const char **bytes,
                                     size_t *size) {
    HX_CLEAR(size);
    HX_OUTPUT(bytes);
    HX_REQUIRE(tokenizer);
    HX_TRY(hx_tokenizer_check_token(tokenizer, token));
    hx_string piece = hx_tokenizer_piece(tokenizer->core, token);
    *bytes = piece.data;
    if (size)
        *size = piece.size;
    return NULL;
}

static hearth_error *put_special_token(hx_json_writer *out, const hx_tokenizer *core, hx_named_text special) {
    hx_tokens tokens = {0};
    hearth_error *error = hx_tokenizer_encode(core, special.text, HEARTH_PARSE_SPECIAL, NULL, 0, &tokens);
    hx_json_begin_object(out, special.name);
    hx_json_put_string(out, "text", special.text);
    if (tokens.count == 1)
        hx_json_put_int(out, "id", tokens.ids[0]);
    else
        hx_json_put_text(out, "id", NULL);
    hx_json_end_object(out);
    hx_free(tokens.ids);
    return error;
}

static hearth_error *put_description(hx_json_writer *out, const hx_tokenizer *core) {
    size_t end_count, special_count;
    const int32_t *ends = hx_tokenizer_end_tokens(core, &end_count);
    const hx_named_text *specials = hx_tokenizer_special_tokens(core, &special_count);
    hx_json_begin_object(out, NULL);
    hx_json_put_uint(out, "vocabulary_size", hx_tokenizer_size(core));
    hx_json_begin_array(out, "end_tokens");
    for (size_t i = 0; i < end_count; i++)
        hx_json_put_int(out, NULL, ends[i]);
    hx_json_end_array(out);
    hx_json_begin_object(out, "special_tokens");
    for (size_t i = 0; i < special_count; i++)
        HX_TRY(put_special_token(out, core, specials[i]));
    hx_json_end_object(out);
    hx_json_end_object(out);
    return NULL;
}

hearth_error *hearth_tokenizer_describe(const hearth_tokenizer *tokenizer, char **json) {
    HX_OUTPUT(json);
    HX_REQUIRE(tokenizer);
    hx_json_writer out = {0};
    hearth_error *error = put_description(&out, tokenizer->core);
    if (!error)
        return hx_buffer_take(&out.buffer, json, NULL);
    hx_buffer_free(&out.buffer);
    return error;
}
