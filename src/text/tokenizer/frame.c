#include "text/tokenizer/frame.h"

#include "base/memory.h"
#include "text/tokenizer/pipeline.h"

static hx_frame frame_of(const char *layout, int32_t open, int32_t close) {
    hx_frame frame = {0};
    for (int32_t type = 0; *layout; layout++) {
        int32_t text = *layout == 'A' ? HX_FIRST_TEXT : HX_SECOND_TEXT;
        int32_t token = *layout == '(' ? open : *layout == ')' ? close : text;
        if (*layout == '|')
            type = 1;
        else if (token != HEARTH_NO_TOKEN)
            frame.slots[frame.count++] = (hx_frame_slot){token, type};
    }
    return frame;
}

hx_frames hx_frames_of(const char *pair, int32_t open, int32_t close) {
    return (hx_frames){frame_of("(A)", open, close), frame_of(pair, open, close)};
}

/* The longer text gives way first, and keeps the odd token. */
static void share_room(size_t kept[2], size_t room) {
    bool longer = kept[0] <= kept[1];
    kept[!longer] = HX_MIN(kept[!longer], room / 2);
    kept[longer] = HX_MIN(kept[longer], room - kept[!longer]);
}

static hearth_error *append_typed(hx_encoded_pair *pair, const int32_t *ids, size_t count, int32_t type) {
    for (size_t i = 0; i < count; i++) {
        HX_TRY(hx_tokens_append(&pair->tokens, ids[i]));
        HX_TRY(hx_tokens_append(&pair->types, type));
    }
    return NULL;
}

static hearth_error *fill_frame(const hx_frame *frame, const hx_tokens texts[2], const size_t kept[2], bool keeps_end,
                                hx_encoded_pair *pair) {
    for (const hx_frame_slot *slot = frame->slots; slot < frame->slots + frame->count; slot++) {
        size_t text = slot->token == HX_SECOND_TEXT;
        if (slot->token >= 0)
            HX_TRY(append_typed(pair, &slot->token, 1, slot->type));
        else if (kept[text] > 0)
            HX_TRY(append_typed(pair, texts[text].ids + (keeps_end ? texts[text].count - kept[text] : 0), kept[text],
                                slot->type));
    }
    return NULL;
}

static hearth_error *encode_texts(const hx_tokenizer *tokenizer, const hx_string *texts, size_t count, uint32_t flags,
                                  size_t limit, hx_tokens encoded[2], hx_encoded_pair *pair) {
    const hx_frame *frame = count == 2 ? &tokenizer->frames.pair : &tokenizer->frames.single;
    if (frame->count == 0)
        return hx_error(HEARTH_UNSUPPORTED, "the tokenizer has no template for a pair of texts; use another model");
    size_t added = frame->count - count;
    if (limit < added)
        return hx_error(HEARTH_INVALID_INPUT, "a limit of %zu tokens is less than the %zu that the tokenizer adds",
                        limit, added);
    for (size_t i = 0; i < count; i++)
        HX_TRY(hx_tokenizer_encode(tokenizer, texts[i], flags & HEARTH_PARSE_SPECIAL, NULL, 0, &encoded[i]));
    size_t kept[2] = {encoded[0].count, encoded[1].count};
    pair->full_count = added + kept[0] + kept[1];
    share_room(kept, limit - added);
    return fill_frame(frame, encoded, kept, tokenizer->truncates_left, pair);
}

hearth_error *hx_tokenizer_encode_pair(const hx_tokenizer *tokenizer, const hx_string *texts, size_t count,
                                       uint32_t flags, size_t limit, hx_encoded_pair *pair) {
    hx_tokens encoded[2] = {0};
    pair->tokens.count = pair->types.count = pair->full_count = 0;
    hearth_error *error = encode_texts(tokenizer, texts, count, flags, limit, encoded, pair);
    hx_free(encoded[0].ids);
    hx_free(encoded[1].ids);
    return error;
}

void hx_encoded_pair_free(hx_encoded_pair *pair) {
    hx_free(pair->tokens.ids);
    hx_free(pair->types.ids);
    *pair = (hx_encoded_pair){0};
}
