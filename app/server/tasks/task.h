/* Takes a request's texts through a model that embeds, reranks or classifies them. */
#ifndef HX_SERVER_TASKS_TASK_H
#define HX_SERVER_TASKS_TASK_H

#include "server/field.h"
#include "server/shelf.h"

typedef struct hx_task {
    hx_job job;
    const char *field; /* the member that holds the texts */
    hearth_string query;
    const hx_served_model *model;
    hearth_string *texts;
    size_t count;

    /* The results, in the exchange's arena. */
    size_t width, tokens;
    float *values;       /* [count][width] */
    const char **labels; /* [width], after classifying */
    double wait_seconds; /* in the queue and loading the model */
} hx_task;

/* Makes room for this many texts, unless they are more than a request may have. */
hearth_error *hx_task_reserve(hx_exchange *exchange, hx_task *task, size_t count);
/* Reads the member `field`: a string, or an array of them. */
hearth_error *hx_task_read_texts(hx_exchange *exchange, hx_task *task);
/* Runs under the exchange's options. One text that cannot be run fails the request, by its index. */
hearth_error *hx_task_run(hx_exchange *exchange, hx_task *task);
void hx_task_put_row(hx_json_writer *out, const char *key, const hx_task *task, size_t row);

#endif
