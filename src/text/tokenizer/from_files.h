/* The parts of hx_tokenizer_from_file. */
#ifndef HX_TEXT_FROM_FILES_H
#define HX_TEXT_FROM_FILES_H

#include "base/json.h"
#include "text/tokenizer/pipeline.h"

/* The folder of a tokenizer's file, while that is read. */
typedef struct hx_tokenizer_folder {
    hx_tokenizer *tokenizer;
    const char *path, *file_name;
    hx_arena *scratch;
    const hx_json *config;    /* tokenizer_config.json, or NULL */
    const hx_json *older_map; /* special_tokens_map.json, where it still counts; it beats `config` */
} hx_tokenizer_folder;

/* Each sets the tokenizer up from the content of its kind of file. */
hearth_error *hx_read_tokenizer_json(const hx_tokenizer_folder *folder, hx_string content);
hearth_error *hx_read_vocab_txt(const hx_tokenizer_folder *folder, hx_string content);
hearth_error *hx_read_vocab_json(const hx_tokenizer_folder *folder, hx_string content);
hearth_error *hx_read_sentencepiece(const hx_tokenizer_folder *folder, hx_string content);

/* Reads and indexes a JSON object of tokens and their ids. */
hearth_error *hx_read_token_ids(hx_vocabulary *vocabulary, hx_string content);
/* Reads the normaliser, pre-tokenizer, post-processor and decoder of a tokenizer.json, once all its tokens are in. */
hearth_error *hx_read_tokenizer_steps(hx_tokenizer *tokenizer, const hx_json *root);
hearth_error *hx_read_frame_template(hx_tokenizer *tokenizer, const hx_json *step);
hearth_error *hx_read_cls_and_sep(hx_tokenizer *tokenizer, const hx_json *step);
HX_NEVER_NULL hearth_error *hx_bad_member(const char *key);
/* Reads an object with "content" and flags. One known to be `special` may also be its text alone. */
hearth_error *hx_read_added_token(hx_tokenizer *tokenizer, const hx_json *entry, bool special);
/* Reads a list of added tokens, or an object of them. Takes NULL. */
hearth_error *hx_read_added_tokens(hx_tokenizer *tokenizer, const hx_json *list);

/* Sets `config` and `older_map`. */
hearth_error *hx_open_tokenizer_config(hx_tokenizer_folder *folder);
bool hx_tokenizer_setting(const hx_tokenizer_folder *folder, const char *key, bool otherwise);
/* Which of the `families`, a list that ends in NULL, the tokenizer's class or the model's type starts with; "" is for a
 * folder that names neither. Any other is HEARTH_UNSUPPORTED. */
hearth_error *hx_find_tokenizer_family(const hx_tokenizer_folder *folder, const char *const *families, size_t *index);
/* Reads the added tokens that come with a bare vocabulary, in added_tokens.json or the configuration. */
hearth_error *hx_read_older_added_tokens(const hx_tokenizer_folder *folder);
/* The token that the configuration gives a role such as "unk_token", or else the usual one, which it makes a control
 * token. `usual` may be NULL, and `id` HEARTH_NO_TOKEN. */
hearth_error *hx_settle_role(const hx_tokenizer_folder *folder, const char *role, const char *usual, int32_t *id);
/* Applies the rest of the files that transformers keeps beside a vocabulary. */
hearth_error *hx_read_tokenizer_config(const hx_tokenizer_folder *folder);

#endif
