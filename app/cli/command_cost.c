/* docs/cost.md gives the formula. */
#include <math.h>

#include "base/number.h"
#include "cli/output.h"
#include "cli/remote_speed.h"
#include "cli/service_flags.h"

static const double million = 1e6, seconds_per_year = 365.25 * 24 * 3600, joules_per_kwh = 3.6e6;

typedef enum input { HARDWARE_PRICE, LIFE_YEARS, WATTS, KWH_PRICE, INPUT_PRICE, OUTPUT_PRICE, INPUT_COUNT } input;

static const struct {
    const char *flag, *key;
    double otherwise;
} inputs[INPUT_COUNT] = {[HARDWARE_PRICE] = {"hardware-price", "hardware_price", 1000},
                         [LIFE_YEARS] = {"life-years", "life_years", 3},
                         [WATTS] = {"watts", "watts", 50},
                         [KWH_PRICE] = {"kwh-price", "kwh_price", 0.2},
                         [INPUT_PRICE] = {"cloud-input-price", "cloud_input_price", 0.5},
                         [OUTPUT_PRICE] = {"cloud-output-price", "cloud_output_price", 1.5}};

typedef struct comparison {
    double given[INPUT_COUNT];
    hx_benchmark bench;
    bool has_remote;
    hx_remote_speed remote;

    double prompt_rate, decode_rate, first_token_seconds;
    double hardware, electricity, cloud; /* for a million tokens */
    double lifetime_tokens;
    double break_even_tokens; /* infinite if the electricity alone costs as much as the cloud */
} comparison;

static hearth_error *read_inputs(const hx_call *call, double *given) {
    for (input i = 0; i < INPUT_COUNT; i++) {
        const char *text = hx_flag_text(call, inputs[i].flag);
        given[i] = inputs[i].otherwise;
        if (text && !(hx_parse_double(hx_string_of(text), &given[i]) && isfinite(given[i]) &&
                      (i == LIFE_YEARS ? given[i] > 0 : given[i] >= 0)))
            return hx_error(HEARTH_INVALID_INPUT, "--%s must be a number %s, not '%s'", inputs[i].flag,
                            i == LIFE_YEARS ? "above 0" : "of 0 or more", text);
    }
    return NULL;
}

static void note_assumptions(const hx_call *call) {
    hx_buffer assumed = {0};
    for (input i = 0; i < INPUT_COUNT; i++)
        if (!hx_flag_text(call, inputs[i].flag))
            hx_buffer_format(&assumed, " --%s %g", inputs[i].flag, inputs[i].otherwise);
    if (assumed.size)
        hx_note("assuming%s; these are only examples, so give your own", assumed.data);
    hx_buffer_free(&assumed);
}

static void calculate(comparison *c) {
    const double *given = c->given;
    double prompt = (double)c->bench.prompt_tokens, answer = (double)c->bench.new_tokens;
    c->prompt_rate = hx_median(c->bench.prompt_rates, c->bench.repeat);
    c->decode_rate = hx_median(c->bench.decode_rates, c->bench.repeat);
    c->first_token_seconds = (double)c->bench.batch * prompt / c->prompt_rate;
    double seconds_per_token = (prompt / c->prompt_rate + answer / c->decode_rate) / (prompt + answer);
    c->lifetime_tokens = given[LIFE_YEARS] * seconds_per_year / seconds_per_token;
    c->hardware = million * given[HARDWARE_PRICE] / c->lifetime_tokens;
    c->electricity = million * seconds_per_token * given[WATTS] / joules_per_kwh * given[KWH_PRICE];
    c->cloud = (prompt * given[INPUT_PRICE] + answer * given[OUTPUT_PRICE]) / (prompt + answer);
    double saving = c->cloud - c->electricity;
    c->break_even_tokens = saving > 0 ? ceil(million * given[HARDWARE_PRICE] / saving) : INFINITY;
}

static void put_if(hx_json_writer *json, const char *key, bool is_known, double value) {
    if (is_known)
        hx_json_put_double(json, key, value);
    else
        hx_json_put_text(json, key, NULL);
}

static void put_result(hx_json_writer *json, const comparison *c) {
    hx_json_begin_object(json, NULL);
    hx_json_put_double(json, "local_per_million", c->hardware + c->electricity);
    hx_json_put_double(json, "cloud_per_million", c->cloud);
    put_if(json, "break_even_tokens", isfinite(c->break_even_tokens), c->break_even_tokens);
    hx_json_put_double(json, "hardware_per_million", c->hardware);
    hx_json_put_double(json, "electricity_per_million", c->electricity);
    hx_json_put_double(json, "lifetime_tokens", c->lifetime_tokens);
    hx_json_begin_object(json, "local");
    hx_json_put_double(json, "first_token_ms", 1000 * c->first_token_seconds);
    hx_json_put_double(json, "prompt_tps", c->prompt_rate);
    hx_json_put_double(json, "decode_tps", c->decode_rate);
    hx_json_end_object(json);
    if (c->has_remote) {
        hx_json_begin_object(json, "remote");
        hx_json_put_double(json, "first_token_ms", 1000 * c->remote.first_token_seconds);
        put_if(json, "decode_tps", c->remote.decode_rate > 0, c->remote.decode_rate);
        hx_json_end_object(json);
    }
    hx_json_begin_object(json, "inputs");
    for (input i = 0; i < INPUT_COUNT; i++)
        hx_json_put_double(json, inputs[i].key, c->given[i]);
    hx_json_put_uint(json, "prompt_tokens", c->bench.prompt_tokens);
    hx_json_put_uint(json, "new_tokens", c->bench.new_tokens);
    hx_json_put_uint(json, "batch", c->bench.batch);
    hx_json_end_object(json);
    hx_json_end_object(json);
}

static void print_break_even(const comparison *c) {
    double share = c->break_even_tokens / c->lifetime_tokens;
    if (!isfinite(c->break_even_tokens))
        hx_print("break-even   never: the electricity alone costs as much as the cloud\n");
    else if (share > 1)
        hx_print("break-even   %.1f million tokens, more than the %.1f million that the hardware's life allows\n",
                 c->break_even_tokens / million, c->lifetime_tokens / million);
    else
        hx_print("break-even   %.1f million tokens: busy for %.1f hours a day throughout its life\n",
                 c->break_even_tokens / million, 24 * share);
}

static void print_result(const comparison *c) {
    hx_print("request      %zu tokens in, %zu out\n", c->bench.prompt_tokens, c->bench.new_tokens);
    hx_print("local        %.4f a million tokens if always busy (hardware %.4f, electricity %.4f)\n",
             c->hardware + c->electricity, c->hardware, c->electricity);
    hx_print("cloud        %.4f a million tokens\n", c->cloud);
    print_break_even(c);
    hx_print("local speed  first token in %.0f ms, then %.1f tokens/s\n", 1000 * c->first_token_seconds,
             c->decode_rate);
    if (!c->has_remote)
        return;
    hx_print("cloud speed  first token in %.0f ms", 1000 * c->remote.first_token_seconds);
    if (c->remote.decode_rate > 0)
        hx_print(", then %.1f tokens/s", c->remote.decode_rate);
    hx_print("\n");
}

static hearth_error *compare(hx_call *call) {
    comparison c = {0};
    hearth_service_settings settings;
    HX_TRY(read_inputs(call, c.given));
    HX_TRY(hx_remote_settings(call, &settings));
    HX_TRY(hx_benchmark_plan(call, &c.bench));
    if (!c.bench.prompt_tokens || !c.bench.new_tokens)
        return hx_error(HEARTH_INVALID_INPUT, "--prompt-tokens and --new-tokens must each be at least 1");
    note_assumptions(call);
    /* The local side goes first, so that a mistake there costs no paid request. */
    HX_TRY(hx_benchmark_run(call, &c.bench));
    c.has_remote = settings.remote != NULL;
    if (c.has_remote)
        HX_TRY(hx_measure_remote(call, settings, &c.bench, &c.remote));
    calculate(&c);
    if (call->json)
        put_result(&call->result, &c);
    else
        print_result(&c);
    return NULL;
}

static const hx_flag flags[] = {
    {"hardware-price", "X", "What the machine costs; 0 if you have it anyway (default: 1000)"},
    {"life-years", "X", "How long it lasts (default: 3)"},
    {"watts", "X", "What it draws while it computes (default: 50)"},
    {"kwh-price", "X", "The price of a kilowatt-hour (default: 0.2)"},
    {"cloud-input-price", "X", "The cloud's price for a million prompt tokens (default: 0.5)"},
    {"cloud-output-price", "X", "The cloud's price for a million new tokens (default: 1.5)"},
    {"prompt-tokens", "N", "Tokens in a typical prompt (default: 512)"},
    {"new-tokens", "N", "Tokens in a typical answer (default: 128)"},
    {"batch", "N", "Requests that the local model answers at once (default: 1)"},
    {"repeat", "N", "Timed requests on each side (default: 3)"},
    HX_REMOTE_FLAGS,
    {0}};

const hx_command hx_command_cost = {
    .name = "cost",
    .usage = "MODEL",
    .summary = "Compare the cost of running a model here with the cloud's",
    .details = "Give all prices in one currency. With --remote, that is timed too, by requests that it may bill.\n",
    .min_operands = 1,
    .max_operands = 1,
    .flags = flags,
    .lists_model_options = true,
    .run = compare};
