/* Reads SentencePiece's own file, a protobuf message. It says nothing of the ids and special tokens that a model's
 * authors then changed, so those follow from the model's family. */
#include <string.h>

#include "base/memory.h"
#include "formats/protobuf.h"
#include "text/tokenizer/from_files.h"
#include "text/tokenizer/sentencepiece.h"

enum { MODEL_PIECE = 1, MODEL_TRAINER, MODEL_NORMALIZER };
enum { PIECE_TEXT = 1, PIECE_SCORE, PIECE_TYPE };
enum { TRAINER_ALGORITHM = 3, TRAINER_SPACE_AS_SUFFIX = 24 };
enum { NORMALIZER_MAP = 2, NORMALIZER_PREFIX, NORMALIZER_COLLAPSES, NORMALIZER_MARKS_SPACES };
enum { ALGORITHM_UNIGRAM = 1, ALGORITHM_BPE };
enum { T5_SENTINELS = 100, MAX_SENTINELS = 10000 };

typedef enum family { PLAIN, T5, XLM_ROBERTA } family;

typedef struct loader {
    hx_tokenizer *tokenizer;
    hx_sentencepiece_rules rules;
    size_t pieces_to_skip;
    bool has_trainer;
} loader;

static hearth_error *check_consumed(hx_string rest) {
    return rest.size == 0 ? NULL : hx_error(HEARTH_DAMAGED, "it is not a whole SentencePiece model");
}

static hearth_error *add_piece(loader *l, hx_string text, double score, int64_t type) {
    hx_vocabulary *vocabulary = &l->tokenizer->vocabulary;
    if (type == HX_PIECE_UNKNOWN)
        l->rules.unknown = (int32_t)vocabulary->count;
    HX_TRY(hx_vocabulary_put(vocabulary, vocabulary->count, text, hx_kind_of_piece(type)));
    return hx_unigram_add_score(&l->tokenizer->unigram, score);
}

static hearth_error *read_piece(loader *l, hx_string message) {
    hx_string text = {"", 0};
    float score = 0;
    int64_t type = HX_PIECE_NORMAL;
    for (hx_field field; message.size > 0 && hx_protobuf_field(&message, &field);) {
        if (field.number == PIECE_TEXT)
            text = field.bytes;
        else if (field.number == PIECE_SCORE)
            memcpy(&score, &field.value, sizeof score);
        else if (field.number == PIECE_TYPE)
            type = (int64_t)field.value;
    }
    HX_TRY(check_consumed(message));
    if (l->pieces_to_skip == 0)
        return add_piece(l, text, score, type);
    l->pieces_to_skip--;
    return NULL;
}

static hearth_error *read_trainer(loader *l, hx_string message) {
    l->has_trainer = true;
    for (hx_field field; hx_protobuf_field(&message, &field);) {
        if (field.number == TRAINER_ALGORITHM) {
            if (field.value != ALGORITHM_UNIGRAM && field.value != ALGORITHM_BPE)
                return hx_error(HEARTH_UNSUPPORTED, "of SentencePiece's models, only Unigram and BPE are supported");
            l->rules.is_unigram = field.value == ALGORITHM_UNIGRAM;
        } else if (field.number == TRAINER_SPACE_AS_SUFFIX && field.value) {
            return hx_error(HEARTH_UNSUPPORTED, "\"treat_whitespace_as_suffix\" is not supported");
        }
    }
    return check_consumed(message);
}

static hearth_error *read_normalizer(loader *l, hx_string message) {
    for (hx_field field; hx_protobuf_field(&message, &field);) {
        if (field.number == NORMALIZER_MAP)
            l->rules.character_map = field.bytes;
        else if (field.number == NORMALIZER_PREFIX)
            l->rules.adds_prefix = field.value;
        else if (field.number == NORMALIZER_COLLAPSES)
            l->rules.collapses_spaces = field.value;
        else if (field.number == NORMALIZER_MARKS_SPACES && !field.value)
            return hx_error(HEARTH_UNSUPPORTED, "a model without \"escape_whitespaces\" is not supported");
    }
    return check_consumed(message);
}

static hearth_error *read_message(loader *l, hx_string message) {
    for (hx_field field; hx_protobuf_field(&message, &field);) {
        if (field.number == MODEL_PIECE)
            HX_TRY(read_piece(l, field.bytes));
        else if (field.number == MODEL_TRAINER)
            HX_TRY(read_trainer(l, field.bytes));
        else if (field.number == MODEL_NORMALIZER)
            HX_TRY(read_normalizer(l, field.bytes));
    }
    /* The pieces come first, so a file that is cut between two of them lacks the rest. */
    return check_consumed(l->has_trainer ? message : hx_string_of("cut"));
}

/* XLM-R has four tokens in place of the file's first three, and one more at the end. */
static hearth_error *read_shifted(loader *l, hx_string content) {
    static const char *const first[] = {"<s>", "<pad>", "</s>"};
    for (size_t i = 0; i < HX_COUNT(first); i++)
        HX_TRY(add_piece(l, hx_string_of(first[i]), 0, HX_PIECE_CONTROL));
    HX_TRY(add_piece(l, hx_string_of("<unk>"), 0, HX_PIECE_UNKNOWN));
    l->pieces_to_skip = HX_COUNT(first);
    HX_TRY(read_message(l, content));
    return add_piece(l, hx_string_of("<mask>"), 0, HX_PIECE_CONTROL);
}

static hearth_error *add_sentinels(loader *l, const hx_tokenizer_folder *folder) {
    int64_t count = T5_SENTINELS;
    hx_json_int(hx_json_get(folder->config, "extra_ids"), &count);
    for (count = HX_MIN(count, MAX_SENTINELS); count > 0; count--) {
        const char *text = hx_arena_format(folder->scratch, "<extra_id_%d>", (int)count - 1);
        HX_TRY(text ? add_piece(l, hx_string_of(text), 0, HX_PIECE_CONTROL) : hx_no_memory());
    }
    return NULL;
}

static hearth_error *find_family(const hx_tokenizer_folder *folder, family *found) {
    static const char *const t5[] = {"", "t5", "mt5", "umt5", "longt5", NULL};
    static const char *const xlm_roberta[] = {"", "xlm-roberta", "xlmroberta", "bert", NULL};
    *found = PLAIN;
    if (strcmp(folder->file_name, "spiece.model") == 0)
        *found = T5;
    else if (strcmp(folder->file_name, "sentencepiece.bpe.model") == 0)
        *found = XLM_ROBERTA;
    size_t index;
    return *found == PLAIN ? NULL : hx_find_tokenizer_family(folder, *found == T5 ? t5 : xlm_roberta, &index);
}

static hearth_error *set_frames(const hx_tokenizer_folder *folder, family kind) {
    static const char *const pairs[] = {[PLAIN] = HX_REPEATED_PAIR, [T5] = "A)B)", [XLM_ROBERTA] = HX_ROBERTA_PAIR};
    const hx_tokenizer *tokenizer = folder->tokenizer;
    bool is_gemma = hx_added_tokens_get(&tokenizer->added, hx_string_of("<bos>")) != NULL;
    int32_t open, close;
    HX_TRY(hx_settle_role(folder, "bos_token", is_gemma ? "<bos>" : "<s>", &open));
    HX_TRY(hx_settle_role(folder, "eos_token", is_gemma ? "<eos>" : "</s>", &close));
    if (kind == T5 || (kind == PLAIN && !hx_tokenizer_setting(folder, "add_bos_token", true)))
        open = HEARTH_NO_TOKEN;
    if (kind == PLAIN && !hx_tokenizer_setting(folder, "add_eos_token", false))
        close = HEARTH_NO_TOKEN;
    folder->tokenizer->frames = hx_frames_of(pairs[kind], open, close);
    return NULL;
}

hearth_error *hx_read_sentencepiece(const hx_tokenizer_folder *folder, hx_string content) {
    loader l = {
        .tokenizer = folder->tokenizer,
        .rules = {.is_unigram = true, .adds_prefix = true, .collapses_spaces = true, .unknown = HEARTH_NO_TOKEN}};
    /* Llama 3's and GLM's files have the same name, and start with the token "!" in Base64. */
    if (hx_string_starts_with(content, "IQ== "))
        return hx_error(HEARTH_UNSUPPORTED, "it is a tiktoken vocabulary, which does not say how to split a text");
    family kind;
    HX_TRY(find_family(folder, &kind));
    HX_TRY(kind == XLM_ROBERTA ? read_shifted(&l, content) : read_message(&l, content));
    if (kind == T5)
        HX_TRY(add_sentinels(&l, folder));
    HX_TRY(hx_vocabulary_index(&l.tokenizer->vocabulary));
    HX_TRY(hx_set_up_sentencepiece(l.tokenizer, l.rules));
    HX_TRY(hx_tokenizer_collect_added(l.tokenizer, NULL));
    HX_TRY(hx_read_older_added_tokens(folder));
    return set_frames(folder, kind);
}
