#include "models/lora/sites.h"

#include "base/memory.h"

typedef struct finder {
    const hx_graph *graph;
    hx_lora_sites *sites;
    const hx_node *
        *origins; /* by value: the last product, attention or activation on the way to it, along first inputs */
    size_t attentions;
} finder;

static const hx_tensor *weight_of(const hx_graph *graph, const hx_node *node) {
    return &graph->values[node->inputs[node->op == HX_OP_EMBED ? 0 : HX_LINEAR_WEIGHT]].tensor;
}

static bool is_product(const hx_graph *graph, const hx_node *node) {
    return node && (node->op == HX_OP_EMBED || node->op == HX_OP_LINEAR) &&
           !hx_type_is_byte(weight_of(graph, node)->type);
}

/* The first product that claims a role has it. */
static void name_site(const finder *find, const hx_node *node, hx_role role, size_t head_size) {
    size_t layer = role < HX_FIRST_LAYER_ROLE ? 0 : find->attentions - 1;
    if (!is_product(find->graph, node) || (node->op == HX_OP_EMBED) != (role == HX_ROLE_EMBEDDING) ||
        layer >= find->sites->layers || hx_lora_site_at(find->sites, layer, role))
        return;
    hx_lora_site *site = &find->sites->by_node[node - find->graph->nodes];
    if (site->node)
        return;
    size_t rows = hx_rows(weight_of(find->graph, node)), columns = hx_columns(weight_of(find->graph, node));
    bool looks_up = node->op == HX_OP_EMBED;
    *site =
        (hx_lora_site){node, head_size, {.outputs = looks_up ? columns : rows, .columns = looks_up ? rows : columns}};
    find->sites->by_role[layer * HX_ROLE_COUNT + role] = site;
}

static const hx_node *origin_of(const finder *find, const hx_node *node, size_t input) {
    return input < node->input_count && node->inputs[input] != HX_NO_VALUE ? find->origins[node->inputs[input]] : NULL;
}

static bool is_attention(const hx_node *node) {
    return node && node->op == HX_OP_ATTENTION;
}

static void name_reader(const finder *find, const hx_node *linear, const hx_node *origin) {
    bool is_ungated = origin->op == HX_OP_ACTIVATE && origin->outputs[0] == linear->inputs[HX_LINEAR_INPUT];
    if (is_attention(origin))
        name_site(find, linear, HX_ROLE_ATTENTION_OUTPUT, 0);
    if (is_ungated)
        name_site(find, origin_of(find, origin, 0), HX_ROLE_UP, 0);
    if (is_ungated || origin->op == HX_OP_GATE)
        name_site(find, linear, HX_ROLE_DOWN, 0);
}

/* Returns the origin of the node's outputs. */
static const hx_node *visit(finder *find, const hx_node *node) {
    const hx_node *first = origin_of(find, node, 0);
    switch (node->op) {
    case HX_OP_EMBED:
        name_site(find, node, HX_ROLE_EMBEDDING, 0);
        return node;
    case HX_OP_ATTENTION:
        find->attentions++;
        name_site(find, first, HX_ROLE_QUERY, node->attributes.attention.head_size);
        name_site(find, origin_of(find, node, HX_ATTENTION_KEYS), HX_ROLE_KEY, node->attributes.attention.head_size);
        name_site(find, origin_of(find, node, HX_ATTENTION_VALUES), HX_ROLE_VALUE, 0);
        return node;
    case HX_OP_ACTIVATE:
        return node;
    case HX_OP_GATE:
        if (is_attention(origin_of(find, node, 1))) /* its heads are gated */
            return origin_of(find, node, 1);
        name_site(find, first, HX_ROLE_GATE, 0);
        name_site(find, origin_of(find, node, 1), HX_ROLE_UP, 0);
        return node;
    case HX_OP_LINEAR:
        if (first)
            name_reader(find, node, first);
        return node;
    default:
        return node->output_count == 1 ? first : NULL;
    }
}

hearth_error *hx_lora_sites_find(hx_graph *graph, size_t layers, hx_lora_sites *sites) {
    *sites = (hx_lora_sites){.layers = layers};
    hx_graph_prune(graph);
    sites->by_node = hx_arena_alloc(&sites->arena, graph->node_count, sizeof *sites->by_node);
    sites->by_role = hx_arena_alloc(&sites->arena, layers, HX_ROLE_COUNT * sizeof(hx_lora_site *));
    finder find = {graph, sites, hx_arena_alloc(&sites->arena, graph->value_count, sizeof(hx_node *)), 0};
    if (graph->failed || !sites->by_node || !sites->by_role || !find.origins)
        return hx_no_memory();
    for (const hx_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        const hx_node *origin = visit(&find, node);
        for (size_t i = 0; i < node->output_count; i++)
            find.origins[node->outputs[i]] = origin;
    }
    name_site(&find, find.origins[graph->outputs[0]], HX_ROLE_OUTPUT, 0);
    if (find.attentions != layers)
        return hx_error(HEARTH_UNSUPPORTED,
                        "the model has %zu layers but %zu with attention, so it takes no adapter; use a merged model",
                        layers, find.attentions);
    return NULL;
}

hearth_error *hx_lora_sites_apply(const hx_lora_sites *sites, hx_graph *graph) {
    hx_node *nodes = graph->nodes;
    size_t count = graph->node_count;
    graph->nodes = NULL;
    graph->node_count = graph->node_capacity = 0;
    for (size_t n = 0; n < count; n++) {
        const hx_node *node = &nodes[n];
        if (!sites->by_node[n].update.pairs) {
            hx_graph_add_node(graph, *node);
            continue;
        }
        hx_value_id inputs[] = {
            hx_graph_apply(graph, node->op, node->inputs, node->input_count, node->attributes),
            node->op == HX_OP_EMBED ? graph->inputs[HX_DECODER_TOKENS] : node->inputs[HX_LINEAR_INPUT],
            graph->inputs[HX_DECODER_ADAPTERS],
        };
        hx_graph_add_node(graph, (hx_node){HX_OP_LOW_RANK, HX_COUNT(inputs), 1, inputs, node->outputs,
                                           .attributes.low_rank = sites->by_node[n].update});
    }
    hx_free(nodes);
    return hx_graph_verify(graph);
}

void hx_lora_sites_free(hx_lora_sites *sites) {
    hx_arena_free(&sites->arena);
}
