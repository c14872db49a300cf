/* One run of ONNX Runtime's session, which a cancellation ends early. */
#include "base/memory.h"
#include "delegate/values.h"

static const double SECONDS_BETWEEN_LOOKS = 0.01;

typedef struct call {
    const hx_delegate *delegate;
    hx_execution *execution;
    const char **names; /* of the inputs, then the outputs */
    OrtValue **values;  /* likewise */
    OrtRunOptions *options;
    hx_lock *lock; /* guards `has_ended` */
    bool has_ended;
} call;

static bool is_cancelled(const call *run) {
    return run->execution->cancelled && atomic_load(run->execution->cancelled);
}

static hearth_error *compute(const call *run) {
    const hx_delegate *delegate = run->delegate;
    size_t inputs = run->execution->graph->input_count;
    if (delegate->turn)
        hx_lock_acquire(delegate->turn);
    hearth_error *error =
        HX_ORT(&delegate->ort, Run, delegate->session, run->options, run->names, (const OrtValue *const *)run->values,
               inputs, run->names + inputs, run->execution->graph->output_count, run->values + inputs);
    if (delegate->turn)
        hx_lock_release(delegate->turn);
    return error;
}

/* A cancellation only sets a flag, so some thread must pass it on while the caller's is inside the library. */
static void watch(void *argument) {
    call *run = argument;
    hx_lock_acquire(run->lock);
    while (!run->has_ended && !is_cancelled(run))
        hx_lock_wait_for(run->lock, SECONDS_BETWEEN_LOOKS);
    if (!run->has_ended)
        hx_error_ignore(HX_ORT(&run->delegate->ort, RunOptionsSetTerminate, run->options));
    hx_lock_release(run->lock);
}

static hearth_error *compute_watched(call *run) {
    hx_thread *watcher;
    HX_TRY(hx_lock_create(&run->lock));
    HX_TRY(hx_thread_start(watch, run, &watcher));
    hearth_error *error = compute(run);
    hx_lock_acquire(run->lock);
    run->has_ended = true;
    hx_lock_wake_all(run->lock);
    hx_lock_release(run->lock);
    hx_thread_join(watcher);
    return error;
}

static hearth_error *perform(call *run) {
    const hx_ort *ort = &run->delegate->ort;
    hx_execution *execution = run->execution;
    const hx_graph *graph = execution->graph;
    for (size_t i = 0; i < graph->input_count; i++) {
        run->names[i] = graph->values[graph->inputs[i]].name;
        HX_TRY(hx_ort_value_of(run->delegate, &execution->run.tensors[graph->inputs[i]], &run->values[i]));
    }
    for (size_t i = 0; i < graph->output_count; i++)
        run->names[graph->input_count + i] = graph->values[graph->outputs[i]].name;
    HX_TRY(HX_ORT(ort, CreateRunOptions, &run->options));
    /* One token's step is short enough to wait for. */
    bool is_watched = execution->cancelled && execution->run.phase != HX_PHASE_DECODE;
    hearth_error *error = is_cancelled(run) ? NULL : is_watched ? compute_watched(run) : compute(run);
    if (is_cancelled(run)) {
        hearth_error_free(error);
        return hx_error(HEARTH_CANCELLED, "interrupted");
    }
    HX_TRY(error);
    for (size_t i = 0, at = graph->input_count; i < graph->output_count; i++, at++)
        HX_TRY(hx_error_context(hx_ort_read_value(ort, run->values[at], execution, graph->outputs[i]), "%.200s",
                                run->names[at]));
    return NULL;
}

hearth_error *hx_delegate_run(void *delegate, hx_execution *execution) {
    size_t count = execution->graph->input_count + execution->graph->output_count;
    call run = {delegate, execution, hx_alloc(count, sizeof(char *)), .values = hx_alloc(count, sizeof(OrtValue *))};
    const OrtApi *api = run.delegate->ort.api;
    hearth_error *error = run.names && run.values ? perform(&run) : hx_no_memory();
    for (size_t i = 0; run.values && i < count; i++)
        if (run.values[i])
            api->ReleaseValue(run.values[i]);
    if (run.options)
        api->ReleaseRunOptions(run.options);
    hx_lock_free(run.lock);
    hx_free(run.names);
    hx_free(run.values);
    return error;
}
