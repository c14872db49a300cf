/* Reads the tool calls that follow an opening marker. */
#ifndef HX_TEXT_REPLY_CALLS_H
#define HX_TEXT_REPLY_CALLS_H

#include "base/json_writer.h"
#include "text/chat/tools.h"
#include "text/reply/style.h"

enum { HX_CALL_ID_SIZE = 9 }; /* Mistral's templates take no other */

typedef struct hx_call {
    const hx_json *tool;
    char *arguments;              /* a JSON object */
    char id[HX_CALL_ID_SIZE + 1]; /* for whoever shows the call to fill in */
} hx_call;

/* A zeroed list is empty and ready. */
typedef struct hx_calls {
    hx_call *items;
    size_t count, capacity;
} hx_calls;

typedef enum hx_call_outcome { HX_CALL_READ, HX_CALL_UNFINISHED, HX_CALL_MALFORMED, HX_CALL_NO_MEMORY } hx_call_outcome;

/* Only HX_CALL_READ adds to `calls` and sets `size`. More text changes no outcome but HX_CALL_UNFINISHED, which a text
 * that `is_whole` never gets. A call to an unknown tool is malformed. */
hx_call_outcome hx_calls_read(hx_calls *calls, const hx_call_style *style, const hx_tools *tools, hx_string text,
                              bool is_whole, size_t *size);
/* Keeps the first `count`. */
void hx_calls_cut(hx_calls *calls, size_t count);

#endif
