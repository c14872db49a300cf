#include "cli/npy.h"
#include "cli/output.h"
#include "cli/text_task.h"

static hearth_error *run(const hx_call *call, hearth_model *model, const hearth_string *texts, size_t count,
                         hearth_rows **results) {
    return hearth_embed(model, texts, count, call->options, results);
}

static void put_vector(hx_json_writer *out, const hearth_rows *results, size_t index) {
    hx_json_begin_array(out, NULL);
    for (size_t i = 0; i < results->width; i++)
        hx_json_put_float(out, NULL, results->values[index * results->width + i]);
    hx_json_end_array(out);
}

static hearth_error *print_vector(const hearth_rows *results, size_t index) {
    hx_json_writer line = {0};
    put_vector(&line, results, index);
    hearth_error *error = hx_buffer_check(&line.buffer);
    if (!error)
        hx_print("%s\n", line.buffer.data);
    hx_buffer_free(&line.buffer);
    return error;
}

static hearth_error *save(const char *path, const hearth_rows *results) {
    const int64_t shape[] = {(int64_t)results->count, (int64_t)results->width};
    return hx_npy_save(path, &(hearth_tensor){NULL, HEARTH_FLOAT32, 2, shape, results->values});
}

static hearth_error *show(hx_call *call, __attribute__((unused)) const hearth_string *texts,
                          const hearth_rows *results) {
    const char *path = hx_flag_text(call, "output");
    if (path)
        HX_TRY(save(path, results));
    hx_json_begin_object(&call->result, NULL);
    hx_json_begin_array(&call->result, "embeddings");
    for (size_t i = 0; i < results->count; i++)
        if (call->json)
            put_vector(&call->result, results, i);
        else if (!path)
            HX_TRY(print_vector(results, i));
    hx_json_end_array(&call->result);
    hx_json_end_object(&call->result);
    return NULL;
}

static hearth_error *describe(__attribute__((unused)) hx_arena *arena, __attribute__((unused)) const hearth_rows *none,
                              hx_rows_job *job) {
    static const hx_row_field field = {.name = "embedding"};
    *job = (hx_rows_job){&field, 1, .json = HX_ROWS_EMBEDDINGS};
    return NULL;
}

static hearth_error *fill(const hearth_rows *results, size_t index, hx_row *row) {
    return hx_row_put_vector(row, results->values + index * results->width, results->width);
}

static hearth_error *embed(hx_call *call) {
    return hx_perform_text_task(call, &(hx_text_task){1, true, run, show, describe, fill, NULL});
}

static const hx_flag flags[] = {HX_ROWS_FLAGS, HX_TRACE_FLAG, {0}};
static const char *const options[] = {"pooling", "normalize", "prefix", "dimensions", "truncate", NULL};

const hx_command hx_command_embed = {.name = "embed",
                                     .usage = "MODEL [TEXT...]",
                                     .summary = "Turn texts into vectors",
                                     .details = "An --output named *.npy gets a float32 matrix, a row for each text.\n",
                                     .min_operands = 1,
                                     .max_operands = SIZE_MAX,
                                     .flags = flags,
                                     .task_options = options,
                                     .lists_model_options = true,
                                     .run = embed};
