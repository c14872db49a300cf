/* Reads a tokenizer.json. The vocabulary and the merges, nearly all of it, are streamed; the rest becomes a tree. */
#include "base/memory.h"
#include "base/number.h"
#include "text/tokenizer/bert.h"
#include "text/tokenizer/from_files.h"

typedef struct loader {
    hx_tokenizer *tokenizer;
    hx_json_reader reader;
    hx_arena *scratch;
    hx_buffer joined;
    hx_json root, model; /* without what is streamed */
    bool has_merges, merges_read;
} loader;

/* Bad syntax cuts a part short, so it explains any other complaint. */
static hearth_error *finish_reading(hx_json_reader *reader, hearth_error *error) {
    hearth_error *syntax = hx_json_reader_finish(reader);
    if (!syntax)
        return error;
    hearth_error_free(error);
    return hx_error_as(syntax, HEARTH_DAMAGED);
}

static hearth_error *read_vocabulary(hx_json_reader *reader, hx_vocabulary *vocabulary) {
    for (hx_json_kind kind; (kind = hx_json_next(reader)) != HX_JSON_END;) {
        uint64_t id;
        if (kind != HX_JSON_NUMBER || !hx_parse_uint(reader->text, &id) || id >= HX_MAX_VOCABULARY)
            return hx_error(HEARTH_DAMAGED, "the id of the token \"%.*s\" is not a number from 0 to %d",
                            HX_QUOTE(reader->key), HX_MAX_VOCABULARY - 1);
        if (hx_vocabulary_kind(vocabulary, (int64_t)id) != HX_TOKEN_ABSENT)
            return hx_error(HEARTH_DAMAGED, "two tokens have the id %d", (int)id);
        HX_TRY(hx_vocabulary_put(vocabulary, (size_t)id, reader->key, HX_TOKEN_NORMAL));
    }
    return hx_vocabulary_index(vocabulary);
}

hearth_error *hx_read_token_ids(hx_vocabulary *vocabulary, hx_string content) {
    hx_json_reader reader;
    hx_json_reader_start(&reader, content.data, content.size);
    bool is_object = hx_json_next(&reader) == HX_JSON_OBJECT;
    return finish_reading(&reader, is_object ? read_vocabulary(&reader, vocabulary)
                                             : hx_error(HEARTH_DAMAGED, "it is not a JSON object"));
}

/* Hugging Face divides the digits by a power of ten, which rounds twice. That last bit decides between paths of the
 * same tokens in another order, and it is quick. */
static bool parse_score(hx_string text, double *score) {
    enum { MAX_EXACT_SIZE = 20 };
    uint64_t digits = 0;
    double divisor = 1;
    bool is_negative = text.data[0] == '-', in_fraction = false;
    for (size_t at = is_negative; at < text.size; at++) {
        if (text.data[at] == '.') {
            in_fraction = true;
            continue;
        }
        if (text.data[at] < '0' || text.data[at] > '9' || at - in_fraction - is_negative + 1 >= MAX_EXACT_SIZE)
            return hx_parse_double(text, score);
        digits = digits * 10 + (uint64_t)(text.data[at] - '0');
        divisor *= in_fraction ? 10 : 1;
    }
    *score = (is_negative ? -(double)digits : (double)digits) / divisor;
    return true;
}

/* Each item is a token and its score. */
static hearth_error *read_scored_vocabulary(loader *l) {
    hx_vocabulary *vocabulary = &l->tokenizer->vocabulary;
    for (hx_json_kind kind; (kind = hx_json_next(&l->reader)) != HX_JSON_END;) {
        size_t id = vocabulary->count;
        bool has_text = kind == HX_JSON_ARRAY && hx_json_next(&l->reader) == HX_JSON_STRING;
        if (has_text)
            HX_TRY(hx_vocabulary_put(vocabulary, id, l->reader.text, HX_TOKEN_NORMAL));
        double score;
        if (!has_text || hx_json_next(&l->reader) != HX_JSON_NUMBER || !parse_score(l->reader.text, &score) ||
            hx_json_next(&l->reader) != HX_JSON_END)
            return hx_error(HEARTH_DAMAGED, "token %zu is not a text and a score", id);
        HX_TRY(hx_unigram_add_score(&l->tokenizer->unigram, score));
    }
    return hx_vocabulary_index(vocabulary);
}

static bool append_next_string(loader *l) {
    if (hx_json_next(&l->reader) != HX_JSON_STRING)
        return false;
    hx_buffer_append(&l->joined, l->reader.text.data, l->reader.text.size);
    return true;
}

/* A merge is "left right" or ["left", "right"]. */
static hearth_error *read_merge(loader *l, hx_json_kind kind, uint32_t rank) {
    if (kind == HX_JSON_STRING)
        return hx_bpe_add_merge_line(&l->tokenizer->bpe, l->reader.text, rank);
    hx_buffer_cut(&l->joined, 0);
    bool has_left = kind == HX_JSON_ARRAY && append_next_string(l);
    size_t left_size = l->joined.size;
    if (!has_left || !append_next_string(l) || hx_json_next(&l->reader) != HX_JSON_END)
        return hx_error(HEARTH_DAMAGED, "merge %u is not a pair", (unsigned)rank + 1);
    HX_TRY(hx_buffer_check(&l->joined));
    hx_string both = {hx_buffer_text(&l->joined), l->joined.size};
    return hx_bpe_add_merge(&l->tokenizer->bpe, hx_substring(both, 0, left_size),
                            hx_substring(both, left_size, both.size), rank);
}

static hearth_error *read_merges(loader *l) {
    l->merges_read = true;
    HX_TRY(hx_bpe_start(&l->tokenizer->bpe, &l->tokenizer->vocabulary));
    uint32_t rank = 0;
    for (hx_json_kind kind; (kind = hx_json_next(&l->reader)) != HX_JSON_END; rank++)
        HX_TRY(read_merge(l, kind, rank));
    return NULL;
}

/* Adds the member that the reader is at to `object`. */
static hearth_error *keep_member(loader *l, hx_json_kind kind, hx_json *object) {
    enum { MAX_MEMBERS = 64 };
    if (object->count == MAX_MEMBERS)
        return hx_error(HEARTH_DAMAGED, "it has too many members for a tokenizer");
    hx_json *items = object->items ? (hx_json *)object->items : hx_arena_alloc(l->scratch, MAX_MEMBERS, sizeof *items);
    if (!items)
        return hx_no_memory();
    object->items = items;
    const hx_json *member = hx_json_read_tree(&l->reader, kind, l->scratch);
    if (member)
        items[object->count++] = *member;
    return NULL;
}

/* Old files leave the type out. */
static const char *model_type(const loader *l) {
    const char *type = hx_json_text(hx_json_get(&l->model, "type"));
    if (type)
        return type;
    if (hx_json_get(&l->model, "max_input_chars_per_word"))
        return "WordPiece";
    return l->tokenizer->unigram.score_count > 0 ? "Unigram" : "BPE";
}

static hearth_error *check_bpe_supported(const loader *l) {
    static const char *const affixes[] = {"continuing_subword_prefix", "end_of_word_suffix"};
    const hx_json *model = &l->model;
    for (size_t i = 0; i < HX_COUNT(affixes); i++) {
        const hx_json *affix = hx_json_get(model, affixes[i]);
        if (affix && affix->text.size > 0)
            return hx_error(HEARTH_UNSUPPORTED, "BPE with \"%s\" is not supported", affixes[i]);
    }
    double dropout = 0;
    hx_json_double(hx_json_get(model, "dropout"), &dropout);
    return dropout == 0 ? NULL : hx_error(HEARTH_UNSUPPORTED, "BPE with \"dropout\" is not supported");
}

static hearth_error *read_model_member(loader *l, hx_json_kind kind) {
    bool has_vocabulary = l->tokenizer->vocabulary.slots != NULL;
    if (hx_string_is(l->reader.key, "vocab")) {
        if (kind == HX_JSON_OBJECT && !has_vocabulary)
            return read_vocabulary(&l->reader, &l->tokenizer->vocabulary);
        if (kind == HX_JSON_ARRAY && !has_vocabulary)
            return read_scored_vocabulary(l);
    } else if (hx_string_is(l->reader.key, "merges")) {
        l->has_merges = kind == HX_JSON_ARRAY;
        if (l->has_merges && has_vocabulary && !l->merges_read) {
            HX_TRY(check_bpe_supported(l));
            return read_merges(l);
        }
    } else {
        return keep_member(l, kind, &l->model);
    }
    hx_json_skip(&l->reader, kind);
    return NULL;
}

static hearth_error *read_members(loader *l) {
    if (hx_json_next(&l->reader) != HX_JSON_OBJECT)
        return hx_error(HEARTH_DAMAGED, "it is not a JSON object");
    for (hx_json_kind kind; (kind = hx_json_next(&l->reader)) != HX_JSON_END;) {
        if (kind == HX_JSON_OBJECT && hx_string_is(l->reader.key, "model")) {
            while ((kind = hx_json_next(&l->reader)) != HX_JSON_END)
                HX_TRY(read_model_member(l, kind));
        } else {
            HX_TRY(keep_member(l, kind, &l->root));
        }
    }
    return NULL;
}

static hearth_error *read_document(loader *l, hx_string content) {
    l->root = l->model = (hx_json){.kind = HX_JSON_OBJECT};
    hx_json_reader_start(&l->reader, content.data, content.size);
    return finish_reading(&l->reader, read_members(l));
}

static int32_t find_unknown(const loader *l) {
    const hx_json *unknown = hx_json_get(&l->model, "unk_token");
    return hx_json_is(unknown, HX_JSON_STRING) ? hx_vocabulary_find(&l->tokenizer->vocabulary, unknown->text)
                                               : HEARTH_NO_TOKEN;
}

static hearth_error *finish_bpe(loader *l, hx_string content) {
    HX_TRY(check_bpe_supported(l));
    if (!l->has_merges)
        return hx_error(HEARTH_DAMAGED, "its model has no list of \"merges\"");
    /* With sorted keys the merges come before the vocabulary that they need. */
    if (!l->merges_read)
        HX_TRY(read_document(l, content));
    hx_bpe *bpe = &l->tokenizer->bpe;
    bpe->fuses_unknown = hx_json_bool(hx_json_get(&l->model, "fuse_unk"), false);
    bpe->falls_back_to_bytes = hx_json_bool(hx_json_get(&l->model, "byte_fallback"), false);
    bpe->takes_whole_words = hx_json_bool(hx_json_get(&l->model, "ignore_merges"), false);
    bpe->unknown = find_unknown(l);
    return NULL;
}

/* WordLevel is the same with one piece to a word. */
static hearth_error *finish_word_piece(const loader *l, bool is_word_level) {
    hx_word_piece *model = &l->tokenizer->word_piece;
    HX_TRY(hx_set_up_word_piece(l->tokenizer, find_unknown(l)));
    model->takes_whole_words_only = is_word_level;
    int64_t limit = is_word_level ? INT32_MAX : HX_WORD_PIECE_MAX_CHARACTERS;
    hx_json_int(hx_json_get(&l->model, "max_input_chars_per_word"), &limit);
    model->max_characters = (size_t)HX_MIN(HX_MAX(limit, 0), INT32_MAX);
    const hx_json *prefix = hx_json_get(&l->model, "continuing_subword_prefix");
    if (hx_json_is(prefix, HX_JSON_STRING))
        model->prefix = prefix->text;
    HX_TRY(hx_word_piece_check(model));
    return hx_tokenizer_keep(l->tokenizer, &model->prefix);
}

static hearth_error *finish_unigram(const loader *l) {
    int64_t unknown = HEARTH_NO_TOKEN;
    hx_json_int(hx_json_get(&l->model, "unk_id"), &unknown);
    l->tokenizer->model = HX_MODEL_UNIGRAM;
    l->tokenizer->unigram.falls_back_to_bytes = hx_json_bool(hx_json_get(&l->model, "byte_fallback"), false);
    return hx_unigram_finish(&l->tokenizer->unigram, &l->tokenizer->vocabulary, unknown);
}

static hearth_error *finish_model(loader *l, hx_string content) {
    hx_string type = hx_string_of(model_type(l));
    bool is_bpe = hx_string_is(type, "BPE"), is_word_level = hx_string_is(type, "WordLevel");
    bool is_unigram = hx_string_is(type, "Unigram");
    if (!is_bpe && !is_unigram && !is_word_level && !hx_string_is(type, "WordPiece"))
        return hx_error(HEARTH_UNSUPPORTED, "the model \"%.*s\" is not supported", HX_QUOTE(type));
    if (!l->tokenizer->vocabulary.slots)
        return hx_error(HEARTH_DAMAGED, "it has no \"model\" with a \"vocab\", as a tokenizer.json does");
    if (is_unigram)
        return finish_unigram(l);
    return is_bpe ? finish_bpe(l, content) : finish_word_piece(l, is_word_level);
}

hearth_error *hx_read_added_token(hx_tokenizer *tokenizer, const hx_json *entry, bool special) {
    const hx_json *content = special && entry->kind == HX_JSON_STRING ? entry : hx_json_get(entry, "content");
    if (!hx_json_is(content, HX_JSON_STRING))
        return hx_error(HEARTH_DAMAGED, "an added token has no \"content\"");
    special |= hx_json_bool(hx_json_get(entry, "special"), false);
    /* Hugging Face numbers added tokens by their order, whatever ids the file gives. */
    hx_added_token token = {.text = content->text,
                            .id = HEARTH_NO_TOKEN,
                            .is_control = special,
                            .normalized = hx_json_bool(hx_json_get(entry, "normalized"), !special),
                            .single_word = hx_json_bool(hx_json_get(entry, "single_word"), false),
                            .strips_left = hx_json_bool(hx_json_get(entry, "lstrip"), false),
                            .strips_right = hx_json_bool(hx_json_get(entry, "rstrip"), false)};
    return hx_added_tokens_put(&tokenizer->added, &tokenizer->vocabulary, token);
}

hearth_error *hx_read_added_tokens(hx_tokenizer *tokenizer, const hx_json *list) {
    if (list && list->kind != HX_JSON_ARRAY && list->kind != HX_JSON_OBJECT)
        return hx_error(HEARTH_DAMAGED, "\"%s\" is not a list", list->key.data);
    for (size_t i = 0; list && i < list->count; i++)
        HX_TRY(hx_read_added_token(tokenizer, &list->items[i], false));
    return NULL;
}

static hearth_error *read_pipeline(loader *l, hx_string content) {
    HX_TRY(read_document(l, content));
    HX_TRY(finish_model(l, content));
    HX_TRY(hx_read_added_tokens(l->tokenizer, hx_json_get(&l->root, "added_tokens")));
    return hx_read_tokenizer_steps(l->tokenizer, &l->root);
}

hearth_error *hx_read_tokenizer_json(const hx_tokenizer_folder *folder, hx_string content) {
    loader l = {.tokenizer = folder->tokenizer, .scratch = folder->scratch};
    hearth_error *error = read_pipeline(&l, content);
    hx_buffer_free(&l.joined);
    return error;
}
