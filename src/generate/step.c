#include "generate/step.h"

#include <string.h>

#include "exec/profile.h"
#include "generate/states.h"

enum {
    TABLE_STEP = 64,       /* the page table widens by this, so a decode step rarely changes the plan */
    NODES_PER_CHECK = 8,   /* a long step looks for cancellation this often */
    UNINTERRUPTED_ROWS = 8 /* and one of up to this many tokens never */
};

typedef struct step_size {
    size_t rows, sequences, pages, wanted;
} step_size;

/* The request's first position in this step whose logits are wanted; its end if there is none. */
static size_t first_wanted(const hx_request *request) {
    size_t start = request->sequence->computed;
    return HX_MIN(HX_MAX(request->first_wanted, start), start + request->step_tokens);
}

static size_t wanted_count(const hx_request *request) {
    return request->sequence->computed + request->step_tokens - first_wanted(request);
}

static step_size measure(const hx_request *requests) {
    step_size size = {0};
    for (const hx_request *request = requests; request; request = request->next_in_step) {
        size.rows += request->step_tokens;
        size.sequences++;
        size.pages = HX_MAX(size.pages, hx_round_up(request->sequence->page_count, TABLE_STEP));
        size.wanted += wanted_count(request);
    }
    return size;
}

static hearth_error *shape_plan(hx_plan *plan, step_size size) {
    hx_shape rows = hx_vector(size.rows);
    const hx_shape shapes[HX_DECODER_INPUT_COUNT] = {
        [HX_DECODER_TOKENS] = rows,
        [HX_DECODER_POSITIONS] = rows,
        [HX_DECODER_SEQUENCES] = rows,
        [HX_DECODER_LENGTHS] = rows,
        [HX_DECODER_PAGE_TABLE] = hx_matrix(size.sequences, size.pages * HX_PAGE_KINDS),
        [HX_DECODER_ADAPTERS] = hx_matrix(size.rows, 1),
        [HX_DECODER_STATES] = hx_matrix(size.sequences, HX_STATE_FIELDS),
        [HX_DECODER_WANTED_ROWS] = hx_vector(size.wanted),
    };
    return hx_plan_shape(plan, shapes);
}

hearth_error *hx_step_bytes(const hx_decoder *decoder, size_t tokens, size_t *bytes) {
    hx_plan plan;
    hearth_error *error = hx_plan_create(&decoder->graph, NULL, &plan);
    if (!error)
        error = shape_plan(&plan, (step_size){tokens, 1, TABLE_STEP, 1});
    *bytes = plan.size;
    hx_plan_free(&plan);
    return error;
}

static void fill_inputs(const hx_request *requests, step_size size, int32_t *const inputs[HX_DECODER_INPUT_COUNT]) {
    size_t row = 0, index = 0, wanted = 0;
    for (const hx_request *request = requests; request; request = request->next_in_step, index++) {
        const hx_sequence *sequence = request->sequence;
        int32_t *pages = inputs[HX_DECODER_PAGE_TABLE] + index * size.pages * HX_PAGE_KINDS;
        memset(pages, 0, size.pages * sizeof *sequence->pages);
        memcpy(pages, sequence->pages, sequence->page_count * sizeof *sequence->pages);
        hx_states_describe(sequence, inputs[HX_DECODER_STATES] + index * HX_STATE_FIELDS);
        for (size_t position = sequence->computed; position < sequence->computed + request->step_tokens; position++) {
            inputs[HX_DECODER_TOKENS][row] = request->tokens[position];
            inputs[HX_DECODER_POSITIONS][row] = (int32_t)position;
            inputs[HX_DECODER_SEQUENCES][row] = (int32_t)index;
            inputs[HX_DECODER_LENGTHS][row] = (int32_t)request->whole_length;
            inputs[HX_DECODER_ADAPTERS][row] = (int32_t)request->adapter;
            if (position >= request->first_wanted)
                inputs[HX_DECODER_WANTED_ROWS][wanted++] = (int32_t)row;
            row++;
        }
    }
}

static hearth_error *upload_inputs(hx_stepper *stepper, const hx_request *requests, step_size size) {
    const hx_plan *plan = &stepper->plan;
    size_t starts[HX_DECODER_INPUT_COUNT + 1] = {0};
    for (size_t i = 0; i < HX_DECODER_INPUT_COUNT; i++)
        starts[i + 1] = starts[i] + hx_shape_count(&plan->tensors[plan->graph->inputs[i]].shape);
    if (!HX_RESERVE(stepper->staging, stepper->staging_capacity, starts[HX_DECODER_INPUT_COUNT]))
        return hx_no_memory();
    int32_t *inputs[HX_DECODER_INPUT_COUNT];
    for (size_t i = 0; i < HX_DECODER_INPUT_COUNT; i++)
        inputs[i] = stepper->staging + starts[i];
    fill_inputs(requests, size, inputs);
    for (size_t i = 0; i < HX_DECODER_INPUT_COUNT; i++) {
        const hx_tensor *input = &plan->tensors[plan->graph->inputs[i]];
        HX_TRY(plan->provider->calls->upload(plan->provider, input->data, inputs[i], hx_tensor_bytes(input)));
    }
    return NULL;
}

static hearth_error *download_logits(const hx_stepper *stepper, const hx_request *requests) {
    const hx_plan *plan = &stepper->plan;
    size_t vocabulary = stepper->decoder->vocabulary;
    const float *logits = plan->tensors[plan->graph->outputs[0]].data;
    for (const hx_request *request = requests; request; request = request->next_in_step) {
        size_t count = wanted_count(request) * vocabulary;
        if (!count)
            continue;
        float *target = request->logits + (first_wanted(request) - request->first_wanted) * vocabulary;
        HX_TRY(plan->provider->calls->download(plan->provider, target, logits, count * sizeof *logits));
        logits += count;
    }
    return NULL;
}

static bool are_all_cancelled(const hx_request *requests) {
    for (const hx_request *request = requests; request; request = request->next_in_step)
        if (!hx_is_cancelled(request))
            return false;
    return true;
}

hearth_error *hx_step(hx_stepper *stepper, const hx_request *requests, const hx_cache_view *cache) {
    hx_plan *plan = &stepper->plan;
    step_size size = measure(requests);
    HX_TRY(shape_plan(plan, size));
    HX_TRY(hx_plan_bind(plan));
    HX_TRY(upload_inputs(stepper, requests, size));
    hx_run run = {plan->tensors, .cache = cache,
                  .phase = size.rows > size.sequences ? HX_PHASE_PROMPT : HX_PHASE_DECODE,
                  .result = plan->graph->outputs};
    size_t nodes = plan->graph->node_count, stride = size.rows > UNINTERRUPTED_ROWS ? NODES_PER_CHECK : nodes;
    for (size_t first = 0; first < nodes; first += stride) {
        if (are_all_cancelled(requests))
            return hx_error(HEARTH_CANCELLED, "interrupted");
        HX_TRY(hx_provider_run(plan->provider, plan->graph->nodes + first, HX_MIN(stride, nodes - first), &run));
    }
    return download_logits(stepper, requests);
}
