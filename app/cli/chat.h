#ifndef HX_CLI_CHAT_H
#define HX_CLI_CHAT_H

#include "cli/answer.h"

/* Opens the answerer, and answers what the user types until they leave. */
hearth_error *hx_chat_in_terminal(hx_answerer *answerer);

#endif
