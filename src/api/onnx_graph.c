#include "api/onnx_graph.h"

#include "base/options.h"
#include "exec/evaluate.h"
#include "models/onnx/importer.h"
#include "models/onnx_decoder.h"
#include "models/onnx_encoder.h"
#include "models/onnx_outline.h"
#include "models/quantize.h"
#include "passes/paged.h"
#include "passes/passes.h"
#include "providers/cpu/provider.h"

/* The CPU provider that will serve the graph folds its constants. */
static hearth_error *import_and_fold(hearth_model *model, hx_ported_graph *ported, size_t *imported_nodes) {
    hx_provider **provider = &model->as_exported.provider;
    HX_TRY(hx_onnx_import(&model->files->onnx, ported));
    *imported_nodes = ported->graph.node_count;
    HX_TRY(hx_cpu_provider.create(model->options, provider));
    return hx_fold(&ported->graph, &(hx_evaluator){hx_evaluate_node, *provider});
}

/* Moves a refusal into `reason`, and passes any other outcome on. */
static hearth_error *keep_refusal(hearth_error *error, hearth_error **reason) {
    if (!error || hearth_error_status(error) != HEARTH_UNSUPPORTED)
        return error;
    *reason = error;
    return NULL;
}

static hearth_error *find_encoder(hearth_model *model, const hx_ported_graph *ported) {
    hx_exported_encoder *roles = &model->encoder_roles;
    hearth_error *error = hx_find_onnx_encoder(model->files, ported, roles, &model->encoder);
    model->is_encoder = !error;
    if (model->is_encoder) {
        model->architecture = roles->architecture;
        model->layers = roles->layers;
    }
    return keep_refusal(hx_error_context(error, "this model takes no text, so run it with a session or hearth infer"),
                        &model->no_recipe);
}

/* Whatever keeps it from classifying, the graph still runs in a session. */
static hearth_error *find_image_classifier(hearth_model *model, const hx_ported_graph *ported) {
    hearth_error *error = hx_image_model_read(model->files, ported, &model->images);
    model->classifies_images = !error;
    model->architecture = hx_json_text(hx_json_get(model->files->config, "model_type"));
    return hx_model_settle_recipe(
        model, error ? error : hx_error(HEARTH_UNSUPPORTED, "this model takes images, not texts; use hearth classify"));
}

static hearth_error *find_decoder(hearth_model *model, hx_ported_graph *ported) {
    const hx_exported_decoder *roles = &model->roles;
    model->inputs = (hx_ports){ported->inputs, ported->graph.input_count};
    model->outputs = (hx_ports){ported->outputs, ported->graph.output_count};
    HX_TRY(keep_refusal(hx_find_onnx_decoder(model->files, ported, &model->roles), &model->not_decoder));
    if (model->not_decoder)
        return (hx_takes_images(&ported->graph, ported->inputs) ? find_image_classifier : find_encoder)(model, ported);
    model->architecture = roles->architecture;
    model->layers = roles->layers;
    model->decoder =
        (hx_decoder){.vocabulary = roles->vocabulary, .context = roles->context, .long_above = roles->long_above};
    return NULL;
}

static hearth_error *try_paging(hearth_model *model) {
    if (model->not_decoder)
        return hx_error(HEARTH_UNSUPPORTED, "%s", hearth_error_message(model->not_decoder));
    if (hx_option_is(model->options, HX_OPTION_TIER, "exported"))
        return hx_error(HEARTH_UNSUPPORTED, "the options ask for it");
    HX_TRY(hx_page_decoder(&model->as_exported.graph, &model->roles, &model->decoder));
    model->provider = model->as_exported.provider;
    model->as_exported.provider = NULL;
    return NULL;
}

/* A decoder's constant matrices are tables, of angles or masks. */
static size_t count_parameters(const hx_graph *graph, bool is_decoder) {
    size_t count = 0;
    for (size_t i = 0; i < graph->value_count; i++) {
        const hx_tensor *tensor = &graph->values[i].tensor;
        bool is_real = tensor->type == HX_F32 || tensor->type == HX_F64;
        bool is_learned = is_real && (is_decoder ? tensor->shape.rank == 1 : tensor->shape.rank > 0);
        if (graph->values[i].kind == HX_VALUE_WEIGHT || (graph->values[i].kind == HX_VALUE_CONSTANT && is_learned))
            count += hx_shape_count(&tensor->shape);
    }
    return count;
}

static hearth_error *read_outline(hearth_model *model) {
    const hx_onnx_graph *source = &model->files->onnx.graph;
    hx_ported_graph ported;
    hearth_error *error = hx_onnx_outline(&model->files->onnx, &ported);
    if (!error)
        error = find_decoder(model, &ported);
    model->as_exported.graph = ported.graph;
    HX_TRY(error);
    if (!model->not_decoder) {
        hx_onnx_complete_decoder(source, &model->roles);
        model->decoder.long_above = model->roles.long_above;
    }
    if (model->is_encoder)
        model->encoder.gives_probabilities = hx_onnx_gives_probabilities(source, model->encoder_roles.output);
    if (model->classifies_images && hx_onnx_gives_probabilities(source, model->images.output))
        model->images.classes.scoring = HX_SCORE_RAW;
    model->not_paged = hx_error(HEARTH_UNSUPPORTED, "ONNX Runtime runs it");
    model->imported_nodes = source->node_count;
    model->parameters = hx_onnx_count_parameters(source);
    return NULL;
}

hearth_error *hx_read_onnx_graph(hearth_model *model) {
    if (model->delegate)
        return read_outline(model);
    hx_ported_graph ported = {0};
    hearth_error *error = import_and_fold(model, &ported, &model->imported_nodes);
    if (!error)
        error = find_decoder(model, &ported);
    model->as_exported.graph = ported.graph;
    HX_TRY(error);
    if (!hx_quantize_weights(&model->as_exported.graph, hx_quantize_type(model->options), model->decoder.vocabulary))
        hx_notice_nothing_quantized(model->options);
    HX_TRY(keep_refusal(try_paging(model), &model->not_paged));
    if (model->not_paged && hx_option_is(model->options, HX_OPTION_TIER, "paged"))
        return hx_error(HEARTH_UNSUPPORTED, "the model cannot run in the paged tier (%s); leave `tier` at auto",
                        hearth_error_message(model->not_paged));
    HX_TRY(hx_model_add_adapters(model, NULL));
    HX_TRY(hx_fuse(model->not_paged ? &model->as_exported.graph : &model->decoder.graph));
    model->parameters = count_parameters(hx_model_graph(model), !model->not_decoder);
    return NULL;
}

hearth_error *hx_reread_onnx_graph(hearth_model *model) {
    hx_ported_graph ported = {0};
    size_t imported_nodes;
    hearth_error *error = import_and_fold(model, &ported, &imported_nodes);
    model->as_exported.graph = ported.graph;
    HX_TRY(error);
    hx_quantize_weights(&model->as_exported.graph, hx_quantize_type(model->options), model->decoder.vocabulary);
    return hx_fuse(&model->as_exported.graph);
}
