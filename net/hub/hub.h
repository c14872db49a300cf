/* The state of one public call: its settings, its memory and its connection. */
#ifndef HX_NET_HUB_HUB_H
#define HX_NET_HUB_HUB_H

#include "base/arena.h"
#include "hearth_net.h"
#include "http.h"

typedef struct hx_hub {
    hearth_hub_settings settings; /* as given */
    const char *cache;
    const char *temporary; /* see headers.h */
    hx_arena arena;
    bool out_of_memory;
    hearth_progress progress;

    /* Set by hx_hub_connect. */
    hx_http *http;
    const char *endpoint; /* without a final slash */
    bool has_token;
    bool has_answered;
} hx_hub;

/* Call hx_hub_finish even if this fails. */
hearth_error *hx_hub_start(hx_hub *hub, const hearth_hub_settings *settings);
hearth_error *hx_hub_find_cache(hx_hub *hub);
bool hx_hub_is_offline(void);
hearth_error *hx_hub_connect(hx_hub *hub);
/* Frees the state and returns the call's error. `model`, which may be NULL, is the call's result, dropped on failure.
 */
hearth_error *hx_hub_finish(hx_hub *hub, hearth_error *error, hearth_hub_model **model);

/* These last for the call. Once memory has run out the call fails, every array is NULL, and every text is "", which
 * names no file. */
void *hx_hub_array(hx_hub *hub, size_t count, size_t size);
HX_PRINTF(2, 3) const char *hx_hub_text(hx_hub *hub, const char *format, ...);
/* Frees the buffer. */
const char *hx_hub_take(hx_hub *hub, hx_buffer *buffer);
/* An error once memory has run out: ask before deleting anything. */
hearth_error *hx_hub_check(const hx_hub *hub);
/* Takes the error over, and says whether there was one. */
bool hx_hub_failed(hx_hub *hub, hearth_error *error);
/* Takes the error over, and adds the cure if a file operation failed. Passes NULL through. */
hearth_error *hx_hub_cure(hearth_error *error, const char *cure);

void hx_hub_notice(const hx_hub *hub, const char *message);
/* Reports the progress; an error if the caller cancels. */
hearth_error *hx_hub_tick(hx_hub *hub);
hearth_error *hx_hub_wait(hx_hub *hub, double seconds);
/* A copy in one block, for hearth_free. */
hearth_error *hx_hub_export(const hearth_hub_model *model, hearth_hub_model **copy);

#endif
