/* The replies that a reply's rules admit, as a term. */
#ifndef HX_TEXT_REPLY_GRAMMAR_H
#define HX_TEXT_REPLY_GRAMMAR_H

#include "text/grammar/grammar.h"
#include "text/reply/reply.h"
#include "text/tokenizer/tokenizer.h"

/* Reasoning if the rules allow it, and then tool calls or, unless a call is a must, `text`. */
hx_term hx_term_reply(hx_grammar *grammar, const hx_tokenizer *tokenizer, const hx_reply_rules *rules, hx_term text);
/* Likewise, but any text may precede the calls or stand alone, and only strict tools are held to their schemas. */
hx_term hx_term_free_reply(hx_grammar *grammar, const hx_tokenizer *tokenizer, const hx_reply_rules *rules);

#endif
