/* Reads the files that hold a vocabulary and no pipeline, which is then that of transformers' class for them. */
#include <string.h>

#include "base/os/mapping.h"
#include "text/tokenizer/bert.h"
#include "text/tokenizer/from_files.h"
#include "text/tokenizer/gguf_presets.h"

static bool starts_as_roberta(const hx_tokenizer *tokenizer) {
    return hx_vocabulary_find(&tokenizer->vocabulary, hx_string_of("<s>")) == 0;
}

static hx_string next_line(hx_string *rest) {
    hx_string line = hx_string_split(rest, '\n');
    line.size -= hx_string_ends_with(line, "\r");
    return line;
}

static hearth_error *read_lines(hx_vocabulary *vocabulary, hx_string content) {
    static const char byte_order_mark[] = "\uFEFF";
    if (!hx_is_utf8(content))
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
    HX_TRY(hx_read_older_added_tokens(folder));
    /* MPNet has BERT's vocabulary with RoBERTa's markers. */
    bool is_mpnet = starts_as_roberta(tokenizer);
    int32_t unknown, open, close, other;
    HX_TRY(hx_settle_role(folder, "unk_token", "[UNK]", &unknown));
    HX_TRY(hx_settle_role(folder, "cls_token", is_mpnet ? "<s>" : "[CLS]", &open));
    HX_TRY(hx_settle_role(folder, "sep_token", is_mpnet ? "</s>" : "[SEP]", &close));
    HX_TRY(hx_settle_role(folder, "pad_token", is_mpnet ? "<pad>" : "[PAD]", &other));
    HX_TRY(hx_settle_role(folder, "mask_token", is_mpnet ? "<mask>" : "[MASK]", &other));
    if (open == HEARTH_NO_TOKEN || close == HEARTH_NO_TOKEN)
        return hx_error(HEARTH_DAMAGED, "the vocabulary lacks the tokens that go around a text, such as [CLS]");
    tokenizer->frames = hx_frames_of(is_mpnet ? HX_ROBERTA_PAIR : HX_BERT_PAIR, open, close);
    bool lowercases = hx_tokenizer_setting(folder, "do_lower_case", true);
    hx_bert_rules rules = {.cleans = true,
                           .spaces_chinese = hx_tokenizer_setting(folder, "tokenize_chinese_chars", true),
                           .strips_accents = hx_tokenizer_setting(folder, "strip_accents", lowercases),
                           .lowercases = lowercases};
    return hx_set_up_bert(tokenizer, rules, unknown);
}

static hearth_error *read_merge_lines(hx_bpe *bpe, hx_string content) {
    if (hx_string_starts_with(content, "#version"))
        next_line(&content);
    for (uint32_t rank = 0; content.size > 0; rank++) {
        hx_string line = next_line(&content);
        if (line.size > 0)
            HX_TRY(hx_bpe_add_merge_line(bpe, line, rank));
    }
    return NULL;
}

static hearth_error *read_merges(const hx_tokenizer_folder *folder) {
    const char *path = hx_path_join(folder->scratch, folder->path, "merges.txt");
    if (!path)
        return hx_no_memory();
    hx_path_kind kind;
    HX_TRY(hx_path_examine(path, &kind));
    if (kind != HX_PATH_FILE)
        return hx_error(HEARTH_DAMAGED, "it needs a merges.txt beside it");
    HX_TRY(hx_bpe_start(&folder->tokenizer->bpe, &folder->tokenizer->vocabulary));
    hx_mapping file;
    HX_TRY(hx_mapping_open(path, HX_MAP, &file));
    hearth_error *error = read_merge_lines(&folder->tokenizer->bpe, (hx_string){(const char *)file.data, file.size});
    hx_mapping_close(&file);
    return hx_error_context(error, "merges.txt");
}

static hearth_error *set_up_byte_level(const hx_tokenizer_folder *folder) {
    static const char *const families[] = {"qwen2", "qwen3", "", "gpt2", "roberta", "bart", "longformer", NULL};
    size_t family;
    HX_TRY(hx_find_tokenizer_family(folder, families, &family));
    hx_pre_tokenizer_step prefix = {.kind = HX_PRE_MARK_SPACES, .marker = hx_string_of(" ")};
    if (hx_tokenizer_setting(folder, "add_prefix_space", false))
        HX_TRY(hx_pre_tokenizer_add(&folder->tokenizer->pre_tokenizer, prefix));
    bool adds_bos, is_qwen = hx_string_starts_with(hx_string_of(families[family]), "qwen");
    return hx_apply_gguf_preset(folder->tokenizer, hx_string_of(is_qwen ? "qwen2" : "gpt-2"), &adds_bos);
}

hearth_error *hx_read_vocab_json(const hx_tokenizer_folder *folder, hx_string content) {
    hx_tokenizer *tokenizer = folder->tokenizer;
    HX_TRY(set_up_byte_level(folder));
    HX_TRY(hx_read_token_ids(&tokenizer->vocabulary, content));
    HX_TRY(read_merges(folder));
    HX_TRY(hx_read_older_added_tokens(folder));
    bool is_roberta = starts_as_roberta(tokenizer);
    int32_t open, close, other;
    HX_TRY(hx_settle_role(folder, "bos_token", is_roberta ? "<s>" : "<|endoftext|>", &open));
    HX_TRY(hx_settle_role(folder, "eos_token", is_roberta ? "</s>" : "<|endoftext|>", &close));
    if (!is_roberta) {
        bool adds_bos = hx_tokenizer_setting(folder, "add_bos_token", false);
        tokenizer->frames = hx_frames_of(HX_REPEATED_PAIR, adds_bos ? open : HEARTH_NO_TOKEN, HEARTH_NO_TOKEN);
        return NULL;
    }
    tokenizer->frames = hx_frames_of(HX_ROBERTA_PAIR, open, close);
    HX_TRY(hx_settle_role(folder, "unk_token", "<unk>", &other));
    HX_TRY(hx_settle_role(folder, "pad_token", "<pad>", &other));
    return hx_settle_role(folder, "mask_token", "<mask>", &other);
}
