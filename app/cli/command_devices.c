#include "base/number.h"
#include "cli/description.h"
#include "cli/output.h"

static void print_devices(const hx_json *machine) {
    hx_print("threads   %s\nkernels   %s\n", hx_member_text(machine, "threads"), hx_member_text(machine, "kernels"));
    size_t count;
    const hx_json *providers = hx_member_items(machine, "providers", &count);
    for (size_t i = 0; i < count; i++) {
        bool is_available = hx_json_bool(hx_json_get(&providers[i], "available"), false);
        const char *reason = hx_member_text(&providers[i], "reason");
        int64_t memory;
        hx_print("provider  %s: %s%s%s", hx_member_text(&providers[i], "name"),
                 is_available ? "available" : "unavailable", *reason ? "; " : "", reason);
        if (hx_json_int(hx_json_get(&providers[i], "free_memory"), &memory))
            hx_print("; %s (%s, %s free)", hx_member_text(&providers[i], "device"),
                     hx_member_text(&providers[i], "kind"), hx_format_bytes((uint64_t)memory).text);
        hx_print("\n");
    }
}

static hearth_error *devices(hx_call *call) {
    char *json;
    HX_TRY(hearth_devices(call->options, &json));
    return hx_show_description(call, json, print_devices);
}

const hx_command hx_command_devices = {.name = "devices",
                                       .usage = "",
                                       .summary = "Show where models can run on this machine",
                                       .details = "It follows --threads and --kernels, as a model would.\n",
                                       .run = devices};
