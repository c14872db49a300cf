/* Sorts a graph's nodes. ONNX asks for them sorted, but tools that edit graphs leave them in any order. */
#include "base/memory.h"
#include "models/onnx/importer_state.h"

typedef struct name_list {
    hx_string *names;
    size_t count, capacity;
} name_list;

static void append(hx_import *import, name_list *list, hx_string name) {
    if (!HX_RESERVE(list->names, list->capacity, list->count + 1))
        import->graph->failed = true;
    else if (name.size)
        list->names[list->count++] = name;
}

static void index_makers(hx_import *import, const hx_onnx_graph *graph, hx_map *makers) {
    for (size_t n = 0; n < graph->node_count; n++)
        for (size_t i = 0; i < graph->nodes[n].output_count; i++)
            hx_import_put(import, makers, graph->nodes[n].outputs[i], (int32_t)n);
}

static void append_reads(hx_import *import, const hx_onnx_node *node, name_list *reads);

/* The names that a subgraph takes from around it. */
static void append_outer_reads(hx_import *import, const hx_onnx_graph *graph, name_list *reads) {
    size_t kept = reads->count;
    for (size_t n = 0; n < graph->node_count; n++)
        append_reads(import, &graph->nodes[n], reads);
    for (size_t i = 0; i < graph->output_count; i++)
        append(import, reads, graph->outputs[i].name);
    hx_map own = {0};
    index_makers(import, graph, &own);
    for (size_t i = 0; i < graph->input_count; i++)
        hx_import_put(import, &own, graph->inputs[i].name, 0);
    for (size_t i = 0; i < graph->initializer_count; i++)
        hx_import_put(import, &own, graph->initializers[i].name, 0);
    for (size_t i = kept; i < reads->count; i++)
        if (hx_map_get(&own, reads->names[i]) < 0)
            reads->names[kept++] = reads->names[i];
    reads->count = kept;
    hx_map_free(&own);
}

static void append_reads(hx_import *import, const hx_onnx_node *node, name_list *reads) {
    for (size_t i = 0; i < node->input_count; i++)
        append(import, reads, node->inputs[i]);
    for (size_t i = 0; i < node->attribute_count; i++)
        if (node->attributes[i].graph)
            append_outer_reads(import, node->attributes[i].graph, reads);
}

/* A node that waits for the makers of the names from `first_read` on. */
typedef struct waiting_node {
    size_t index, first_read;
} waiting_node;

/* Depth first, which leaves sorted nodes as they are. A cycle shows later, as a name that nothing has made. */
static void sort(hx_import *import, const hx_onnx_graph *graph, bool *reached, waiting_node *stack, size_t *order) {
    hx_map makers = {0};
    name_list reads = {0};
    index_makers(import, graph, &makers);
    for (size_t root = 0, depth = 0; root < graph->node_count || depth;) {
        if (depth && reads.count <= stack[depth - 1].first_read) {
            *order++ = stack[--depth].index;
            continue;
        }
        int32_t next = depth ? hx_map_get(&makers, reads.names[--reads.count]) : (int32_t)root++;
        if (next < 0 || reached[next])
            continue;
        reached[next] = true;
        stack[depth++] = (waiting_node){(size_t)next, reads.count};
        append_reads(import, &graph->nodes[next], &reads);
    }
    hx_free(reads.names);
    hx_map_free(&makers);
}

const size_t *hx_import_order(hx_import *import, const hx_onnx_graph *graph) {
    size_t *order = hx_import_scratch(import, graph->node_count, sizeof *order);
    bool *reached = hx_import_scratch(import, graph->node_count, sizeof *reached);
    waiting_node *stack = hx_import_scratch(import, graph->node_count, sizeof *stack);
    if (order && reached && stack)
        sort(import, graph, reached, stack, order);
    return hx_import_failed(import) ? NULL : order;
}
