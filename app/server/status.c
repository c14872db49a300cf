#include "server/status.h"

#include "server/shelf.h"

hearth_error *hx_route_health(hx_exchange *exchange) {
    return hx_exchange_reply(exchange, "application/json", hx_string_of("{\"status\":\"ok\"}"));
}

static void put_model(hx_exchange *exchange, const hx_served_model *model) {
    hx_json_writer *json = &exchange->json;
    hx_json_begin_object(json, NULL);
    hx_json_put_text(json, "id", model->id);
    hx_json_put_text(json, "object", "model");
    hx_json_put_int(json, "created", model->created);
    hx_json_put_text(json, "owned_by", model->path ? "local" : "remote");
    hx_json_begin_array(json, "tasks");
    for (hx_job job = 0; job < HX_JOB_TOKENIZE; job++)
        if (hx_model_can(model, job))
            hx_json_put_text(json, NULL, hx_job_name(job));
    hx_json_end_array(json);
    const hx_json *context_length = hx_json_get(model->description, "context_length");
    if (context_length)
        hx_json_put_tree(json, "context_length", context_length);
    hx_json_put_bool(json, "loaded", hx_model_state_of(exchange, model).is_loaded);
    hx_json_end_object(json);
}

hearth_error *hx_route_models(hx_exchange *exchange) {
    hx_json_begin_object(&exchange->json, NULL);
    hx_json_put_text(&exchange->json, "object", "list");
    hx_json_begin_array(&exchange->json, "data");
    const hx_served_model *model;
    for (size_t i = 0; (model = hx_model_at(exchange, i)); i++)
        put_model(exchange, model);
    hx_json_end_array(&exchange->json);
    hx_json_end_object(&exchange->json);
    return hx_exchange_reply_json(exchange);
}

hearth_error *hx_route_model(hx_exchange *exchange) {
    const hx_served_model *model = hx_model_named(exchange, exchange->path_rest);
    if (!model)
        return hx_refuse_unknown_model(exchange, exchange->path_rest, HX_JOB_TOKENIZE);
    put_model(exchange, model);
    return hx_exchange_reply_json(exchange);
}
