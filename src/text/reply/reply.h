/* Splits an answer into reasoning, text and tool calls as it comes. They only ever grow, and end the same however the
 * answer was cut into pieces. What is no sound call stays in the text. */
#ifndef HX_TEXT_REPLY_H
#define HX_TEXT_REPLY_H

#include "text/reply/calls.h"

typedef enum hx_thinking { HX_THINKING_NEVER, HX_THINKING_MAYBE, HX_THINKING_BEGUN } hx_thinking;

/* What to look for. Zeroed, it makes all of an answer text. */
typedef struct hx_reply_rules {
    hx_reply_style style;
    hx_tools tools;
    hx_thinking thinking;
    bool calls_come_first; /* once there is text, a marker is text too */
} hx_reply_rules;

/* A zeroed one is empty and ready. */
typedef struct hx_reply {
    hx_buffer text, reasoning;
    hx_calls calls;

    enum { HX_REPLY_START, HX_REPLY_REASONING, HX_REPLY_AFTER_REASONING, HX_REPLY_TEXT } phase;
    hx_buffer pending;
} hx_reply;

/* Takes whole characters, and the same rules every time. */
hearth_error *hx_reply_push(hx_reply *reply, const hx_reply_rules *rules, hx_string piece, bool is_last);
hearth_error *hx_reply_copy(hx_reply *copy, const hx_reply *reply);
void hx_reply_free(hx_reply *reply);

/* Whether a control token with this spelling matters under the rules, and so must be pushed though it is no text. */
bool hx_reply_reads_marker(const hx_reply_rules *rules, hx_string spelling);

#endif
