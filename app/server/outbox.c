#include "server/outbox.h"

#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "base/os/machine.h"
#include "base/os/thread.h"
#include "server/system.h"

enum { MOST_UNREAD_MIB = 64 };

struct hx_outbox {
    int bell;
    atomic_bool is_abandoned, is_broken;
    hx_lock *lock; /* of all below */
    hx_head head;
    hx_buffer body;
    size_t taken; /* of the body */
    const char *keep_alive;
    bool holds_head, head_is_final, has_overflowed, is_closed;
    hx_alarm *alarms;
};

hearth_error *hx_outbox_create(hx_outbox **outbox) {
    if (!(*outbox = hx_alloc(1, sizeof **outbox)))
        return hx_no_memory();
    (*outbox)->head.status = 200;
    (*outbox)->keep_alive = "";
    hearth_error *error = hx_bell_create(&(*outbox)->bell);
    if (!error)
        error = hx_lock_create(&(*outbox)->lock);
    if (error) {
        hx_outbox_free(*outbox);
        *outbox = NULL;
    }
    return error;
}

void hx_outbox_free(hx_outbox *outbox) {
    if (!outbox)
        return;
    if (outbox->bell >= 0)
        hx_socket_close(outbox->bell);
    for (size_t i = 0; i < outbox->head.header_count; i++)
        hx_free(outbox->head.headers[i].value);
    hx_buffer_free(&outbox->body);
    hx_lock_free(outbox->lock);
    hx_free(outbox);
}

/* False if memory ran out. */
static bool set_header(hx_head *head, const char *name, const char *value) {
    enum { LONGEST = 1024 };
    size_t at = 0;
    while (at < head->header_count && strcmp(head->headers[at].name, name) != 0)
        at++;
    if (at == HX_MOST_HEADERS)
        return true;
    char *copy = hx_strndup(value, HX_MIN(strlen(value), LONGEST));
    if (!copy)
        return false;
    for (char *byte = copy; *byte; byte++)
        if (*byte < ' ' || *byte > '~')
            *byte = '?';
    hx_free(head->headers[at].value);
    head->headers[at].name = name;
    head->headers[at].value = copy;
    head->header_count += at == head->header_count;
    return true;
}

void hx_outbox_set_header(hx_outbox *outbox, const char *name, const char *value) {
    hx_lock_acquire(outbox->lock);
    if (!outbox->head_is_final && !set_header(&outbox->head, name, value))
        hx_outbox_break(outbox);
    hx_lock_release(outbox->lock);
}

void hx_outbox_set_reply(hx_outbox *outbox, unsigned status, hx_buffer *body) {
    hx_lock_acquire(outbox->lock);
    if (!outbox->head_is_final) {
        hx_buffer_free(&outbox->body);
        if (body->failed)
            hx_outbox_break(outbox);
        outbox->body = *body;
        *body = (hx_buffer){0};
        outbox->head.status = status;
        outbox->head.is_stream = false;
        outbox->head.body_size = outbox->body.size;
    }
    hx_lock_release(outbox->lock);
}

void hx_outbox_start_stream(hx_outbox *outbox, const char *keep_alive) {
    hx_lock_acquire(outbox->lock);
    if (!outbox->head_is_final)
        outbox->head.is_stream = true;
    outbox->keep_alive = keep_alive;
    hx_lock_release(outbox->lock);
}

void hx_outbox_hold_head(hx_outbox *outbox, bool holds) {
    hx_lock_acquire(outbox->lock);
    outbox->holds_head = holds;
    hx_lock_release(outbox->lock);
}

bool hx_outbox_withdraw_stream(hx_outbox *outbox) {
    hx_lock_acquire(outbox->lock);
    bool is_in_time = !outbox->head_is_final;
    if (is_in_time)
        outbox->head.is_stream = false;
    hx_lock_release(outbox->lock);
    return is_in_time;
}

static hearth_error *append_item(hx_outbox *outbox, hx_string bytes) {
    /* Only once, so that the error itself gets through. */
    if (outbox->body.size - outbox->taken > (size_t)MOST_UNREAD_MIB << 20 && !outbox->has_overflowed) {
        outbox->has_overflowed = true;
        return hx_error(HEARTH_OUT_OF_MEMORY, "over %d MiB of this stream lay unread; read it faster", MOST_UNREAD_MIB);
    }
    hx_buffer_append(&outbox->body, bytes.data, bytes.size);
    return hx_buffer_check(&outbox->body);
}

hearth_error *hx_outbox_write(hx_outbox *outbox, hx_string bytes) {
    HX_TRY(hx_outbox_check(outbox));
    hx_lock_acquire(outbox->lock);
    if (!outbox->head_is_final)
        outbox->head.is_stream = outbox->head_is_final = true;
    hearth_error *error = append_item(outbox, bytes);
    hx_lock_release(outbox->lock);
    hx_bell_ring(outbox->bell);
    return error;
}

void hx_outbox_break(hx_outbox *outbox) {
    outbox->is_broken = true;
}

void hx_outbox_close(hx_outbox *outbox) {
    hx_lock_acquire(outbox->lock);
    outbox->head_is_final = outbox->is_closed = true;
    hx_lock_release(outbox->lock);
    hx_bell_ring(outbox->bell);
}

hearth_error *hx_outbox_check(const hx_outbox *outbox) {
    return outbox->is_abandoned ? hx_error(HEARTH_CANCELLED, "the client has left") : NULL;
}

void hx_outbox_add_alarm(hx_outbox *outbox, hx_alarm *alarm) {
    hx_lock_acquire(outbox->lock);
    alarm->earlier = outbox->alarms;
    outbox->alarms = alarm;
    if (outbox->is_abandoned)
        alarm->sound(alarm->user);
    hx_lock_release(outbox->lock);
}

void hx_outbox_remove_alarm(hx_outbox *outbox, const hx_alarm *alarm) {
    hx_lock_acquire(outbox->lock);
    outbox->alarms = alarm->earlier;
    hx_lock_release(outbox->lock);
}

static bool has_news(hx_outbox *outbox, double quiet_seconds, hx_patience patience) {
    hx_lock_acquire(outbox->lock);
    bool is_held = outbox->holds_head && !outbox->head_is_final;
    if (outbox->head.is_stream && !outbox->is_closed &&
        quiet_seconds >= (is_held ? patience.while_held : patience.usual)) {
        outbox->head_is_final = true;
        hx_buffer_append_text(&outbox->body, outbox->keep_alive);
    }
    bool has = outbox->is_closed || (outbox->head.is_stream && outbox->body.size > outbox->taken);
    hx_lock_release(outbox->lock);
    return has;
}

const hx_head *hx_outbox_await(hx_outbox *outbox, int socket, hx_patience patience) {
    double start = hx_seconds();
    while (!has_news(outbox, hx_seconds() - start, patience))
        if (hx_bell_await(outbox->bell, socket, patience.usual) == HX_PEER_LEFT)
            return NULL;
    return outbox->is_broken ? NULL : &outbox->head;
}

size_t hx_outbox_take(hx_outbox *outbox, char *bytes, size_t capacity) {
    hx_lock_acquire(outbox->lock);
    size_t count = HX_MIN(capacity, outbox->body.size - outbox->taken);
    memcpy(bytes, hx_buffer_text(&outbox->body) + outbox->taken, count);
    outbox->taken += count;
    size_t rest = outbox->body.size - outbox->taken;
    if (outbox->taken > rest) {
        memcpy(outbox->body.data, outbox->body.data + outbox->taken, rest);
        hx_buffer_cut(&outbox->body, rest);
        outbox->taken = 0;
    }
    hx_lock_release(outbox->lock);
    return count;
}

void hx_outbox_abandon(hx_outbox *outbox) {
    hx_lock_acquire(outbox->lock);
    outbox->is_abandoned = true;
    for (const hx_alarm *alarm = outbox->alarms; alarm; alarm = alarm->earlier)
        alarm->sound(alarm->user);
    hx_lock_release(outbox->lock);
}
