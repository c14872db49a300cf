/* A reply on its way from the route's thread to the connection's. The route never waits for the client, and the
 * connection stays free to notice that the client has left and to send keep-alives. */
#ifndef HX_SERVER_OUTBOX_H
#define HX_SERVER_OUTBOX_H

#include "base/text.h"

typedef struct hx_outbox hx_outbox;

hearth_error *hx_outbox_create(hx_outbox **outbox);
void hx_outbox_free(hx_outbox *outbox);

/* ---- The route's side ---- */

/* `name` must outlast the outbox. Bytes that a header cannot hold become '?'. */
void hx_outbox_set_header(hx_outbox *outbox, const char *name, const char *value);
/* A whole reply, which leaves when the outbox is closed. It takes the buffer's content. */
void hx_outbox_set_reply(hx_outbox *outbox, unsigned status, hx_buffer *body);
/* From here what is written leaves at once. `keep_alive` must outlast the outbox. */
void hx_outbox_start_stream(hx_outbox *outbox, const char *keep_alive);
/* Keeps the head back for a header that is still unknown, by putting the first keep-alive off. */
void hx_outbox_hold_head(hx_outbox *outbox, bool holds);
/* False if it is too late, because the head has left or must. */
bool hx_outbox_withdraw_stream(hx_outbox *outbox);
/* Fails if the client has left, or has fallen too far behind. */
hearth_error *hx_outbox_write(hx_outbox *outbox, hx_string bytes);
/* A part of the reply is lost. The connection is cut, so that the client cannot take the rest for the whole. */
void hx_outbox_break(hx_outbox *outbox);
void hx_outbox_close(hx_outbox *outbox);

/* HEARTH_CANCELLED once the client has left. */
hearth_error *hx_outbox_check(const hx_outbox *outbox);

typedef struct hx_alarm {
    void (*sound)(void *user); /* on either thread, under the outbox's lock */
    void *user;
    struct hx_alarm *earlier;
} hx_alarm;

/* Until it is removed, the alarm sounds when the client leaves, or at once if it has. The last added goes first. */
void hx_outbox_add_alarm(hx_outbox *outbox, hx_alarm *alarm);
void hx_outbox_remove_alarm(hx_outbox *outbox, const hx_alarm *alarm);

/* ---- The connection's side ---- */

enum { HX_MOST_HEADERS = 16 };

typedef struct hx_head {
    unsigned status;
    bool is_stream;
    size_t body_size; /* unless it is a stream */
    struct {
        const char *name;
        char *value;
    } headers[HX_MOST_HEADERS];
    size_t header_count;
} hx_head;

/* The seconds for which a stream may be quiet before it gets its keep-alive. */
typedef struct hx_patience {
    double usual, while_held;
} hx_patience;

/* Waits for something to take, or the end. Returns the head, which then no longer changes, or NULL if the client at
 * `socket` has left or the reply is broken. */
const hx_head *hx_outbox_await(hx_outbox *outbox, int socket, hx_patience patience);
/* After waiting, 0 is the end. */
size_t hx_outbox_take(hx_outbox *outbox, char *bytes, size_t capacity);
/* Tells the route that nobody listens any more. */
void hx_outbox_abandon(hx_outbox *outbox);

#endif
