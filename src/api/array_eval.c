/* Computes arrays: one walk, one plan, and one run of all its nodes. */
#include "api/array_plan.h"
#include "base/memory.h"
#include "exec/profile.h"

static void *allocate_data(const hearth_array *array) {
    return hx_realloc(NULL, HX_MAX(1, hx_tensor_bytes(&array->tensor)), 1);
}

static hearth_error *fill_table(hearth_array *array) {
    void *data = allocate_data(array);
    if (!data)
        return hx_no_memory();
    hx_table_fill(&array->table, &array->tensor.shape, data);
    hx_array_settle(array, data);
    return NULL;
}

static hearth_error *bind_inputs(const hx_array_walk *walk, hx_plan *places) {
    const hx_graph *graph = places->graph;
    for (size_t i = 0; i < graph->input_count; i++) {
        hearth_array *input = walk->arrays.items[graph->inputs[i]];
        if (!input->tensor.data)
            HX_TRY(fill_table(input));
        places->tensors[graph->inputs[i]] = input->tensor;
    }
    HX_TRY(hx_plan_shape(places, NULL));
    return hx_plan_bind(places);
}

static hearth_error *run_plan(const hx_array_walk *walk, hx_array_plan *plan, void **results) {
    const hx_graph *graph = &plan->graph;
    hx_tensor *tensors = plan->places.tensors;
    HX_TRY(bind_inputs(walk, &plan->places));
    HX_TRY(hx_provider_run(plan->provider, graph->nodes, graph->node_count, &(hx_run){.tensors = tensors}));
    for (size_t i = 0; i < graph->output_count; i++) {
        const hx_tensor *output = &tensors[graph->outputs[i]];
        HX_TRY(plan->provider->calls->download(plan->provider, results[i], output->data, hx_tensor_bytes(output)));
    }
    return NULL;
}

static hearth_error *compute_into(hearth_array_context *context, const hx_array_walk *walk, void **results) {
    for (size_t i = 0; i < walk->outputs.count; i++)
        if (!(results[i] = allocate_data(walk->outputs.items[i])))
            return hx_no_memory();
    hx_array_plan *plan = hx_array_plan_of(context, walk);
    if (!plan)
        return hx_no_memory();
    context->plans_reused += plan->provider != NULL;
    hearth_error *error = plan->provider ? NULL : hx_array_plan_make(context, walk, plan);
    if (!error)
        error = run_plan(walk, plan, results);
    /* Its places never shrink, so a plan that was too large would fail for small arrays too. */
    if (error)
        hx_array_plans_drop_last(context);
    else
        context->nodes_run += plan->graph.node_count;
    return error;
}

/* Either all of the outputs get their data, or none. */
static hearth_error *compute(hearth_array_context *context, const hx_array_walk *walk) {
    if (!walk->outputs.count)
        return NULL;
    void **results = (void **)hx_alloc(walk->outputs.count, sizeof(void *));
    if (!results)
        return hx_no_memory();
    hearth_error *error = compute_into(context, walk, results);
    for (size_t i = 0; i < walk->outputs.count; i++) {
        if (error)
            hx_free(results[i]);
        else
            hx_array_settle(walk->outputs.items[i], results[i]);
    }
    hx_free((void *)results);
    return error;
}

static hearth_error *walk_and_compute(hearth_array *const *wanted, size_t count) {
    hx_array_walk walk;
    hearth_error *error = hx_array_walk_from(wanted, count, &walk);
    if (!error)
        error = compute(wanted[0]->context, &walk);
    hx_array_walk_free(&walk);
    return error;
}

/* Weights are packed before a run, so what they are made from needs a run of its own. Leaves only those weights in the
 * walk. Its order puts any that they need before them, so each stays alive until its turn. */
static size_t list_waiting_weights(hx_array_walk *walk) {
    size_t count = 0;
    for (size_t i = 0; i < walk->arrays.count; i++)
        if (hx_array_weights_wait(walk->arrays.items[i]))
            walk->arrays.items[count++] = walk->arrays.items[i];
    return count;
}

static hearth_error *evaluate(hearth_array *const *wanted, size_t count, hx_array_walk *walk) {
    HX_TRY(hx_array_walk_from(wanted, count, walk));
    size_t waiting = list_waiting_weights(walk);
    if (!waiting)
        return compute(wanted[0]->context, walk);
    for (size_t i = 0; i < waiting; i++) {
        HX_TRY(walk_and_compute(walk->arrays.items[i]->operands, walk->arrays.items[i]->operand_count));
        hx_array_plans_trim(wanted[0]->context);
    }
    return walk_and_compute(wanted, count);
}

hearth_error *hearth_array_eval(hearth_array *const *arrays, size_t count) {
    if (!count)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        HX_TRY(hearth_array_check(arrays ? arrays[i] : NULL));
        if (arrays[i]->context != arrays[0]->context)
            return hx_error(HEARTH_INVALID_INPUT, "the arrays belong to different contexts; evaluate them separately");
    }
    hx_array_walk walk;
    hx_array_plans_trim(arrays[0]->context);
    hearth_error *error = evaluate(arrays, count, &walk);
    hx_array_walk_free(&walk);
    hx_array_plans_trim(arrays[0]->context);
    return error;
}
