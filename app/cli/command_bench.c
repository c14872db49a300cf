#include "base/number.h"
#include "base/os/machine.h"
#include "cli/benchmark.h"
#include "cli/output.h"
#include "cli/profile.h"

/* A part that was skipped is null. */
static void put_rate(hx_json_writer *json, const char *key, size_t tokens, double rate) {
    if (tokens)
        hx_json_put_double(json, key, rate);
    else
        hx_json_put_text(json, key, NULL);
}

static void put_result(hx_json_writer *json, hx_benchmark *bench) {
    hx_json_begin_object(json, NULL);
    hx_json_begin_array(json, "runs");
    for (size_t run = 0; run < bench->repeat; run++) {
        hx_json_begin_object(json, NULL);
        put_rate(json, "prompt_tps", bench->prompt_tokens, bench->prompt_rates[run]);
        put_rate(json, "decode_tps", bench->new_tokens, bench->decode_rates[run]);
        hx_json_end_object(json);
    }
    hx_json_end_array(json);
    put_rate(json, "prompt_tps", bench->prompt_tokens, hx_median(bench->prompt_rates, bench->repeat));
    put_rate(json, "decode_tps", bench->new_tokens, hx_median(bench->decode_rates, bench->repeat));
    hx_json_put_double(json, "load_ms", 1000 * bench->load_seconds);
    hx_json_put_uint(json, "peak_rss", hx_peak_memory());
    hx_json_put_uint(json, "prompt_tokens", bench->prompt_tokens);
    hx_json_put_uint(json, "new_tokens", bench->new_tokens);
    hx_json_put_uint(json, "depth", bench->depth);
    hx_json_put_uint(json, "batch", bench->batch);
    hx_json_end_object(json);
}

static void print_part(const hx_benchmark *bench, const char *name, size_t tokens, double *rates) {
    if (!tokens)
        return;
    double middle = hx_median(rates, bench->repeat);
    hx_print("%-13s%.1f tokens/s (%.1f to %.1f; %zu tokens, depth %zu, batch %zu)\n", name, middle, rates[0],
             rates[bench->repeat - 1], tokens, bench->depth, bench->batch);
}

static void print_result(hx_benchmark *bench) {
    print_part(bench, "prompt", bench->prompt_tokens, bench->prompt_rates);
    print_part(bench, "decode", bench->new_tokens, bench->decode_rates);
    hx_print("load         %.0f ms\npeak memory  %s\n", 1000 * bench->load_seconds,
             hx_format_bytes(hx_peak_memory()).text);
}

static hearth_error *run_benchmark(hx_call *call) {
    hx_benchmark bench;
    HX_TRY(hx_benchmark_plan(call, &bench));
    HX_TRY(hx_benchmark_run(call, &bench));
    if (call->json)
        put_result(&call->result, &bench);
    else
        print_result(&bench);
    return NULL;
}

static const hx_flag flags[] = {{"prompt-tokens", "N", "Tokens in the timed prompt; 0 skips it (default: 512)"},
                                {"new-tokens", "N", "Tokens to decode; 0 skips that (default: 128)"},
                                {"depth", "N", "Tokens already in the context when each part starts (default: 0)"},
                                {"batch", "N", "Sequences to run at once; speeds are their total (default: 1)"},
                                {"repeat", "N", "Runs after the warm-up; the median is reported (default: 3)"},
                                HX_TRACE_FLAG,
                                {0}};

const hx_command hx_command_bench = {.name = "bench",
                                     .usage = "MODEL",
                                     .summary = "Measure a model's speed and memory",
                                     .min_operands = 1,
                                     .max_operands = 1,
                                     .flags = flags,
                                     .lists_model_options = true,
                                     .run = run_benchmark};
