/* OpenAI's /v1/embeddings. */
#include <string.h>

#include "server/tasks/routes.h"
#include "server/tasks/task.h"

enum { MOST_INPUTS = 2048 };

/* Such ids are almost always of OpenAI's own tokenizer, and would give sound-looking vectors of another text. */
static hearth_error *refuse_tokens(const hx_field *body) {
    const hx_json *first = hx_json_get(body->value, "input");
    while (hx_json_is(first, HX_JSON_ARRAY) && first->count)
        first = first->items;
    if (first == hx_json_get(body->value, "input") || !hx_json_is(first, HX_JSON_NUMBER))
        return NULL;
    return hx_field_refuse_member(
        body, "input",
        "holds token ids, which differ from model to model; send the text itself (in LangChain, "
        "set check_embedding_ctx_length=False)");
}

static hearth_error *read_input(const hx_field *body, hx_task *task) {
    HX_TRY(refuse_tokens(body));
    HX_TRY(hx_task_read_texts(body->exchange, task));
    if (!task->count || task->count > MOST_INPUTS)
        return hx_refuse(body->exchange, 400, "input", "input has %zu texts; send 1 to %d", task->count, MOST_INPUTS);
    for (size_t i = 0; i < task->count; i++)
        if (!task->texts[i].size)
            return hx_refuse(body->exchange, 400, "input", "input[%zu] is an empty string", i);
    return NULL;
}

/* Of the values as little-endian float32. `text` has room for four characters for every three bytes. */
static hx_string to_base64(const float *values, size_t count, char *text) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint32_t pending = 0;
    size_t size = 0, bits = 0;
    for (size_t byte = 0; byte < count * sizeof *values; byte++) {
        uint32_t value;
        memcpy(&value, &values[byte / sizeof value], sizeof value);
        pending = pending << 8 | (value >> 8 * (byte % sizeof value) & 0xFF);
        for (bits += 8; bits >= 6; bits -= 6)
            text[size++] = digits[pending >> (bits - 6) & 0x3F];
    }
    if (bits)
        text[size++] = digits[pending << (6 - bits) & 0x3F];
    while (size % 4)
        text[size++] = '=';
    return (hx_string){text, size};
}

static hearth_error *reply(hx_exchange *exchange, const hx_task *task, bool in_base64) {
    hx_json_writer *out = &exchange->json;
    char *text = hx_arena_alloc(&exchange->arena, task->width * sizeof *task->values / 3 + 1, 4);
    if (!text)
        return hx_no_memory();
    hx_json_begin_object(out, NULL);
    hx_json_put_text(out, "object", "list");
    hx_json_begin_array(out, "data");
    for (size_t i = 0; i < task->count; i++) {
        hx_json_begin_object(out, NULL);
        hx_json_put_text(out, "object", "embedding");
        hx_json_put_uint(out, "index", i);
        if (in_base64)
            hx_json_put_string(out, "embedding", to_base64(task->values + i * task->width, task->width, text));
        else
            hx_task_put_row(out, "embedding", task, i);
        hx_json_end_object(out);
    }
    hx_json_end_array(out);
    hx_json_put_text(out, "model", task->model->id);
    hx_json_begin_object(out, "usage");
    hx_json_put_uint(out, "prompt_tokens", task->tokens);
    hx_json_put_uint(out, "total_tokens", task->tokens);
    hx_json_end_object(out);
    hx_json_end_object(out);
    return hx_exchange_reply_json(exchange);
}

hearth_error *hx_route_embeddings(hx_exchange *exchange) {
    const hx_field root = hx_field_body(exchange), *body = &root;
    hx_task task = {HX_JOB_EMBED, .field = "input"};
    HX_TRY(read_input(body, &task));
    HX_TRY(hx_field_one_of(body, "encoding_format", "float, base64"));
    HX_TRY(hx_exchange_take_options(exchange, exchange->body, NULL));
    HX_TRY(hx_model_choose(exchange, task.job, &task.model));
    HX_TRY(hx_task_run(exchange, &task));
    return reply(exchange, &task, hx_field_says(body, "encoding_format", "base64"));
}
