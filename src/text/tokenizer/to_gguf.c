#include "text/tokenizer/to_gguf.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/options.h"
#include "text/tokenizer/gguf_presets.h"
#include "text/tokenizer/sentencepiece.h"

#define CURE "; keep the model in its present form, which Hearth runs"

/* Every two of GGUF's pre-tokenizers split this differently. */
static const char probe[] =
    "Hello world! It's I'LL we'Re camelCaseHTTPServer snake_case a/b./\n/c $var @x #1 (y) ...\r\n\r\n  \n\t\tend  "
    "3 33 333 3333 1234567.89 x2y ²½ ٣٣٣٣ naïve Ünï Привет, мир! नमस्ते दुनिया กิน 你好，世界abc。かなカナ 한국어 "
    "🦙👍🏽 “q” a+b=c<d> ''s \"s\" `t`\n\n\n      indented   \n x \xC2\xA0y   ";

/* ---- The pre-tokenizer ---- */

static hearth_error *append_word(void *user, hx_string word) {
    hx_buffer_format(user, "%.*s\n", (int)word.size, word.data);
    return hx_buffer_check(user);
}

static hearth_error *split_probe(const hx_tokenizer *tokenizer, hx_buffer *words) {
    hx_word_splitter splitter = {&tokenizer->pre_tokenizer, append_word, .user = words};
    hearth_error *error = hx_split_words(&splitter, hx_string_of(probe), true);
    hx_word_splitter_free(&splitter);
    return error;
}

/* 0 if the preset splits otherwise, and more the more of the rest it shares. */
static hearth_error *rate_preset(const hx_tokenizer *tokenizer, const hx_buffer *words, hx_string name, int *rating) {
    hx_tokenizer *other = hx_alloc(1, sizeof *other);
    if (!other)
        return hx_no_memory();
    hx_buffer others = {0};
    bool adds_bos;
    hearth_error *error = hx_apply_gguf_preset(other, name, &adds_bos);
    if (!error)
        error = split_probe(other, &others);
    *rating = strcmp(hx_buffer_text(words), hx_buffer_text(&others)) != 0
                  ? 0
                  : 1 + (other->normalizer.count == tokenizer->normalizer.count) +
                        (other->bpe.takes_whole_words == tokenizer->bpe.takes_whole_words);
    hx_buffer_free(&others);
    hx_tokenizer_free(other);
    return error;
}

/* GGUF holds no pattern, only the name of one that llama.cpp knows. */
static hearth_error *put_preset(const hx_tokenizer *tokenizer, hx_gguf_writer *writer) {
    hx_buffer words = {0};
    hx_string best = {0}, name;
    int best_rating = 0, rating = 0;
    hearth_error *error = split_probe(tokenizer, &words);
    for (size_t i = 0; !error && (name = hx_gguf_preset_at(i)).size; i++) {
        error = rate_preset(tokenizer, &words, name, &rating);
        best = rating > best_rating ? name : best;
        best_rating = HX_MAX(rating, best_rating);
    }
    hx_buffer_free(&words);
    HX_TRY(error);
    if (!best_rating)
        return hx_error(HEARTH_UNSUPPORTED, "GGUF has no name for the way that this tokenizer splits words" CURE);
    hx_gguf_put_string(writer, "pre", best);
    return NULL;
}

/* ---- The vocabulary ---- */

static int32_t find_role(const hx_tokenizer *tokenizer, const char *role) {
    int32_t at = hx_map_get(&tokenizer->special_tokens.by_name, hx_string_of(role));
    return at < 0 ? HEARTH_NO_TOKEN : hx_tokenizer_find(tokenizer, tokenizer->special_tokens.items[at].text);
}

/* llama.cpp refuses a spelling that comes twice, so only the one that encoding finds is kept. */
static int type_of(const hx_tokenizer *tokenizer, int32_t id) {
    hx_token_kind kind = hx_vocabulary_kind(&tokenizer->vocabulary, id);
    if (kind == HX_TOKEN_ABSENT || kind == HX_TOKEN_UNUSED)
        return HX_PIECE_UNUSED;
    hx_string spelling = hx_vocabulary_spelling(&tokenizer->vocabulary, id);
    if (!spelling.size || hx_tokenizer_find(tokenizer, spelling) != id)
        return HX_PIECE_UNUSED;
    if (!tokenizer->decoder.byte_level) {
        if (id == tokenizer->bpe.unknown)
            return HX_PIECE_UNKNOWN;
        if (hx_spelled_byte(spelling) >= 0)
            return HX_PIECE_BYTE;
        /* Gemma's runs of spaces: llama.cpp would print an added token's markers as they are. */
        if (kind == HX_TOKEN_ADDED && hx_string_starts_with(spelling, "▁"))
            return HX_PIECE_NORMAL;
    }
    return kind == HX_TOKEN_CONTROL ? HX_PIECE_CONTROL
           : kind == HX_TOKEN_ADDED ? HX_PIECE_USER_DEFINED
                                    : HX_PIECE_NORMAL;
}

static void put_tokens(const hx_tokenizer *tokenizer, size_t rows, hx_gguf_writer *writer) {
    hx_gguf_put_array(writer, "tokens", HX_GGUF_STRING, rows);
    for (int32_t id = 0; (size_t)id < rows; id++) {
        char padding[24];
        snprintf(padding, sizeof padding, "[PAD%ld]", (long)id);
        hx_gguf_add_string(writer, type_of(tokenizer, id) == HX_PIECE_UNUSED
                                       ? hx_string_of(padding)
                                       : hx_vocabulary_spelling(&tokenizer->vocabulary, id));
    }
    hx_gguf_put_array(writer, "token_type", HX_GGUF_I32, rows);
    for (int32_t id = 0; (size_t)id < rows; id++)
        hx_gguf_add_number(writer, HX_GGUF_I32, type_of(tokenizer, id));
}

static hearth_error *put_merges(const hx_tokenizer *tokenizer, const hx_merge *merges, size_t count,
                                hx_gguf_writer *writer) {
    hx_buffer line = {0};
    hx_gguf_put_array(writer, "merges", HX_GGUF_STRING, count);
    for (size_t i = 0; i < count && !line.failed; i++) {
        hx_string whole = hx_vocabulary_spelling(&tokenizer->vocabulary, merges[i].token);
        size_t left_size = HX_MIN(merges[i].left_size, whole.size);
        hx_buffer_cut(&line, 0);
        hx_buffer_append(&line, whole.data, left_size);
        hx_buffer_append_byte(&line, ' ');
        hx_buffer_append(&line, whole.data + left_size, whole.size - left_size);
        hx_gguf_add_string(writer, (hx_string){line.data, line.size});
    }
    hearth_error *error = hx_buffer_check(&line);
    hx_buffer_free(&line);
    return error;
}

/* A token scores by the first merge that makes it, and below them all if none does. */
static hearth_error *put_scores(const hx_merge *merges, size_t count, size_t rows, hx_gguf_writer *writer) {
    uint32_t *places = hx_alloc(rows, sizeof *places), place = 0;
    if (!places)
        return hx_no_memory();
    for (size_t i = 0; i < count; i++) {
        place += !i || merges[i].rank != merges[i - 1].rank;
        if ((size_t)merges[i].token < rows && !places[merges[i].token])
            places[merges[i].token] = place;
    }
    hx_gguf_put_array(writer, "scores", HX_GGUF_F32, rows);
    for (size_t id = 0; id < rows; id++)
        hx_gguf_add_number(writer, HX_GGUF_F32, -(double)(places[id] ? places[id] : place + 1));
    hx_free(places);
    return NULL;
}

static hearth_error *put_rules(const hx_tokenizer *tokenizer, size_t rows, hx_gguf_writer *writer) {
    hx_merge *merges;
    size_t count;
    HX_TRY(hx_bpe_list_merges(&tokenizer->bpe, &merges, &count));
    hearth_error *error = tokenizer->decoder.byte_level ? put_merges(tokenizer, merges, count, writer)
                                                        : put_scores(merges, count, rows, writer);
    hx_free(merges);
    return error;
}

static hearth_error *put_space_prefix(const hx_tokenizer *tokenizer, hx_gguf_writer *writer) {
    hx_tokens tokens = {0};
    hearth_error *error = hx_tokenizer_encode(tokenizer, hx_string_of("a"), 0, NULL, 0, &tokens);
    hx_gguf_put_number(writer, "add_space_prefix", HX_GGUF_BOOL,
                       tokens.count && hx_string_starts_with(hx_tokenizer_piece(tokenizer, tokens.ids[0]), " "));
    hx_free(tokens.ids);
    return error;
}

/* ---- Special tokens ---- */

static void put_id(hx_gguf_writer *writer, const char *key, int32_t id, size_t rows) {
    if (id >= 0 && (size_t)id < rows)
        hx_gguf_put_number(writer, key, HX_GGUF_U32, id);
}

static void put_roles(const hx_tokenizer *tokenizer, hx_tokenizer_export model, hx_gguf_writer *writer) {
    const hx_frame *frame = &tokenizer->frames.single;
    int32_t first = frame->slots[0].token, last = frame->slots[frame->count - 1].token;
    int32_t eos = last >= 0 ? last : find_role(tokenizer, "eos_token");
    eos = eos < 0 && model.end_count ? model.ends[0] : eos;
    put_id(writer, "bos_token_id", first >= 0 ? first : find_role(tokenizer, "bos_token"), model.rows);
    put_id(writer, "eos_token_id", eos, model.rows);
    put_id(writer, "unknown_token_id", find_role(tokenizer, "unk_token"), model.rows);
    put_id(writer, "padding_token_id", find_role(tokenizer, "pad_token"), model.rows);
    hx_gguf_put_number(writer, "add_bos_token", HX_GGUF_BOOL, first >= 0);
    if (last >= 0)
        hx_gguf_put_number(writer, "add_eos_token", HX_GGUF_BOOL, true);

    /* llama.cpp has keys for two more end tokens, and Ollama one for any number. */
    static const char *const more_keys[] = {"eot_token_id", "eom_token_id"};
    size_t more = 0;
    for (size_t i = 0; i < model.end_count; i++)
        if (model.ends[i] != eos && more++ < HX_COUNT(more_keys))
            put_id(writer, more_keys[more - 1], model.ends[i], model.rows);
    if (more <= HX_COUNT(more_keys))
        return;
    hx_gguf_put_array(writer, "eos_token_ids", HX_GGUF_I32, model.end_count);
    for (size_t i = 0; i < model.end_count; i++)
        hx_gguf_add_number(writer, HX_GGUF_I32, model.ends[i]);
}

/* ---- The check ---- */

static hearth_error *compare(const hx_tokenizer *one, const hx_tokenizer *other, hx_string text, bool *is_same) {
    const uint32_t flags = HEARTH_ADD_SPECIAL | HEARTH_PARSE_SPECIAL;
    hx_tokens a = {0}, b = {0};
    hearth_error *error = hx_tokenizer_encode(one, text, flags, NULL, 0, &a);
    if (!error)
        error = hx_tokenizer_encode(other, text, flags, NULL, 0, &b);
    *is_same = a.count == b.count && (!a.count || memcmp(a.ids, b.ids, a.count * sizeof *a.ids) == 0);
    hx_free(a.ids);
    hx_free(b.ids);
    return error;
}

/* GGUF has no place for an added token's flags, nor for a space that goes before the first word alone. */
static hearth_error *compare_details(const hx_tokenizer *tokenizer, const hx_tokenizer *copy,
                                     hx_tokenizer_export model) {
    hx_buffer text = {0};
    hx_buffer_append_text(&text, " cafe\xCC\x81");
    for (const hx_added_token *token = tokenizer->added.tokens;
         token < tokenizer->added.tokens + tokenizer->added.count; token++)
        if (token->is_control && (size_t)token->id < model.rows)
            hx_buffer_format(&text, " %.*s\nand%.*sso", HX_QUOTE(token->text), HX_QUOTE(token->text));
    bool is_same = true;
    hearth_error *error = hx_buffer_check(&text);
    if (!error)
        error = compare(tokenizer, copy, (hx_string){text.data, text.size}, &is_same);
    if (!error && !is_same)
        hx_notice(model.options,
                  "GGUF cannot hold all of this tokenizer's rules, so spaces beside control tokens or at "
                  "the start of a text, or separate accents, may get other tokens");
    hx_buffer_free(&text);
    return error;
}

static hearth_error *check(const hx_tokenizer *tokenizer, hx_tokenizer_export model, const hx_gguf_writer *writer) {
    hx_buffer header = {0};
    hx_gguf gguf = {0};
    hx_tensor_index no_tensors = {0};
    hx_tokenizer *copy = NULL;
    bool is_same = false;
    hearth_error *error = hx_gguf_write_header(writer, &header);
    if (!error)
        error = hx_gguf_read((const uint8_t *)header.data, header.size, &gguf, &no_tensors);
    if (!error)
        error = hx_tokenizer_from_gguf(&gguf, &copy);
    if (!error)
        error = compare(tokenizer, copy, hx_string_of(probe), &is_same);
    if (!error)
        error = is_same ? compare_details(tokenizer, copy, model)
                        : hx_error(HEARTH_UNSUPPORTED, "in GGUF this tokenizer would give other tokens" CURE);
    hx_tokenizer_free(copy);
    hx_gguf_free(&gguf);
    hx_buffer_free(&header);
    return error;
}

hearth_error *hx_tokenizer_to_gguf(const hx_tokenizer *tokenizer, hx_tokenizer_export model, hx_gguf_writer *writer) {
    bool is_byte_level = tokenizer->decoder.byte_level;
    if (tokenizer->model != HX_MODEL_BPE)
        return hx_error(HEARTH_UNSUPPORTED, "cannot write a %s tokenizer, only BPE" CURE,
                        tokenizer->model == HX_MODEL_UNIGRAM ? "Unigram" : "WordPiece");
    writer->scope = "tokenizer.ggml";
    hx_gguf_put_string(writer, "model", hx_string_of(is_byte_level ? "gpt2" : "llama"));
    HX_TRY(is_byte_level ? put_preset(tokenizer, writer) : put_space_prefix(tokenizer, writer));
    put_tokens(tokenizer, model.rows, writer);
    HX_TRY(put_rules(tokenizer, model.rows, writer));
    put_roles(tokenizer, model, writer);
    return check(tokenizer, model, writer);
}

void hx_templates_to_gguf(const hx_named_text *templates, size_t count, hx_gguf_writer *writer) {
    size_t named = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_default = strcmp(templates[i].name, "default") == 0;
        writer->scope = is_default ? "tokenizer" : "tokenizer.chat_template";
        hx_gguf_put_string(writer, is_default ? "chat_template" : templates[i].name, templates[i].text);
        named += !is_default;
    }
    writer->scope = "tokenizer";
    if (named)
        hx_gguf_put_array(writer, "chat_templates", HX_GGUF_STRING, named);
    for (size_t i = 0; i < count; i++)
        if (strcmp(templates[i].name, "default") != 0)
            hx_gguf_add_string(writer, hx_string_of(templates[i].name));
}
