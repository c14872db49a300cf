/* The library's `top_k` is --top-k here. */
#ifndef HX_CLI_SPELLING_H
#define HX_CLI_SPELLING_H

#include "base/text.h"

typedef struct hx_flag_name {
    char text[48]; /* without the dashes before it */
} hx_flag_name;

hx_flag_name hx_flag_name_of(const char *name);
bool hx_option_is_switch(const hearth_option_info *option);
/* The message, with "`top_k`" and "the top_k option" spelled as flags. It lasts as long as `storage`. */
const char *hx_spell_flags(const char *message, hx_buffer *storage);

#endif
