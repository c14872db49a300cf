#include "cli/benchmark.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/os/machine.h"
#include "base/os/thread.h"
#include "cli/locate.h"
#include "cli/progress.h"

enum { MAX_BATCH = 256, MAX_REPEAT = 1000, WARM_UP_PROMPT = 32, WARM_UP_STEPS = 2 };

/* Whatever the flags and the model's files say, each step is one greedy token and nothing ends a run early. */
static const char plain_search[] =
    "{\"do_sample\": false, \"temperature\": 0, \"repetition_penalty\": 1, \"stop\": null,"
    " \"ignore_eos\": true, \"max_tokens\": null, \"max_length\": null, \"num_beams\": 1,"
    " \"num_return_sequences\": 1, \"speculate\": false, \"cache_prompt\": false}";

/* One sequence of the batch, and its work in the part being timed. */
typedef struct hx_lane {
    hearth_generator *generator;
    size_t steps; /* tokens to choose; 0 only runs the model over those appended */
    hx_thread *thread;
    hearth_error *error;
} lane;

/* No two calls give the same ids, so no run can reuse another's work. */
static hearth_error *append_random(hx_benchmark *bench, hearth_generator *generator, size_t count) {
    int32_t *tokens = hx_alloc(count, sizeof *tokens);
    if (!tokens)
        return hx_no_memory();
    for (size_t i = 0; i < count; i++)
        tokens[i] = (int32_t)(hx_mix(++bench->draws) % bench->vocabulary_size);
    hearth_error *error = hearth_generator_append(generator, tokens, count);
    hx_free(tokens);
    return error;
}

static void run_lane(void *argument) {
    lane *own = argument;
    const float *logits;
    size_t count;
    if (!own->steps)
        own->error = hearth_generator_logits(own->generator, &logits, &count);
    for (size_t step = 0; step < own->steps && !own->error; step++)
        own->error = hearth_generator_next(own->generator, NULL);
}

static hearth_error *run_lanes(hx_benchmark *bench) {
    lane *lanes = bench->lanes;
    for (size_t i = 1; i < bench->batch; i++) {
        hearth_error *error = hx_thread_start(run_lane, &lanes[i], &lanes[i].thread);
        if (error)
            lanes[i].error = error;
    }
    run_lane(&lanes[0]);
    hearth_error *first_error = NULL;
    for (lane *own = lanes; own < lanes + bench->batch; own++) {
        if (own->thread)
            hx_thread_join(own->thread);
        if (first_error)
            hearth_error_free(own->error);
        else
            first_error = own->error;
        *own = (lane){.generator = own->generator};
    }
    return first_error;
}

/* Cuts every sequence back to `kept` tokens, appends `appended`, and times the model on them and on `steps` choices. */
static hearth_error *measure(hx_benchmark *bench, size_t kept, size_t appended, size_t steps, double *rate) {
    for (lane *own = bench->lanes; own < bench->lanes + bench->batch; own++) {
        HX_TRY(hearth_generator_rewind(own->generator, kept));
        HX_TRY(append_random(bench, own->generator, appended));
        own->steps = steps;
    }
    double start = hx_seconds();
    HX_TRY(run_lanes(bench));
    *rate = (double)(bench->batch * (steps ? steps : appended)) / (hx_seconds() - start);
    return NULL;
}

/* Decoding starts from one appended token, so that each of its steps runs the model on exactly one. */
static hearth_error *run_once(hx_benchmark *bench, size_t prompt_tokens, size_t new_tokens, size_t run) {
    if (prompt_tokens)
        HX_TRY(measure(bench, bench->depth, prompt_tokens, 0, &bench->prompt_rates[run]));
    return new_tokens ? measure(bench, bench->depth, 1, new_tokens, &bench->decode_rates[run]) : NULL;
}

static hearth_error *run_all(hx_call *call, hearth_model *model, hx_benchmark *bench) {
    size_t context, needed = bench->depth + HX_MAX(bench->prompt_tokens, bench->new_tokens + 1);
    for (size_t i = 0; i < bench->batch; i++)
        HX_TRY(hearth_generator_create(model, call->options, &bench->lanes[i].generator));
    HX_TRY(hx_model_count(model, "context_length", &context));
    HX_TRY(hx_model_count(model, "vocabulary_size", &bench->vocabulary_size));
    if (needed > context)
        return hx_error(HEARTH_CONTEXT_EXCEEDED,
                        "the benchmark needs %zu tokens, but the model's context holds %zu; lower --depth, "
                        "--prompt-tokens or --new-tokens",
                        needed, context);

    hx_progress_show("warming up", 0, 0, HX_PROGRESS_ITEMS);
    double unused;
    if (bench->depth)
        HX_TRY(measure(bench, 0, bench->depth, 0, &unused));
    HX_TRY(run_once(bench, HX_MIN(bench->prompt_tokens, WARM_UP_PROMPT), HX_MIN(bench->new_tokens, WARM_UP_STEPS), 0));
    for (size_t run = 0; run < bench->repeat; run++) {
        hx_progress_show("timing runs", run, bench->repeat, HX_PROGRESS_ITEMS);
        HX_TRY(run_once(bench, bench->prompt_tokens, bench->new_tokens, run));
    }
    return NULL;
}

static int compare_values(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

double hx_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_values);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

hearth_error *hx_benchmark_plan(const hx_call *call, hx_benchmark *bench) {
    *bench = (hx_benchmark){.prompt_tokens = 512, .new_tokens = 128, .batch = 1, .repeat = 3};
    HX_TRY(hx_flag_count(call, "prompt-tokens", 0, INT32_MAX, &bench->prompt_tokens));
    HX_TRY(hx_flag_count(call, "new-tokens", 0, INT32_MAX, &bench->new_tokens));
    HX_TRY(hx_flag_count(call, "depth", 0, INT32_MAX, &bench->depth));
    HX_TRY(hx_flag_count(call, "batch", 1, MAX_BATCH, &bench->batch));
    HX_TRY(hx_flag_count(call, "repeat", 1, MAX_REPEAT, &bench->repeat));
    return NULL;
}

static hearth_error *prepare(hx_call *call, hx_benchmark *bench) {
    bench->lanes = hx_arena_alloc(&call->arena, bench->batch, sizeof *bench->lanes);
    bench->prompt_rates = hx_arena_alloc(&call->arena, bench->repeat, sizeof(double));
    bench->decode_rates = hx_arena_alloc(&call->arena, bench->repeat, sizeof(double));
    if (!bench->lanes || !bench->prompt_rates || !bench->decode_rates)
        return hx_no_memory();
    return hearth_options_set_json(call->options, plain_search);
}

hearth_error *hx_benchmark_run(hx_call *call, hx_benchmark *bench) {
    HX_TRY(prepare(call, bench));
    hearth_model *model;
    HX_TRY(hx_open_model(call, &model, &bench->load_seconds));
    hearth_error *error = run_all(call, model, bench);
    for (size_t i = 0; i < bench->batch; i++)
        hearth_generator_free(bench->lanes[i].generator);
    return hx_close_model(call, model, error);
}
