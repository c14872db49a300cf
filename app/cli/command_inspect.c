#include <string.h>

#include "base/number.h"
#include "cli/description.h"
#include "cli/locate.h"
#include "cli/output.h"

static void print_label(const char *label) {
    hx_print("%-14s", label);
}

static hx_number_text bytes_of(const hx_json *value) {
    double bytes = 0;
    hx_json_double(value, &bytes);
    return hx_format_bytes(bytes < 0x1p64 ? (uint64_t)bytes : UINT64_MAX);
}

static void print_parameters(const hx_json *model) {
    double count = 0;
    hx_json_double(hx_json_get(model, "parameters"), &count);
    /* It leaves out the trees and tables of a classical model. */
    if (count < 1e5 && !hx_json_get(model, "layers"))
        return;
    print_label("parameters");
    if (count < 1e6)
        hx_print("%.0f\n", count);
    else
        hx_print("%.1f %s\n", count / (count < 1e9 ? 1e6 : 1e9), count < 1e9 ? "million" : "billion");
}

static void print_member(const char *label, const hx_json *object, const char *key, const char *unit) {
    if (!hx_json_get(object, key))
        return;
    print_label(label);
    hx_print("%s%s\n", hx_member_text(object, key), unit);
}

/* Such as past_key_values.1.key, of which a decoder has dozens. */
static bool is_of_later_layer(const char *name) {
    const char *dot = strchr(name, '.');
    size_t digits = dot ? strspn(dot + 1, "0123456789") : 0;
    return digits && dot[1] != '0' && dot[1 + digits] == '.';
}

/* Such as "X: float32 [?, 4]". */
static void print_port(const hx_json *port) {
    size_t rank;
    const hx_json *sizes = hx_member_items(port, "shape", &rank);
    hx_print("%s: %s", hx_member_text(port, "name"), hx_member_text(port, "type"));
    for (size_t i = 0; i < rank; i++)
        hx_print("%s%s%s", i ? ", " : " [", sizes[i].text.size ? sizes[i].text.data : "?", i + 1 == rank ? "]" : "");
    hx_print("\n");
}

static void print_ports(const hx_json *model, const char *key) {
    size_t count;
    const hx_json *items = hx_member_items(model, key, &count);
    size_t shown = 0;
    for (size_t i = 0; i < count; i++) {
        if (i && is_of_later_layer(hx_member_text(&items[i], "name")))
            continue;
        print_label(shown++ ? "" : key);
        print_port(&items[i]);
    }
    if (shown < count) {
        print_label("");
        hx_print("and %zu more\n", count - shown);
    }
}

static void print_memory(const hx_json *model) {
    const hx_json *memory = hx_json_get(model, "memory");
    size_t count;
    const hx_json *encodings = hx_member_items(model, "encodings", &count);
    print_label("weights");
    hx_print("%s", bytes_of(hx_json_get(memory, "weights")).text);
    for (size_t i = 0; i < count; i++)
        hx_print("%s%s %s%s", i ? ", " : " (", encodings[i].key.data, bytes_of(&encodings[i]).text,
                 i + 1 == count ? ")" : "");
    hx_print("\n");
    if (hx_json_get(memory, "kv_per_token")) {
        print_label("KV cache");
        hx_print("%s a token\n", bytes_of(hx_json_get(memory, "kv_per_token")).text);
    }
    print_label("fits");
    hx_print("%s, with %s available\n", hx_json_bool(hx_json_get(memory, "fits"), false) ? "yes" : "no",
             bytes_of(hx_json_get(memory, "available")).text);
}

static void print_execution(const hx_json *model) {
    const hx_json *nodes = hx_json_get(model, "nodes");
    print_member("tier", model, "tier", "");
    if (hx_json_text(hx_json_get(model, "tier")) && hx_json_text(hx_json_get(model, "tier_reason")))
        print_member("not paged as", model, "tier_reason", "");
    print_label("nodes");
    hx_print("%s, and %s once optimised\n", hx_member_text(nodes, "imported"), hx_member_text(nodes, "optimised"));
    size_t count;
    const hx_json *items = hx_member_items(model, "placement", &count);
    for (size_t i = 0; i < count; i++) {
        print_label("runs on");
        const char *device = hx_member_text(&items[i], "device");
        hx_print("%s (%s of them)%s%s\n", hx_member_text(&items[i], "provider"), hx_member_text(&items[i], "nodes"),
                 *device ? ": " : "", device);
    }
    items = hx_member_items(model, "fallbacks", &count);
    for (size_t i = 0; i < count; i++) {
        print_label("not on");
        hx_print("%s: %s\n", hx_member_text(&items[i], "provider"), hx_member_text(&items[i], "reason"));
    }
}

static void print_task(const hx_json *model) {
    enum { MOST_LABELS = 8 };
    const hx_json *embedding = hx_json_get(model, "embedding");
    size_t count;
    const hx_json *items = hx_member_items(model, "labels", &count);
    print_member("task", model, "task", "");
    if (count > 1)
        print_label("labels");
    for (size_t i = 0; count > 1 && i < count && i < MOST_LABELS; i++)
        hx_print("%s%s", items[i].text.data, i + 1 == count ? "\n" : ", ");
    if (count > MOST_LABELS)
        hx_print("and %zu more\n", count - MOST_LABELS);
    if (!embedding || strcmp(hx_member_text(model, "task"), "embed") != 0)
        return;
    print_label("vectors");
    hx_print("%s values", hx_member_text(embedding, "dimensions"));
    items = hx_member_items(embedding, "pooling", &count);
    for (size_t i = 0; i < count; i++)
        hx_print("%s%s", i ? " and " : ", pooled by ", items[i].text.data);
    hx_print("%s\n", hx_json_bool(hx_json_get(embedding, "normalize"), false) ? ", normalised" : "");
}

static void print_model(const hx_json *model) {
    print_member("format", model, "format", "");
    print_member("architecture", model, "architecture", "");
    print_parameters(model);
    print_member("layers", model, "layers", "");
    print_member("vocabulary", model, "vocabulary_size", " tokens");
    print_member("context", model, "context_length", " tokens");
    print_task(model);
    print_ports(model, "inputs");
    print_ports(model, "outputs");
    print_memory(model);
    print_execution(model);
}

static hearth_error *inspect(hx_call *call) {
    bool draws = hx_flag_text(call, "graph") != NULL;
    char *text;
    HX_TRY(hx_inspect_model(call, draws ? "dot" : "json", &text));
    if (!draws)
        return hx_show_description(call, text, print_model);
    if (call->json)
        hx_put_text_result(call, "graph", text);
    else
        hx_print_exactly(hx_string_of(text));
    hearth_free(text);
    return NULL;
}

static const hx_flag flags[] = {{"graph", NULL, "Draw the optimised graph instead, in Graphviz's DOT"}, {0}};

const hx_command hx_command_inspect = {.name = "inspect",
                                       .usage = "MODEL",
                                       .summary = "Show what a model is, whether it fits and what runs where",
                                       .details = "Of a hub model that is not downloaded, only the headers are read.\n",
                                       .min_operands = 1,
                                       .max_operands = 1,
                                       .flags = flags,
                                       .lists_model_options = true,
                                       .run = inspect};
