#include "server/tasks/task.h"

#include <string.h>

#include "base/memory.h"
#include "base/os/machine.h"

enum {
    MOST_TEXTS = 10000,
    TEXTS_AT_ONCE = 32 /* a client that has left is noticed between two such calls */
};

hearth_error *hx_task_reserve(hx_exchange *exchange, hx_task *task, size_t count) {
    if (count > MOST_TEXTS)
        return hx_refuse(exchange, 400, task->field, "%s has %zu texts; send at most %d at a time", task->field, count,
                         MOST_TEXTS);
    task->count = count;
    task->texts = hx_arena_alloc(&exchange->arena, count, sizeof *task->texts);
    return task->texts ? NULL : hx_no_memory();
}

hearth_error *hx_task_read_texts(hx_exchange *exchange, hx_task *task) {
    const hx_json *given = hx_json_get(exchange->body, task->field);
    bool is_list = hx_json_is(given, HX_JSON_ARRAY);
    HX_TRY(hx_task_reserve(exchange, task, is_list ? given->count : 1));
    for (size_t i = 0; i < task->count; i++) {
        const hx_json *text = is_list ? &given->items[i] : given;
        if (!hx_json_is(text, HX_JSON_STRING))
            return hx_refuse(exchange, 400, task->field, "%s must be a string or an array of strings", task->field);
        task->texts[i] = (hearth_string){text->text.data, text->text.size};
    }
    return NULL;
}

static hearth_error *start_results(hx_arena *arena, hx_task *task, const hearth_rows *rows) {
    task->width = rows->width;
    task->values = hx_arena_alloc(arena, task->count, rows->width * sizeof *task->values);
    task->labels = hx_arena_alloc(arena, rows->width, sizeof *task->labels);
    if (!task->values || !task->labels)
        return hx_no_memory();
    for (size_t i = 0; rows->labels && i < rows->width; i++)
        if (!(task->labels[i] = hx_arena_format(arena, "%s", rows->labels[i])))
            return hx_no_memory();
    return NULL;
}

static hearth_error *keep_rows(hx_exchange *exchange, hx_task *task, size_t first, const hearth_rows *rows) {
    if (!first)
        HX_TRY(start_results(&exchange->arena, task, rows));
    for (size_t i = 0; i < rows->count; i++) {
        if (rows->errors[i])
            return hx_blame(exchange, task->field,
                            hx_error(rows->statuses[i], "%s[%zu]: %s", task->field, first + i, rows->errors[i]));
        memcpy(task->values + (first + i) * task->width, rows->values + i * task->width,
               task->width * sizeof *task->values);
        task->tokens += rows->tokens[i];
    }
    return NULL;
}

/* A text's error is its row's, so this is the query's, or an option's, whose name the library puts in backquotes. */
static hearth_error *blame(hx_exchange *exchange, const hx_task *task, hearth_error *error) {
    if (hx_refusal_of(exchange, error).status != 400)
        return error;
    if (task->job == HX_JOB_RERANK && hearth_error_status(error) == HEARTH_CONTEXT_EXCEEDED)
        return hx_blame(exchange, "query", error);
    hx_string rest = hx_string_of(hearth_error_message(error));
    hx_string_split(&rest, '`');
    hx_string name = hx_string_split(&rest, '`');
    return hx_blame(exchange, name.size ? hx_arena_strndup(&exchange->arena, name.data, name.size) : NULL, error);
}

static hearth_error *run_part(hx_exchange *exchange, hx_task *task, hearth_model *model, size_t first) {
    const hearth_string *texts = task->texts + first;
    size_t count = HX_MIN(task->count - first, TEXTS_AT_ONCE);
    hearth_rows *rows;
    HX_TRY(hx_exchange_check_client(exchange));
    const hearth_options *options = exchange->options;
    hearth_error *error = task->job == HX_JOB_RERANK  ? hearth_rerank(model, task->query, texts, count, options, &rows)
                          : task->job == HX_JOB_EMBED ? hearth_embed(model, texts, count, options, &rows)
                                                      : hearth_classify(model, texts, count, options, &rows);
    if (error)
        return blame(exchange, task, error);
    error = keep_rows(exchange, task, first, rows);
    hearth_free(rows);
    return error;
}

hearth_error *hx_task_run(hx_exchange *exchange, hx_task *task) {
    hearth_model *model;
    double start = hx_seconds();
    HX_TRY(hx_model_borrow(exchange, task->model, &model));
    task->wait_seconds = hx_seconds() - start;
    for (size_t first = 0; first < task->count; first += TEXTS_AT_ONCE)
        HX_TRY(run_part(exchange, task, model, first));
    hx_exchange_header(exchange, HX_SOURCE_HEADER, "local");
    return NULL;
}

void hx_task_put_row(hx_json_writer *out, const char *key, const hx_task *task, size_t row) {
    hx_json_begin_array(out, key);
    for (size_t i = 0; i < task->width; i++)
        hx_json_put_float(out, NULL, task->values[row * task->width + i]);
    hx_json_end_array(out);
}
