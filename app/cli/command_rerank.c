#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "cli/output.h"
#include "cli/text_task.h"

static hearth_error *run(const hx_call *call, hearth_model *model, const hearth_string *texts, size_t count,
                         hearth_rows **results) {
    const char *query = call->operands[1];
    return hearth_rerank(model, (hearth_string){query, strlen(query)}, texts, count, call->options, results);
}

static hearth_error *show(hx_call *call, const hearth_string *texts, const hearth_rows *results) {
    hx_json_begin_array(&call->result, NULL);
    for (size_t rank = 0; rank < results->count; rank++) {
        size_t index = results->order[rank];
        if (!call->json)
            hx_print("%s\t%.*s\n", hx_format_float(results->values[index]).text, (int)texts[index].size,
                     texts[index].data);
        hx_json_begin_object(&call->result, NULL);
        hx_json_put_uint(&call->result, "index", index);
        hx_json_put_float(&call->result, "score", results->values[index]);
        hx_json_end_object(&call->result);
    }
    hx_json_end_array(&call->result);
    return NULL;
}

static hearth_error *describe(__attribute__((unused)) hx_arena *arena, __attribute__((unused)) const hearth_rows *none,
                              hx_rows_job *job) {
    static const hx_row_field field = {.name = "score"};
    *job = (hx_rows_job){&field, 1, .json = HX_ROWS_LIST};
    return NULL;
}

static hearth_error *fill(const hearth_rows *results, size_t index, hx_row *row) {
    hx_json_put_float(&row->result, NULL, results->values[index]);
    return NULL;
}

typedef struct scored_row {
    double score;
    size_t place;
    const hx_json *item;
} scored_row;

static int best_first(const void *first, const void *second) {
    const scored_row *a = first, *b = second;
    if (a->score < b->score || a->score > b->score)
        return a->score < b->score ? 1 : -1;
    return (a->place > b->place) - (a->place < b->place);
}

/* Rows stream in their own order, but the list that --json holds can be ranked. Failed rows go last. */
static hearth_error *rank_result(hx_call *call) {
    hx_json_reader reader;
    hx_json_reader_start(&reader, call->result.buffer.data, call->result.buffer.size);
    hx_json_next(&reader);
    scored_row *rows = NULL;
    size_t count = 0, capacity = 0;
    /* One by one, since together they may be more than a tree can hold. */
    for (const hx_json *item; (item = hx_json_read_tree(&reader, hx_json_next(&reader), &call->arena)); count++) {
        if (!HX_RESERVE(rows, capacity, count + 1)) {
            reader.error = hx_no_memory();
            break;
        }
        rows[count] = (scored_row){-INFINITY, count, item};
        hx_json_double(hx_json_get(item, "score"), &rows[count].score);
    }
    if (count)
        qsort(rows, count, sizeof *rows, best_first);
    hx_json_writer ranked = {0};
    hx_json_begin_array(&ranked, NULL);
    for (size_t i = 0; i < count; i++)
        hx_json_put_tree(&ranked, NULL, rows[i].item);
    hx_json_end_array(&ranked);
    hx_free(rows);
    hearth_error *error = hx_json_reader_finish(&reader);
    hx_buffer_free(&call->result.buffer);
    call->result = ranked;
    return error ? error : hx_buffer_check(&ranked.buffer);
}

static hearth_error *rerank(hx_call *call) {
    hearth_error *error = hx_perform_text_task(call, &(hx_text_task){2, false, run, show, describe, fill, NULL});
    bool has_list = hx_flag_text(call, "file") && call->result.buffer.size && call->result.buffer.data[0] == '[';
    hearth_error *failure = has_list ? rank_result(call) : NULL;
    if (!failure)
        return error;
    call->result_stands = false;
    hearth_error_free(error);
    return failure;
}

static const hx_flag flags[] = {HX_ROWS_FLAGS, HX_TRACE_FLAG, {0}};
static const char *const options[] = {"pooling", "prefix", "dimensions", "truncate", NULL};

const hx_command hx_command_rerank = {.name = "rerank",
                                      .usage = "MODEL QUERY [TEXT...]",
                                      .summary = "Order texts by their relevance to a query",
                                      .details =
                                          "The score is a cross-encoder's logit, or an embedding model's cosine.\n"
                                          "The rows of --file keep their order, except with --json.\n",
                                      .min_operands = 2,
                                      .max_operands = SIZE_MAX,
                                      .flags = flags,
                                      .task_options = options,
                                      .lists_model_options = true,
                                      .run = rerank};
