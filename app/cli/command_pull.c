#include "base/number.h"
#include "cli/hub_model.h"
#include "cli/locate.h"
#include "cli/output.h"

static hearth_error *pull(hx_call *call) {
    hearth_hub_model *model;
    HX_TRY(hx_locate(call->operands[0], HEARTH_HUB_UPDATE, &model));
    if (model->name && hx_string_starts_with(hx_string_of(model->name), "ollama:"))
        hx_note("%s is in Ollama's store, which only 'ollama pull' updates", model->name);
    else if (model->name)
        hx_note("%s is ready (%s, %s)", model->name, model->format, hx_format_bytes(model->bytes).text);
    else
        hx_note("%s is a path on this machine, so there is nothing to download", model->path);
    if (call->json) {
        hx_begin_hub_model(&call->result, model);
        hx_json_end_object(&call->result);
    } else {
        hx_print("%s\n", model->path);
    }
    hearth_free(model);
    return NULL;
}

const hx_command hx_command_pull = {
    .name = "pull",
    .usage = "MODEL",
    .summary = "Download a hub model, or its newest revision, and print its path",
    .details = "MODEL is owner/repo[@revision][:choice], or a huggingface.co address. The choice is a GGUF tag such\n"
               "as Q4_0, or a file or folder of the repository. An interrupted download resumes.\n",
    .min_operands = 1,
    .max_operands = 1,
    .run = pull};
