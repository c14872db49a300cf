/* Reads the files that hold a vocabulary and no pipeline, which is then that of transformers' class for them. */
#include <string.h>

#include "text/tokenizer/bert.h"
#include "text/tokenizer/from_files.h"

static bool setting(const hx_tokenizer_folder *folder, const char *key, bool otherwise) {
    return hx_json_bool(hx_json_get(folder->config, key), otherwise);
}

static hx_string next_line(hx_string *rest) {
    hx_string line = hx_string_split(rest, '\n');
    line.size -= hx_string_ends_with(line, "\r");
    return line;
}

static hearth_error *read_lines(hx_vocabulary *vocabulary, hx_string content) {
    static const char byte_order_mark[] = "\uFEFF";
    if (hx_utf8_valid_size(content.data, content.size) != content.size)
        return hx_error(HEARTH_DAMAGED, "it is not UTF-8 text");
    if (hx_string_starts_with(content, byte_order_mark))
        content = hx_substring(content, strlen(byte_order_mark), content.size);
    while (content.size > 0)
        HX_TRY(hx_vocabulary_put(vocabulary, vocabulary->count, next_line(&content), HX_TOKEN_NORMAL));
    return hx_vocabulary_index(vocabulary);
}

hearth_error *hx_read_vocab_txt(const hx_tokenizer_folder *folder, hx_string content) {
    hx_tokenizer *tokenizer = folder->tokenizer;
    HX_TRY(read_lines(&tokenizer->vocabulary, content));
    /* MPNet has BERT's vocabulary with RoBERTa's markers. */
    bool is_mpnet = hx_vocabulary_find(&tokenizer->vocabulary, hx_string_of("<s>")) == 0;
    int32_t unknown, open, close, other;
    HX_TRY(hx_settle_role(folder, "unk_token", "[UNK]", &unknown));
    HX_TRY(hx_settle_role(folder, "cls_token", is_mpnet ? "<s>" : "[CLS]", &open));
    HX_TRY(hx_settle_role(folder, "sep_token", is_mpnet ? "</s>" : "[SEP]", &close));
    HX_TRY(hx_settle_role(folder, "pad_token", is_mpnet ? "<pad>" : "[PAD]", &other));
    HX_TRY(hx_settle_role(folder, "mask_token", is_mpnet ? "<mask>" : "[MASK]", &other));
    if (open == HEARTH_NO_TOKEN || close == HEARTH_NO_TOKEN)
        return hx_error(HEARTH_DAMAGED, "the vocabulary lacks the tokens that go around a text, such as [CLS]");
    tokenizer->frames = hx_frames_of(is_mpnet ? HX_ROBERTA_PAIR : HX_BERT_PAIR, open, close);
    bool lowercases = setting(folder, "do_lower_case", true);
    hx_bert_rules rules = {.cleans = true,
                           .spaces_chinese = setting(folder, "tokenize_chinese_chars", true),
                           .strips_accents = setting(folder, "strip_accents", lowercases),
                           .lowercases = lowercases};
    return hx_set_up_bert(tokenizer, rules, unknown);
}
