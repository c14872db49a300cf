#include "server/daemon.h"

#include <microhttpd.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/os/thread.h"
#include "server/body.h"
#include "server/connections.h"
#include "server/guard.h"
#include "server/metrics.h"
#include "server/outbox.h"
#include "server/routes.h"
#include "server/system.h"

/* A refused body is read and dropped up to this size: most clients look for a reply only after sending all. */
enum { LARGEST_DROPPED_BODY = 4 * HX_LARGEST_BODY, SEND_BLOCK = 16 << 10, CLIENT_LEFT = 499 };

struct hx_daemon {
    struct MHD_Daemon *library;
    int socket;
};

typedef struct http_request {
    hx_exchange exchange;
    hx_connection *connection;
    const hx_route *route;
    bool is_preflight;
    hearth_error *refusal; /* decided before the route could run */
    hx_buffer body;
    uint64_t received;
    hx_thread *thread;
    struct MHD_Response *stream; /* libmicrohttpd's, while it sends one */
    unsigned status;             /* 0 until the reply's head is queued */
} http_request;

/* ---- Receiving ---- */

static const char *header(struct MHD_Connection *link, const char *name) {
    return MHD_lookup_connection_value(link, MHD_HEADER_KIND, name);
}

static uint64_t declared_size(struct MHD_Connection *link) {
    const char *text = header(link, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t size;
    return text && hx_parse_uint(hx_string_of(text), &size) ? size : 0;
}

static hearth_error *check_size(hx_exchange *exchange, uint64_t size) {
    if (size <= HX_LARGEST_BODY)
        return NULL;
    return hx_refuse(exchange, 413, NULL, "the body is larger than %s; split the request",
                     hx_format_bytes(HX_LARGEST_BODY).text);
}

static hearth_error *allow_preflight(http_request *request, struct MHD_Connection *link) {
    const char *headers = header(link, "Access-Control-Request-Headers");
    hx_exchange_header(&request->exchange, "Access-Control-Allow-Methods", "GET, POST");
    if (headers && *headers)
        hx_exchange_header(&request->exchange, "Access-Control-Allow-Headers", headers);
    hx_exchange_header(&request->exchange, "Access-Control-Max-Age", "600");
    request->is_preflight = true;
    return NULL;
}

static hearth_error *check_route(http_request *request, const char *path, const char *method) {
    hx_exchange *exchange = &request->exchange;
    const hx_route *route = request->route;
    if (!route && exchange->dialect == HX_DIALECT_OLLAMA)
        return hx_refuse(exchange, 404, NULL,
                         "there is no route %.*s; models are not managed over HTTP, so give them to hearth serve",
                         HX_QUOTE(hx_string_of(path)));
    if (!route)
        return hx_refuse(exchange, 404, NULL, "there is no route %.*s; OpenAI's are under /v1, and Ollama's under /api",
                         HX_QUOTE(hx_string_of(path)));
    if (strcmp(strcmp(method, "HEAD") == 0 ? "GET" : method, route->method) != 0) {
        hx_exchange_header(exchange, "Allow", strcmp(route->method, "GET") == 0 ? "GET, HEAD" : route->method);
        return hx_refuse(exchange, 405, NULL, "%s takes %s", route->path, route->method);
    }
    exchange->path_rest = hx_arena_format(&exchange->arena, "%s", path + strcspn(route->path, "*"));
    return exchange->path_rest ? NULL : hx_no_memory();
}

static hearth_error *admit(http_request *request, struct MHD_Connection *link, const char *path, const char *method) {
    hx_exchange *exchange = &request->exchange;
    const char *host = header(link, MHD_HTTP_HEADER_HOST);
    if (!hx_connection_begin_request(request->connection))
        return hx_refuse(exchange, 503, NULL, "the server is stopping; try again");
    HX_TRY(hx_check_host(exchange, host));
    HX_TRY(hx_check_origin(exchange, header(link, "Origin"), host));
    if (strcmp(method, "OPTIONS") == 0)
        return allow_preflight(request, link);
    if (!request->route || !request->route->is_open)
        HX_TRY(hx_check_key(exchange, header(link, MHD_HTTP_HEADER_AUTHORIZATION)));
    HX_TRY(check_route(request, path, method));
    return check_size(exchange, declared_size(link));
}

static http_request *begin(hx_server *server, struct MHD_Connection *link, const char *path, const char *method) {
    hx_connection *connection = MHD_get_connection_info(link, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    http_request *begun = connection ? hx_alloc(1, sizeof *begun) : NULL;
    if (!begun || !hx_error_ignore(hx_outbox_create(&begun->exchange.outbox))) {
        hx_free(begun);
        return NULL;
    }
    begun->connection = connection;
    begun->route = hx_route_find(path);
    begun->exchange.server = server;
    begun->exchange.dialect = begun->route                                         ? begun->route->dialect
                              : hx_string_starts_with(hx_string_of(path), "/api/") ? HX_DIALECT_OLLAMA
                                                                                   : HX_DIALECT_OPENAI;
    hx_exchange_header(&begun->exchange, "X-Content-Type-Options", "nosniff");
    begun->refusal = admit(begun, link, path, method);
    return begun;
}

static bool route_takes_body(const http_request *request) {
    return strcmp(request->route->method, "POST") == 0;
}

/* Any other body is dropped, or a client without the key could fill the memory through /health. */
static bool reads_body(const http_request *request) {
    return !request->refusal && !request->is_preflight && route_takes_body(request);
}

static bool receive(http_request *request, const char *bytes, size_t size) {
    request->received += size;
    hx_connection_credit(request->connection, size);
    if (!request->refusal)
        request->refusal = check_size(&request->exchange, request->received);
    if (reads_body(request))
        hx_buffer_append(&request->body, bytes, size);
    else
        hx_buffer_free(&request->body);
    return request->received <= LARGEST_DROPPED_BODY;
}

/* ---- The route's thread ---- */

/* A notice is about one request, and may quote it: it is the client's, not the log's. */
static void tell_client(const char *message, void *exchange) {
    hx_exchange_header(exchange, "X-Hearth-Notice", message);
}

static hearth_error *answer(http_request *request) {
    hx_exchange *exchange = &request->exchange;
    HX_TRY(hx_buffer_check(&request->body));
    HX_TRY(hearth_options_create(&exchange->options));
    hearth_options_on_notice(exchange->options, tell_client, exchange);
    if (route_takes_body(request))
        HX_TRY(hx_body_parse(exchange, (hx_string){hx_buffer_text(&request->body), request->body.size}));
    hx_buffer_free(&request->body);
    return request->route->run(exchange);
}

static void conclude(hx_exchange *exchange, const hearth_error *error) {
    hx_model_give_back(exchange);
    if (error)
        hx_exchange_fail(exchange, error);
    hx_outbox_close(exchange->outbox);
}

static void run_route(void *pointer) {
    http_request *request = pointer;
    hearth_error *error = answer(request);
    conclude(&request->exchange, error);
    hearth_error_free(error);
}

/* ---- Sending ---- */

static const hx_head *await_route(http_request *request) {
    const double longest_quiet = 5, timeout = (double)request->exchange.server->settings.timeout;
    hx_connection_excuse_client(request->connection);
    const hx_head *head = hx_outbox_await(request->exchange.outbox, hx_connection_socket(request->connection),
                                          (hx_patience){HX_MIN(longest_quiet, timeout / 2), timeout});
    hx_connection_expect_client(request->connection);
    return head;
}

static ssize_t read_reply(void *pointer, uint64_t position, char *bytes, size_t capacity) {
    (void)position;
    http_request *request = pointer;
    if (!await_route(request))
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t count = hx_outbox_take(request->exchange.outbox, bytes, capacity);
    if (count)
        return (ssize_t)count;
    /* A keep-alive may have taken the head away before the source was known. */
    const char *source = request->exchange.source;
    if (request->stream && source && !MHD_get_response_header(request->stream, HX_SOURCE_HEADER))
        MHD_add_response_footer(request->stream, HX_SOURCE_HEADER, source);
    return MHD_CONTENT_READER_END_OF_STREAM;
}

static enum MHD_Result respond(http_request *request, struct MHD_Connection *link) {
    if (!request->refusal && !request->is_preflight)
        request->refusal = hx_thread_start(run_route, request, &request->thread);
    if (!request->thread)
        conclude(&request->exchange, request->refusal);
    const hx_head *head = await_route(request);
    struct MHD_Response *response =
        head ? MHD_create_response_from_callback(head->is_stream ? MHD_SIZE_UNKNOWN : head->body_size, SEND_BLOCK,
                                                 read_reply, request, NULL)
             : NULL;
    if (!response)
        return MHD_NO;
    bool is_whole = true;
    for (size_t i = 0; i < head->header_count && is_whole; i++)
        is_whole = !*head->headers[i].value || /* which libmicrohttpd refuses */
                   MHD_add_response_header(response, head->headers[i].name, head->headers[i].value) == MHD_YES;
    if (hx_connections_count(request->exchange.server->connections).is_draining)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    request->status = head->status;
    request->stream = head->is_stream ? response : NULL;
    enum MHD_Result result = is_whole ? MHD_queue_response(link, head->status, response) : MHD_NO;
    MHD_destroy_response(response);
    return result;
}

/* ---- What libmicrohttpd calls ---- */

/* Once for the head, then for each piece of the body, and once more at its end. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *link, const char *path, const char *method,
                                  const char *version, const char *bytes, size_t *size, void **state) {
    (void)version;
    http_request *request = *state;
    if (!request) {
        if (!(*state = request = begin(server, link, path, method)))
            return MHD_NO;
        bool skips_body = header(link, MHD_HTTP_HEADER_EXPECT) || declared_size(link) > LARGEST_DROPPED_BODY;
        return request->refusal && skips_body ? respond(request, link) : MHD_YES;
    }
    if (!*size)
        return request->status ? MHD_YES : respond(request, link);
    bool goes_on = receive(request, bytes, *size);
    *size = 0;
    return goes_on ? MHD_YES : MHD_NO;
}

static void on_request_end(void *pointer, struct MHD_Connection *link, void **state,
                           enum MHD_RequestTerminationCode ending) {
    (void)link;
    const hx_server *server = pointer;
    http_request *request = *state;
    if (!request)
        return;
    hx_exchange *exchange = &request->exchange;
    hx_outbox_abandon(exchange->outbox);
    if (request->thread)
        hx_thread_join(request->thread);
    hx_metrics_count_request(server->metrics, request->route,
                             ending == MHD_REQUEST_TERMINATED_COMPLETED_OK ? request->status : CLIENT_LEFT);
    hx_connection_end_request(request->connection);
    hx_outbox_free(exchange->outbox);
    hearth_options_free(exchange->options);
    hx_buffer_free(&exchange->json.buffer);
    hx_arena_free(&exchange->arena);
    hearth_error_free(request->refusal);
    hx_buffer_free(&request->body);
    hx_free(request);
    *state = NULL;
}

static void on_connection(void *pointer, struct MHD_Connection *link, void **state,
                          enum MHD_ConnectionNotificationCode event) {
    const hx_server *server = pointer;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        hx_connection_close(*state);
        return;
    }
    int socket = (int)MHD_get_connection_info(link, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    hx_socket_never_delay(socket);
    if (!(*state = hx_connection_open(server->connections, socket)))
        hx_socket_shut(socket);
}

hearth_error *hx_daemon_start(hx_server *server, int socket, hx_daemon **daemon) {
    /* Without MHD_USE_ERROR_LOG, whose lines may quote a request. */
    const unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC;
    if (!(*daemon = hx_alloc(1, sizeof **daemon)))
        return hx_no_memory();
    (*daemon)->socket = socket;
    (*daemon)->library =
        MHD_start_daemon(flags, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, (MHD_socket)socket,
                         MHD_OPTION_CONNECTION_LIMIT, (unsigned)HX_MOST_CONNECTIONS, MHD_OPTION_NOTIFY_CONNECTION,
                         on_connection, server, MHD_OPTION_NOTIFY_COMPLETED, on_request_end, server, MHD_OPTION_END);
    if ((*daemon)->library)
        return NULL;
    hx_free(*daemon);
    *daemon = NULL;
    return hx_error(HEARTH_SYSTEM, "libmicrohttpd did not start; the system may be out of threads or files");
}

void hx_daemon_stop_listening(hx_daemon *daemon) {
    MHD_quiesce_daemon(daemon->library);
    hx_socket_shut(daemon->socket);
}

void hx_daemon_free(hx_daemon *daemon) {
    MHD_stop_daemon(daemon->library);
    hx_socket_close(daemon->socket);
    hx_free(daemon);
}
