#include "base/number.h"
#include "base/os/file.h"
#include "cli/input.h"
#include "cli/interrupt.h"
#include "cli/locate.h"
#include "cli/output.h"
#include "cli/progress.h"

#define TYPES "Q4_K_M, Q4_0, Q5_K_M, Q6_K, Q8_0, F16, BF16 or F32"

static bool show_progress(uint64_t done, uint64_t total, void *user) {
    *(uint64_t *)user = total;
    hx_progress_show("converting", done, total, HX_PROGRESS_BYTES);
    return !hx_interrupted();
}

/* These come before any download. */
static hearth_error *check_usage(hx_call *call, const char *output) {
    if (!hx_flag_text(call, "type"))
        return hx_error(HEARTH_INVALID_INPUT, "say what to write with --type: " TYPES);
    if (!*output || hx_names_stdin(output))
        return hx_error(HEARTH_INVALID_INPUT, "the new file needs a name, such as model.gguf, not '%s'", output);
    const char *folder = hx_path_parent(&call->arena, output);
    if (folder && hx_path_kind_of(folder) != HX_PATH_FOLDER)
        return hx_error(HEARTH_INVALID_INPUT, "there is no folder %s; create it first", folder);
    return NULL;
}

static hearth_error *convert(hx_call *call) {
    const char *path, *output = call->operands[1], *type = hx_flag_text(call, "type");
    uint64_t bytes = 0;
    HX_TRY(check_usage(call, output));
    HX_TRY(hx_locate_model(call, 0, &path));
    hx_interrupt_catch(NULL);
    HX_TRY(hearth_convert(path, output, type, call->options, show_progress, &bytes));
    if (!call->json) {
        hx_print("Wrote %s (%s)\n", output, hx_format_bytes(bytes).text);
        return NULL;
    }
    hx_json_begin_object(&call->result, NULL);
    hx_json_put_text(&call->result, "path", output);
    hx_json_put_uint(&call->result, "bytes", bytes);
    hx_json_end_object(&call->result);
    return NULL;
}

static const hx_flag flags[] = {{"type", "TYPE", TYPES}, {0}};

const hx_command hx_command_convert = {
    .name = "convert",
    .usage = "MODEL OUT.gguf --type TYPE",
    .summary = "Write a model as a GGUF file, which llama.cpp also runs",
    .details = "MODEL is safetensors, MLX or GGUF. --threads, --tokenizer and --chat-template apply.\n",
    .min_operands = 2,
    .max_operands = 2,
    .flags = flags,
    .run = convert};
