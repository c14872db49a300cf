#include "api/session.h"

#include "api/tensors.h"
#include "base/arguments.h"
#include "generate/decoder_inputs.h"

/* ---- Ports ---- */

static const hearth_tensor *publish_labels(hx_arena *arena, const hx_port *port) {
    int64_t count = (int64_t)hx_shape_count(&port->labels.shape);
    hearth_tensor labels = {port->name, hx_public_type(port->labels.type), 1,
                            hx_arena_copy(arena, &count, 1, sizeof count), port->labels.data};
    return labels.shape ? hx_arena_copy(arena, &labels, 1, sizeof labels) : NULL;
}

static hearth_error *publish_port(hx_arena *arena, const hx_port *port, hearth_port *published) {
    size_t rank = port->has_shape ? port->rank : 0;
    const char **symbols = hx_arena_alloc(arena, rank, sizeof *symbols);
    bool has_labels = port->labels.type != HX_NO_TYPE;
    *published = (hearth_port){port->name,
                               hx_public_type(port->type),
                               port->has_shape,
                               rank,
                               port->sizes,
                               symbols,
                               .labels = has_labels ? publish_labels(arena, port) : NULL};
    if (!symbols || (has_labels && !published->labels))
        return hx_no_memory();
    for (size_t i = 0; i < rank; i++)
        symbols[i] = port->sizes[i] < 0 && port->size_names[i] ? port->size_names[i] : "";
    return NULL;
}

static hearth_error *publish_ports(hx_arena *arena, const char *kind, hx_ports ports, hx_session_ports *published) {
    *published =
        (hx_session_ports){kind, hx_arena_alloc(arena, ports.count, sizeof(hearth_port)), .count = ports.count};
    if (!published->items)
        return hx_no_memory();
    for (size_t i = 0; i < ports.count; i++) {
        HX_TRY(publish_port(arena, &ports.items[i], &published->items[i]));
        if (!hx_map_put(&published->by_name, hx_string_of(ports.items[i].name), (int32_t)i))
            return hx_no_memory();
    }
    return NULL;
}

static void mark_optional_inputs(const hx_exported_decoder *roles, hearth_port *inputs) {
    size_t derived[] = {roles->attention_mask, roles->position_ids, roles->use_cache_branch, roles->logits_to_keep};
    for (size_t i = 0; i < HX_COUNT(derived); i++)
        if (derived[i] != HX_NO_PORT)
            inputs[derived[i]].optional = true;
    for (size_t i = 0; i < roles->past_count; i++)
        inputs[roles->pasts[i].past].optional = true;
}

static hearth_error *fill(hearth_session *session) {
    hearth_model *model = session->model;
    if (model->is_encoder && !model->is_onnx)
        return hx_error(HEARTH_UNSUPPORTED, "a %s encoder takes texts, not tensors; use hearth %s, or an ONNX export",
                        model->format, hx_model_task(model));
    if (model->is_headless)
        return hx_model_require_decoder(model);
    if (model->is_onnx)
        HX_TRY(hx_model_load_as_exported(model));
    HX_TRY(publish_ports(&session->arena, "input", model->inputs, &session->inputs));
    HX_TRY(publish_ports(&session->arena, "output", model->outputs, &session->outputs));
    if (hx_model_has_roles(model))
        mark_optional_inputs(&model->roles, session->inputs.items);
    return hx_session_link_symbols(session);
}

hearth_error *hearth_session_create(hearth_model *model, const hearth_options *options, hearth_session **session) {
    HX_OUTPUT(session);
    HX_REQUIRE(model);
    uint32_t adapter;
    HX_TRY(hx_model_choose_adapter(model, options, &adapter));
    if (adapter && model->is_onnx)
        return hx_error(HEARTH_UNSUPPORTED,
                        "a session runs an ONNX graph as it was exported; set `use_adapter` to none");
    *session = hx_alloc(1, sizeof **session);
    if (!*session)
        return hx_no_memory();
    (*session)->model = hx_model_retain(model);
    (*session)->adapter = adapter;
    hearth_error *error = fill(*session);
    if (error) {
        hearth_session_free(*session);
        *session = NULL;
    }
    return error;
}

void hearth_session_free(hearth_session *session) {
    if (!session)
        return;
    hx_map_free(&session->inputs.by_name);
    hx_map_free(&session->outputs.by_name);
    hx_arena_free(&session->arena);
    hearth_model_free(session->model);
    hx_free(session);
}

const hearth_port *hearth_session_input(const hearth_session *session, size_t index) {
    return session && index < session->inputs.count ? &session->inputs.items[index] : NULL;
}

const hearth_port *hearth_session_output(const hearth_session *session, size_t index) {
    return session && index < session->outputs.count ? &session->outputs.items[index] : NULL;
}

/* ---- Runs ---- */

typedef struct call {
    const hearth_session *session;
    const hearth_tensor *inputs;
    size_t input_count;
    const char *const *names;
    size_t output_count;
    hearth_tensor **outputs;

    /* Output i is `results[values[i]]`. */
    const hx_tensor *results;
    const hx_value_id *values;
} call;

static hearth_error *check_wanted(const call *run) {
    const hx_session_ports *ports = &run->session->outputs;
    if (!run->names && run->output_count > ports->count)
        return hx_error(HEARTH_INVALID_INPUT, "%zu outputs were asked for, but the model has %zu", run->output_count,
                        ports->count);
    for (size_t i = 0, port; run->names && i < run->output_count; i++)
        HX_TRY(hx_session_find_port(ports, run->names[i], i, &port));
    return NULL;
}

static hx_tensor wanted_output(const void *context, size_t index, const char **name) {
    const call *run = context;
    const hx_session_ports *ports = &run->session->outputs;
    if (run->names)
        hearth_error_free(hx_session_find_port(ports, run->names[index], index, &index));
    *name = ports->items[index].name;
    return run->results[run->values[index]];
}

static hearth_error *run_graph(call *run, hx_execution *execution) {
    const hearth_model *model = run->session->model;
    const hx_graph *graph = execution->graph;
    HX_TRY(hx_session_bind(run->session, run->inputs, run->input_count, execution->run.tensors, graph->inputs));
    if (hx_model_has_roles(model))
        HX_TRY(hx_complete_decoder_inputs(execution, &model->roles,
                                          hx_columns(hx_execution_input(execution, model->roles.input_ids))));
    HX_TRY(hx_execution_run(execution));
    run->results = execution->run.tensors;
    run->values = graph->outputs;
    return hx_copy_tensors(wanted_output, run, run->output_count, run->outputs);
}

static hearth_error *compute_logits(const hearth_session *session, const hx_tensor *ids, int32_t *tokens,
                                    float *logits) {
    const hearth_model *model = session->model;
    size_t length = hx_columns(ids), count = hx_shape_count(&ids->shape), vocabulary = model->decoder.vocabulary;
    for (size_t i = 0; i < count; i++) {
        int64_t id = ((const int64_t *)ids->data)[i];
        HX_TRY(hx_error_context(hx_model_check_token(model, id), "input_ids"));
        tokens[i] = (int32_t)id;
    }
    hearth_error *error = NULL;
    for (size_t first = 0; first < count && !error; first += length) {
        hx_sequence sequence = {0};
        hx_request request = {&sequence,
                              tokens + first,
                              length,
                              length,
                              .logits = logits + first * vocabulary,
                              .adapter = session->adapter};
        error = hx_tier_compute(model->tier, request);
        hx_tier_release(model->tier, &sequence);
    }
    return error;
}

/* A GGUF or safetensors model has no graph as exported, and runs in its tier. */
static hearth_error *run_built_decoder(call run) {
    static const hx_value_id only[] = {0};
    const hearth_model *model = run.session->model;
    hx_tensor ids = {0};
    HX_TRY(hx_session_bind(run.session, run.inputs, run.input_count, &ids, only));
    if (hx_columns(&ids) > model->decoder.context)
        return hx_error(HEARTH_CONTEXT_EXCEEDED,
                        "input_ids: it has %zu tokens, but the model's context holds %zu; shorten it", hx_columns(&ids),
                        model->decoder.context);
    size_t count = hx_shape_count(&ids.shape), vocabulary = model->decoder.vocabulary;
    hx_tensor logits = {
        HX_F32, {3, {hx_rows(&ids), hx_columns(&ids), vocabulary}}, hx_alloc(count, vocabulary * sizeof(float))};
    int32_t *tokens = hx_alloc(count, sizeof *tokens);
    hearth_error *error =
        tokens && logits.data ? compute_logits(run.session, &ids, tokens, logits.data) : hx_no_memory();
    run.results = &logits;
    run.values = only;
    if (!error)
        error = hx_copy_tensors(wanted_output, &run, run.output_count, run.outputs);
    hx_free(tokens);
    hx_free(logits.data);
    return error;
}

hearth_error *hearth_session_run(hearth_session *session, const hearth_tensor *inputs, size_t input_count,
                                 const char *const *output_names, size_t output_count, hearth_tensor **outputs) {
    HX_OUTPUT(outputs);
    HX_REQUIRE(session);
    call run = {session, inputs, input_count, output_names, output_count, .outputs = outputs};
    hx_execution *execution;
    HX_TRY(check_wanted(&run));
    if (!session->model->is_onnx)
        return run_built_decoder(run);
    HX_TRY(hx_execution_begin(session->model->as_exported.executor, &execution));
    hearth_error *error = run_graph(&run, execution);
    hx_execution_end(execution);
    return error;
}
