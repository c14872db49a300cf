/* Reads server-sent events as their bytes come. A zeroed reader is ready. Its caller bounds how much it is given. */
#ifndef HX_NET_SERVICE_EVENTS_H
#define HX_NET_SERVICE_EVENTS_H

#include "base/text.h"

typedef struct hx_events {
    hx_buffer line, data;
    bool has_lines, follows_return, is_handed_out;
} hx_events;

/* Uses up `input` as far as the end of the next event. Its `data` lasts until the next call, and is empty if the
 * input ran out first. */
hearth_error *hx_events_next(hx_events *events, hx_string *input, hx_string *data);
void hx_events_free(hx_events *events);

#endif
