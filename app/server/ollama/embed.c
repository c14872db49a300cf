/* /api/embed, and /api/embeddings, its older form. */
#include "base/os/machine.h"
#include "server/ollama/call.h"
#include "server/ollama/routes.h"
#include "server/tasks/task.h"

/* No text, or one empty text, only loads the model. */
static hearth_error *read_texts(hx_exchange *exchange, hx_task *task) {
    const hx_json *given = hx_json_get(exchange->body, task->field);
    bool is_empty = !given || (hx_json_is(given, HX_JSON_STRING) && !given->text.size);
    return is_empty ? NULL : hx_task_read_texts(exchange, task);
}

/* Ollama reads 0, and more than the model has, as all. */
static hearth_error *take_dimensions(const hx_field *body, const hx_served_model *model) {
    int64_t wanted = 0, all = INT32_MAX;
    HX_TRY(hx_field_integer(body, "dimensions", 0, INT32_MAX, &wanted));
    hx_json_int(hx_json_get(hx_json_get(model->description, "embedding"), "dimensions"), &all);
    const hx_json *value = wanted && wanted < all ? hx_json_get(body->value, "dimensions") : NULL;
    return hx_exchange_set_option(body->exchange, "dimensions", value, NULL);
}

static hearth_error *embed(hx_exchange *exchange, hx_task *task, const char *defaults) {
    /* Tools send one set of options with every request, and Ollama's values for these are not always ours. */
    static const char *const of_chats[] = {"seed", "stop", "top_k", NULL};
    const hx_field root = hx_field_body(exchange), *body = &root;
    hx_field options;
    HX_TRY(read_texts(exchange, task));
    HX_TRY(hx_model_choose(exchange, task->job, &task->model));
    HX_TRY(hearth_options_set_json(exchange->options, defaults));
    HX_TRY(hx_field_optional(body, "options", HX_JSON_OBJECT, &options));
    HX_TRY(hx_exchange_take_options(exchange, options.value, of_chats));
    HX_TRY(hx_exchange_set_option(exchange, "truncate", hx_json_get(body->value, "truncate"), NULL));
    HX_TRY(take_dimensions(body, task->model));
    return hx_task_run(exchange, task);
}

hearth_error *hx_ollama_embed(hx_exchange *exchange) {
    hx_json_writer *out = &exchange->json;
    hx_task task = {HX_JOB_EMBED, .field = "input"};
    double start = hx_seconds();
    HX_TRY(embed(exchange, &task, "{\"normalize\": true, \"truncate\": true}"));
    hx_json_begin_object(out, NULL);
    hx_json_put_text(out, "model", task.model->id);
    hx_json_begin_array(out, "embeddings");
    for (size_t i = 0; i < task.count; i++)
        hx_task_put_row(out, NULL, &task, i);
    hx_json_end_array(out);
    hx_ollama_put_duration(out, "total_duration", hx_seconds() - start);
    hx_ollama_put_duration(out, "load_duration", task.wait_seconds);
    hx_json_put_uint(out, "prompt_eval_count", task.tokens);
    hx_json_end_object(out);
    return hx_exchange_reply_json(exchange);
}

hearth_error *hx_ollama_embeddings(hx_exchange *exchange) {
    hx_task task = {HX_JOB_EMBED, .field = "prompt"};
    hx_field body = hx_field_body(exchange);
    HX_TRY(hx_field_optional(&body, task.field, HX_JSON_STRING, NULL));
    HX_TRY(embed(exchange, &task, "{\"normalize\": false, \"truncate\": true}"));
    hx_json_begin_object(&exchange->json, NULL);
    hx_task_put_row(&exchange->json, "embedding", &task, 0);
    hx_json_end_object(&exchange->json);
    return hx_exchange_reply_json(exchange);
}
