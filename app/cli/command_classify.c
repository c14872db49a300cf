#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "cli/image_file.h"
#include "cli/output.h"
#include "cli/progress.h"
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

/* `path` is that of an image, or NULL. */
static void show_row(hx_call *call, const hearth_rows *results, size_t index, const char *path) {
    size_t best = results->best[index];
    if (!call->json) {
        hx_print("%s\t%s%s%s\n", results->labels[best],
                 hx_format_float(results->values[index * results->width + best]).text, path ? "\t" : "",
                 path ? path : "");
        return;
    }
    hx_json_begin_object(&call->result, NULL);
    put_fields(&call->result, field_names, results, index);
    hx_json_end_object(&call->result);
}

static hearth_error *show(hx_call *call, __attribute__((unused)) const hearth_string *texts,
                          const hearth_rows *results) {
    hx_json_begin_array(&call->result, NULL);
    for (size_t i = 0; i < results->count; i++)
        show_row(call, results, i, NULL);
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

/* ---- Images: one at a time, since a decoded photo is large ---- */

typedef struct image_job {
    hx_call *call;
    hearth_model *model;
} image_job;

static hearth_error *fill_from_image(hx_row *const *batch, __attribute__((unused)) size_t count, void *user) {
    const image_job *job = user;
    hearth_rows *results;
    HX_TRY(hx_classify_image_file(job->model, batch[0]->text.data, job->call->options, &results));
    hearth_error *error = fill(results, 0, batch[0]);
    hearth_free(results);
    return error;
}

static hearth_error *show_images(hx_call *call, hearth_model *model) {
    const char **paths = hx_arena_alloc(&call->arena, call->flag_count + call->operand_count, sizeof *paths);
    size_t count = 0;
    if (!paths)
        return hx_no_memory();
    for (size_t i = 0; i < call->flag_count; i++)
        if (strcmp(call->flags[i].name, "image") == 0)
            paths[count++] = call->flags[i].value;
    for (size_t i = 1; i < call->operand_count; i++)
        paths[count++] = call->operands[i];
    if (!count)
        return hx_error(HEARTH_INVALID_INPUT, "this model takes images, not texts; name their files after it, or pipe "
                                              "a list of them to --file -");
    hx_json_begin_array(&call->result, NULL);
    for (size_t i = 0; i < count && !hx_print_failed(); i++) {
        hearth_rows *results;
        hx_progress_show("reading the images", i, count, HX_PROGRESS_ITEMS);
        HX_TRY(hx_classify_image_file(model, paths[i], call->options, &results));
        show_row(call, results, 0, count > 1 ? paths[i] : NULL);
        hearth_free(results);
    }
    hx_progress_clear();
    hx_json_end_array(&call->result);
    return NULL;
}

/* A run on no images refuses a wrong model or option before any file is blamed for it. */
static hearth_error *run_images(hx_call *call, hearth_model *model, hx_rows *rows) {
    hearth_rows *none;
    hx_rows_job job;
    HX_TRY(hearth_classify_images(model, NULL, 0, call->options, &none));
    hearth_error *error = rows ? describe(&call->arena, none, &job) : show_images(call, model);
    if (!error && rows)
        error = hx_rows_process(rows, &job, 1, fill_from_image, &(image_job){call, model});
    hearth_free(none);
    return error;
}

static hearth_error *classify(hx_call *call) {
    if (hx_flag_text(call, "image") && hx_flag_text(call, "file"))
        return hx_error(HEARTH_INVALID_INPUT, "name the images either with --image or in the rows of --file, not both");
    return hx_perform_text_task(call, &(hx_text_task){1, false, run, show, describe, fill, run_images});
}

static const hx_flag flags[] = {
    {"image", "FILE", "A JPEG or PNG file to label. Repeatable"}, HX_ROWS_FLAGS, HX_TRACE_FLAG, {0}};
static const char *const options[] = {"label", "aspect", "pooling", "prefix", "dimensions", "truncate", NULL};

const hx_command hx_command_classify = {
    .name = "classify",
    .usage = "MODEL [TEXT...]",
    .summary = "Label texts or images",
    .details = "A classifier has its own labels. Give an embedding or chat model yours, with --label for each.\n"
               "For an image model, each TEXT or row is the path of an image.\n",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .flags = flags,
    .task_options = options,
    .lists_model_options = true,
    .run = classify};
