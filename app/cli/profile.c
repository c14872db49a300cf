#include "cli/profile.h"

#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/options.h"
#include "base/os/file.h"
#include "cli/description.h"
#include "cli/output.h"
#include "cli/output_path.h"

typedef struct totals {
    double calls, seconds, bytes, multiply_adds;
} totals;

hearth_error *hx_prepare_profile(hx_call *call) {
    const char *path = hx_flag_text(call, "trace");
    if (!path)
        return NULL;
    HX_TRY(hx_check_output_path(call, "trace", NULL));
    for (size_t i = 1; i < call->operand_count; i++)
        HX_TRY(hx_check_output_path(call, "trace", call->operands[i]));
    return hearth_options_set(call->options, "profile", "true");
}

static double number_of(const hx_json *row, const char *key) {
    double value = 0;
    hx_parse_double(hx_string_of(hx_member_text(row, key)), &value);
    return value;
}

static totals sum_of(const hx_json *rows, size_t count) {
    totals sum = {0};
    for (const hx_json *row = rows; row < rows + count; row++) {
        sum.calls += number_of(row, "calls");
        sum.seconds += number_of(row, "seconds");
        sum.bytes += number_of(row, "bytes");
        sum.multiply_adds += number_of(row, "multiply_adds");
    }
    return sum;
}

static void say_row(totals row, double all_seconds, const char *name, const char *weights) {
    const double tick = 1e-9;
    double seconds = HX_MAX(row.seconds, tick);
    hx_say("%10.2f %5.1f%% %8.0f %10.1f %7.1f ", 1e3 * row.seconds, 100 * row.seconds / HX_MAX(all_seconds, tick),
           row.calls, 1e6 * row.seconds / row.calls, row.bytes / seconds / 1e9);
    if (row.multiply_adds > 0)
        hx_say("%7.1f", row.multiply_adds / seconds / 1e9);
    else
        hx_say("%7s", "-");
    hx_say("  %s%s%s\n", name, *weights ? " " : "", weights);
}

static void say_phase(const hx_json *rows, size_t count) {
    totals all = sum_of(rows, count);
    hx_say("\n%10s %6s %8s %10s %7s %7s  %s\n", "ms", "share", "calls", "us/call", "GB/s", "GMAC/s",
           hx_member_text(rows, "phase"));
    for (const hx_json *row = rows; row < rows + count; row++)
        say_row(sum_of(row, 1), all.seconds, hx_member_text(row, "operator"), hx_member_text(row, "weights"));
    say_row(all, all.seconds, "all", "");
}

static void say_table(const hx_json *profile) {
    size_t count;
    const hx_json *rows = hx_member_items(profile, "operators", &count);
    for (size_t first = 0, end = 1; end <= count; end++)
        if (end == count || strcmp(hx_member_text(&rows[end], "phase"), hx_member_text(&rows[first], "phase")) != 0) {
            say_phase(rows + first, end - first);
            first = end;
        }
}

static hearth_error *write_whole(const char *path, const char *text) {
    hx_new_file *file;
    HX_TRY(hx_new_file_create(path, &file));
    hearth_error *error = hx_new_file_write(file, text, strlen(text));
    if (!error)
        return hx_new_file_commit(file);
    hx_new_file_discard(file);
    return error;
}

static hearth_error *save_trace(const hearth_model *model, const hx_json *profile, const char *path) {
    char *trace;
    HX_TRY(hearth_model_profile(model, "trace", &trace));
    hearth_error *error = write_whole(path, trace);
    hearth_free(trace);
    if (!error && number_of(profile, "untraced_calls") > 0)
        hx_note("the trace was full, and lacks the last %s calls; the table counts them",
                hx_member_text(profile, "untraced_calls"));
    return hx_error_context(error, "--trace");
}

hearth_error *hx_report_profile(hx_call *call, const hearth_model *model) {
    if (!hx_option_bool(call->options, HX_OPTION_PROFILE))
        return NULL;
    char *json;
    const hx_json *profile;
    const char *path = hx_flag_text(call, "trace");
    HX_TRY(hearth_model_profile(model, "totals", &json));
    hearth_error *error = hx_json_parse(&call->arena, json, strlen(json), &profile);
    if (!error)
        say_table(profile);
    if (!error && path)
        error = save_trace(model, profile, path);
    hearth_free(json);
    return error;
}
