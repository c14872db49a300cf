/* What a model's headers tell: its graph, its ports and the memory that it needs. */
#include "api/onnx_graph.h"
#include "base/json_writer.h"
#include "base/options.h"
#include "formats/mlx.h"
#include "models/builder.h"
#include "models/encoder_builder.h"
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

static hearth_error *add_encoder_ports(hearth_model *model) {
    hx_encoder *encoder = &model->encoder;
    hx_port *ports = hx_graph_alloc(&encoder->graph, 3, sizeof *ports);
    if (!ports)
        return hx_no_memory();
    ports[0] = ports[1] = (hx_port){"input_ids", HX_I64, true, 2, {-1, -1}, .size_names = {"batch", "sequence"}};
    ports[1].name = "token_type_ids";
    ports[2] = (hx_port){encoder->graph.values[encoder->graph.outputs[0]].name,
                         HX_F32,
                         true,
                         encoder->output == HX_TOKEN_STATES ? 3 : 2,
                         {-1, -1},
                         .size_names = {"batch", "sequence"}};
    ports[2].sizes[ports[2].rank - 1] = (int64_t)encoder->width;
    model->inputs = (hx_ports){&ports[0], encoder->types ? 2 : 1};
    model->outputs = (hx_ports){&ports[2], 1};
    return NULL;
}

static hearth_error *build_encoder(hearth_model *model, const hx_encoder_family *family) {
    hx_encoder_config config;
    HX_TRY(hx_encoder_config_read(model->files, family, &config));
    model->is_encoder = model->is_packed = true;
    model->architecture = family->name;
    model->layers = config.layers;
    model->not_decoder = hx_error(HEARTH_UNSUPPORTED, "it is an encoder");
    model->not_paged = hx_error(HEARTH_UNSUPPORTED, "it is an encoder");
    HX_TRY(hx_model_add_adapters(model, NULL));
    HX_TRY(hx_build_encoder(model->files, &config, model->options, &model->encoder, &model->parameters));
    model->imported_nodes = model->encoder.graph.node_count;
    HX_TRY(hx_fuse(&model->encoder.graph));
    return add_encoder_ports(model);
}

static hearth_error *build_graph(hearth_model *model) {
    const hx_encoder_family *encoder_family = hx_encoder_family_of(model->files);
    const hx_role_name *names = NULL;
    hx_decoder_config config;
    if (hx_option_is(model->options, HX_OPTION_TIER, "exported"))
        return hx_error(HEARTH_INVALID_INPUT, "only an ONNX model can run as exported; leave `tier` at auto");
    if (encoder_family)
        return build_encoder(model, encoder_family);
    hearth_error *error = hx_decoder_config_read(model->files, &config);
    if (!error) {
        model->architecture = config.family->name;
        names = config.family->names;
        model->is_headless = config.is_headless;
        model->layers = config.layers;
        error = hx_build_decoder(model->files, &config, model->options, &model->decoder, &model->parameters);
    }
    hx_decoder_config_free(&config);
    HX_TRY(error);
    model->imported_nodes = model->decoder.graph.node_count;
    HX_TRY(hx_model_add_adapters(model, names));
    HX_TRY(hx_fuse(&model->decoder.graph));
    return add_ports(model);
}

/* An imported graph's arena holds its constants, and the trees and tables of its operators. */
static void measure_weights(hearth_model *model) {
    const hx_graph *graph = hx_model_graph(model);
    model->memory.weights = model->adapter_arena.allocated + (model->is_onnx ? graph->arena.allocated : 0);
    for (size_t i = 0; i < graph->value_count; i++) {
        const hx_value *value = &graph->values[i];
        size_t bytes = hx_value_varies(value) ? 0 : hx_tensor_bytes(&value->tensor);
        model->memory.weights += model->is_onnx && value->kind != HX_VALUE_WEIGHT ? 0 : bytes;
        model->memory.by_type[value->tensor.type] += bytes;
    }
}

static void measure_initializers(hearth_model *model) {
    const hx_onnx_graph *graph = &model->files->onnx.graph;
    for (size_t i = 0; i < graph->initializer_count; i++) {
        const hx_onnx_tensor *tensor = &graph->initializers[i];
        model->memory.weights += tensor->size;
        model->memory.by_type[tensor->type ? tensor->type : HX_U8] += tensor->size;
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
    return model->memory.weights + model->memory.step + hx_least_cache_bytes(&model->page_layout);
}

hearth_error *hx_model_settle_recipe(hearth_model *model, hearth_error *error) {
    error = hx_error_context(error, "%s", model->files->path);
    if (!error || hearth_error_status(error) == HEARTH_OUT_OF_MEMORY || hearth_error_status(error) == HEARTH_SYSTEM ||
        (model->is_encoder && !model->is_onnx))
        return error;
    model->no_recipe = error;
    return NULL;
}

static hearth_error *read_recipe(hearth_model *model) {
    const hx_encoder *encoder = &model->encoder;
    if (model->is_encoder) {
        HX_TRY(hx_recipe_read(model->files, encoder->output, encoder->width, encoder->context, &model->recipe));
        if (encoder->gives_probabilities)
            model->recipe.scoring = HX_SCORE_RAW;
        return NULL;
    }
    size_t width = model->not_paged ? 0 : hx_decoder_state_width(&model->decoder);
    if (!width)
        return hx_error(HEARTH_UNSUPPORTED,
                        "a decoder embeds only in the paged tier; use its GGUF or safetensors, or an embedding model");
    return hx_recipe_read(model->files, HX_TOKEN_STATES, width, model->decoder.context, &model->recipe);
}

static hearth_error *keep_ollama_parameters(hearth_model *model) {
    hx_json_writer out = {0};
    if (model->files->ollama.parameters)
        hx_json_put_tree(&out, NULL, model->files->ollama.parameters);
    model->ollama_parameters = out.buffer;
    return hx_buffer_check(&out.buffer);
}

hearth_error *hx_model_read(hearth_model *model) {
    const hx_model_files *files = model->files;
    model->is_onnx = files->format == HX_FORMAT_ONNX;
    model->format = files->genai_config                  ? "genai"
                    : hx_mlx_quantisation(files->config) ? "mlx"
                                                         : hx_format_name(files->format);
    model->step_tokens = (size_t)hx_option_uint(model->options, HX_OPTION_PREFILL_CHUNK);
    HX_TRY(hx_error_context(model->is_onnx ? hx_read_onnx_graph(model) : build_graph(model), "%s", files->path));
    HX_TRY(keep_ollama_parameters(model));
    (model->delegate ? measure_initializers : measure_weights)(model);
    if (!model->no_recipe)
        HX_TRY(hx_model_settle_recipe(model, read_recipe(model)));
    if (model->is_packed) {
        size_t longest = model->no_recipe || model->recipe.limit == SIZE_MAX ? 0 : model->recipe.limit;
        return hx_packed_step_bytes(&model->encoder, HX_MAX(model->step_tokens, longest), &model->memory.step);
    }
    if (!model->not_paged)
        return measure_pages(model);
    if (!model->not_decoder)
        measure_pasts(model);
    return NULL;
}
