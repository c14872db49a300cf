#include "models/onnx/ml_forest.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"

enum {
    MAX_NODES = 1 << 28, /* so that key offsets fit 32 bits too */
    /* Leaves are stored densely. This keeps a small file with scattered targets from taking much memory. */
    FREE_WEIGHTS = 1 << 22,
    WEIGHTS_PER_GIVEN = 256
};

/* A node ready to be copied to each place that leads to it. */
typedef struct subtree {
    hx_tree_node top;
    uint32_t depth;
} subtree;

typedef struct node_state {
    subtree built;
    size_t tree; /* counted from 1; 0 until the node is reached */
    uint8_t children_seen;
    bool finished;
    uint64_t column_key;
} node_state;

typedef struct builder {
    const hx_draft_forest *draft;
    hx_forest *forest;
    node_state *states;
    size_t *order, ordered; /* the nodes that a root leads to, tree by tree, each after its children */
    size_t *path;
    uint64_t *cuts;
    hx_map columns;
    size_t node_count, weight_count, features;
} builder;

static hearth_error *order_tree(builder *build, size_t tree) {
    size_t length = 0;
    build->path[length++] = build->draft->roots[tree];
    while (length > 0) {
        size_t index = build->path[length - 1];
        const hx_draft_node *node = &build->draft->nodes[index];
        node_state *state = &build->states[index];
        if (state->tree && state->tree != tree + 1)
            return hx_error(HEARTH_DAMAGED, "trees %zu and %zu share a node", state->tree - 1, tree);
        state->tree = tree + 1;
        if (node->test == HX_IS_LEAF || state->children_seen == 2) {
            if (!state->finished)
                build->order[build->ordered++] = index;
            state->finished = true;
            length--;
            continue;
        }
        size_t child = node->children[state->children_seen++];
        if (build->states[child].tree && !build->states[child].finished)
            return hx_error(HEARTH_DAMAGED, "the links of tree %zu form a cycle", tree);
        build->path[length++] = child;
    }
    return NULL;
}

static size_t most_cuts(const hx_draft_node *node) {
    return node->test == HX_IS_LEAF ? 0 : node->test < HX_IS_EQUAL ? 1 : 2 * node->value_count + 1;
}

typedef struct sizes {
    size_t nodes, cuts;
    uint64_t weights, given_weights;
} sizes;

/* Of the tree whose nodes were ordered last, from `first` on. */
static void measure_tree(const builder *build, size_t first, hx_tree *tree, sizes *total) {
    size_t lowest = SIZE_MAX, end = 0, leaves = 0;
    for (size_t i = first; i < build->ordered; i++) {
        const hx_draft_node *node = &build->draft->nodes[build->order[i]];
        leaves += node->test == HX_IS_LEAF;
        total->nodes += 2 * most_cuts(node);
        total->cuts = HX_MAX(total->cuts, most_cuts(node));
        for (const hx_draft_weight *weight = node->weights; weight; weight = weight->next) {
            lowest = HX_MIN(lowest, weight->score);
            end = HX_MAX(end, weight->score + 1);
            total->given_weights++;
        }
    }
    tree->first_score = (uint32_t)HX_MIN(lowest, end);
    tree->width = (uint32_t)end - tree->first_score;
    total->nodes++;
    total->weights += (uint64_t)leaves * tree->width;
}

static int compare_keys(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

/* Any test cuts the keys into ranges that pass and fail by turns. Each cut is the last key of its range. */
static size_t find_cuts(const builder *build, const hx_draft_node *node, bool *first_passes) {
    const hx_tensor *values = node->test == HX_IS_MEMBER ? &build->draft->members : &build->draft->thresholds;
    uint64_t *cuts = build->cuts, *keys = cuts + node->value_count;
    size_t key_count = 0, count = 0;
    for (size_t i = 0; i < node->value_count; i++) {
        double value = hx_feature_at(values, node->first_value + i);
        if (!isnan(value))
            keys[key_count++] = hx_key_of(value);
    }
    *first_passes = node->test == HX_IS_UNEQUAL || (node->test <= HX_IS_BELOW && key_count > 0);
    if (node->test < HX_IS_EQUAL) {
        cuts[0] = keys[0] - (node->test == HX_IS_BELOW || node->test == HX_IS_AT_LEAST);
        return key_count;
    }
    qsort(keys, key_count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < key_count; i++) {
        uint64_t key = keys[i];
        if (count == 0 || cuts[count - 1] != key) {
            cuts[count++] = key - 1;
            cuts[count++] = key;
        }
    }
    return count;
}

static void place(const builder *build, size_t index, hx_tree_node node) {
    if (node.limit >= HX_KEY_HIGH_NAN)
        node.next = (uint32_t)index;
    build->forest->nodes[index] = node;
}

/* A binary search among the ranges from `first` to `last`, which lead to the two `ends` by turns. */
static subtree search_ranges(builder *build, const subtree ends[2], uint32_t key_offset, size_t first, size_t last) {
    if (first == last)
        return ends[first % 2];
    size_t middle = first + (last - first) / 2;
    subtree low = search_ranges(build, ends, key_offset, first, middle);
    subtree high = search_ranges(build, ends, key_offset, middle + 1, last);
    size_t pair = build->node_count;
    build->node_count += 2;
    place(build, pair, low.top);
    place(build, pair + 1, high.top);
    return (subtree){{build->cuts[middle], key_offset, (uint32_t)pair}, 1 + HX_MAX(low.depth, high.depth)};
}

static hearth_error *find_column(builder *build, size_t index, bool nan_is_low, uint32_t *key_offset) {
    int64_t feature = build->draft->nodes[index].feature;
    if (feature < 0 || feature >= INT32_MAX)
        return hx_error(HEARTH_DAMAGED, "a node tests feature %" PRId64 ", which no input can have", feature);
    uint64_t *bytes = &build->states[index].column_key;
    *bytes = 2 * (uint64_t)feature + nan_is_low;
    hx_string key = {(const char *)bytes, sizeof *bytes};
    int32_t column = hx_map_get(&build->columns, key);
    if (column < 0) {
        column = (int32_t)build->forest->column_count++;
        if (!hx_map_put(&build->columns, key, column))
            return hx_no_memory();
        build->forest->columns[column] =
            (hx_tree_column){(size_t)feature, nan_is_low ? HX_KEY_LOW_NAN : HX_KEY_HIGH_NAN};
        build->features = HX_MAX(build->features, (size_t)feature + 1);
    }
    *key_offset = (uint32_t)column * HX_TREE_LANES;
    return NULL;
}

static hearth_error *build_branch(builder *build, size_t index) {
    const hx_draft_node *node = &build->draft->nodes[index];
    bool first_passes;
    size_t cuts = find_cuts(build, node, &first_passes);
    /* NaN joins the range at whichever end goes its way, or else gets one of its own above infinity. */
    bool last_passes = first_passes != (cuts % 2 == 1);
    bool nan_is_low = node->nan_passes != last_passes && node->nan_passes == first_passes;
    if (node->nan_passes != last_passes && !nan_is_low)
        build->cuts[cuts++] = hx_key_of(INFINITY);
    uint32_t key_offset = 0;
    HX_TRY(find_column(build, index, nan_is_low, &key_offset));
    subtree ends[2] = {build->states[node->children[first_passes]].built,
                       build->states[node->children[!first_passes]].built};
    build->states[index].built = search_ranges(build, ends, key_offset, 0, cuts);
    return NULL;
}

static void build_leaf(builder *build, size_t index, const hx_tree *tree) {
    hx_aggregation aggregation = build->forest->aggregation;
    double *weights = build->forest->weights + build->weight_count;
    for (size_t i = 0; i < tree->width; i++)
        weights[i] = hx_no_weight(aggregation);
    for (const hx_draft_weight *given = build->draft->nodes[index].weights; given; given = given->next) {
        double *weight = &weights[given->score - tree->first_score];
        *weight = hx_aggregate(aggregation, *weight, given->value);
    }
    build->states[index].built = (subtree){.top.limit = HX_KEY_HIGH_NAN + build->weight_count};
    build->weight_count += tree->width;
}

static hearth_error *build_nodes(builder *build) {
    hx_forest *forest = build->forest;
    for (size_t i = 0; i < build->ordered; i++) {
        size_t index = build->order[i];
        if (build->draft->nodes[index].test == HX_IS_LEAF)
            build_leaf(build, index, &forest->trees[build->states[index].tree - 1]);
        else
            HX_TRY(build_branch(build, index));
    }
    for (size_t i = 0; i < forest->tree_count; i++) {
        subtree whole = build->states[build->draft->roots[i]].built;
        forest->trees[i].root = (uint32_t)build->node_count;
        forest->trees[i].depth = whole.depth;
        forest->steps += whole.depth + 1;
        place(build, build->node_count++, whole.top);
    }
    return NULL;
}

static hearth_error *build_forest(builder *build, hx_arena *temporary, hx_arena *arena) {
    hx_forest *forest = build->forest;
    size_t count = build->draft->node_count;
    build->states = hx_arena_alloc(temporary, count, sizeof *build->states);
    build->order = hx_arena_alloc(temporary, count, sizeof *build->order);
    build->path = hx_arena_alloc(temporary, count + 1, sizeof *build->path);
    forest->columns = hx_arena_alloc(temporary, count, sizeof *forest->columns);
    forest->trees = hx_arena_alloc(arena, forest->tree_count, sizeof *forest->trees);
    if (!build->states || !build->order || !build->path || !forest->columns || !forest->trees)
        return hx_no_memory();

    sizes total = {0};
    for (size_t tree = 0; tree < forest->tree_count; tree++) {
        size_t first = build->ordered;
        HX_TRY(order_tree(build, tree));
        measure_tree(build, first, &forest->trees[tree], &total);
    }
    if (total.nodes > MAX_NODES ||
        total.weights > HX_MIN(FREE_WEIGHTS + WEIGHTS_PER_GIVEN * total.given_weights, UINT32_MAX))
        return hx_error(HEARTH_UNSUPPORTED, "its trees have too many nodes or targets; train smaller ones");
    build->cuts = hx_arena_alloc(temporary, total.cuts + 1, sizeof *build->cuts);
    forest->nodes = hx_arena_alloc(arena, total.nodes, sizeof *forest->nodes);
    forest->weights = hx_arena_alloc(arena, (size_t)total.weights, sizeof *forest->weights);
    if (!build->cuts || !forest->nodes || !forest->weights)
        return hx_no_memory();
    HX_TRY(build_nodes(build));
    forest->columns = hx_arena_copy(arena, forest->columns, forest->column_count, sizeof *forest->columns);
    return forest->columns ? NULL : hx_no_memory();
}

hearth_error *hx_forest_build(hx_draft_forest *draft, hx_arena *arena, hx_predictor *predictor) {
    if (draft->tree_count == 0)
        return hx_error(HEARTH_DAMAGED, "it has no trees");
    predictor->forest = (hx_forest){.tree_count = draft->tree_count, .aggregation = draft->aggregation};
    builder build = {.draft = draft, .forest = &predictor->forest};
    hearth_error *error = build_forest(&build, &draft->arena, arena);
    hx_map_free(&build.columns);
    predictor->features = build.features;
    return error;
}
