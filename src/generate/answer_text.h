/* An answer's text as it grows. It holds back what could be the start of a stop string, and ends before a whole one. */
#ifndef HX_GENERATE_ANSWER_TEXT_H
#define HX_GENERATE_ANSWER_TEXT_H

#include "generate/search.h"
#include "text/tokenizer/detokenizer.h"

typedef struct hx_answer_text {
    hx_detokenizer detokenizer;
    hx_buffer held;
    hx_buffer released; /* what became final */
    bool stopped;
} hx_answer_text;

/* A zeroed one may be restarted or freed. Without a tokenizer the text stays empty. */
void hx_answer_text_restart(hx_answer_text *text, const hx_tokenizer *tokenizer, bool continues);
hearth_error *hx_answer_text_copy(hx_answer_text *copy, const hx_answer_text *text);
/* HEARTH_NO_TOKEN ends the text. */
hearth_error *hx_answer_text_push(hx_answer_text *text, const hx_search *search, int32_t token);
void hx_answer_text_free(hx_answer_text *text);

#endif
