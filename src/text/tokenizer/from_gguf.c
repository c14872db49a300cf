/* Reads the tokenizer in a GGUF file's metadata. */
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "text/tokenizer/bert.h"
#include "text/tokenizer/gguf_presets.h"
#include "text/tokenizer/sentencepiece.h"

#define KEY(name) "tokenizer.ggml." name

enum { LLAMA3_END_OF_TURN = 128009 };

static bool read_flag(const hx_gguf *gguf, const char *key, bool otherwise) {
    int64_t value = otherwise;
    hx_gguf_int(gguf, key, &value);
    return value != 0;
}

/* Files write "none" as -1, signed or not, so any id outside the vocabulary is taken for that. */
static int32_t read_id(const hx_tokenizer *tokenizer, const hx_gguf *gguf, const char *key) {
    int64_t id = HEARTH_NO_TOKEN;
    hx_gguf_int(gguf, key, &id);
    return hx_vocabulary_kind(&tokenizer->vocabulary, id) == HX_TOKEN_ABSENT ? HEARTH_NO_TOKEN : (int32_t)id;
}

static hearth_error *bad_list(const char *key) {
    return hx_error(HEARTH_DAMAGED, "%s is missing, too short or of the wrong type", key);
}

/* Converters fill a vocabulary up to the model's size with "[PAD32011]" and so on, under any type. */
static bool is_padding(hx_string spelling, size_t id) {
    uint64_t number;
    return hx_string_starts_with(spelling, "[PAD") && hx_string_ends_with(spelling, "]") &&
           hx_parse_uint(hx_substring(spelling, strlen("[PAD"), spelling.size - 1), &number) && number == id;
}

static hx_token_kind kind_of(int64_t type, hx_string spelling, size_t id) {
    return type != HX_PIECE_NORMAL && is_padding(spelling, id) ? HX_TOKEN_UNUSED : hx_kind_of_piece(type);
}

/* Converters mark the start of a word in BERT's vocabulary, in place of its continuation. This undoes that. */
static hearth_error *put_word_piece(hx_tokenizer *tokenizer, size_t id, hx_string spelling, hx_token_kind kind) {
    if (hx_string_starts_with(spelling, "▁")) {
        spelling = hx_substring(spelling, strlen("▁"), spelling.size);
    } else if (kind == HX_TOKEN_NORMAL &&
               !(hx_string_starts_with(spelling, "[") && hx_string_ends_with(spelling, "]"))) {
        HX_TRY(hx_vocabulary_put(&tokenizer->vocabulary, id, hx_string_of(HX_WORD_PIECE_PREFIX), kind));
        return hx_vocabulary_extend(&tokenizer->vocabulary, id, spelling);
    }
    return hx_vocabulary_put(&tokenizer->vocabulary, id, spelling, kind);
}

static hearth_error *read_vocabulary(hx_tokenizer *tokenizer, const hx_gguf *gguf, bool is_bert) {
    const hx_gguf_value *all_tokens = hx_gguf_find(gguf, KEY("tokens"));
    const hx_gguf_value *all_types = hx_gguf_find(gguf, KEY("token_type"));
    if (!all_tokens || all_tokens->type != HX_GGUF_STRING)
        return bad_list(KEY("tokens"));
    hx_gguf_value tokens = *all_tokens, types = all_types ? *all_types : (hx_gguf_value){0};
    hx_string spelling;
    for (size_t id = 0; hx_gguf_next_string(&tokens, &spelling); id++) {
        int64_t type = HX_PIECE_NORMAL;
        if (all_types && !hx_gguf_next_int(&types, &type))
            return bad_list(KEY("token_type"));
        hx_token_kind kind = kind_of(type, spelling, id);
        HX_TRY(is_bert ? put_word_piece(tokenizer, id, spelling, kind)
                       : hx_vocabulary_put(&tokenizer->vocabulary, id, spelling, kind));
    }
    return hx_vocabulary_index(&tokenizer->vocabulary);
}

static hearth_error *read_scores(hx_tokenizer *tokenizer, const hx_gguf *gguf) {
    const hx_gguf_value *all_scores = hx_gguf_find(gguf, KEY("scores"));
    hx_gguf_value scores = all_scores ? *all_scores : (hx_gguf_value){0};
    for (int32_t id = 0; (size_t)id < tokenizer->vocabulary.count; id++) {
        double score = 0;
        if (all_scores && !hx_gguf_next_number(&scores, &score))
            return bad_list(KEY("scores"));
        HX_TRY(hx_unigram_add_score(&tokenizer->unigram, score));
    }
    return NULL;
}

static hearth_error *read_merges(hx_tokenizer *tokenizer, const hx_gguf *gguf) {
    const hx_gguf_value *all_merges = hx_gguf_find(gguf, KEY("merges"));
    if (!all_merges || all_merges->type != HX_GGUF_STRING)
        return bad_list(KEY("merges"));
    hx_gguf_value merges = *all_merges;
    /* Converters respell some tokens and leave their merges behind. */
    tokenizer->bpe.skips_idle_merges = true;
    hx_string line;
    for (uint32_t rank = 0; hx_gguf_next_string(&merges, &line); rank++)
        HX_TRY(hx_bpe_add_merge_line(&tokenizer->bpe, line, rank));
    return NULL;
}

/* The id under `key`, or else that of the usual spelling. */
static int32_t read_id_or(const hx_tokenizer *tokenizer, const hx_gguf *gguf, const char *key, const char *usual) {
    int32_t id = read_id(tokenizer, gguf, key);
    return id != HEARTH_NO_TOKEN ? id : hx_vocabulary_find(&tokenizer->vocabulary, hx_string_of(usual));
}

static hearth_error *set_up_sentencepiece(hx_tokenizer *tokenizer, const hx_gguf *gguf, hx_string model) {
    hx_sentencepiece_rules rules = {.is_unigram = hx_string_is(model, "t5"),
                                    .unknown = read_id_or(tokenizer, gguf, KEY("unknown_token_id"), "<unk>")};
    bool has_scores = rules.is_unigram || hx_string_is(model, "llama");
    rules.adds_prefix = read_flag(gguf, KEY("add_space_prefix"), has_scores);
    if (rules.is_unigram) {
        rules.collapses_spaces = read_flag(gguf, KEY("remove_extra_whitespaces"), false);
        const hx_gguf_value *map = hx_gguf_find(gguf, KEY("precompiled_charsmap"));
        if (map && map->type != HX_GGUF_U8 && map->type != HX_GGUF_I8)
            return bad_list(KEY("precompiled_charsmap"));
        if (map)
            rules.character_map = (hx_string){(const char *)map->items.data + map->items.offset, map->count};
    }
    if (has_scores)
        HX_TRY(read_scores(tokenizer, gguf));
    HX_TRY(hx_set_up_sentencepiece(tokenizer, rules));
    return has_scores ? NULL : read_merges(tokenizer, gguf);
}

static hearth_error *set_up_bert(hx_tokenizer *tokenizer, const hx_gguf *gguf) {
    /* Most files do not say, but only a model that sees capitals has tokens for them. */
    bool has_capitals = hx_vocabulary_find(&tokenizer->vocabulary, hx_string_of("A")) != HEARTH_NO_TOKEN;
    hx_bert_rules rules = {.cleans = true, .spaces_chinese = true};
    rules.lowercases = read_flag(gguf, KEY("normalizer.lowercase"), !has_capitals);
    rules.strips_accents = read_flag(gguf, KEY("normalizer.strip_accents"), rules.lowercases);
    return hx_set_up_bert(tokenizer, rules, read_id_or(tokenizer, gguf, KEY("unknown_token_id"), "[UNK]"));
}

static hearth_error *read_model(hx_tokenizer *tokenizer, const hx_gguf *gguf, hx_string model, bool *adds_bos) {
    hx_string preset = {0};
    hx_gguf_string(gguf, KEY("pre"), &preset);
    *adds_bos = !hx_string_is(model, "t5");
    if (hx_string_is(model, "bert"))
        return set_up_bert(tokenizer, gguf);
    if (!hx_string_is(model, "gpt2") || hx_string_is(preset, "gemma4"))
        return set_up_sentencepiece(tokenizer, gguf, model);
    bool is_unnamed = preset.size == 0 || hx_string_is(preset, "default");
    /* Ollama's library has such files of Llama 3. */
    if (is_unnamed && hx_vocabulary_find(&tokenizer->vocabulary, hx_string_of("<|eot_id|>")) == LLAMA3_END_OF_TURN)
        preset = hx_string_of("llama-bpe");
    else if (is_unnamed)
        return hx_error(HEARTH_UNSUPPORTED,
                        "the file does not name its pre-tokenizer in %s, and a guess would give the "
                        "model wrong tokens",
                        KEY("pre"));
    HX_TRY(hx_bpe_start(&tokenizer->bpe, &tokenizer->vocabulary));
    HX_TRY(hx_apply_gguf_preset(tokenizer, preset, adds_bos));
    return read_merges(tokenizer, gguf);
}

static const struct role {
    const char *name, *key;
    bool delimits, ends;
} roles[] = {
    {"bos_token", KEY("bos_token_id"), true, false},      {"eos_token", KEY("eos_token_id"), true, true},
    {"eot_token", KEY("eot_token_id"), true, true},       {"eom_token", KEY("eom_token_id"), true, true},
    {"unk_token", KEY("unknown_token_id"), false, false}, {"sep_token", KEY("seperator_token_id"), false, false},
    {"pad_token", KEY("padding_token_id"), false, false}, {"cls_token", KEY("cls_token_id"), false, false},
    {"mask_token", KEY("mask_token_id"), false, false},
};

static hearth_error *read_role(hx_tokenizer *tokenizer, const hx_gguf *gguf, const struct role *role) {
    int32_t id = read_id(tokenizer, gguf, role->key);
    if (id == HEARTH_NO_TOKEN)
        return NULL;
    hx_string spelling = hx_vocabulary_spelling(&tokenizer->vocabulary, id);
    /* Some converters leave these typed as text, yet a template must be able to spell them. */
    if (role->delimits && hx_string_starts_with(spelling, "<") && hx_string_ends_with(spelling, ">"))
        tokenizer->vocabulary.tokens[id].kind = HX_TOKEN_CONTROL;
    if (role->ends)
        HX_TRY(hx_tokenizer_add_end_token(tokenizer, id));
    return hx_tokenizer_name(tokenizer, &tokenizer->special_tokens, hx_string_of(role->name), spelling);
}

/* GGUF has no place for a token's flags, so Phi-3's are known by heart. Phi-4 shares the architecture but not the
 * SentencePiece vocabulary, and converters also file Phi-3 under "llama". */
static bool is_phi3(const hx_tokenizer *tokenizer, const hx_gguf *gguf) {
    static const char *const markers[] = {"<|user|>", "<|assistant|>", "<|end|>", "<|placeholder1|>"};
    hx_string architecture = {0};
    hx_gguf_string(gguf, "general.architecture", &architecture);
    bool has_markers = true;
    for (size_t i = 0; i < HX_COUNT(markers); i++)
        has_markers &= hx_vocabulary_find(&tokenizer->vocabulary, hx_string_of(markers[i])) != HEARTH_NO_TOKEN;
    return !tokenizer->decoder.byte_level && (has_markers || hx_string_is(architecture, "phi3"));
}

static bool phi3_strips_after(hx_string spelling) {
    return !hx_string_is(spelling, "<unk>") && !hx_string_is(spelling, "<s>") &&
           !hx_string_is(spelling, "<|endoftext|>");
}

/* The default one is under the key itself, and the others under the key, a dot and their name. */
static hearth_error *read_templates(hx_tokenizer *tokenizer, const hx_gguf *gguf) {
    static const char key[] = "tokenizer.chat_template";
    hx_string text, name;
    if (hx_gguf_string(gguf, key, &text) && text.size > 0)
        HX_TRY(hx_tokenizer_name(tokenizer, &tokenizer->templates, hx_string_of("default"), text));
    const hx_gguf_value *all_names = hx_gguf_find(gguf, "tokenizer.chat_templates");
    hx_gguf_value names = all_names ? *all_names : (hx_gguf_value){0};
    while (hx_gguf_next_string(&names, &name)) {
        const char *named_key = hx_arena_format(&tokenizer->arena, "%s.%.*s", key, HX_QUOTE(name));
        if (!named_key)
            return hx_no_memory();
        if (hx_map_get(&tokenizer->templates.by_name, name) < 0 && hx_gguf_string(gguf, named_key, &text))
            HX_TRY(hx_tokenizer_name(tokenizer, &tokenizer->templates, name, text));
    }
    return NULL;
}

static hx_frames read_frames(const hx_tokenizer *tokenizer, const hx_gguf *gguf, bool adds_bos) {
    int32_t bos = read_id(tokenizer, gguf, KEY("bos_token_id")), eos = read_id(tokenizer, gguf, KEY("eos_token_id"));
    if (tokenizer->model == HX_MODEL_WORD_PIECE) {
        int32_t open = read_id_or(tokenizer, gguf, KEY("cls_token_id"), "[CLS]");
        int32_t close = read_id_or(tokenizer, gguf, KEY("seperator_token_id"), "[SEP]");
        return hx_frames_of(HX_BERT_PAIR, bos != HEARTH_NO_TOKEN ? bos : open, close != HEARTH_NO_TOKEN ? close : eos);
    }
    hx_string architecture = {0};
    hx_gguf_string(gguf, "general.architecture", &architecture);
    bool is_roberta = hx_string_is(architecture, "bert");
    return hx_frames_of(is_roberta ? HX_ROBERTA_PAIR : HX_REPEATED_PAIR, adds_bos ? bos : HEARTH_NO_TOKEN,
                        read_flag(gguf, KEY("add_eos_token"), is_roberta || tokenizer->model == HX_MODEL_UNIGRAM)
                            ? eos
                            : HEARTH_NO_TOKEN);
}

static hearth_error *check_model(hx_string model) {
    if (model.size == 0 || hx_string_is(model, "none") || hx_string_is(model, "no_vocab"))
        return hx_error(HEARTH_NOT_FOUND,
                        "the file holds no tokenizer; name a tokenizer.json with the `tokenizer` option");
    static const char *const known[] = {"llama", "gpt2", "gemma4", "bert", "t5"};
    for (size_t i = 0; i < HX_COUNT(known); i++)
        if (hx_string_is(model, known[i]))
            return NULL;
    return hx_error(HEARTH_UNSUPPORTED, "the tokenizer model \"%.*s\" is not supported", HX_QUOTE(model));
}

static hearth_error *fill(hx_tokenizer *tokenizer, const void *source) {
    const hx_gguf *gguf = source;
    hx_string model = {0}, preset;
    hx_gguf_string(gguf, KEY("model"), &model);
    HX_TRY(check_model(model));
    if (hx_gguf_string(gguf, KEY("pre"), &preset) && hx_string_is(preset, "gemma4") && hx_string_is(model, "llama"))
        model = preset; /* as in Ollama's library */
    HX_TRY(read_vocabulary(tokenizer, gguf, hx_string_is(model, "bert")));
    bool adds_bos;
    HX_TRY(read_model(tokenizer, gguf, model, &adds_bos));
    for (size_t i = 0; i < HX_COUNT(roles); i++)
        HX_TRY(read_role(tokenizer, gguf, &roles[i]));
    HX_TRY(hx_tokenizer_collect_added(tokenizer, is_phi3(tokenizer, gguf) ? phi3_strips_after : NULL));
    /* Early Gemma 4 files wrongly say that they need no BOS. */
    adds_bos = hx_string_is(model, "gemma4") || read_flag(gguf, KEY("add_bos_token"), adds_bos);
    tokenizer->frames = read_frames(tokenizer, gguf, adds_bos);
    return read_templates(tokenizer, gguf);
}

hearth_error *hx_tokenizer_from_gguf(const hx_gguf *gguf, hx_tokenizer **tokenizer) {
    return hx_tokenizer_build(fill, gguf, tokenizer);
}
