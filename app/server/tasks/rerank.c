/* /v1/rerank, in Cohere's shape. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "server/tasks/routes.h"
#include "server/tasks/task.h"

typedef struct ranked {
    float score;
    size_t index;
} ranked;

static hearth_error *refuse_chunking(const hx_field *body) {
    hx_field fields;
    int64_t chunks = 1;
    HX_TRY(hx_field_optional(body, "rank_fields", HX_JSON_ARRAY, &fields));
    for (size_t i = 0; i < hx_field_count(&fields); i++)
        if (!hx_string_is(fields.value->items[i].text, "text"))
            return hx_field_refuse(&fields, "can only name \"text\"; join the other fields into it");
    HX_TRY(hx_field_integer(body, "max_chunks_per_doc", 1, INT32_MAX, &chunks));
    if (chunks > 1 || hx_json_get(body->value, "max_tokens_per_doc"))
        return hx_field_refuse_member(body, chunks > 1 ? "max_chunks_per_doc" : "max_tokens_per_doc",
                                      "is not supported; split long documents, or set \"truncate\" to drop their ends");
    return NULL;
}

static hearth_error *read_texts(const hx_field *body, hx_task *task) {
    hx_field query, documents;
    HX_TRY(hx_field_required(body, "query", HX_JSON_STRING, &query));
    HX_TRY(hx_field_required(body, task->field, HX_JSON_ARRAY, &documents));
    task->query = (hearth_string){query.value->text.data, query.value->text.size};
    HX_TRY(hx_task_reserve(body->exchange, task, documents.value->count));
    for (size_t i = 0; i < task->count; i++) {
        const hx_json *document = &documents.value->items[i];
        const hx_json *text = hx_json_is(document, HX_JSON_OBJECT) ? hx_json_get(document, "text") : document;
        if (!hx_json_is(text, HX_JSON_STRING))
            return hx_refuse(body->exchange, 400, task->field,
                             "documents[%zu] must be a string, or an object with a string \"text\"", i);
        task->texts[i] = (hearth_string){text->text.data, text->text.size};
    }
    return NULL;
}

static int best_first(const void *first, const void *second) {
    const ranked *a = first, *b = second;
    if (a->score < b->score || a->score > b->score)
        return a->score < b->score ? 1 : -1;
    return (a->index > b->index) - (a->index < b->index);
}

/* Cohere's scores run from 0 to 1. Ours are a cross-encoder's logit or an embedding model's cosine. */
static float relevance_of(const hx_task *task, float score) {
    bool is_cosine = hx_json_get(task->model->description, "embedding");
    return is_cosine ? fminf(fmaxf((1 + score) / 2, 0), 1) : 1 / (1 + expf(-score));
}

static void put_document(hx_json_writer *out, const hx_json *document) {
    if (hx_json_is(document, HX_JSON_OBJECT)) {
        hx_json_put_tree(out, "document", document);
        return;
    }
    hx_json_begin_object(out, "document");
    hx_json_put_tree(out, "text", document);
    hx_json_end_object(out);
}

/* `documents` is NULL unless they are to be returned. */
static hearth_error *reply(hx_exchange *exchange, const hx_task *task, size_t top, const hx_json *documents) {
    hx_json_writer *out = &exchange->json;
    ranked *order = hx_arena_alloc(&exchange->arena, task->count, sizeof *order);
    if (!order)
        return hx_no_memory();
    for (size_t i = 0; i < task->count; i++)
        order[i] = (ranked){task->values[i], i};
    qsort(order, task->count, sizeof *order, best_first);

    hx_json_begin_object(out, NULL);
    hx_json_put_text(out, "model", task->model->id);
    hx_json_begin_array(out, "results");
    for (size_t i = 0; i < HX_MIN(top, task->count); i++) {
        hx_json_begin_object(out, NULL);
        hx_json_put_uint(out, "index", order[i].index);
        hx_json_put_float(out, "relevance_score", relevance_of(task, order[i].score));
        hx_json_put_float(out, "score", order[i].score);
        if (documents)
            put_document(out, &documents->items[order[i].index]);
        hx_json_end_object(out);
    }
    hx_json_end_array(out);
    hx_json_begin_object(out, "meta");
    hx_json_begin_object(out, "tokens");
    hx_json_put_uint(out, "input_tokens", task->tokens);
    hx_json_end_object(out);
    hx_json_end_object(out);
    hx_json_end_object(out);
    return hx_exchange_reply_json(exchange);
}

hearth_error *hx_route_rerank(hx_exchange *exchange) {
    const hx_field root = hx_field_body(exchange), *body = &root;
    hx_task task = {HX_JOB_RERANK, .field = "documents"};
    int64_t top = INT32_MAX;
    bool returns_documents = false;
    HX_TRY(read_texts(body, &task));
    HX_TRY(refuse_chunking(body));
    HX_TRY(hx_field_integer(body, "top_n", 1, INT32_MAX, &top));
    HX_TRY(hx_field_flag(body, "return_documents", &returns_documents));
    HX_TRY(hx_exchange_take_options(exchange, exchange->body, NULL));
    HX_TRY(hx_model_choose(exchange, task.job, &task.model));
    HX_TRY(hx_task_run(exchange, &task));
    return reply(exchange, &task, (size_t)top, returns_documents ? hx_json_get(body->value, task.field) : NULL);
}
