/* The input is a path, a space and a body. Its route answers, with small models and without a socket. */
#include "server/server.h"

#include "fuzzer.h"
#include "server/body.h"
#include "server/connections.h"
#include "server/metrics.h"
#include "server/outbox.h"
#include "support/tiny_model.h"

static hx_server server;
static hx_served_model models[4];
static hx_arena descriptions;

static hx_served_model served(const char *id, const char *path) {
    hx_served_model model = {id, path,
                             .options = options_from("{\"threads\": 1, \"provider\": \"cpu\", \"seed\": 1, "
                                                     "\"max_tokens\": 4}")};
    char *json;
    CHECK(succeeds(hearth_inspect(path, model.options, "json", &json)));
    CHECK(succeeds(hx_json_parse(&descriptions, json, hx_string_of(json).size, &model.description)));
    hearth_free(json);
    return model;
}

static void start(void) {
    models[0] = served("chat", tiny_file((tiny_spec){.type = HX_Q4_0, .context = 600}));
    models[1] = served("embedder", tiny_encoder_file(0));
    models[2] = served("ranker", tiny_encoder_file(1));
    models[3] = served("classifier", tiny_encoder_file(3));
    server.settings =
        (hx_server_settings){.shelf = {models, HX_COUNT(models), models[0].options, 1, 1}, .only_source = "local"};
    hearth_service_settings local = {sizeof local, "local", .options = models[0].options};
    CHECK(succeeds(hearth_service_create(&local, &server.settings.service)));
    CHECK(succeeds(hx_shelf_create(server.settings.shelf, &server.shelf)));
    CHECK(succeeds(hx_connections_create(1, &server.connections)));
    CHECK(succeeds(hx_metrics_create(HX_COUNT(models), &server.metrics)));
}

static hearth_error *answer(hx_exchange *exchange, const hx_route *route, hx_string body) {
    HX_TRY(hearth_options_create(&exchange->options));
    if (hx_string_is(hx_string_of(route->method), "POST"))
        HX_TRY(hx_body_parse(exchange, body));
    return route->run(exchange);
}

/* Every reply and item is JSON, and no request is the server's own fault. */
static void check_reply(const fuzz_input *input, hx_outbox *outbox, const hx_route *route) {
    const hx_head *head = hx_outbox_await(outbox, -1, (hx_patience){1, 1});
    CHECK(head->status != 500);
    hx_buffer body = {0};
    char bytes[4096];
    for (size_t size; (size = hx_outbox_take(outbox, bytes, sizeof bytes));)
        hx_buffer_append(&body, bytes, size);
    for (hx_string rest = {body.data, body.size}; rest.size && *route->method == 'P';) {
        hx_string line = hx_string_split(&rest, '\n');
        if (head->is_stream && route->dialect == HX_DIALECT_OPENAI &&
            !hx_string_is(hx_string_split(&line, ' '), "data:"))
            continue;
        CHECK(hx_string_is(line, "[DONE]") || parsed(input, line));
    }
    hx_buffer_free(&body);
}

static bool run(const fuzz_input *input) {
    if (!server.shelf)
        start();
    hx_string body = input_bytes(input, ""), word = hx_string_split(&body, ' ');
    const char *path = hx_arena_strndup(input->arena, word.data, word.size);
    const hx_route *route = hx_route_find(path);
    if (!route)
        return false;
    hx_string pattern = hx_string_of(route->path);
    hx_exchange exchange = {&server, route->dialect, .path_rest = path + hx_string_split(&pattern, '*').size};
    CHECK(succeeds(hx_outbox_create(&exchange.outbox)));
    hearth_error *error = answer(&exchange, route, body);
    hx_model_give_back(&exchange);
    if (error)
        hx_exchange_fail(&exchange, error);
    bool is_sound = succeeds(error);
    hx_outbox_close(exchange.outbox);
    check_reply(input, exchange.outbox, route);
    hx_outbox_free(exchange.outbox);
    hearth_options_free(exchange.options);
    hx_buffer_free(&exchange.json.buffer);
    hx_arena_free(&exchange.arena);
    return is_sound;
}

const fuzzer server_fuzzer = {"server", run, 100, NULL};
