/* Makes products with constant 8-bit weights integer linear nodes, and looks codes up before dequantising them. */
#include "graph/tensor_geometry.h"
#include "passes/match.h"

enum {
    SCALE_PADDING = 16,
    DEEPEST_EXACT_SUM = 32768 /* columns whose products cannot overflow 32 bits */
};

/* A constant matrix of codes. */
typedef struct coded_matrix {
    hx_value_id codes, scale, zero;
    bool transposed; /* it is [columns, outputs] */
} coded_matrix;

/* What has been made from a value, so that its readers share it. */
typedef struct made {
    hx_value_id value; /* never 0, as it is made after its source */
    coded_matrix from;
    size_t columns;
} made;

typedef struct fuser {
    hx_graph *graph;
    const hx_use *uses;
    made *made;
} fuser;

static bool holds_bytes(const hx_tensor *tensor) {
    return tensor && hx_type_is_byte(tensor->type);
}

/* NULL unless it is a constant of this type, with one element or a vector of `count`. */
static const hx_tensor *parameter_of(const hx_graph *graph, hx_value_id value, hx_type type, size_t count) {
    const hx_tensor *scalar = hx_constant_of(graph, value, type, 0), *vector = hx_constant_of(graph, value, type, 1);
    return scalar ? scalar : vector && (hx_columns(vector) == 1 || hx_columns(vector) == count) ? vector : NULL;
}

/* As the zero of signed codes. */
static int16_t signed_zero(const hx_tensor *zeros, hx_type type, size_t index) {
    uint8_t byte = zeros ? ((const uint8_t *)zeros->data)[index % hx_columns(zeros)] : 0;
    return (int16_t)((type == HX_U8 ? byte : byte ^ 128) - 128);
}

static hx_value_id add_weight(hx_graph *graph, coded_matrix matrix, const hx_tensor *scales, const hx_tensor *zeros) {
    hx_value codes = graph->values[matrix.codes];
    hx_shape shape = hx_matrix(codes.tensor.shape.dims[matrix.transposed], codes.tensor.shape.dims[!matrix.transposed]);
    float *row_scales = hx_graph_alloc(graph, hx_round_up(shape.dims[0], SCALE_PADDING), sizeof *row_scales);
    int16_t *row_zeros = hx_graph_alloc(graph, hx_round_up(shape.dims[0], SCALE_PADDING), sizeof *row_zeros);
    const char *name = hx_arena_format(&graph->arena, "%s#%zu", codes.name ? codes.name : "", graph->value_count);
    graph->failed |= !name;
    if (graph->failed)
        return HX_NO_VALUE;
    for (size_t row = 0; row < shape.dims[0]; row++) {
        row_scales[row] = ((const float *)scales->data)[row % hx_columns(scales)];
        row_zeros[row] = signed_zero(zeros, codes.tensor.type, row);
    }
    hx_stored_matrix stored = {codes.tensor.data, codes.tensor.type, matrix.transposed, .row_scales = row_scales,
                               .row_zeros = row_zeros};
    return hx_graph_add_weight(graph, name, codes.tensor.type, shape, stored);
}

/* Of a node that dequantises a constant matrix, by one scale and zero or one for each output. Else HX_NO_VALUE. */
static hx_value_id weight_of(const fuser *fuse, const hx_node *node, hx_value_id scale, bool transposed) {
    const hx_graph *graph = fuse->graph;
    coded_matrix matrix = {node->inputs[HX_QUANTISED_VALUES], scale, node->inputs[HX_QUANTISED_ZERO], transposed};
    hx_type type = graph->values[matrix.codes].tensor.type;
    const hx_tensor *codes = hx_constant_of(graph, matrix.codes, type, 2);
    if (!holds_bytes(codes) || !hx_shape_count(&codes->shape) || codes->shape.dims[!transposed] > DEEPEST_EXACT_SUM)
        return HX_NO_VALUE;
    size_t count = hx_place_of(node->attributes.quantised.axis, 2) == transposed ? codes->shape.dims[transposed] : 1;
    const hx_tensor *scales = parameter_of(graph, scale, HX_F32, count),
                    *zeros = parameter_of(graph, matrix.zero, type, count);
    if (!scales || (!zeros && matrix.zero != HX_NO_VALUE))
        return HX_NO_VALUE;
    made *earlier = &fuse->made[matrix.codes];
    if (!earlier->value || earlier->from.scale != scale || earlier->from.zero != matrix.zero ||
        earlier->from.transposed != transposed)
        *earlier = (made){add_weight(fuse->graph, matrix, scales, zeros), .from = matrix};
    return earlier->value;
}

/* `source` stands for the coded x. */
static void make_linear(const fuser *fuse, hx_node *node, hx_value_id source, hx_value_id x, hx_coding coding,
                        hx_value_id weight) {
    if (weight == HX_NO_VALUE)
        return;
    hx_attributes attributes = {
        .quantised = {.coding = coding, .columns = hx_columns(&fuse->graph->values[weight].tensor)}};
    made *rows = &fuse->made[source];
    if (!rows->value || rows->columns != attributes.quantised.columns)
        *rows = (made){hx_graph_apply(fuse->graph, HX_OP_CODE_ROWS, HX_INPUTS(x), attributes),
                       .columns = attributes.quantised.columns};
    hx_rewrite_node(fuse->graph, node, HX_OP_LINEAR, HX_INPUTS(rows->value, HX_NO_VALUE, weight, HX_NO_VALUE),
                    HX_NO_ATTRIBUTES);
}

/* The maker of a value, if it dequantises with a scale or without, as asked. */
static const hx_node *dequantiser(const fuser *fuse, hx_value_id value, bool is_scaled) {
    const hx_node *node = hx_made_by(fuse->uses, value, HX_OP_DEQUANTISE);
    return node && (node->inputs[HX_QUANTISED_SCALE] != HX_NO_VALUE) == is_scaled ? node : NULL;
}

/* float(integer product) * (the input's scale * the weights' scales) */
static void fuse_dynamic(const fuser *fuse, hx_node *node, hx_value_id sums, hx_value_id factor) {
    const hx_node *cast = hx_made_by(fuse->uses, sums, HX_OP_CAST), *scales = hx_maker(fuse->uses, factor);
    const hx_node *product = cast && cast->input_count == 1 && cast->attributes.tensor.cast_to == HX_F32
                                 ? hx_made_by(fuse->uses, cast->inputs[0], HX_OP_MATMUL)
                                 : NULL;
    const hx_node *left = product ? dequantiser(fuse, product->inputs[0], false) : NULL;
    const hx_node *right = left ? dequantiser(fuse, product->inputs[1], false) : NULL;
    const hx_node *source = right ? hx_made_by(fuse->uses, left->inputs[0], HX_OP_DYNAMIC_QUANTISE) : NULL;
    if (!source || !hx_is_binary(scales, HX_MULTIPLY) || left->inputs[0] != source->outputs[0] ||
        left->inputs[HX_QUANTISED_ZERO] != source->outputs[HX_QUANTISED_ZERO])
        return;
    for (size_t side = 0; side < 2; side++)
        if (scales->inputs[side] == source->outputs[HX_QUANTISED_SCALE])
            make_linear(fuse, node, source->outputs[0], source->inputs[0], (hx_coding){0},
                        weight_of(fuse, right, scales->inputs[!side], true));
}

hx_coding hx_fixed_coding(const hx_graph *graph, const hx_node *node) {
    hx_value_id zero = node ? node->inputs[HX_QUANTISED_ZERO] : HX_NO_VALUE;
    if (zero == HX_NO_VALUE)
        return (hx_coding){0};
    const hx_tensor *scales = parameter_of(graph, node->inputs[HX_QUANTISED_SCALE], HX_F32, 1);
    const hx_tensor *zeros = parameter_of(graph, zero, graph->values[zero].tensor.type, 1);
    if (!scales || !holds_bytes(zeros) || !isnormal(*(const float *)scales->data))
        return (hx_coding){0};
    return (hx_coding){*(const float *)scales->data, signed_zero(zeros, zeros->type, 0) + 128};
}

/* Rounding dequantised values again gives their codes back. So does rounding what they were quantised from. */
static void fuse_static(const fuser *fuse, hx_node *node) {
    const hx_graph *graph = fuse->graph;
    const hx_node *left = dequantiser(fuse, node->inputs[0], true);
    const hx_node *turn = hx_made_by(fuse->uses, node->inputs[1], HX_OP_TRANSPOSE);
    bool is_turned = turn && hx_optional_input(turn, 1) == HX_NO_VALUE;
    const hx_node *right = dequantiser(fuse, is_turned ? turn->inputs[0] : node->inputs[1], true);
    hx_coding coding = hx_fixed_coding(graph, left);
    if (!left || !right || coding.scale == 0)
        return;
    const hx_node *source = hx_made_by(fuse->uses, left->inputs[0], HX_OP_QUANTISE);
    hx_coding first = hx_fixed_coding(graph, source);
    bool is_round_trip = source && first.scale == coding.scale && first.zero == coding.zero &&
                         graph->values[source->inputs[0]].tensor.type == HX_F32;
    hx_value_id x = is_round_trip ? source->inputs[0] : node->inputs[0];
    make_linear(fuse, node, node->inputs[0], x, coding,
                weight_of(fuse, right, right->inputs[HX_QUANTISED_SCALE], !is_turned));
}

static void gather_codes(const fuser *fuse, hx_node *node) {
    const hx_node *table = dequantiser(fuse, node->inputs[0], true);
    if (hx_fixed_coding(fuse->graph, table).scale == 0)
        return;
    hx_value_id codes =
        hx_graph_apply(fuse->graph, HX_OP_GATHER, HX_INPUTS(table->inputs[0], node->inputs[1]), node->attributes);
    hx_rewrite_node(fuse->graph, node, HX_OP_DEQUANTISE,
                    HX_INPUTS(codes, table->inputs[HX_QUANTISED_SCALE], table->inputs[HX_QUANTISED_ZERO]),
                    table->attributes);
}

static void fuse_node(void *context, hx_node *node) {
    for (size_t side = 0; side < 2 && hx_is_binary(node, HX_MULTIPLY); side++)
        fuse_dynamic(context, node, node->inputs[side], node->inputs[!side]);
    if (node->op == HX_OP_MATMUL)
        fuse_static(context, node);
    else if (node->op == HX_OP_GATHER)
        gather_codes(context, node);
}

void hx_fuse_integers(hx_graph *graph, hx_use *uses) {
    fuser fuse = {graph, uses, hx_alloc(graph->value_count, sizeof(made))};
    graph->failed |= !fuse.made;
    hx_rebuild(graph, fuse_node, &fuse);
    hx_free(fuse.made);
}
