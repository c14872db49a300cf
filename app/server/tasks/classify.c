/* /v1/classify, which answers as `hearth classify --json` does. */
#include "server/tasks/routes.h"
#include "server/tasks/task.h"

/* Every text's result repeats every label. */
enum { MOST_LABELS = 1000 };

static hearth_error *check_labels(hx_exchange *exchange) {
    hx_field body = hx_field_body(exchange), labels = hx_field_member(&body, "label");
    size_t count = hx_field_count(&labels);
    return count > MOST_LABELS ? hx_field_refuse(&labels, "has %zu labels; give at most %d", count, MOST_LABELS) : NULL;
}

static void put_result(hx_json_writer *out, const hx_task *task, const float *scores) {
    size_t best = 0;
    for (size_t i = 1; i < task->width; i++)
        if (scores[i] > scores[best])
            best = i;
    hx_json_begin_object(out, NULL);
    hx_json_put_text(out, "label", task->labels[best]);
    hx_json_put_float(out, "score", scores[best]);
    hx_json_begin_object(out, "scores");
    for (size_t i = 0; i < task->width; i++)
        hx_json_put_float(out, task->labels[i], scores[i]);
    hx_json_end_object(out);
    hx_json_end_object(out);
}

hearth_error *hx_route_classify(hx_exchange *exchange) {
    hx_task task = {HX_JOB_CLASSIFY, .field = "input"};
    HX_TRY(hx_task_read_texts(exchange, &task));
    HX_TRY(check_labels(exchange));
    HX_TRY(hx_exchange_take_options(exchange, exchange->body, NULL));
    HX_TRY(hx_model_choose(exchange, task.job, &task.model));
    HX_TRY(hx_task_run(exchange, &task));
    hx_json_begin_array(&exchange->json, NULL);
    for (size_t i = 0; i < task.count; i++) {
        put_result(&exchange->json, &task, task.values + i * task.width);
        HX_TRY(hx_exchange_check_size(exchange, task.field, "send fewer texts or shorter labels"));
    }
    hx_json_end_array(&exchange->json);
    return hx_exchange_reply_json(exchange);
}
