#include "base/memory.h"
#include "text/tokenizer/pipeline.h"

hearth_error *hx_tokenizer_keep(hx_tokenizer *tokenizer, hx_string *string) {
    string->data = hx_arena_strndup(&tokenizer->arena, string->data, string->size);
    return string->data ? NULL : hx_no_memory();
}

hearth_error *hx_tokenizer_name(hx_tokenizer *tokenizer, hx_named_texts *list, hx_string name, hx_string text) {
    HX_TRY(hx_tokenizer_keep(tokenizer, &name));
    HX_TRY(hx_tokenizer_keep(tokenizer, &text));
    int32_t index = hx_map_get(&list->by_name, name);
    if (index < 0) {
        index = (int32_t)list->count;
        if (!HX_RESERVE(list->items, list->capacity, list->count + 1) || !hx_map_put(&list->by_name, name, index))
            return hx_no_memory();
        list->count++;
    }
    list->items[index] = (hx_named_text){name.data, text};
    return NULL;
}

int32_t hx_tokenizer_find(const hx_tokenizer *tokenizer, hx_string spelling) {
    const hx_added_token *added = hx_added_tokens_get(&tokenizer->added, spelling);
    return added ? added->id : hx_vocabulary_find(&tokenizer->vocabulary, spelling);
}

hearth_error *hx_tokenizer_collect_added(hx_tokenizer *tokenizer, bool (*strips_right)(hx_string spelling)) {
    hx_vocabulary *vocabulary = &tokenizer->vocabulary;
    for (int32_t id = 0; (size_t)id < vocabulary->count; id++) {
        hx_token_kind kind = vocabulary->tokens[id].kind;
        if (kind != HX_TOKEN_ADDED && kind != HX_TOKEN_CONTROL)
            continue;
        hx_added_token token = {
            .text = hx_vocabulary_spelling(vocabulary, id), .id = id, .is_control = kind == HX_TOKEN_CONTROL};
        token.strips_right = strips_right && strips_right(token.text);
        HX_TRY(hx_added_tokens_put(&tokenizer->added, vocabulary, token));
    }
    return NULL;
}

hearth_error *hx_tokenizer_add_end_token(hx_tokenizer *tokenizer, int32_t token) {
    for (size_t i = 0; i < tokenizer->end_tokens.count; i++)
        if (tokenizer->end_tokens.ids[i] == token)
            return NULL;
    return token == HEARTH_NO_TOKEN ? NULL : hx_tokens_append(&tokenizer->end_tokens, token);
}

static bool a_template_spells(const hx_tokenizer *tokenizer, hx_string spelling) {
    for (size_t i = 0; i < tokenizer->templates.count; i++)
        if (hx_string_find(tokenizer->templates.items[i].text, spelling) != SIZE_MAX)
            return true;
    return false;
}

/* The token, if it serves as a marker: "</s>" is ordinary text in Qwen and Gemma. */
static int32_t find_marker(const hx_tokenizer *tokenizer, const char *spelling) {
    const hx_added_token *token = hx_added_tokens_get(&tokenizer->added, hx_string_of(spelling));
    return token && (token->is_control || a_template_spells(tokenizer, token->text)) ? token->id : HEARTH_NO_TOKEN;
}

/* Files often name one end token while the model ends its turn with another. */
static hearth_error *add_known_end_tokens(hx_tokenizer *tokenizer) {
    static const char *const spellings[] = {"<|im_end|>",
                                            "<|eot_id|>",
                                            "<|eom_id|>",
                                            "<|eot|>",
                                            "<|eom|>",
                                            "<|EOT|>",
                                            "<|endoftext|>",
                                            "<|end_of_text|>",
                                            "<|return|>",
                                            "<|call|>",
                                            "<eos>",
                                            "<end_of_turn>",
                                            "<turn|>",
                                            "</s>",
                                            "<|tool_response>",
                                            "<|END_OF_TURN_TOKEN|>",
                                            "<｜end▁of▁sentence｜>"};
    for (size_t i = 0; i < HX_COUNT(spellings); i++)
        HX_TRY(hx_tokenizer_add_end_token(tokenizer, find_marker(tokenizer, spellings[i])));
    /* In gpt-oss, "<|end|>" only closes one of an answer's messages. */
    if (find_marker(tokenizer, "<|return|>") != HEARTH_NO_TOKEN &&
        find_marker(tokenizer, "<|call|>") != HEARTH_NO_TOKEN)
        return NULL;
    return hx_tokenizer_add_end_token(tokenizer, find_marker(tokenizer, "<|end|>"));
}

static hearth_error *complete(hx_tokenizer *tokenizer) {
    HX_TRY(hx_added_tokens_finish(&tokenizer->added, &tokenizer->normalizer));
    HX_TRY(hx_decoder_make_pieces(&tokenizer->decoder, &tokenizer->vocabulary, &tokenizer->added.normalized));
    return add_known_end_tokens(tokenizer);
}

static hearth_error *with_cure(hearth_error *error) {
    hearth_status status = hearth_error_status(error);
    if (status != HEARTH_DAMAGED && status != HEARTH_UNSUPPORTED)
        return error;
    hearth_error *cured =
        hx_error(status, "%s; %s name another tokenizer.json with the `tokenizer` option", hearth_error_message(error),
                 status == HEARTH_DAMAGED ? "download it again, or" : "use another model, or");
    hearth_error_free(error);
    return cured;
}

hearth_error *hx_tokenizer_build(hearth_error *(*fill)(hx_tokenizer *tokenizer, const void *source), const void *source,
                                 hx_tokenizer **tokenizer) {
    *tokenizer = NULL;
    hx_tokenizer *built = hx_alloc(1, sizeof *built);
    if (!built)
        return hx_no_memory();
    built->frames = hx_frames_of(HX_REPEATED_PAIR, HEARTH_NO_TOKEN, HEARTH_NO_TOKEN);
    hearth_error *error = fill(built, source);
    if (!error)
        error = complete(built);
    if (error) {
        hx_tokenizer_free(built);
        return with_cure(error);
    }
    *tokenizer = built;
    return NULL;
}

static void free_named_texts(hx_named_texts *list) {
    hx_free(list->items);
    hx_map_free(&list->by_name);
}

void hx_tokenizer_free(hx_tokenizer *tokenizer) {
    if (!tokenizer)
        return;
    hx_vocabulary_free(&tokenizer->vocabulary);
    hx_added_tokens_free(&tokenizer->added);
    hx_normalizer_free(&tokenizer->normalizer);
    hx_pre_tokenizer_free(&tokenizer->pre_tokenizer);
    hx_bpe_free(&tokenizer->bpe);
    hx_unigram_free(&tokenizer->unigram);
    hx_decoder_free(&tokenizer->decoder);
    hx_free(tokenizer->end_tokens.ids);
    free_named_texts(&tokenizer->special_tokens);
    free_named_texts(&tokenizer->templates);
    hx_arena_free(&tokenizer->arena);
    hx_free(tokenizer);
}

size_t hx_tokenizer_size(const hx_tokenizer *tokenizer) {
    return tokenizer->vocabulary.count;
}

hx_string hx_tokenizer_piece(const hx_tokenizer *tokenizer, int32_t token) {
    if (hx_vocabulary_kind(&tokenizer->vocabulary, token) == HX_TOKEN_ABSENT)
        return hx_string_of("");
    const hx_decoder *decoder = &tokenizer->decoder;
    return (hx_string){decoder->bytes + decoder->pieces[token].offset, decoder->pieces[token].size};
}

bool hx_tokenizer_is_control(const hx_tokenizer *tokenizer, int32_t token) {
    return hx_vocabulary_kind(&tokenizer->vocabulary, token) == HX_TOKEN_CONTROL;
}

const int32_t *hx_tokenizer_end_tokens(const hx_tokenizer *tokenizer, size_t *count) {
    *count = tokenizer->end_tokens.count;
    return tokenizer->end_tokens.ids;
}

const hx_named_text *hx_tokenizer_special_tokens(const hx_tokenizer *tokenizer, size_t *count) {
    *count = tokenizer->special_tokens.count;
    return tokenizer->special_tokens.items;
}

const hx_named_text *hx_tokenizer_templates(const hx_tokenizer *tokenizer, size_t *count) {
    *count = tokenizer->templates.count;
    return tokenizer->templates.items;
}

const hx_json *hx_tokenizer_opening(const hx_tokenizer *tokenizer) {
    return tokenizer->opening;
}
