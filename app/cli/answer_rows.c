/* Each worker thread answers a row at a time with a request of its own, and the library batches their steps. The
 * main thread reads ahead and writes the rows in order. */
#include "cli/answer_rows.h"

#include "base/memory.h"
#include "base/options.h"
#include "base/os/thread.h"
#include "cli/output.h"
#include "cli/sequences.h"
#include "cli/service_flags.h"

/* The window is how far the others may get ahead of one long answer. */
enum { DEFAULT_WORKERS = 8, MOST_WORKERS = 64, WINDOW = 4 * MOST_WORKERS, MOST_FIELDS = 6 };

typedef struct queue {
    const hx_answerer *first;
    hx_lock *lock;
    hx_row *rows[WINDOW];
    bool is_done[WINDOW];
    size_t written, taken, read; /* counts of rows, each at most the next */
    bool is_closed;
} queue;

typedef struct worker {
    queue *queue;
    hx_call call; /* as with --json, so that nothing is printed */
    hx_answerer answerer;
    hx_thread *thread;
} worker;

static bool has_logprobs(const hx_answerer *answerer) {
    return hx_option_is_set(answerer->call->options, HX_OPTION_LOGPROBS);
}

static bool has_sequences(const hx_answerer *answerer) {
    return hx_option_uint(answerer->call->options, HX_OPTION_NUM_RETURN_SEQUENCES) > 1;
}

static hearth_error *answer_row(worker *w, hx_row *row) {
    hx_answerer *answerer = &w->answerer;
    const char *instruction = w->call.operands[1];
    const char *prompt = instruction ? hx_arena_format(&row->arena, "%s\n\n%s", instruction, row->text.data) : "";
    if (!prompt)
        return hx_no_memory();
    /* Having no room to spare, the copy moves to the row's arena when it grows. */
    answerer->conversation = w->queue->first->conversation;
    answerer->conversation.arena = &row->arena;
    answerer->conversation.capacity = answerer->conversation.count;
    hearth_error *error = hx_answer(answerer, instruction ? hx_string_of(prompt) : row->text);
    /* The budget fails only a row that would not fit alone. */
    if (hearth_error_status(error) == HEARTH_OUT_OF_MEMORY && hx_option_is_set(w->call.options, HX_OPTION_MEMORY)) {
        hearth_error *too_long = hx_error(HEARTH_CONTEXT_EXCEEDED, "%s", hearth_error_message(error));
        hearth_error_free(error);
        return too_long;
    }
    HX_TRY(error);
    hx_json_put_string(&row->result, NULL, (hx_string){hx_buffer_text(&answerer->text), answerer->text.size});
    hx_json_put_text(&row->result, NULL, answerer->result.finish_reason);
    if (hx_may_be_remote(answerer->call))
        hx_json_put_text(&row->result, NULL, hearth_request_source(answerer->request));
    const hearth_answer *best = hx_next_best(answerer->request, NULL);
    if (answerer->conversation.tools)
        hx_tool_calls_put_json(&row->result, NULL, best);
    if (has_logprobs(answerer))
        hx_logprobs_put_json(&row->result, NULL, answerer->request, best);
    if (has_sequences(answerer))
        hx_sequences_put_json(&row->result, NULL, answerer->request);
    return NULL;
}

static void work(void *argument) {
    worker *w = argument;
    queue *q = w->queue;
    hx_lock_acquire(q->lock);
    while (!q->is_closed) {
        if (q->taken == q->read) {
            hx_lock_wait(q->lock);
            continue;
        }
        size_t place = q->taken++ % WINDOW;
        hx_row *row = q->rows[place];
        hx_lock_release(q->lock);
        if (!row->error)
            row->error = answer_row(w, row);
        hx_lock_acquire(q->lock);
        q->is_done[place] = true;
        hx_lock_wake_all(q->lock);
    }
    hx_lock_release(q->lock);
}

static hearth_error *read_next(queue *q, hx_rows *rows, bool *has_ended) {
    hx_row *row;
    HX_TRY(hx_rows_read(rows, &row));
    *has_ended = !row;
    hx_lock_acquire(q->lock);
    q->rows[q->read % WINDOW] = row;
    q->is_done[q->read % WINDOW] = false;
    q->read += row != NULL;
    hx_lock_wake_all(q->lock);
    hx_lock_release(q->lock);
    return NULL;
}

static hearth_error *write_next(queue *q, hx_rows *rows, const hx_rows_job *job) {
    size_t place = q->written++ % WINDOW;
    hx_lock_acquire(q->lock);
    while (!q->is_done[place])
        hx_lock_wait(q->lock);
    hx_lock_release(q->lock);
    hx_row *row = q->rows[place];
    hearth_error *error = row->error;
    if (error && !hx_is_row_error(error))
        row->error = NULL;
    else
        error = hx_rows_write(rows, job, &row, 1);
    hx_row_free(row);
    return error;
}

static hearth_error *stream(queue *q, hx_rows *rows) {
    hx_row_field *fields = hx_arena_alloc(&q->first->call->arena, MOST_FIELDS, sizeof *fields);
    if (!fields)
        return hx_no_memory();
    hx_rows_job job = {fields, .json = HX_ROWS_LIST};
    fields[job.field_count++].name = "text";
    fields[job.field_count++].name = "finish_reason";
    if (hx_may_be_remote(q->first->call))
        fields[job.field_count++].name = "source";
    if (q->first->conversation.tools)
        fields[job.field_count++].name = "tool_calls";
    if (has_logprobs(q->first))
        fields[job.field_count++].name = "logprobs";
    if (has_sequences(q->first))
        fields[job.field_count++].name = "sequences";
    HX_TRY(hx_rows_write(rows, &job, NULL, 0));
    for (bool has_ended = false; (!has_ended || q->written < q->read) && !hx_print_failed();) {
        bool has_room = !has_ended && q->read - q->written < WINDOW;
        HX_TRY(has_room ? read_next(q, rows, &has_ended) : write_next(q, rows, &job));
    }
    return NULL;
}

static hearth_error *start_worker(queue *q, worker *w) {
    const hx_answerer *first = q->first;
    *w = (worker){q, .call = *first->call, .answerer = *first};
    w->call.json = true;
    w->answerer.call = &w->call;
    w->answerer.request = NULL;
    HX_TRY(hx_answerer_renew(&w->answerer));
    return hx_thread_start(work, w, &w->thread);
}

static void stop_workers(queue *q, worker *workers, size_t count) {
    hx_lock_acquire(q->lock);
    q->is_closed = true;
    hx_lock_wake_all(q->lock);
    hx_lock_release(q->lock);
    for (worker *w = workers; w < workers + count; w++)
        if (w->thread)
            hearth_request_cancel(w->answerer.request);
    for (worker *w = workers; w < workers + count; w++) {
        if (w->thread)
            hx_thread_join(w->thread);
        hearth_request_free(w->answerer.request);
        hx_buffer_free(&w->answerer.text);
    }
    while (q->written < q->read)
        hx_row_free(q->rows[q->written++ % WINDOW]);
}

hearth_error *hx_answer_rows(hx_answerer *answerer, hx_rows *rows) {
    size_t count = DEFAULT_WORKERS;
    HX_TRY(hx_flag_count(answerer->call, "parallel", 1, MOST_WORKERS, &count));
    HX_TRY(hx_answerer_open(answerer));
    worker *workers = hx_arena_alloc(&answerer->call->arena, count, sizeof *workers);
    if (!workers)
        return hx_no_memory();
    queue q = {.first = answerer};
    HX_TRY(hx_lock_create(&q.lock));
    hearth_error *error = NULL;
    for (size_t i = 0; i < count && !error; i++)
        error = start_worker(&q, &workers[i]);
    if (!error)
        error = stream(&q, rows);
    stop_workers(&q, workers, count);
    hx_lock_free(q.lock);
    return error;
}
