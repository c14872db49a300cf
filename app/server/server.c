#include "server/server.h"

#include "base/options.h"
#include "server/connections.h"
#include "server/daemon.h"
#include "server/metrics.h"
#include "server/system.h"

static void run_until_drained(hx_server *server, hx_daemon *daemon, int termination) {
    const double patrol_seconds = 1, drain_seconds = 0.05;
    while (hx_bell_await(termination, -1, patrol_seconds) != HX_BELL_RANG)
        hx_connections_drop_late(server->connections);
    size_t in_hand = hx_connections_start_draining(server->connections);
    hx_daemon_stop_listening(daemon);
    hx_notice(server->settings.shelf.options, "stopping; requests to finish first: %zu", in_hand);
    while (hx_connections_count(server->connections).requests) {
        hx_bell_await(termination, -1, drain_seconds);
        hx_connections_drop_late(server->connections);
    }
}

static hearth_error *run(hx_server *server) {
    const hx_server_settings *settings = &server->settings;
    int termination; /* never closed: the signal's handler keeps it */
    HX_TRY(hx_bell_create(&termination));
    hx_listener listener;
    HX_TRY(hx_listen(settings->host, (unsigned)settings->port, &listener));
    hx_daemon *daemon;
    HX_TRY(hx_daemon_start(server, listener.socket, &daemon));
    hx_bell_ring_on_termination(termination);
    settings->on_listening(listener.port, settings->user);
    run_until_drained(server, daemon, termination);
    hx_daemon_free(daemon);
    return NULL;
}

static hearth_error *prepare(hx_server *server) {
    const hx_server_settings *settings = &server->settings;
    HX_TRY(hx_host_is_loopback(settings->host, &server->is_on_loopback));
    if (!server->is_on_loopback && !settings->key)
        return hx_error(HEARTH_INVALID_INPUT,
                        "other machines could reach %s, so it needs a key; set HEARTH_API_KEY or --api-key",
                        settings->host);
    hx_process_prepare_to_serve();
    HX_TRY(hx_shelf_create(settings->shelf, &server->shelf));
    HX_TRY(hx_connections_create((double)settings->timeout, &server->connections));
    return hx_metrics_create(settings->shelf.count, &server->metrics);
}

hearth_error *hx_serve(const hx_server_settings *settings) {
    hx_server server = {.settings = *settings};
    hearth_error *error = prepare(&server);
    if (!error)
        error = run(&server);
    hx_metrics_free(server.metrics);
    hx_connections_free(server.connections);
    hx_shelf_free(server.shelf);
    return error;
}
