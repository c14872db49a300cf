/* Reads the stages of a tokenizer.json that surround its model. */
#include <string.h>

#include "base/memory.h"
#include "text/tokenizer/bert.h"
#include "text/tokenizer/from_files.h"

typedef struct stage {
    hx_tokenizer *tokenizer;
    const hx_json *step;
    /* How far the decoder has come. Its steps must keep this order, so that they can run as the tokens arrive. */
    enum { DECODER_EMPTY, DECODER_REPLACED, DECODER_HAS_BYTES, DECODER_FUSED, DECODER_STRIPPED } decoder;
} stage;

typedef struct step_reader {
    const char *type;
    hearth_error *(*read)(stage *s);
} step_reader;

static bool flag(const stage *s, const char *key, bool otherwise) {
    return hx_json_bool(hx_json_get(s->step, key), otherwise);
}

hearth_error *hx_bad_member(const char *key) {
    return hx_error(HEARTH_DAMAGED, "\"%s\" is missing or wrong", key);
}

static hearth_error *read_text(const stage *s, const hx_json *object, const char *key, hx_string *text) {
    const hx_json *value = hx_json_get(object, key);
    if (!hx_json_is(value, HX_JSON_STRING))
        return hx_bad_member(key);
    *text = value->text;
    return hx_tokenizer_keep(s->tokenizer, text);
}

static hearth_error *read_character(const stage *s, const char *key, hx_string *text) {
    HX_TRY(read_text(s, s->step, key, text));
    return text->size > 0 && hx_character_at(*text, 0).size == text->size ? NULL : hx_bad_member(key);
}

/* Leaves `choice` alone when the key is absent. */
static hearth_error *read_choice(const stage *s, const char *key, const char *const *names, size_t count, int *choice) {
    const hx_json *value = hx_json_get(s->step, key);
    for (size_t i = 0; value && i < count; i++) {
        if (hx_string_is(value->text, names[i])) {
            *choice = (int)i;
            return NULL;
        }
    }
    return value ? hx_bad_member(key) : NULL;
}

static hearth_error *read_pattern(const stage *s, hx_pattern *pattern) {
    const hx_json *object = hx_json_get(s->step, "pattern"), *regex = hx_json_get(object, "Regex");
    if (hx_json_is(regex, HX_JSON_STRING))
        return hx_pattern_compile(regex->text, pattern);
    return hx_json_get(object, "String") ? read_text(s, object, "String", &pattern->literal) : hx_bad_member("pattern");
}

static hearth_error *read_prefix_rule(const stage *s, hx_prefix_rule *rule) {
    static const char *const names[] = {"always", "first", "never"};
    int choice = flag(s, "add_prefix_space", true) ? HX_PREFIX_ALWAYS : HX_PREFIX_NEVER;
    HX_TRY(read_choice(s, "prepend_scheme", names, HX_COUNT(names), &choice));
    *rule = (hx_prefix_rule)choice;
    return NULL;
}

/* ---- Normalisers ---- */

static hearth_error *read_normal_form(stage *s) {
    static const char *const names[] = {"NFC", "NFD", "NFKC", "NFKD"};
    int form = HX_NFC;
    HX_TRY(read_choice(s, "type", names, HX_COUNT(names), &form));
    hx_normalizer_step step = {.kind = HX_NORMALIZE_FORM, .form = (hx_normal_form)form};
    return hx_normalizer_add(&s->tokenizer->normalizer, step);
}

static hearth_error *read_prepend(stage *s) {
    hx_normalizer_step step = {.kind = HX_NORMALIZE_PREPEND};
    HX_TRY(read_text(s, s->step, "prepend", &step.text));
    return hx_normalizer_add(&s->tokenizer->normalizer, step);
}

static hearth_error *read_replace(stage *s) {
    hx_normalizer_step step = {.kind = HX_NORMALIZE_REPLACE};
    HX_TRY(read_text(s, s->step, "content", &step.text));
    HX_TRY(read_pattern(s, &step.pattern));
    return hx_normalizer_add(&s->tokenizer->normalizer, step);
}

static hearth_error *read_strip(stage *s) {
    hx_normalizer_step step = {.kind = HX_NORMALIZE_STRIP,
                               .strips_left = flag(s, "strip_left", false),
                               .strips_right = flag(s, "strip_right", false)};
    return hx_normalizer_add(&s->tokenizer->normalizer, step);
}

static hearth_error *read_character_rule(stage *s) {
    static const char *const names[] = {"Lowercase", "StripAccents", "Nmt"};
    static hx_character_rule *const rules[] = {hx_rule_lowercase, hx_rule_drop_combining, hx_rule_clean_nmt};
    int rule = 0;
    HX_TRY(read_choice(s, "type", names, HX_COUNT(names), &rule));
    return hx_normalizer_add_rule(&s->tokenizer->normalizer, rules[rule]);
}

static hearth_error *read_bert_normalizer(stage *s) {
    hx_bert_rules rules = {.cleans = flag(s, "clean_text", true),
                           .spaces_chinese = flag(s, "handle_chinese_chars", true),
                           .lowercases = flag(s, "lowercase", true)};
    rules.strips_accents = flag(s, "strip_accents", rules.lowercases);
    return hx_add_bert_normalizer(&s->tokenizer->normalizer, rules);
}

/* False for anything but Base64. `bytes` has room for the text. */
static bool decode_base64(hx_string text, char *bytes, size_t *size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint8_t values[256] = {0}; /* plus one */
    for (size_t i = 0; digits[i]; i++)
        values[(uint8_t)digits[i]] = (uint8_t)(i + 1);
    uint32_t bits = 0;
    *size = 0;
    for (size_t at = 0; at < text.size && text.data[at] != '='; at++) {
        uint32_t value = values[(uint8_t)text.data[at]];
        if (value == 0)
            return false;
        bits = (bits & 0xFF) << 6 | (value - 1);
        if (at % 4 > 0)
            bytes[(*size)++] = (char)(bits >> (6 - 2 * (at % 4)));
    }
    return true;
}

static hearth_error *read_precompiled(stage *s) {
    const hx_json *encoded = hx_json_get(s->step, "precompiled_charsmap");
    if (!hx_json_is(encoded, HX_JSON_STRING))
        return hx_bad_member("precompiled_charsmap");
    size_t size;
    char *bytes = hx_arena_alloc(&s->tokenizer->arena, encoded->text.size + 1, 1);
    if (!bytes)
        return hx_no_memory();
    if (!decode_base64(encoded->text, bytes, &size))
        return hx_bad_member("precompiled_charsmap");
    hx_normalizer_step step = {.kind = HX_NORMALIZE_MAP};
    HX_TRY(hx_character_map_read((hx_string){bytes, size}, true, &step.map));
    return hx_normalizer_add(&s->tokenizer->normalizer, step);
}

static const step_reader normalizers[] = {
    {"Precompiled", read_precompiled},
    {"Lowercase", read_character_rule},
    {"StripAccents", read_character_rule},
    {"Nmt", read_character_rule},
    {"BertNormalizer", read_bert_normalizer},
    {"NFC", read_normal_form},
    {"NFD", read_normal_form},
    {"NFKC", read_normal_form},
    {"NFKD", read_normal_form},
    {"Prepend", read_prepend},
    {"Replace", read_replace},
    {"Strip", read_strip},
    {0},
};

/* ---- Pre-tokenizers ---- */

static hearth_error *add_split(stage *s, hx_pattern pattern, int behavior) {
    hx_pre_tokenizer_step step = {.kind = HX_PRE_SPLIT,
                                  .pattern = pattern,
                                  .behavior = (hx_split_behavior)behavior,
                                  .inverted = flag(s, "invert", false)};
    return hx_pre_tokenizer_add(&s->tokenizer->pre_tokenizer, step);
}

static hearth_error *read_behavior(const stage *s, int *behavior) {
    static const char *const names[] = {"Isolated", "Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous"};
    *behavior = HX_SPLIT_ISOLATED;
    return read_choice(s, "behavior", names, HX_COUNT(names), behavior);
}

static hearth_error *read_split(stage *s) {
    int behavior;
    hx_pattern pattern = {0};
    HX_TRY(read_behavior(s, &behavior));
    HX_TRY(read_pattern(s, &pattern));
    return add_split(s, pattern, behavior);
}

static hearth_error *read_punctuation(stage *s) {
    int behavior;
    HX_TRY(read_behavior(s, &behavior));
    return add_split(s, (hx_pattern){.characters = &hx_punctuation_characters}, behavior);
}

static hearth_error *read_digits(stage *s) {
    int behavior = flag(s, "individual_digits", false) ? HX_SPLIT_ISOLATED : HX_SPLIT_CONTIGUOUS;
    return add_split(s, (hx_pattern){.characters = &hx_numeric_characters}, behavior);
}

static hearth_error *read_whitespace_split(stage *s) {
    return add_split(s, (hx_pattern){.characters = &hx_whitespace_characters}, HX_SPLIT_REMOVED);
}

static hearth_error *read_metaspace(stage *s) {
    hx_pre_tokenizer_step step = {.kind = HX_PRE_MARK_SPACES};
    HX_TRY(read_character(s, "replacement", &step.marker));
    HX_TRY(read_prefix_rule(s, &step.prefix));
    HX_TRY(hx_pre_tokenizer_add(&s->tokenizer->pre_tokenizer, step));
    return flag(s, "split", true) ? add_split(s, (hx_pattern){.literal = step.marker}, HX_SPLIT_MERGED_WITH_NEXT)
                                  : NULL;
}

static hearth_error *read_byte_level(stage *s) {
    hx_pre_tokenizer *pre_tokenizer = &s->tokenizer->pre_tokenizer;
    hx_pre_tokenizer_step prefix = {.kind = HX_PRE_MARK_SPACES, .marker = hx_string_of(" ")};
    if (flag(s, "add_prefix_space", true))
        HX_TRY(hx_pre_tokenizer_add(pre_tokenizer, prefix));
    if (flag(s, "use_regex", true))
        HX_TRY(hx_pre_tokenizer_add_regex(pre_tokenizer, HX_GPT2_PATTERN));
    return hx_pre_tokenizer_add(pre_tokenizer, (hx_pre_tokenizer_step){.kind = HX_PRE_SPELL_BYTES});
}

static hearth_error *read_bert_pre_tokenizer(stage *s) {
    return hx_add_bert_pre_tokenizer(&s->tokenizer->pre_tokenizer);
}

static const step_reader pre_tokenizers[] = {
    {"BertPreTokenizer", read_bert_pre_tokenizer},
    {"Split", read_split},
    {"Punctuation", read_punctuation},
    {"Digits", read_digits},
    {"Metaspace", read_metaspace},
    {"ByteLevel", read_byte_level},
    {"WhitespaceSplit", read_whitespace_split},
    {0},
};

/* ---- Post-processors ---- */

static hearth_error *read_template(stage *s) {
    return hx_read_frame_template(s->tokenizer, s->step);
}

static hearth_error *read_cls_and_sep(stage *s) {
    return hx_read_cls_and_sep(s->tokenizer, s->step);
}

/* ByteLevel only adjusts offsets here. */
static const step_reader post_processors[] = {
    {"TemplateProcessing", read_template},
    {"RobertaProcessing", read_cls_and_sep},
    {"BertProcessing", read_cls_and_sep},
    {"ByteLevel", NULL},
    {0},
};

/* ---- Decoders ---- */

static hearth_error *advance_decoder(stage *s, int latest_before, int after) {
    if ((int)s->decoder > latest_before)
        return hx_error(HEARTH_UNSUPPORTED, "it is not supported at this place in a sequence");
    s->decoder = after;
    return NULL;
}

static hearth_error *read_replace_decoder(stage *s) {
    hx_decoder *decoder = &s->tokenizer->decoder;
    const hx_json *pattern = hx_json_get(s->step, "pattern");
    if (hx_json_get(pattern, "Regex"))
        return hx_error(HEARTH_UNSUPPORTED, "a regular expression is not supported here");
    HX_TRY(read_text(s, pattern, "String", &decoder->marker));
    HX_TRY(read_text(s, s->step, "content", &decoder->meaning));
    if (decoder->meaning.size > decoder->marker.size)
        return hx_error(HEARTH_UNSUPPORTED, "a replacement longer than its pattern is not supported");
    return advance_decoder(s, DECODER_EMPTY, DECODER_REPLACED);
}

static hearth_error *read_metaspace_decoder(stage *s) {
    hx_decoder *decoder = &s->tokenizer->decoder;
    hx_prefix_rule prefix;
    HX_TRY(read_character(s, "replacement", &decoder->marker));
    HX_TRY(read_prefix_rule(s, &prefix));
    decoder->meaning = hx_string_of(" ");
    decoder->first_drops_markers = prefix != HX_PREFIX_NEVER;
    return advance_decoder(s, DECODER_EMPTY, DECODER_REPLACED);
}

static hearth_error *read_byte_level_decoder(stage *s) {
    s->tokenizer->decoder.byte_level = true;
    return advance_decoder(s, DECODER_EMPTY, DECODER_FUSED);
}

static hearth_error *read_byte_fallback(stage *s) {
    s->tokenizer->decoder.reads_byte_tokens = true;
    return advance_decoder(s, DECODER_REPLACED, DECODER_HAS_BYTES);
}

static hearth_error *read_fuse(stage *s) {
    return advance_decoder(s, DECODER_FUSED, DECODER_FUSED);
}

static hearth_error *read_strip_decoder(stage *s) {
    hx_decoder *decoder = &s->tokenizer->decoder;
    int64_t start = 0, stop = 0;
    hx_json_int(hx_json_get(s->step, "start"), &start);
    hx_json_int(hx_json_get(s->step, "stop"), &stop);
    if (s->decoder != DECODER_FUSED || decoder->first_drops_markers || start < 0 || start > 1 || stop != 0)
        return hx_error(HEARTH_UNSUPPORTED, "only stripping one character from the start of the text is supported");
    s->decoder = DECODER_STRIPPED;
    return start == 1 ? read_character(s, "content", &decoder->stripped) : NULL;
}

static hearth_error *read_word_piece_decoder(stage *s) {
    hx_decoder *decoder = &s->tokenizer->decoder;
    decoder->word_pieces = true;
    decoder->cleans_up = flag(s, "cleanup", true);
    HX_TRY(read_text(s, s->step, "prefix", &decoder->marker));
    return advance_decoder(s, DECODER_EMPTY, DECODER_STRIPPED);
}

static const step_reader decoders[] = {
    {"WordPiece", read_word_piece_decoder}, {"Replace", read_replace_decoder},
    {"Metaspace", read_metaspace_decoder},  {"ByteLevel", read_byte_level_decoder},
    {"ByteFallback", read_byte_fallback},   {"Fuse", read_fuse},
    {"Strip", read_strip_decoder},          {0},
};

/* ---- Any stage ---- */

static hearth_error *read_step(stage *s, const hx_json *step, const char *list_key, const step_reader *readers) {
    const char *type = hx_json_text(hx_json_get(step, "type"));
    if (!type)
        return hx_bad_member("type");
    if (strcmp(type, "Sequence") == 0) {
        const hx_json *list = hx_json_get(step, list_key);
        if (!hx_json_is(list, HX_JSON_ARRAY))
            return hx_bad_member(list_key);
        for (size_t i = 0; i < list->count; i++)
            HX_TRY(read_step(s, &list->items[i], list_key, readers));
        return NULL;
    }
    s->step = step;
    for (; readers->type; readers++)
        if (strcmp(type, readers->type) == 0)
            return readers->read ? hx_error_context(readers->read(s), "%s", type) : NULL;
    return hx_error(HEARTH_UNSUPPORTED, "\"%.200s\" is not supported", type);
}

hearth_error *hx_read_tokenizer_steps(hx_tokenizer *tokenizer, const hx_json *root) {
    static const struct {
        const char *key, *list_key;
        const step_reader *readers;
    } stages[] = {
        {"normalizer", "normalizers", normalizers},
        {"pre_tokenizer", "pretokenizers", pre_tokenizers},
        {"post_processor", "processors", post_processors},
        {"decoder", "decoders", decoders},
    };
    stage s = {.tokenizer = tokenizer};
    for (size_t i = 0; i < HX_COUNT(stages); i++) {
        const hx_json *step = hx_json_get(root, stages[i].key);
        if (step)
            HX_TRY(hx_error_context(read_step(&s, step, stages[i].list_key, stages[i].readers), "%s", stages[i].key));
    }
    if (!hx_json_get(root, "decoder"))
        tokenizer->decoder.separator = hx_string_of(" ");
    return NULL;
}
