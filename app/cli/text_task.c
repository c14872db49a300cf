#include "cli/text_task.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "cli/input.h"
#include "cli/locate.h"
#include "cli/output.h"
#include "cli/output_path.h"
#include "cli/progress.h"
#include "cli/system.h"

enum { BATCH_ROWS = 256 };

typedef struct performer {
    hx_call *call;
    const hx_text_task *task;
    hearth_model *model;
    hx_rows *rows;
    hearth_string *texts;
    size_t count;
    const char *last_notice;
} performer;

/* Each batch would repeat it. */
static void note_once(const char *message, void *user) {
    performer *p = user;
    if (p->last_notice && hx_string_is(hx_string_of(message), p->last_notice))
        return;
    p->last_notice = hx_arena_format(&p->call->arena, "%s", message);
    hx_note_callback(message, NULL);
}

static hearth_error *error_of_row(const hearth_rows *results, size_t index) {
    return results->errors[index] ? hx_error(results->statuses[index], "%s", results->errors[index]) : NULL;
}

/* ---- Operands and piped text ---- */

static hearth_error *check_output(const performer *p) {
    const char *path = hx_flag_text(p->call, "output");
    if (path && !(p->task->saves_matrix && hx_string_ends_with(hx_string_of(path), ".npy")))
        return hx_error(HEARTH_INVALID_INPUT, "--output is for many rows; add --file FILE, or %s",
                        p->task->saves_matrix ? "name a .npy file" : "drop it");
    return hx_check_output_path(p->call, "output", NULL);
}

static hearth_error *gather_texts(performer *p) {
    hx_call *call = p->call;
    const char *const *operands = call->operands + p->task->first_text;
    size_t given = call->operand_count - p->task->first_text;
    HX_TRY(check_output(p));
    p->count = HX_MAX(given, 1);
    if (!(p->texts = hx_arena_alloc(&call->arena, p->count, sizeof *p->texts)))
        return hx_no_memory();
    for (size_t i = 0; i < p->count; i++) {
        hx_string text = hx_string_of(given ? operands[i] : "");
        if (given ? hx_names_stdin(operands[i]) : !hx_system_is_terminal(HX_STDIN)) {
            HX_TRY(hx_read_text(&call->arena, "-", &text));
            text = hx_string_trim(text);
        }
        p->texts[i] = (hearth_string){text.data, text.size};
    }
    if (!given && !p->texts->size)
        return hx_error(HEARTH_INVALID_INPUT, "there is no text; give one after %s, on stdin, or many with --file%s",
                        p->task->first_text == 1 ? "the model" : "the query",
                        p->task->run_images ? "; or name an image with --image" : "");
    return NULL;
}

static hearth_error *run_texts(const performer *p) {
    hearth_rows *results;
    const char *first = p->call->operand_count > p->task->first_text ? p->call->operands[p->task->first_text] : NULL;
    if (first && hx_path_kind_of(first) == HX_PATH_FILE)
        hx_note("taking \"%s\" as the text itself; to read that file, use --file", first);
    hx_progress_show("reading the texts", 0, 0, HX_PROGRESS_ITEMS);
    HX_TRY(p->task->run(p->call, p->model, p->texts, p->count, &results));
    hx_progress_clear();
    hearth_error *error = NULL;
    for (size_t i = 0; i < p->count && !error; i++)
        error =
            p->count == 1 ? error_of_row(results, i) : hx_error_context(error_of_row(results, i), "text %zu", i + 1);
    if (!error)
        error = p->task->show(p->call, p->texts, results);
    hearth_free(results);
    return error;
}

/* ---- Many rows ---- */

static hearth_error *run_batch(hx_row *const *batch, size_t count, void *user) {
    const performer *p = user;
    hearth_string texts[BATCH_ROWS] = {0};
    for (size_t i = 0; i < count; i++)
        texts[i] = (hearth_string){batch[i]->text.data, batch[i]->text.size};
    hearth_rows *results;
    HX_TRY(p->task->run(p->call, p->model, texts, count, &results));
    hearth_error *error = NULL;
    for (size_t i = 0; i < count && !error; i++)
        if (!(batch[i]->error = error_of_row(results, i)))
            error = p->task->fill(results, i, batch[i]);
    hearth_free(results);
    return error;
}

/* A run on no texts refuses wrong options before any row is blamed for them. */
static hearth_error *run_rows(performer *p) {
    hearth_rows *none;
    hx_rows_job job;
    HX_TRY(p->task->run(p->call, p->model, NULL, 0, &none));
    hearth_error *error = p->task->describe(&p->call->arena, none, &job);
    job.is_paced = true;
    if (!error)
        error = hx_rows_process(p->rows, &job, BATCH_ROWS, run_batch, p);
    hearth_free(none);
    return error;
}

static bool takes_images(hearth_model *model) {
    hearth_rows *none;
    hearth_error *error = hearth_classify_images(model, NULL, 0, NULL, &none);
    bool is_refused = hearth_error_status(error) == HEARTH_UNSUPPORTED;
    hearth_error_free(error);
    hearth_free(none);
    return !is_refused;
}

hearth_error *hx_perform_text_task(hx_call *call, const hx_text_task *task) {
    performer p = {call, .task = task};
    if (hx_flag_text(call, "file") && call->operand_count > task->first_text)
        return hx_error(HEARTH_INVALID_INPUT, "give the texts either as arguments or with --file, not both");
    HX_TRY(hx_rows_open(call, &p.rows));
    bool names_images = hx_flag_text(call, "image");
    hearth_error *error = p.rows ? NULL : names_images ? check_output(&p) : gather_texts(&p);
    if (!error)
        error = hx_open_model(call, &p.model, NULL);
    hearth_options_on_notice(call->options, note_once, &p);
    if (!error && task->run_images && (names_images || takes_images(p.model)))
        error = task->run_images(call, p.model, p.rows);
    else if (!error)
        error = p.rows ? run_rows(&p) : run_texts(&p);
    hearth_options_on_notice(call->options, hx_note_callback, NULL);
    return hx_close_model(call, p.model, hx_rows_close(p.rows, error));
}
