/* Times the call's model on seeded random tokens. */
#ifndef HX_CLI_BENCHMARK_H
#define HX_CLI_BENCHMARK_H

#include "cli/command.h"

typedef struct hx_benchmark {
    size_t prompt_tokens, new_tokens, depth, batch, repeat;
    double load_seconds;
    double *prompt_rates, *decode_rates; /* tokens a second over the whole batch, for each run */

    /* While it runs. */
    size_t vocabulary_size;
    uint64_t draws;
    struct hx_lane *lanes;
} hx_benchmark;

/* Takes the five sizes from the flags of their names, or else the defaults. */
hearth_error *hx_benchmark_plan(const hx_call *call, hx_benchmark *bench);
hearth_error *hx_benchmark_run(hx_call *call, hx_benchmark *bench);
/* Sorts the values. */
double hx_median(double *values, size_t count);

#endif
