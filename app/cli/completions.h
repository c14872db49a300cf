/* Scripts that make a shell complete commands, flags and choices, made from their tables. */
#ifndef HX_CLI_COMPLETIONS_H
#define HX_CLI_COMPLETIONS_H

#include "base/text.h"

void hx_append_bash_completions(hx_buffer *script);
void hx_append_zsh_completions(hx_buffer *script);
void hx_append_fish_completions(hx_buffer *script);

#endif
