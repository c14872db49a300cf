/* Tree ensembles. One walk down a tree waits on memory at every step, so eight go on side by side: eight rows in one
 * tree, or one row in eight trees. Either way a row adds its leaves in the order of the trees, and gets the same bits.
 */
#include "providers/cpu/ml/ml.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum {
    LANES = HX_TREE_LANES,
    STEPS_BETWEEN_CHECKS = 4,
    /* A block of rows goes through one tree before the next, which keeps the tree in the cache. */
    MOST_BLOCK_ROWS = 256,
    BLOCK_VALUES = 32768
};

typedef struct block {
    const hx_forest *forest;
    size_t rows, score_count;
    uint64_t *keys; /* [groups of LANES rows, columns, LANES] */
    double *scores; /* [rows, score_count] */
} block;

ALWAYS_INLINE void step(const hx_tree_node *nodes, const uint64_t *keys, size_t lane_stride, size_t at[LANES]) {
#pragma GCC unroll 8
    for (size_t lane = 0; lane < LANES; lane++) {
        const hx_tree_node *node = &nodes[at[lane]];
        at[lane] = (size_t)node->next + (keys[node->key_offset + lane * lane_stride] > node->limit);
    }
}

ALWAYS_INLINE bool all_at_leaves(const hx_tree_node *nodes, const size_t at[LANES]) {
    uint64_t common = HX_KEY_HIGH_NAN;
#pragma GCC unroll 8
    for (size_t lane = 0; lane < LANES; lane++)
        common &= nodes[at[lane]].limit;
    return common == HX_KEY_HIGH_NAN;
}

/* Most leaves of a deep tree lie far above its deepest, so it pays to look now and then whether all have arrived. */
ALWAYS_INLINE void walk(const hx_tree_node *nodes, const uint64_t *keys, size_t lane_stride, size_t depth,
                        size_t at[LANES]) {
    for (size_t done = 1; done <= depth; done++) {
        step(nodes, keys, lane_stride, at);
        if (done % STEPS_BETWEEN_CHECKS == 0 && done > STEPS_BETWEEN_CHECKS && all_at_leaves(nodes, at))
            break;
    }
}

ALWAYS_INLINE void add_leaf(const hx_forest *forest, hx_aggregation aggregation, size_t leaf, size_t width,
                            double *restrict scores) {
    const double *restrict weights = forest->weights + (uint32_t)forest->nodes[leaf].limit;
    for (size_t i = 0; i < width; i++)
        scores[i] = hx_aggregate(aggregation, scores[i], weights[i]);
}

static uint64_t *keys_of(const block *rows, size_t row) {
    return rows->keys + row / LANES * LANES * rows->forest->column_count + row % LANES;
}

ALWAYS_INLINE void add_tree_to_groups(const block *rows, const hx_tree *tree, hx_aggregation aggregation,
                                      size_t width) {
    const hx_forest forest = *rows->forest;
    for (size_t row = 0; row + LANES <= rows->rows; row += LANES) {
        size_t at[LANES];
#pragma GCC unroll 8
        for (size_t lane = 0; lane < LANES; lane++)
            at[lane] = tree->root;
        walk(forest.nodes, keys_of(rows, row), 1, tree->depth, at);
        double *scores = rows->scores + row * rows->score_count + tree->first_score;
#pragma GCC unroll 8
        for (size_t lane = 0; lane < LANES; lane++)
            add_leaf(&forest, aggregation, at[lane], width, scores + lane * rows->score_count);
    }
}

/* The usual cases get loops of their own. */
static void add_tree(const block *rows, const hx_tree *tree) {
    hx_aggregation aggregation = rows->forest->aggregation;
    if (aggregation >= HX_TREES_MIN)
        add_tree_to_groups(rows, tree, aggregation, tree->width);
    else if (tree->width == 1)
        add_tree_to_groups(rows, tree, HX_TREES_SUM, 1);
    else if (tree->width == 3)
        add_tree_to_groups(rows, tree, HX_TREES_SUM, 3);
    else
        add_tree_to_groups(rows, tree, HX_TREES_SUM, tree->width);
}

static void add_forest_to_row(const hx_forest *forest, const uint64_t *keys, double *scores) {
    for (size_t first = 0; first < forest->tree_count; first += LANES) {
        const hx_tree *trees = forest->trees + first;
        size_t count = HX_MIN(LANES, forest->tree_count - first), depth = 0, at[LANES];
        for (size_t lane = 0; lane < LANES; lane++) {
            const hx_tree *tree = &trees[lane < count ? lane : 0];
            at[lane] = tree->root;
            depth = HX_MAX(depth, tree->depth);
        }
        walk(forest->nodes, keys, 0, depth, at);
        for (size_t lane = 0; lane < count; lane++)
            add_leaf(forest, forest->aggregation, at[lane], trees[lane].width, scores + trees[lane].first_score);
    }
}

static void start_block(const block *rows, const hx_tensor *input, size_t first_row) {
    const hx_forest forest = *rows->forest;
    const hx_tensor x = *input;
    for (size_t row = 0; row < rows->rows; row++) {
        uint64_t *keys = keys_of(rows, row);
        size_t start = (first_row + row) * hx_columns(&x);
        for (size_t i = 0; i < forest.column_count; i++) {
            double value = hx_feature_at(&x, start + forest.columns[i].feature);
            keys[i * LANES] = isnan(value) ? forest.columns[i].nan_key : hx_key_of(value);
        }
    }
    for (size_t i = 0; i < rows->rows * rows->score_count; i++)
        rows->scores[i] = hx_no_weight(forest.aggregation);
}

static void finish_row(const hx_predictor *predictor, double *scores) {
    const hx_forest *forest = &predictor->forest;
    for (size_t i = 0; i < predictor->raw_count; i++) {
        if (forest->aggregation == HX_TREES_AVERAGE)
            scores[i] /= (double)forest->tree_count;
        else if (forest->aggregation >= HX_TREES_MIN && isnan(scores[i]))
            scores[i] = 0;
        scores[i] += predictor->intercepts[i];
    }
}

static size_t block_rows_of(const hx_cpu_call *call) {
    const hx_predictor *predictor = call->node->attributes.ml.predictor;
    size_t fitting = 1 + BLOCK_VALUES / (predictor->forest.column_count + predictor->score_count);
    size_t wanted = HX_MIN(hx_rows(hx_cpu_input(call, 0)), MOST_BLOCK_ROWS);
    return hx_round_up(HX_MIN(fitting, wanted), LANES);
}

static void predict_rows(const hx_cpu_call *call, size_t first_row, size_t end_row, void *scratch) {
    const hx_predictor *predictor = call->node->attributes.ml.predictor;
    const hx_forest *forest = &predictor->forest;
    size_t block_rows = block_rows_of(call);
    block rows = {.forest = forest, .score_count = predictor->score_count, .scores = scratch};
    rows.keys = (uint64_t *)scratch + block_rows * rows.score_count;
    for (; first_row < end_row; first_row += rows.rows) {
        rows.rows = HX_MIN(block_rows, end_row - first_row);
        start_block(&rows, hx_cpu_input(call, 0), first_row);
        size_t grouped = rows.rows / LANES * LANES;
        for (size_t tree = 0; grouped && tree < forest->tree_count; tree++)
            add_tree(&rows, &forest->trees[tree]);
        for (size_t row = 0; row < rows.rows; row++) {
            double *scores = rows.scores + row * rows.score_count;
            if (row >= grouped)
                add_forest_to_row(forest, keys_of(&rows, row), scores);
            finish_row(predictor, scores);
            hx_cpu_give_prediction(call, first_row + row, scores, HX_BEST_SCORE);
        }
    }
}

hearth_error *hx_cpu_tree_ensemble(const hx_cpu_call *call) {
    const hx_predictor *predictor = call->node->attributes.ml.predictor;
    size_t values_per_row = predictor->forest.column_count + predictor->score_count;
    return hx_cpu_work_on_rows(call, (hx_row_work){predict_rows, predictor->forest.steps + values_per_row,
                                                   block_rows_of(call) * values_per_row * sizeof(double)});
}
