/* Chooses a model's provider. ONNX Runtime takes the files as they are, and a GPU needs the graph, so this also reads
 * the model. */
#include "api/drivers.h"
#include "api/model.h"
#include "delegate/entry.h"
#include "models/genai_config.h"
#include "providers/cpu/provider.h"

static hearth_error *read_once(hearth_model *model) {
    hearth_error *error = model->format ? NULL : hx_model_read(model);
    if (error)
        hx_model_forget_reading(model);
    return error;
}

static hearth_error *try_delegate(hearth_model *model, hx_string entry, hx_asker asker) {
    hearth_error *error = hx_model_try_delegate(model, entry, asker == HX_ASKED_BY_MODEL);
    if (error)
        return hearth_error_status(error) == HEARTH_OUT_OF_MEMORY ? error
                                                                  : hx_skip_entry(&model->choice, entry, asker, error);
    model->choice.name = hx_delegate_class(model->delegate)->name;
    hx_model_forget_reading(model);
    return NULL;
}

/* Why the device gets no share, or NULL. */
static hearth_error *plan_share(hearth_model *model, hx_gpu *gpu, hx_asker asker) {
    const hx_gpu_placement *placement = &model->share.placement;
    hx_gpu_job job = {hx_model_graph(model),
                      hx_model_has_plan(model) ? HX_BY_LAYER : HX_BY_HEAVY_NODE,
                      model->not_paged ? NULL : &model->page_layout,
                      model->decoder.context,
                      .step_bytes = model->memory.step,
                      .weights_stay = true};
    if (asker != HX_ASKED_BY_CALLER && gpu->kind > (asker == HX_ASKED_BY_AUTO ? HX_DISCRETE_GPU : HX_INTEGRATED_GPU))
        return hx_error(HEARTH_NOT_FOUND, "%s is unlikely to beat the CPU, so it is used only when `provider` names it",
                        gpu->name);
    HX_TRY(
        hx_gpu_share_plan(gpu, model->options, job, model->is_only_described ? NULL : &hx_cpu_provider, &model->share));
    bool is_too_little = asker == HX_ASKED_BY_AUTO && placement->weight_bytes < placement->all_weight_bytes / 4;
    if (placement->node_count && !is_too_little)
        return NULL;
    return hx_error(HEARTH_DEVICE, "%s",
                    placement->shortfall ? hearth_error_message(placement->shortfall)
                                         : "the model has no matrix products or attention");
}

/* Some drivers accept a file's read-only pages, and then lose the device at their first use. */
static hearth_error *plan_with_copies(hearth_model *model, hx_string entry, hx_gpu **gpu, hx_asker asker) {
    hx_gpu_share_free(&model->share);
    hx_gpu_close(*gpu);
    HX_TRY(hx_open_gpu(entry, gpu));
    (*gpu)->adoption_alignment = 0;
    return plan_share(model, *gpu, asker);
}

static hearth_error *try_gpu(hearth_model *model, hx_string entry, hx_asker asker) {
    hx_gpu *gpu;
    hearth_error *reason = hx_open_gpu(entry, &gpu);
    hearth_error *error = reason ? NULL : read_once(model);
    if (error && hearth_error_status(error) == HEARTH_UNSUPPORTED && model->files->format == HX_FORMAT_ONNX) {
        reason = error; /* a later ort: entry may know the operator */
        error = NULL;
    }
    if (!error && !reason)
        reason = plan_share(model, gpu, asker);
    if (reason && gpu && gpu->has_adopted && !gpu->checked) {
        hearth_error_free(reason);
        reason = plan_with_copies(model, entry, &gpu, asker);
    }
    hx_gpu_close(gpu);
    HX_TRY(error);
    if (!reason)
        return hx_choose_share(&model->choice, &model->share, asker);
    hx_gpu_share_free(&model->share);
    return hx_skip_entry(&model->choice, entry, asker, reason);
}

static hearth_error *try_named(hearth_model *model, hx_string entry, hx_asker asker) {
    return (hx_is_ort_entry(entry) ? try_delegate : try_gpu)(model, entry, asker);
}

static bool has_tried(const hx_provider_choice *choice, const char *name) {
    for (size_t i = 0; i < choice->fallback_count; i++)
        if (hx_string_is(choice->fallbacks[i].provider, name))
            return true;
    return false;
}

static hearth_error *try_auto(hearth_model *model) {
    hx_provider_choice *choice = &model->choice;
    const hx_json *config = model->files->genai_config;
    const char *wishes = config ? hx_genai_providers(config, &choice->texts) : "";
    if (!wishes)
        return hx_no_memory();
    for (hx_string list = hx_string_of(wishes); list.size && !choice->name;)
        HX_TRY(try_named(model, hx_split_provider_text(&list, ','), HX_ASKED_BY_MODEL));
    HX_TRY(read_once(model));
    if (choice->name || !hx_model_has_plan(model) || !hx_may_gain_from_gpu(model->memory.weights))
        return NULL;
    for (size_t i = 0; hx_gpu_name_at(i) && !choice->name; i++)
        if (!has_tried(choice, hx_gpu_name_at(i)))
            HX_TRY(try_gpu(model, hx_string_of(hx_gpu_name_at(i)), HX_ASKED_BY_AUTO));
    return NULL;
}

static hearth_error *try_entry(void *model, hx_string entry) {
    return hx_string_is(entry, "auto") ? try_auto(model) : try_named(model, entry, HX_ASKED_BY_CALLER);
}

/* If Hearth cannot run the model, it matters why ONNX Runtime did not. */
static hearth_error *explain_refusal(const hearth_model *model, hearth_error *error) {
    if (!error || hearth_error_status(error) != HEARTH_UNSUPPORTED || model->files->format != HX_FORMAT_ONNX ||
        model->delegate)
        return error;
    for (size_t i = model->choice.fallback_count; i--;) {
        const hx_fallback *skipped = &model->choice.fallbacks[i];
        if (hx_is_ort_entry(skipped->provider))
            error = hx_error_context(error, "%.*s is unavailable (%s)", HX_QUOTE(skipped->provider), skipped->reason);
    }
    return error;
}

hearth_error *hx_model_read_and_place(hearth_model *model) {
    model->choice.options = model->options;
    hearth_error *error = hx_choose_provider(&model->choice, try_entry, model);
    return explain_refusal(model, error ? error : read_once(model));
}
