/* Opening models and tokenizers of each format, and converting them. */
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/os/file.h"
#include "models.h"
#include "support/scratch.h"
#include "support/system.h"
#include "support/tiny_adapter.h"
#include "support/tiny_model.h"
#include "sweep.h"

static bool hash_piece(const char *text, size_t size, void *hash) {
    for (size_t i = 0; i < size; i++)
        *(uint64_t *)hash = *(uint64_t *)hash * 257 + (uint8_t)text[i];
    return true;
}

static bool hash_logits(size_t position, const float *logits, size_t count, void *hashes) {
    ((uint64_t *)hashes)[position] = hx_hash(logits, count * sizeof *logits, 0);
    return true;
}

static void open_and_chat(const job *given) {
    hearth_model *model = model_of(given);
    char *json;
    uint64_t text, logits[3];
    STEP(hearth_model_describe(model, &json));
    if (given->options && strstr(given->options, "memory")) /* or else it tells how much is free */
        NOTE_TEXT(json);
    hearth_free(json);
    STEP(hearth_score(model, (int32_t[]){2, 3, 4}, HX_COUNT(logits), NULL, hash_logits, logits));
    NOTE(logits, sizeof logits);
    STEP((text = 0, hearth_chat(model, &(hearth_message){"user", "ab ab"}, 1, NULL, hash_piece, &text)));
    NOTE(&text, sizeof text);
    hearth_model_free(model);
}

static void inspect(const job *given) {
    char *graph;
    STEP(hearth_inspect(given->path, NULL, "dot", &graph));
    NOTE_TEXT(graph);
    hearth_free(graph);
}

void loading(__attribute__((unused)) void **state) {
    const char *gguf = tiny_file((tiny_spec){.type = HX_Q4_0}), *llama = llama_folder();
    sweep((job){"GGUF", open_and_chat, gguf, .options = "{\"max_tokens\": 2, \"threads\": 3}"});
    sweep((job){"GGUF, copied", open_and_chat, gguf,
                .options = "{\"max_tokens\": 2, \"mmap\": false, \"memory\": \"1GiB\", \"profile\": true}"});
    sweep((job){"safetensors", open_and_chat, llama, .options = "{\"quantize\": \"Q8_0\"}"});
    sweep((job){"GenAI", open_and_chat, .path = genai_folder()});
    sweep((job){"inspect", inspect, .path = llama});

    char options[512];
    gguf_builder adapter = tiny_adapter(1, 2);
    snprintf(options, sizeof options, "{\"max_tokens\": 2, \"adapter\": [\"a=%s\"], \"use_adapter\": \"a\"}",
             gguf_save(&adapter, scratch_folder(), "adapter.gguf"));
    sweep((job){"adapter", open_and_chat, tiny_file((tiny_spec){0}), .options = options});
}

static void stream_tokens(hearth_tokenizer *tokenizer, const int32_t *tokens, size_t count) {
    hearth_text_stream *stream;
    STEP(hearth_text_stream_create(tokenizer, 0, &stream));
    for (size_t i = 0; i <= count; i++) {
        const char *piece;
        STEP(hearth_text_stream_push(stream, i < count ? tokens[i] : HEARTH_NO_TOKEN, &piece, NULL));
        NOTE_TEXT(piece);
    }
    hearth_text_stream_free(stream);
}

static void tokenize(const job *given) {
    static const char text[] = "<s>One one ab e\xCC\x81 abab abab";
    hearth_tokenizer *tokenizer;
    int32_t *tokens;
    size_t count;
    char *told;
    STEP(hearth_tokenizer_open(given->path, NULL, &tokenizer));
    STEP(hearth_tokenizer_describe(tokenizer, &told));
    NOTE_TEXT(told);
    hearth_free(told);
    STEP(hearth_tokenizer_encode(tokenizer, text, strlen(text), HEARTH_ADD_SPECIAL | HEARTH_PARSE_SPECIAL, &tokens,
                                 &count));
    NOTE(tokens, count * sizeof *tokens);
    STEP(hearth_tokenizer_decode(tokenizer, tokens, count, 0, &told, NULL));
    NOTE_TEXT(told);
    hearth_free(told);
    stream_tokens(tokenizer, tokens, count);
    hearth_free(tokens);
    if (hearth_tokenizer_has_template(tokenizer)) {
        STEP(hearth_tokenizer_encode_chat(tokenizer, "{\"messages\": [{\"role\": \"user\", \"content\": \"ab</s>\"}]}",
                                          &tokens, &count));
        NOTE(tokens, count * sizeof *tokens);
        hearth_free(tokens);
    }
    hearth_tokenizer_free(tokenizer);
}

void tokenizing(__attribute__((unused)) void **state) {
    const char *unigram = scratch_text(
        scratch_folder(), "tokenizer.json",
        "{\"normalizer\": {\"type\": \"NFKD\"}, \"pre_tokenizer\": {\"type\": \"Split\", \"behavior\": \"Isolated\", "
        "\"pattern\": {\"Regex\": \" ?[a-z]+\"}}, "
        "\"model\": {\"type\": \"Unigram\", \"unk_id\": 0, \"vocab\": [[\"?\", 0], [\" \", -1], [\"ab\", -2]]}}");
    sweep((job){"BPE", tokenize, .path = llama_folder()});
    sweep((job){"SentencePiece", tokenize, .path = tiny_file((tiny_spec){0})});
    sweep((job){"WordPiece", tokenize, .path = embedder_folder()});
    sweep((job){"Unigram", tokenize, .path = unigram});
}

static hearth_error *convert_or_keep(const job *given, const hearth_options *options, hx_buffer *output) {
    FILE *file = open_file(given->detail, "wb");
    fputs("GGUF, old", file);
    fclose(file);
    hearth_error *error = hearth_convert(given->path, given->detail, "Q4_0", options, NULL, NULL);
    file = open_file(given->detail, "rb");
    output->size = fread(output->data, 1, output->capacity, file);
    fclose(file);
    assert_true(error ? output->size == strlen("GGUF, old") : output->size < output->capacity);
    return error;
}

static void convert(const job *given) {
    static char bytes[1 << 18];
    hx_buffer output = {.data = bytes, .capacity = sizeof bytes};
    hearth_options *options = options_of(given);
    STEP(convert_or_keep(given, options, &output));
    NOTE(output.data, output.size);
    hearth_options_free(options);
}

void converting(__attribute__((unused)) void **state) {
    const char *folder = scratch_folder(), *output = scratch_path(folder, "converted.gguf"), **names;
    sweep((job){"convert safetensors", convert, llama_folder(), .detail = output});
    sweep((job){"convert GGUF", convert, tiny_file((tiny_spec){0}), "{\"threads\": 2}", output});

    hx_arena arena = {0};
    size_t count;
    assert_ok(hx_folder_list(&arena, folder, &names, &count));
    assert_true(count <= 1);
    hx_arena_free(&arena);
}
