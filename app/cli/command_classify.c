#include "base/memory.h"
#include "base/number.h"
#include "cli/output.h"
#include "cli/text_task.h"

static const char *const field_names[] = {"label", "score", "scores"};

static hearth_error *run(const hx_call *call, hearth_model *model, const hearth_string *texts, size_t count,
                         hearth_rows **results) {
    return hearth_classify(model, texts, count, call->options, results);
}

/* `keys` has one for each field. */
static void put_fields(hx_json_writer *out, const char *const *keys, const hearth_rows *results, size_t index) {
    const float *scores = results->values + index * results->width;
    hx_json_put_text(out, keys[0], results->labels[results->best[index]]);
    hx_json_put_float(out, keys[1], scores[results->best[index]]);
    hx_json_begin_object(out, keys[2]);
    for (size_t i = 0; i < results->width; i++)
        hx_json_put_float(out, results->labels[i], scores[i]);
    hx_json_end_object(out);
}

static hearth_error *show(hx_call *call, __attribute__((unused)) const hearth_string *texts,
                          const hearth_rows *results) {
    hx_json_begin_array(&call->result, NULL);
    for (size_t i = 0; i < results->count; i++) {
        size_t best = results->best[i];
        if (!call->json) {
            hx_print("%s\t%s\n", results->labels[best],
                     hx_format_float(results->values[i * results->width + best]).text);
            continue;
        }
        hx_json_begin_object(&call->result, NULL);
        put_fields(&call->result, field_names, results, i);
        hx_json_end_object(&call->result);
    }
    hx_json_end_array(&call->result);
    return NULL;
}

static hearth_error *describe(hx_arena *arena, const hearth_rows *none, hx_rows_job *job) {
    const hx_row_field fields[] = {
        {.name = field_names[0]}, {.name = field_names[1]}, {field_names[2], none->labels, none->width}};
    *job = (hx_rows_job){hx_arena_copy(arena, fields, HX_COUNT(fields), sizeof *fields), HX_COUNT(fields),
                         .json = HX_ROWS_LIST};
    return job->fields ? NULL : hx_no_memory();
}

static hearth_error *fill(const hearth_rows *results, size_t index, hx_row *row) {
    static const char *const no_keys[HX_COUNT(field_names)] = {0};
    put_fields(&row->result, no_keys, results, index);
    return NULL;
}

static hearth_error *classify(hx_call *call) {
    return hx_perform_text_task(call, &(hx_text_task){1, false, run, show, describe, fill});
}

static const hx_flag flags[] = {HX_ROWS_FLAGS, {0}};
static const char *const options[] = {"label", "aspect", "prefix", "truncate", NULL};

const hx_command hx_command_classify = {
    .name = "classify",
    .usage = "MODEL [TEXT...]",
    .summary = "Label texts",
    .details = "A classifier has its own labels. Give an embedding or chat model yours, with --label for each.\n",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .flags = flags,
    .task_options = options,
    .lists_model_options = true,
    .run = classify};
