/* What a model's headers tell: its graph, its ports and the memory that it needs. */
#include "api/onnx_graph.h"
#include "base/options.h"
#include "models/builder.h"
#include "passes/passes.h"

/* A built decoder has the ports of an exported one without a past. */
static hearth_error *add_ports(hearth_model *model) {
    hx_port *ports = hx_graph_alloc(&model->decoder.graph, 2, sizeof *ports);
    if (!ports)
        return hx_no_memory();
    ports[0] = (hx_port){"input_ids", HX_I64, true, 2, {-1, -1}, .size_names = {"batch", "sequence"}};
    ports[1] = (hx_port){
        "logits", HX_F32, true, 3, {-1, -1, (int64_t)model->decoder.vocabulary}, .size_names = {"batch", "sequence"}};
    model->inputs = (hx_ports){&ports[0], 1};
    model->outputs = (hx_ports){&ports[1], 1};
    return NULL;
}

static hearth_error *build_graph(hearth_model *model) {
    hx_decoder_config config;
    if (hx_option_is(model->options, HX_OPTION_TIER, "exported"))
        return hx_error(HEARTH_INVALID_INPUT, "only an ONNX model can run as exported; leave `tier` at auto");
    hearth_error *error = hx_decoder_config_read(model->files, &config);
    if (!error) {
        model->architecture = config.family->name;
        model->layers = config.layers;
        error = hx_build_decoder(model->files, &config, model->options, &model->decoder, &model->parameters);
    }
    hx_decoder_config_free(&config);
    HX_TRY(error);
    model->imported_nodes = model->decoder.graph.node_count;
    HX_TRY(hx_optimise(&model->decoder.graph, NULL));
    return add_ports(model);
}

/* An imported graph's arena holds its constants, and the trees and tables of its operators. */
static void measure_weights(hearth_model *model) {
    const hx_graph *graph = hx_model_graph(model);
    model->memory.weights = model->is_onnx ? graph->arena.allocated : 0;
    for (size_t i = 0; i < graph->value_count; i++) {
        const hx_value *value = &graph->values[i];
        size_t bytes = hx_value_varies(value) ? 0 : hx_tensor_bytes(&value->tensor);
        model->memory.weights += model->is_onnx && value->kind != HX_VALUE_WEIGHT ? 0 : bytes;
        model->memory.by_type[value->tensor.type] += bytes;
    }
}

static void measure_pasts(hearth_model *model) {
    for (size_t i = 0; i < model->roles.past_count; i++) {
        const hx_past_pair *pair = &model->roles.pasts[i];
        hx_tensor past = {model->inputs.items[pair->past].type, pair->empty, NULL};
        past.shape.dims[pair->length_axis] = 1;
        model->memory.kv_per_token += hx_tensor_bytes(&past);
    }
}

static hearth_error *measure_pages(hearth_model *model) {
    hx_type kv_type = hx_option_is(model->options, HX_OPTION_KV_TYPE, "f32")  ? HX_F32
                      : hx_option_is(model->options, HX_OPTION_KV_TYPE, "q8") ? HX_I8
                                                                              : HX_F16;
    HX_TRY(hx_page_layout_of(&model->decoder.graph, kv_type, model->decoder.context, &model->page_layout));
    model->memory.kv_per_token = model->page_layout.page_bytes / HX_PAGE_POSITIONS;
    return hx_step_bytes(&model->decoder, HX_MIN(model->step_tokens, model->decoder.context), &model->memory.step);
}

size_t hx_model_least_memory(const hearth_model *model) {
    return model->memory.weights + model->memory.step + model->page_layout.page_bytes;
}

hearth_error *hx_model_read(hearth_model *model) {
    const hx_model_files *files = model->files;
    model->is_onnx = files->format == HX_FORMAT_ONNX;
    model->format = files->genai_config ? "genai" : hx_format_name(files->format);
    model->step_tokens = (size_t)hx_option_uint(model->options, HX_OPTION_PREFILL_CHUNK);
    HX_TRY(hx_error_context(model->is_onnx ? hx_read_onnx_graph(model) : build_graph(model), "%s", files->path));
    measure_weights(model);
    if (!model->not_paged)
        return measure_pages(model);
    if (!model->not_decoder)
        measure_pasts(model);
    return NULL;
}
