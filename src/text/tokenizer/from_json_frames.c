/* Reads the post-processors of a tokenizer.json that add tokens. */
#include "base/memory.h"
#include "text/tokenizer/from_files.h"

static hearth_error *read_frame_token(const hx_tokenizer *tokenizer, const hx_json *id, int32_t *token) {
    int64_t number = HEARTH_NO_TOKEN;
    hx_json_int(id, &number);
    if (hx_vocabulary_kind(&tokenizer->vocabulary, number) == HX_TOKEN_ABSENT)
        return hx_error(HEARTH_DAMAGED, "it adds a token that is not in the vocabulary");
    *token = (int32_t)number;
    return NULL;
}

static hearth_error *check_unframed(const hx_tokenizer *tokenizer) {
    if (tokenizer->frames.single.count == 1)
        return NULL;
    return hx_error(HEARTH_UNSUPPORTED, "a second step that adds tokens is not supported");
}

static hearth_error *add_slot(hx_frame *frame, int32_t token, const hx_json *item) {
    int64_t type = 0;
    hx_json_int(hx_json_get(item, "type_id"), &type);
    if (type < 0 || type > INT32_MAX)
        return hx_bad_member("type_id");
    if (frame->count == HX_MAX_FRAME)
        return hx_error(HEARTH_UNSUPPORTED, "a template of more than %d tokens is not supported", HX_MAX_FRAME);
    frame->slots[frame->count++] = (hx_frame_slot){token, (int32_t)type};
    return NULL;
}

static hearth_error *add_special_slots(const hx_tokenizer *tokenizer, const hx_json *step, hx_frame *frame,
                                       const hx_json *item) {
    const char *name = hx_json_text(hx_json_get(item, "id"));
    const hx_json *ids = name ? hx_json_get(hx_json_get(hx_json_get(step, "special_tokens"), name), "ids") : NULL;
    if (!ids || ids->count == 0)
        return hx_bad_member("special_tokens");
    for (size_t i = 0; i < ids->count; i++) {
        int32_t token = 0;
        HX_TRY(read_frame_token(tokenizer, &ids->items[i], &token));
        HX_TRY(add_slot(frame, token, item));
    }
    return NULL;
}

/* Leaves the frame empty unless it has each text once. */
static hearth_error *read_frame(const hx_tokenizer *tokenizer, const hx_json *step, const hx_json *items, bool is_pair,
                                hx_frame *frame) {
    size_t uses[2] = {0};
    frame->count = 0;
    for (size_t i = 0; items && i < items->count; i++) {
        const hx_json *text = hx_json_get(&items->items[i], "Sequence"), *id = hx_json_get(text, "id");
        if (text) {
            bool is_second = id && hx_string_is(id->text, "B");
            uses[is_second]++;
            HX_TRY(add_slot(frame, is_second ? HX_SECOND_TEXT : HX_FIRST_TEXT, text));
        } else {
            HX_TRY(add_special_slots(tokenizer, step, frame, hx_json_get(&items->items[i], "SpecialToken")));
        }
    }
    if (uses[0] != 1 || uses[1] != is_pair)
        frame->count = 0;
    return NULL;
}

hearth_error *hx_read_frame_template(hx_tokenizer *tokenizer, const hx_json *step) {
    hx_frames *frames = &tokenizer->frames;
    HX_TRY(check_unframed(tokenizer));
    HX_TRY(read_frame(tokenizer, step, hx_json_get(step, "single"), false, &frames->single));
    HX_TRY(read_frame(tokenizer, step, hx_json_get(step, "pair"), true, &frames->pair));
    return frames->single.count > 0 ? NULL : hx_bad_member("single");
}

hearth_error *hx_read_cls_and_sep(hx_tokenizer *tokenizer, const hx_json *step) {
    static const char *const keys[] = {"cls", "sep"};
    int32_t tokens[HX_COUNT(keys)] = {0};
    HX_TRY(check_unframed(tokenizer));
    for (size_t i = 0; i < HX_COUNT(keys); i++) {
        const hx_json *spelling_and_id = hx_json_get(step, keys[i]);
        if (!spelling_and_id || spelling_and_id->count != 2)
            return hx_bad_member(keys[i]);
        HX_TRY(read_frame_token(tokenizer, &spelling_and_id->items[1], &tokens[i]));
    }
    bool is_bert = hx_string_is(hx_json_get(step, "type")->text, "BertProcessing");
    tokenizer->frames = hx_frames_of(is_bert ? HX_BERT_PAIR : HX_ROBERTA_PAIR, tokens[0], tokens[1]);
    return NULL;
}
