#include "graph/operator_info.h"
#include "providers/gpu/gpu.h"
#include "providers/gpu/support.h"

/* ---- Running ---- */

/* Neighbouring nodes on the device, which make one submission. */
typedef struct stretch {
    hx_gpu_provider *self;
    const hx_node *nodes;
    size_t count;
    const hx_run *run;
} stretch;

/* Gives the value its address. What the host has and the device lacks is sent there. */
static hearth_error *bind(const stretch *nodes, hx_value_id id, bool is_read) {
    hx_gpu_provider *self = nodes->self;
    const hx_tensor *tensor = &nodes->run->tensors[id];
    hx_gpu_value *value = &self->values[id];
    if (!hx_value_varies(&self->graph->values[id]) || value->filling == self->filling)
        return NULL;
    size_t size = hx_tensor_bytes(tensor);
    if (size > HX_GPU_LARGEST_TENSOR)
        return hx_error(HEARTH_OUT_OF_MEMORY,
                        "a tensor of shape %s is over the 2 GiB that %s takes; lower `prefill_chunk` or the batch",
                        hx_format_shape(&tensor->shape).text, self->calls.name);
    value->filling = self->filling;
    hx_gpu_block *block = size ? hx_gpu_block_of(self, tensor->data) : NULL;
    if (!block) {
        value->address =
            is_read ? hx_gpu_send(&self->queue, 0, tensor->data, size) : hx_gpu_take_scratch(&self->queue, size);
        return NULL;
    }
    HX_TRY(hx_gpu_twin_address(self, block, tensor->data, &value->address));
    if (is_read && !value->made_on_device && !self->gpu->shares_memory)
        hx_gpu_send(&self->queue, value->address, tensor->data, size);
    return NULL;
}

static void fetch_if_wanted(const stretch *nodes, hx_value_id id) {
    hx_gpu_provider *self = nodes->self;
    const hx_tensor *tensor = &nodes->run->tensors[id];
    bool is_wanted = self->values[id].read_on_host || (nodes->run->result && *nodes->run->result == id);
    if (!hx_gpu_block_of(self, tensor->data) || (is_wanted && !self->gpu->shares_memory))
        hx_gpu_fetch(&self->queue, tensor->data, self->values[id].address, hx_tensor_bytes(tensor));
}

static hearth_error *launch_stretch(__attribute__((unused)) hx_gpu_queue *queue, void *context) {
    const stretch *nodes = context;
    hx_address page_tables[HX_PAGE_KINDS] = {0};
    nodes->self->filling++;
    for (const hx_node *node = nodes->nodes; node < nodes->nodes + nodes->count; node++) {
        if (!hx_node_has_work(node, nodes->run->tensors))
            continue;
        for (size_t i = 0; i < node->input_count; i++)
            if (hx_gpu_reads_input(node, i))
                HX_TRY(bind(nodes, node->inputs[i], true));
        for (size_t i = 0; i < node->output_count; i++)
            HX_TRY(bind(nodes, node->outputs[i], false));
        HX_TRY(hx_gpu_launch_node(&(hx_gpu_call){nodes->self, node, nodes->run, page_tables}));
        for (size_t i = 0; i < node->output_count; i++)
            fetch_if_wanted(nodes, node->outputs[i]);
    }
    return NULL;
}

/* By its output, since a caller may pass a copy of the node. */
static bool is_on_device(const hx_gpu_provider *self, const hx_node *node) {
    return node->output_count && (size_t)node->outputs[0] < self->graph->value_count &&
           self->values[node->outputs[0]].made_on_device;
}

static hearth_error *run_on_device(stretch nodes) {
    hx_lock_acquire(nodes.self->gpu->lock);
    hearth_error *error = hx_gpu_submit(&nodes.self->queue, launch_stretch, &nodes);
    hx_lock_release(nodes.self->gpu->lock);
    return error;
}

static hearth_error *run_nodes(hx_provider *provider, const hx_node *nodes, size_t count, hx_run *run) {
    hx_gpu_provider *self = (hx_gpu_provider *)provider;
    for (size_t first = 0, end = 0; first < count; first = end) {
        bool on_device = is_on_device(self, &nodes[first]);
        while (end < count && is_on_device(self, &nodes[end]) == on_device)
            end++;
        HX_TRY(on_device ? run_on_device((stretch){self, nodes + first, end - first, run})
                         : self->cpu->calls->run(self->cpu, nodes + first, end - first, run));
    }
    return NULL;
}

/* ---- The other calls, which take the lock ---- */

static hx_gpu_provider *locked(hx_provider *provider) {
    hx_lock_acquire(((hx_gpu_provider *)provider)->gpu->lock);
    return (hx_gpu_provider *)provider;
}

static void unlock(hx_provider *provider) {
    hx_lock_release(((hx_gpu_provider *)provider)->gpu->lock);
}

static hearth_error *prepare(hx_provider *provider, __attribute__((unused)) const hx_graph *graph,
                             const hx_weight_source *source) {
    hearth_error *error = hx_gpu_load_weights(locked(provider), source);
    unlock(provider);
    return error;
}

static void *allocate(hx_provider *provider, size_t size) {
    void *memory = hx_gpu_add_block(locked(provider), HX_PAGE_KINDS, size);
    unlock(provider);
    return memory;
}

static void *allocate_pages(hx_provider *provider, hx_page_kind kind, size_t count) {
    hx_gpu_provider *self = locked(provider);
    void *memory = hx_gpu_add_block(self, kind, count * self->pages->kind_bytes[kind]);
    unlock(provider);
    return memory;
}

static void release(hx_provider *provider, void *memory, __attribute__((unused)) size_t size) {
    hx_gpu_remove_block(locked(provider), memory);
    unlock(provider);
}

static hearth_error *move(hx_provider *provider, void *to, const void *from, size_t size) {
    hearth_error *error = hx_gpu_move(locked(provider), to, from, size);
    unlock(provider);
    return error;
}

hx_gpu_counts hx_gpu_counts_of(hx_provider *provider) {
    const hx_gpu_provider *self = locked(provider);
    hx_gpu_counts counts = {self->weight_bytes_in_place, self->weight_bytes_copied, self->queue.bytes_copied,
                            self->queue.submissions, self->queue.recordings};
    unlock(provider);
    return counts;
}

static void destroy(hx_provider *provider) {
    hx_gpu_provider *self = locked(provider);
    hx_gpu_queue_empty(&self->queue);
    for (size_t i = 0; i < self->weight_count; i++)
        hx_gpu_release(self->gpu, &self->weights[i]);
    unlock(provider);
    hx_gpu_close(self->gpu);
    for (size_t kind = 0; kind < HX_PAGE_KINDS; kind++)
        hx_free(self->page_tables[kind]);
    hx_free(self->weights);
    hx_free(self->blocks);
    hx_free(self->parts);
    hx_free(self->values);
    hx_free(self);
}

/* ---- Creating ---- */

static void note_node(hx_gpu_provider *self, const hx_node *node, bool on_device) {
    for (size_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] == HX_NO_VALUE)
            continue;
        hx_gpu_value *input = &self->values[node->inputs[i]];
        *(on_device && hx_gpu_reads_input(node, i) ? &input->read_on_device : &input->read_on_host) = true;
    }
    for (size_t i = 0; on_device && i < node->output_count; i++)
        self->values[node->outputs[i]].made_on_device = true;
    if (!self->pages || node->op != HX_OP_ATTENTION || node->inputs[HX_ATTENTION_KEYS] == HX_NO_VALUE)
        return;
    const hx_attention_attributes *attention = &node->attributes.attention;
    size_t *page_bytes = &self->device_page_bytes[self->pages->layers[attention->layer].kind];
    size_t size = hx_layer_page_bytes(self->pages->type, attention);
    self->parts[attention->layer] = (hx_gpu_page_part){on_device, size, *page_bytes};
    *page_bytes += on_device ? size : 0;
}

hearth_error *hx_gpu_provider_create(hx_gpu *gpu, hx_provider *cpu, const hx_gpu_job *job,
                                     const hx_gpu_placement *placement, hx_provider **provider) {
    const hx_graph *graph = job->graph;
    hx_gpu_provider *self = hx_alloc(1, sizeof *self);
    if (!self)
        return hx_no_memory();
    *self = (hx_gpu_provider){
        .provider.calls = &self->calls,
        .calls = {gpu->driver->name, .prepare = prepare, .allocate = allocate, .allocate_pages = allocate_pages,
                  .release = release, .upload = move, .copy = move, .download = move, .run = run_nodes,
                  .destroy = destroy},
        .cpu = cpu,
        .gpu = hx_gpu_retain(gpu),
        .queue.gpu = gpu,
        .graph = graph,
        .values = hx_alloc(graph->value_count, sizeof *self->values),
        .pages = job->pages,
        .cache_room = placement->page_bytes * hx_gpu_page_room(placement),
        .parts = hx_alloc(job->pages ? job->pages->layer_count : 0, sizeof *self->parts),
    };
    if (!self->values || !self->parts) {
        destroy(&self->provider);
        return hx_no_memory();
    }
    for (size_t n = 0; n < graph->node_count; n++)
        note_node(self, &graph->nodes[n], placement->on_device[n]);
    for (size_t i = 0; i < graph->output_count; i++)
        self->values[graph->outputs[i]].read_on_host = true;
    *provider = &self->provider;
    return NULL;
}
