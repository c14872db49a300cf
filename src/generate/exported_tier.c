#include "generate/exported_tier.h"

#include <string.h>

#include "generate/decoder_inputs.h"
#include "tensor/encoding.h"

/* Where a past allows only one new token: beyond this many, one run from the start is quicker than a run for each. */
enum { MOST_SINGLE_STEPS = 16 };

typedef struct exported_tier {
    hx_tier tier;
    const hx_exported_decoder *decoder;
    hx_executor *executor;
    hx_budget *budget;
    size_t step_tokens;
} exported_tier;

/* A request on its way. */
typedef struct job {
    const exported_tier *tier;
    hx_request request;
    size_t next_wanted;  /* the logits before it are delivered */
    bool gives_last_row; /* the graph has shown that it gives no others */
    size_t start, end;   /* the tokens of this step */
    hx_execution *execution;
} job;

static void drop_pasts(const hx_exported_decoder *decoder, hx_held *pasts, hx_block_store *store) {
    for (size_t i = 0; pasts && i < decoder->past_count; i++) {
        hx_block_drop(store, pasts[i].block);
        pasts[i] = (hx_held){0};
    }
}

static void choose_step(job *work) {
    const hx_exported_decoder *decoder = work->tier->decoder;
    size_t count = work->request.count, start = work->request.sequence->computed, size = work->tier->step_tokens;
    if (decoder->one_token_after_past && count - start > MOST_SINGLE_STEPS && !work->gives_last_row)
        start = 0;
    if (decoder->one_token_after_past || !decoder->past_count)
        size = start ? 1 : count;
    work->start = start;
    work->end = HX_MIN(start + size, work->gives_last_row ? work->next_wanted + 1 : count);
    /* The graph picks LongRoPE's table by the length that it sees, so no step of a long sequence may end short. */
    if (work->request.variant.is_long)
        work->end = HX_MAX(work->end, decoder->long_above + 1);
}

/* After a rewind only the start of what is held counts. */
static hearth_error *set_past(const job *work, const hx_past_pair *pair, const hx_tensor *held) {
    hx_tensor *past = hx_execution_input(work->execution, pair->past);
    size_t length = held->shape.dims[pair->length_axis], outer = 1;
    *past = *held;
    if (length == work->start)
        return NULL;
    past->shape.dims[pair->length_axis] = work->start;
    HX_TRY(hx_execution_make(work->execution, work->execution->graph->inputs[pair->past], past->type, past->shape));
    for (size_t i = 0; i < pair->length_axis; i++)
        outer *= past->shape.dims[i];
    for (size_t i = 0; i < outer; i++) {
        size_t kept = hx_tensor_bytes(past) / outer, whole = hx_tensor_bytes(held) / outer;
        memcpy((uint8_t *)past->data + i * kept, (const uint8_t *)held->data + i * whole, kept);
    }
    return NULL;
}

static hearth_error *set_inputs(const job *work) {
    const hx_exported_decoder *decoder = work->tier->decoder;
    HX_TRY(
        hx_set_decoder_tokens(work->execution, decoder, work->request.tokens + work->start, work->end - work->start));
    for (size_t i = 0; work->start && i < decoder->past_count; i++)
        HX_TRY(set_past(work, &decoder->pasts[i], &work->request.sequence->pasts[i].tensor));
    return hx_complete_decoder_inputs(work->execution, decoder, work->end - HX_MIN(work->next_wanted, work->end - 1));
}

static hearth_error *refuse_output(const job *work, size_t port) {
    hx_value_id value = work->execution->graph->outputs[port];
    const hx_tensor *output = &work->execution->run.tensors[value];
    return hx_error(HEARTH_UNSUPPORTED,
                    "the decoder gives %s as %s %s for %zu tokens after %zu, which Hearth cannot generate with; run it "
                    "as a session",
                    work->execution->graph->values[value].name, hx_type_name(output->type),
                    hx_format_shape(&output->shape).text, work->end - work->start, work->start);
}

static hearth_error *hold_present(const job *work, const hx_past_pair *pair, hx_held *held) {
    const hx_graph *graph = work->execution->graph;
    const hx_tensor *present = &work->execution->run.tensors[graph->outputs[pair->present]];
    hx_shape expected = pair->empty;
    expected.dims[pair->length_axis] = work->end;
    if (present->type != graph->values[graph->inputs[pair->past]].tensor.type || present->type == HX_STRING ||
        !hx_shape_equal(&present->shape, &expected))
        return refuse_output(work, pair->present);
    return hx_execution_hold(work->execution, graph->outputs[pair->present], held);
}

/* The sequence has room for two sets, so that it keeps the old one unless all of the new one is there. */
static hearth_error *keep_presents(const job *work) {
    const hx_exported_decoder *decoder = work->tier->decoder;
    hx_sequence *sequence = work->request.sequence;
    hx_held *presents = sequence->pasts + decoder->past_count;
    hearth_error *error = NULL;
    for (size_t i = 0; i < decoder->past_count && !error; i++)
        error = hold_present(work, &decoder->pasts[i], &presents[i]);
    for (size_t i = 0; i < decoder->past_count && !error; i++) {
        hx_held past = sequence->pasts[i];
        sequence->pasts[i] = presents[i];
        presents[i] = past;
    }
    if (!error && decoder->past_count)
        hx_advance(&work->request, work->end);
    drop_pasts(decoder, presents, &work->execution->store);
    return error;
}

static hearth_error *run_step(job *work) {
    const hx_exported_decoder *decoder = work->tier->decoder;
    HX_TRY(set_inputs(work));
    work->execution->run.phase = work->end - work->start > 1 ? HX_PHASE_PROMPT : HX_PHASE_DECODE;
    HX_TRY(hx_execution_run(work->execution));
    const hx_tensor *logits = &work->execution->run.tensors[work->execution->graph->outputs[decoder->logits]];
    size_t rows = hx_rows(logits), width = decoder->vocabulary;
    if (!hx_type_is_float(logits->type) || hx_columns(logits) != width || rows > work->end - work->start)
        return refuse_output(work, decoder->logits);
    if (work->next_wanted < work->end - rows) {
        if (work->gives_last_row)
            return refuse_output(work, decoder->logits);
        work->gives_last_row = true;
        return NULL;
    }
    HX_TRY(keep_presents(work));
    for (; work->next_wanted < HX_MIN(work->end, work->request.count); work->next_wanted++) {
        size_t row = rows - (work->end - work->next_wanted);
        hx_dequantize(logits->type, (const uint8_t *)logits->data + hx_type_bytes(logits->type, row * width), width,
                      work->request.logits + (work->next_wanted - work->request.first_wanted) * width);
    }
    return NULL;
}

static void release_pasts(const exported_tier *tier, hx_sequence *sequence) {
    hx_block_store store = {.budget = tier->budget};
    drop_pasts(tier->decoder, sequence->pasts, &store);
    hx_block_store_empty(&store);
}

static hearth_error *serve(const exported_tier *tier, hx_request *request) {
    hx_sequence *sequence = request->sequence;
    job work = {tier, *request, .next_wanted = request->first_wanted};
    sequence->computed = hx_reusable(sequence, request);
    request->worked = request->count - sequence->computed;
    if (!sequence->computed)
        release_pasts(tier, sequence);
    if (!sequence->pasts)
        sequence->pasts = hx_alloc(tier->decoder->past_count, 2 * sizeof(hx_held));
    if (!sequence->pasts || !HX_RESERVE(sequence->tokens, sequence->token_capacity, request->whole_length))
        return hx_no_memory();
    hearth_error *error = NULL;
    while (!error && work.next_wanted < request->count) {
        choose_step(&work);
        HX_TRY(hx_execution_begin(tier->executor, &work.execution));
        work.execution->cancelled = request->cancelled;
        error = run_step(&work);
        hx_execution_end(work.execution);
    }
    return error;
}

static void compute(hx_tier *tier, hx_request *requests, size_t count) {
    for (size_t i = 0; i < count; i++)
        requests[i].error = serve((exported_tier *)tier, &requests[i]);
}

static void release(hx_tier *tier, hx_sequence *sequence) {
    release_pasts((exported_tier *)tier, sequence);
    hx_free(sequence->pasts);
    hx_free(sequence->tokens);
}

static void destroy(hx_tier *tier) {
    hx_free(tier);
}

hearth_error *hx_exported_tier_create(const hx_exported_decoder *decoder, hx_executor *executor, hx_budget *budget,
                                      size_t step_tokens, hx_tier **tier) {
    static const hx_tier_class calls = {compute, release, destroy};
    exported_tier *created = hx_alloc(1, sizeof *created);
    if (!created)
        return hx_no_memory();
    *created = (exported_tier){{&calls, decoder->long_above}, decoder, executor, budget, step_tokens};
    *tier = &created->tier;
    return NULL;
}
