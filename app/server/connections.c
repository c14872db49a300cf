#include "server/connections.h"

#include <math.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "base/os/machine.h"
#include "base/os/thread.h"
#include "server/system.h"

enum { SLOWEST_BYTES_A_SECOND = 32 << 10 };

struct hx_connection {
    hx_connections *owner; /* NULL in a free place */
    int socket;
    _Atomic double deadline;
};

struct hx_connections {
    double timeout;
    hx_lock *lock;
    hx_connection_count count;
    hx_connection places[HX_MOST_CONNECTIONS];
};

hearth_error *hx_connections_create(double timeout, hx_connections **connections) {
    if (!(*connections = hx_alloc(1, sizeof **connections)))
        return hx_no_memory();
    (*connections)->timeout = timeout;
    return hx_lock_create(&(*connections)->lock);
}

void hx_connections_free(hx_connections *connections) {
    if (connections)
        hx_lock_free(connections->lock);
    hx_free(connections);
}

hx_connection *hx_connection_open(hx_connections *connections, int socket) {
    hx_connection *connection = NULL;
    hx_lock_acquire(connections->lock);
    for (size_t i = 0; i < HX_MOST_CONNECTIONS && !connection; i++)
        if (!connections->places[i].owner)
            connection = &connections->places[i];
    if (connection) {
        connection->owner = connections;
        connection->socket = socket;
        hx_connection_expect_client(connection);
        connections->count.open++;
    }
    hx_lock_release(connections->lock);
    return connection;
}

void hx_connection_close(hx_connection *connection) {
    if (!connection)
        return;
    hx_connections *connections = connection->owner;
    hx_lock_acquire(connections->lock);
    connection->owner = NULL;
    connections->count.open--;
    hx_lock_release(connections->lock);
}

int hx_connection_socket(const hx_connection *connection) {
    return connection->socket;
}

void hx_connection_expect_client(hx_connection *connection) {
    connection->deadline = hx_seconds() + connection->owner->timeout;
}

void hx_connection_credit(hx_connection *connection, size_t bytes) {
    double earned = connection->deadline + (double)bytes / SLOWEST_BYTES_A_SECOND;
    connection->deadline = fmin(earned, hx_seconds() + connection->owner->timeout);
}

void hx_connection_excuse_client(hx_connection *connection) {
    connection->deadline = INFINITY;
}

bool hx_connection_begin_request(hx_connection *connection) {
    hx_connections *connections = connection->owner;
    hx_connection_expect_client(connection);
    hx_lock_acquire(connections->lock);
    connections->count.requests++;
    bool is_welcome = !connections->count.is_draining;
    hx_lock_release(connections->lock);
    return is_welcome;
}

void hx_connection_end_request(hx_connection *connection) {
    hx_connections *connections = connection->owner;
    hx_connection_expect_client(connection);
    hx_lock_acquire(connections->lock);
    connections->count.requests--;
    hx_lock_release(connections->lock);
}

void hx_connections_drop_late(hx_connections *connections) {
    double now = hx_seconds();
    hx_lock_acquire(connections->lock);
    for (size_t i = 0; i < HX_MOST_CONNECTIONS; i++)
        if (connections->places[i].owner && connections->places[i].deadline < now)
            hx_socket_shut(connections->places[i].socket);
    hx_lock_release(connections->lock);
}

size_t hx_connections_start_draining(hx_connections *connections) {
    hx_lock_acquire(connections->lock);
    connections->count.is_draining = true;
    size_t requests = connections->count.requests;
    hx_lock_release(connections->lock);
    return requests;
}

hx_connection_count hx_connections_count(hx_connections *connections) {
    hx_lock_acquire(connections->lock);
    hx_connection_count count = connections->count;
    hx_lock_release(connections->lock);
    return count;
}
