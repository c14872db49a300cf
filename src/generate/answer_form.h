/* What the answers to a prompt must look like, and how they are read: the constraint, the tools and the reasoning. */
#ifndef HX_GENERATE_ANSWER_FORM_H
#define HX_GENERATE_ANSWER_FORM_H

#include "generate/language.h"
#include "text/grammar/masks.h"
#include "text/reply/reply.h"

typedef struct hx_answer_form {
    const hx_language *language;
    const hearth_options *options;
    hx_arena arena;
    const hx_json *schema; /* or NULL */
    size_t chat_length;    /* the tokens of the chat that it was made for; 0 without one */
    hx_reply_rules rules;

    /* NULL unless constrained. */
    hx_grammar *grammar;
    const hx_token_trie *trie;
    hx_masks *masks;
    uint64_t *allowed;
    hx_term start, start_after_space; /* the second where a tokenizer drops a text's first space */
} hx_answer_form;

/* A form is made in steps. It borrows the language and the options; free it after a failure too. */
hearth_error *hx_answer_form_create(const hx_language *language, const hearth_options *options, hx_answer_form **form);
/* Optional. `jinja` is as for hx_chat_encode. `instructed`, for hx_free, is to be rendered in the chat's place, unless
 * it is NULL. */
hearth_error *hx_answer_form_read_chat(hx_answer_form *form, const char *jinja, const char *chat, char **instructed);
/* `chat` is the chat's tokens, or empty. `trie` is the tokenizer's slot for one, and NULL without a tokenizer. */
hearth_error *hx_answer_form_finish(hx_answer_form *form, hx_token_span chat, _Atomic(hx_token_trie *) *trie);
/* A grammar that has failed stays so. This replaces it, after which no earlier state means anything. */
hearth_error *hx_answer_form_renew(hx_answer_form *form);
void hx_answer_form_free(hx_answer_form *form);

/* A bit for each token of the model that may come in this state. It lasts until the next call. */
hearth_error *hx_answer_form_mask(hx_answer_form *form, hx_term state, const uint64_t **allowed);

#endif
