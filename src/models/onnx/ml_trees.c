/* ONNX's two ways to write trees: lists keyed by tree and node id, and TreeEnsemble's lists of indices. */
#include <inttypes.h>

#include "base/hash.h"
#include "models/onnx/ml_forest.h"
#include "models/onnx/ml_import.h"

/* After a failure it may be NULL or shorter. */
static const int64_t *ints_of(hx_import *import, const char *name, size_t expected) {
    size_t count;
    const int64_t *values = hx_import_ints(import, name, &count);
    hx_import_check_count(import, name, count, expected);
    return values;
}

static void *temporary(hx_import *import, hx_draft_forest *draft, size_t count, size_t size) {
    void *memory = hx_arena_alloc(&draft->arena, count, size);
    if (!memory)
        hx_import_fail_with(import, hx_no_memory());
    return memory;
}

static size_t checked_index(hx_import *import, const char *name, int64_t index, size_t count) {
    if (index >= 0 && (uint64_t)index < count)
        return (size_t)index;
    hx_import_fail(import, HEARTH_DAMAGED, "%s holds %" PRId64 ", but there are only %zu to choose from", name, index,
                   count);
    return 0;
}

/* What both ways have in common. The draft's nodes begin with these `count`. */
static void read_features(hx_import *import, hx_draft_forest *draft, size_t count) {
    const int64_t *features = ints_of(import, "nodes_featureids", count);
    size_t flag_count;
    const int64_t *nan_passes = hx_import_ints(import, "nodes_missing_value_tracks_true", &flag_count);
    if (flag_count)
        hx_import_check_count(import, "nodes_missing_value_tracks_true", flag_count, count);
    draft->nodes = temporary(import, draft, draft->node_count, sizeof *draft->nodes);
    if (hx_import_failed(import))
        return;
    for (size_t i = 0; i < count; i++)
        draft->nodes[i] = (hx_draft_node){
            .feature = features[i], .nan_passes = flag_count && nan_passes[i], .first_value = i, .value_count = 1};
}

static void finish(hx_import *import, hx_draft_forest *draft, hx_predictor *predictor) {
    if (!hx_import_failed(import))
        hx_import_fail_with(import, hx_forest_build(draft, &import->graph->arena, predictor));
    hx_import_emit_predictor(import, HX_OP_TREE_ENSEMBLE, predictor);
    hx_arena_free(&draft->arena);
}

/* ---- TreeEnsembleClassifier and TreeEnsembleRegressor ---- */

typedef struct node_id {
    int64_t tree, node;
} node_id;

typedef struct listed_trees {
    hx_import *import;
    hx_draft_forest draft;
    node_id *ids;
    hx_map by_id; /* a tree's id alone is a key too */
} listed_trees;

static size_t find_node(const listed_trees *trees, const char *name, node_id id) {
    int32_t index = hx_map_get(&trees->by_id, (hx_string){(const char *)&id, sizeof id});
    if (index < 0)
        hx_import_fail(trees->import, HEARTH_DAMAGED, "%s names node %" PRId64 " of tree %" PRId64 ", which is missing",
                       name, id.node, id.tree);
    return index < 0 ? 0 : (size_t)index;
}

/* A tree's root is the first of its nodes. */
static void index_nodes(listed_trees *trees) {
    hx_import *import = trees->import;
    hx_draft_forest *draft = &trees->draft;
    const int64_t *tree_ids = ints_of(import, "nodes_treeids", draft->node_count);
    const int64_t *node_ids = ints_of(import, "nodes_nodeids", draft->node_count);
    trees->ids = temporary(import, draft, draft->node_count, sizeof *trees->ids);
    draft->roots = temporary(import, draft, draft->node_count, sizeof *draft->roots);
    for (size_t i = 0; i < draft->node_count && !hx_import_failed(import); i++) {
        trees->ids[i] = (node_id){tree_ids[i], node_ids[i]};
        hx_string node = {(const char *)&trees->ids[i], sizeof(node_id)}, tree = {node.data, sizeof(int64_t)};
        bool is_root = hx_map_get(&trees->by_id, tree) < 0;
        if (is_root)
            draft->roots[draft->tree_count++] = i;
        size_t expected = trees->by_id.count + 1 + is_root;
        if (!hx_map_put(&trees->by_id, node, (int32_t)i) || (is_root && !hx_map_put(&trees->by_id, tree, 0)))
            hx_import_fail_with(import, hx_no_memory());
        else if (trees->by_id.count != expected)
            hx_import_fail(import, HEARTH_DAMAGED, "tree %" PRId64 " has two nodes numbered %" PRId64, tree_ids[i],
                           node_ids[i]);
    }
}

static hx_tree_test test_named(hx_import *import, hx_string name) {
    static const char *const names[] = {
        [HX_IS_AT_MOST] = "BRANCH_LEQ", [HX_IS_BELOW] = "BRANCH_LT", [HX_IS_AT_LEAST] = "BRANCH_GTE",
        [HX_IS_ABOVE] = "BRANCH_GT",    [HX_IS_EQUAL] = "BRANCH_EQ", [HX_IS_UNEQUAL] = "BRANCH_NEQ",
        [HX_IS_LEAF] = "LEAF"};
    for (size_t i = 0; i < HX_COUNT(names); i++)
        if (names[i] && hx_string_is(name, names[i]))
            return (hx_tree_test)i;
    hx_import_fail(import, HEARTH_DAMAGED, "nodes_modes holds \"%.*s\", which is no kind of node", HX_QUOTE(name));
    return HX_IS_LEAF;
}

static void read_listed_nodes(listed_trees *trees) {
    hx_import *import = trees->import;
    hx_draft_forest *draft = &trees->draft;
    const hx_string *modes = hx_import_strings(import, "nodes_modes", &draft->node_count);
    const int64_t *if_true = ints_of(import, "nodes_truenodeids", draft->node_count);
    const int64_t *if_false = ints_of(import, "nodes_falsenodeids", draft->node_count);
    draft->thresholds = hx_import_numbers(import, "nodes_values");
    hx_import_check_count(import, "nodes_values", hx_count_of(&draft->thresholds), draft->node_count);
    read_features(import, draft, draft->node_count);
    index_nodes(trees);
    for (size_t i = 0; i < draft->node_count && !hx_import_failed(import); i++) {
        hx_draft_node *node = &draft->nodes[i];
        node->test = test_named(import, modes[i]);
        if (node->test != HX_IS_LEAF) {
            node->children[0] = find_node(trees, "nodes_falsenodeids", (node_id){trees->ids[i].tree, if_false[i]});
            node->children[1] = find_node(trees, "nodes_truenodeids", (node_id){trees->ids[i].tree, if_true[i]});
        }
    }
}

/* With two classes, exporters list weights for one alone, and mean them as the second one's score. */
static size_t count_scores(hx_import *import, const hx_predictor *predictor, const int64_t *targets, size_t count) {
    if (import->variant == HX_REGRESSOR)
        return hx_import_size(import, "n_targets", 1, 1, HX_ML_MAX_COLUMNS);
    size_t classes = hx_count_of(&predictor->labels);
    for (size_t i = 1; i < count; i++)
        if (targets[i] != targets[0])
            return classes;
    return classes == 2 && count > 0 ? 1 : classes;
}

/* A lone score is a probability if it cannot be negative and nothing is left to make it one; otherwise a margin. */
static void read_lone_score(hx_import *import, hx_predictor *predictor, const hx_tensor *weights, size_t target) {
    hx_tensor bases = hx_import_numbers(import, "base_values");
    if (hx_count_of(&bases) != 2)
        hx_import_intercepts(import, predictor, "base_values");
    else if ((predictor->intercepts = hx_graph_alloc(import->graph, 1, sizeof(double))))
        predictor->intercepts[0] = hx_feature_at(&bases, target);
    bool is_probability = predictor->transform == HX_SCORES_AS_THEY_ARE || predictor->transform == HX_SCORES_PROBIT;
    for (size_t i = 0; i < hx_count_of(weights); i++)
        is_probability = is_probability && hx_feature_at(weights, i) >= 0;
    predictor->first_score = is_probability ? HX_FIRST_COMPLEMENT : HX_FIRST_OPPOSITE;
}

typedef struct weight_names {
    const char *weights, *targets, *trees, *nodes;
} weight_names;

static void read_listed_weights(listed_trees *trees, hx_predictor *predictor) {
    static const weight_names by_variant[] = {
        [HX_REGRESSOR] = {"target_weights", "target_ids", "target_treeids", "target_nodeids"},
        [HX_CLASSIFIER] = {"class_weights", "class_ids", "class_treeids", "class_nodeids"}};
    hx_import *import = trees->import;
    const weight_names *names = &by_variant[import->variant];
    hx_tensor values = hx_import_numbers(import, names->weights);
    size_t count = hx_count_of(&values);
    const int64_t *targets = ints_of(import, names->targets, count);
    const int64_t *tree_ids = ints_of(import, names->trees, count), *node_ids = ints_of(import, names->nodes, count);
    hx_draft_weight *weights = temporary(import, &trees->draft, count, sizeof *weights);
    if (hx_import_failed(import) ||
        !hx_import_score_count(import, predictor, count_scores(import, predictor, targets, count)))
        return;
    bool is_lone = predictor->raw_count < predictor->score_count;
    for (size_t i = 0; i < count && !hx_import_failed(import); i++) {
        size_t target = checked_index(import, names->targets, targets[i], predictor->score_count);
        size_t index = find_node(trees, names->nodes, (node_id){tree_ids[i], node_ids[i]});
        /* Old exporters list weights for branches too. */
        if (hx_import_failed(import) || trees->draft.nodes[index].test != HX_IS_LEAF)
            continue;
        weights[i] =
            (hx_draft_weight){is_lone ? 0 : target, hx_feature_at(&values, i), trees->draft.nodes[index].weights};
        trees->draft.nodes[index].weights = &weights[i];
    }
    if (is_lone)
        read_lone_score(import, predictor, &values, targets[0] == 1);
    else
        hx_import_intercepts(import, predictor, "base_values");
}

void hx_import_listed_trees(hx_import *import) {
    hx_predictor *predictor = hx_import_predictor(import);
    if (!predictor)
        return;
    listed_trees trees = {.import = import};
    trees.draft.aggregation =
        (hx_aggregation)hx_import_choice(import, "aggregate_function", HX_NAMES("SUM", "AVERAGE", "MIN", "MAX"));
    read_listed_nodes(&trees);
    read_listed_weights(&trees, predictor);
    hx_map_free(&trees.by_id);
    finish(import, &trees.draft, predictor);
}

/* ---- TreeEnsemble ---- */

static hx_tensor float_tensor(hx_import *import, const char *name) {
    hx_tensor tensor = hx_import_tensor(import, hx_import_attribute(import, name));
    if (hx_count_of(&tensor) && tensor.type != HX_F32 && tensor.type != HX_F64)
        hx_import_fail(import, HEARTH_DAMAGED, "%s holds %s, not floats", name, hx_type_name(tensor.type));
    return tensor;
}

/* The sets follow each other in the order of their nodes, with a NaN after each. */
static void read_tests(hx_import *import, hx_draft_forest *draft, size_t count) {
    hx_tensor modes = hx_import_tensor(import, hx_import_attribute(import, "nodes_modes"));
    if (hx_import_check_count(import, "nodes_modes", hx_count_of(&modes), count) && modes.type != HX_U8)
        hx_import_fail(import, HEARTH_DAMAGED, "nodes_modes must be a tensor of uint8");
    draft->members = float_tensor(import, "membership_values");
    size_t member = 0, member_count = hx_count_of(&draft->members);
    for (size_t i = 0; i < count && !hx_import_failed(import); i++) {
        hx_draft_node *node = &draft->nodes[i];
        node->test = (hx_tree_test)checked_index(import, "nodes_modes", ((const uint8_t *)modes.data)[i], HX_IS_LEAF);
        if (node->test != HX_IS_MEMBER)
            continue;
        if (member >= member_count)
            hx_import_fail(import, HEARTH_DAMAGED, "membership_values has no set for node %zu", i);
        node->first_value = member;
        while (member < member_count && !isnan(hx_feature_at(&draft->members, member)))
            member++;
        node->value_count = member++ - node->first_value;
    }
}

/* Each link to a leaf gets a node of its own after the branches, since several trees may share the leaf. */
static void read_links(hx_import *import, hx_draft_forest *draft, size_t count, size_t score_count, bool passing) {
    const char *name = passing ? "nodes_truenodeids" : "nodes_falsenodeids";
    const int64_t *links = ints_of(import, name, count);
    const int64_t *to_leaf = ints_of(import, passing ? "nodes_trueleafs" : "nodes_falseleafs", count);
    hx_tensor values = float_tensor(import, "leaf_weights");
    const int64_t *targets = ints_of(import, "leaf_targetids", hx_count_of(&values));
    hx_draft_weight *weights = temporary(import, draft, count, sizeof *weights);
    for (size_t i = 0; i < count && !hx_import_failed(import); i++) {
        size_t child = checked_index(import, name, links[i], to_leaf[i] ? hx_count_of(&values) : count);
        if (to_leaf[i] && !hx_import_failed(import)) {
            weights[i].score = checked_index(import, "leaf_targetids", targets[child], score_count);
            weights[i].value = hx_feature_at(&values, child);
            child = count + 2 * i + passing;
            draft->nodes[child] = (hx_draft_node){.test = HX_IS_LEAF, .weights = &weights[i]};
        }
        draft->nodes[i].children[passing] = child;
    }
}

void hx_import_tree_ensemble(hx_import *import) {
    static const hx_aggregation aggregations[] = {HX_TREES_AVERAGE, HX_TREES_SUM, HX_TREES_MIN, HX_TREES_MAX};
    hx_predictor *predictor = hx_graph_alloc(import->graph, 1, sizeof *predictor);
    if (!predictor)
        return;
    predictor->score_type = hx_import_type(import, import->inputs[0]) == HX_F64 ? HX_F64 : HX_F32;
    predictor->transform = (hx_score_transform)hx_import_size(import, "post_transform", 0, 0, HX_SCORES_PROBIT);
    hx_import_score_count(import, predictor, hx_import_size(import, "n_targets", 1, 1, HX_ML_MAX_COLUMNS));
    predictor->intercepts = hx_graph_alloc(import->graph, predictor->raw_count, sizeof(double));

    hx_draft_forest draft = {.thresholds = float_tensor(import, "nodes_splits")};
    draft.aggregation = aggregations[hx_import_size(import, "aggregate_function", 1, 0, HX_COUNT(aggregations) - 1)];
    size_t branches = hx_count_of(&draft.thresholds);
    draft.node_count = 3 * branches;
    read_features(import, &draft, branches);
    read_tests(import, &draft, branches);
    read_links(import, &draft, branches, predictor->score_count, false);
    read_links(import, &draft, branches, predictor->score_count, true);
    const int64_t *roots = hx_import_ints(import, "tree_roots", &draft.tree_count);
    draft.roots = temporary(import, &draft, draft.tree_count, sizeof *draft.roots);
    for (size_t i = 0; i < draft.tree_count && !hx_import_failed(import); i++)
        draft.roots[i] = checked_index(import, "tree_roots", roots[i], branches);
    finish(import, &draft, predictor);
}
