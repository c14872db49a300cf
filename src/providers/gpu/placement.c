#include "providers/gpu/placement.h"

#include <string.h>

#include "base/number.h"
#include "providers/gpu/matrix.h"
#include "providers/gpu/support.h"

/* A layer goes to the device only with room for so long a cache. */
enum { RESERVED_POSITIONS = 4096 };

/* Nodes that are placed together. */
typedef struct unit {
    size_t first, end;
} unit;

typedef struct placer {
    const hx_gpu *gpu;
    const hx_gpu_job *job;
    hx_gpu_placement *placement;
    bool *is_float, *is_held; /* by value */
    uint64_t needed;
    bool is_full;
} placer;

/* ---- Layers ---- */

static bool is_mixer(const hx_node *node) {
    return node->op == HX_OP_ATTENTION || node->op == HX_OP_TEXT_ATTENTION || node->op == HX_OP_CAUSAL_CONV;
}

static bool ends_block(const hx_node *node) {
    return node->op == HX_OP_ADD || node->op == HX_OP_EMBED ||
           (node->op == HX_OP_BINARY && node->attributes.tensor.binary == HX_ADD) ||
           (node->op == HX_OP_LINEAR && node->inputs[HX_LINEAR_RESIDUAL] != HX_NO_VALUE);
}

/* A layer has one mixer, and ends with the last addition to the residual stream before the next one. What comes before
 * the first layer, and after the last, is a unit too. */
static unit layer_from(const hx_graph *graph, size_t first) {
    size_t end = first;
    bool has_mixer = !first;
    for (size_t n = first; n < graph->node_count; n++) {
        if (is_mixer(&graph->nodes[n]) && has_mixer && end > first)
            return (unit){first, end};
        has_mixer |= is_mixer(&graph->nodes[n]);
        end = ends_block(&graph->nodes[n]) ? n + 1 : end;
    }
    return (unit){first, has_mixer && end > first ? end : graph->node_count};
}

/* ---- Memory ---- */

static size_t page_share(const hx_gpu_job *job, const hx_node *node) {
    if (node->op != HX_OP_ATTENTION || node->inputs[HX_ATTENTION_KEYS] == HX_NO_VALUE)
        return 0;
    return hx_layer_page_bytes(job->pages->type, &node->attributes.attention);
}

/* Of the weights and constants that `is_held` does not have yet, and then has. */
static uint64_t hold_operands(const hx_graph *graph, const hx_node *node, bool *is_held) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        if (!hx_gpu_reads_input(node, i) || hx_value_varies(&graph->values[node->inputs[i]]) ||
            is_held[node->inputs[i]])
            continue;
        hx_gpu_layout layout = hx_gpu_layout_of(&graph->values[node->inputs[i]]);
        bytes += hx_gpu_layout_bytes(&layout);
        is_held[node->inputs[i]] = true;
    }
    return bytes;
}

static uint64_t reserved_pages(const hx_gpu_job *job) {
    return hx_divide_up(HX_MIN(job->context, RESERVED_POSITIONS), HX_PAGE_POSITIONS);
}

static bool has_room_for(placer *self, unit nodes) {
    const hx_gpu_job *job = self->job;
    uint64_t pages = reserved_pages(job);
    for (const hx_node *node = job->graph->nodes + nodes.first; node < job->graph->nodes + nodes.end; node++)
        self->needed += hold_operands(job->graph, node, self->is_held) + pages * page_share(job, node);
    self->is_full |= self->needed > job->budget;
    return !self->is_full;
}

/* ---- Choosing ---- */

static bool has_heavy_node(const hx_graph *graph, unit nodes) {
    for (size_t n = nodes.first; n < nodes.end; n++)
        if (hx_gpu_is_heavy(graph, &graph->nodes[n]))
            return true;
    return false;
}

static void note_shortfall(placer *self, hearth_error *reason) {
    if (self->placement->shortfall)
        hearth_error_free(reason);
    else
        self->placement->shortfall = reason;
}

static void set_unit(placer *self, unit nodes, bool on_device) {
    memset(self->placement->on_device + nodes.first, on_device, nodes.end - nodes.first);
}

static void place_unit(placer *self, unit nodes) {
    const hx_graph *graph = self->job->graph;
    hearth_error *refusal = NULL;
    for (size_t n = nodes.first; n < nodes.end && !refusal; n++)
        refusal = hx_gpu_check_node(self->gpu, self->job, self->is_float, &graph->nodes[n]);
    if (!refusal)
        set_unit(self, nodes, has_room_for(self, nodes));
    else if (has_heavy_node(graph, nodes))
        note_shortfall(self, refusal);
    else
        hearth_error_free(refusal);
}

static void place_nodes(placer *self, unit nodes) {
    for (size_t n = nodes.first; n < nodes.end; n++)
        if (self->job->grain != HX_BY_HEAVY_NODE || has_heavy_node(self->job->graph, (unit){n, n + 1}))
            place_unit(self, (unit){n, n + 1});
}

/* Whether an attention of the unit shares its keys with one on the CPU. */
static bool shares_pages_with_cpu(const placer *self, unit nodes) {
    const hx_graph *graph = self->job->graph;
    for (const hx_node *own = graph->nodes + nodes.first; own < graph->nodes + nodes.end; own++)
        for (size_t n = 0; own->op == HX_OP_ATTENTION && n < graph->node_count; n++)
            if (graph->nodes[n].op == HX_OP_ATTENTION && !self->placement->on_device[n] &&
                graph->nodes[n].attributes.attention.layer == own->attributes.attention.layer)
                return true;
    return false;
}

/* The look-ups before the first layer gain least from a device, so they come last. */
static void place_layers(placer *self) {
    const hx_graph *graph = self->job->graph;
    const bool *on_device = self->placement->on_device;
    unit opening = layer_from(graph, 0);
    for (unit layer = opening; layer.end < graph->node_count;) {
        layer = layer_from(graph, layer.end);
        place_unit(self, layer);
    }
    for (unit layer = opening; layer.end < graph->node_count;) {
        layer = layer_from(graph, layer.end);
        if (on_device[layer.first] && shares_pages_with_cpu(self, layer))
            set_unit(self, layer, false);
    }
    if (opening.end == graph->node_count || on_device[opening.end])
        place_nodes(self, opening);
}

/* ---- The outcome ---- */

static void sum_up(placer *self) {
    const hx_gpu_job *job = self->job;
    const hx_graph *graph = job->graph;
    hx_gpu_placement *placement = self->placement;
    uint64_t held = job->step_bytes;
    memset(self->is_held, 0, graph->value_count);
    for (const hx_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        bool on_device = placement->on_device[node - graph->nodes];
        for (size_t i = 0; hx_gpu_is_heavy(graph, node) && i < node->input_count; i++)
            if (node->inputs[i] != HX_NO_VALUE && graph->values[node->inputs[i]].kind == HX_VALUE_WEIGHT) {
                size_t bytes = hx_tensor_bytes(&graph->values[node->inputs[i]].tensor);
                placement->all_weight_bytes += bytes;
                placement->weight_bytes += on_device ? bytes : 0;
            }
        if (on_device) {
            placement->node_count++;
            held += hold_operands(graph, node, self->is_held);
            placement->page_bytes += page_share(job, node);
            continue;
        }
        placement->rest.nodes[placement->rest.node_count++] = *node;
        if (self->is_full && !placement->shortfall && hx_gpu_is_heavy(graph, node))
            placement->shortfall = hx_error(HEARTH_OUT_OF_MEMORY, "the model needs %s of its memory, and may use %s",
                                            hx_format_bytes(self->needed).text, hx_format_bytes(job->budget).text);
    }
    placement->cache_room = job->budget - HX_MIN(held, job->budget);
    placement->spare_room = placement->cache_room - reserved_pages(job) * placement->page_bytes;
}

hearth_error *hx_gpu_place_graph(const hx_gpu *gpu, const hx_gpu_job *job, hx_gpu_placement *placement) {
    const hx_graph *graph = job->graph;
    placer self = {gpu, job, placement, hx_alloc(graph->value_count, 2 * sizeof(bool)), .needed = job->step_bytes};
    *placement = (hx_gpu_placement){.on_device = hx_alloc(graph->node_count, sizeof(bool)), .rest = *graph};
    placement->rest.nodes = hx_alloc(graph->node_count, sizeof *graph->nodes);
    placement->rest.node_count = 0;
    bool has_memory = self.is_float && placement->on_device && placement->rest.nodes;
    if (has_memory) {
        self.is_held = self.is_float + graph->value_count;
        hx_gpu_find_floats(graph, self.is_float);
        if (job->grain == HX_BY_LAYER)
            place_layers(&self);
        else
            place_nodes(&self, (unit){0, graph->node_count});
        sum_up(&self);
    }
    hx_free(self.is_float);
    return has_memory ? NULL : hx_no_memory();
}

void hx_gpu_placement_free(hx_gpu_placement *placement) {
    hx_free(placement->on_device);
    hx_free(placement->rest.nodes);
    hearth_error_free(placement->shortfall);
    *placement = (hx_gpu_placement){0};
}
