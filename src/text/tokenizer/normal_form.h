/* Unicode's normal forms. */
#ifndef HX_TEXT_NORMAL_FORM_H
#define HX_TEXT_NORMAL_FORM_H

#include "base/text.h"

typedef enum hx_normal_form { HX_NFC, HX_NFD, HX_NFKC, HX_NFKD } hx_normal_form;

/* Appends the normal form of a text that is valid UTF-8. */
hearth_error *hx_append_normal_form(hx_buffer *out, hx_string text, hx_normal_form form);

#endif
