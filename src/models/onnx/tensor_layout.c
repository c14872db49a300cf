/* ONNX's operators that move, pick or make elements. */
#include "models/onnx/tensor_operators.h"

/* A smaller table stays a plain constant, which folds and is quicker to read. */
enum { LARGE_TABLE = 1 << 16 };

static void give_with(hx_import *import, hx_operator op, hx_attributes attributes) {
    import->outputs[0] = hx_import_emit(import, op, import->inputs, import->input_count, attributes);
}

static hx_attributes axis_or(hx_import *import, int64_t otherwise) {
    return HX_TENSOR_ATTRIBUTES(.axis = hx_import_int(import, "axis", otherwise));
}

void hx_onnx_plain(hx_import *import) {
    give_with(import, (hx_operator)import->variant, HX_NO_ATTRIBUTES);
}

void hx_onnx_identity(hx_import *import) {
    import->outputs[0] = import->inputs[0];
}

/* No value is optional, so only an absent input has no element. */
void hx_onnx_has_element(hx_import *import) {
    import->outputs[0] = hx_import_add_constant(import, HX_BOOL, (hx_shape){0}, &(uint8_t){import->input_count > 0});
}

static bool is_constant_false(hx_import *import, hx_value_id value) {
    hx_tensor flag;
    return hx_import_constant(import, value, &flag) && flag.type == HX_BOOL && hx_shape_count(&flag.shape) == 1 &&
           !*(const uint8_t *)flag.data;
}

void hx_onnx_dropout(hx_import *import) {
    hx_value_id x = import->outputs[0] = import->inputs[0], training = hx_import_input(import, 2);
    if (training != HX_NO_VALUE && !is_constant_false(import, training))
        hx_import_fail(import, HEARTH_UNSUPPORTED, "it may be in training mode; export the model for inference");
    if (!hx_import_wants(import, 1))
        return;
    hx_value_id kept = import->opset < 10 ? hx_emit_number(import, 1, x)
                                          : hx_import_add_constant(import, HX_BOOL, (hx_shape){0}, &(uint8_t){1});
    import->outputs[1] =
        hx_import_emit(import, HX_OP_EXPAND, HX_INPUTS(kept, hx_emit_shape(import, x)), HX_NO_ATTRIBUTES);
}

void hx_onnx_reshape(hx_import *import) {
    give_with(import, HX_OP_RESHAPE, HX_TENSOR_ATTRIBUTES(.allow_zero = hx_import_int(import, "allowzero", 0)));
}

void hx_onnx_flatten(hx_import *import) {
    give_with(import, HX_OP_FLATTEN, axis_or(import, 1));
}

void hx_onnx_squeeze(hx_import *import) {
    hx_operator op = (hx_operator)import->variant;
    hx_value_id axes = (op == HX_OP_SQUEEZE ? hx_import_operand : hx_import_required_operand)(import, 1, "axes");
    import->outputs[0] = hx_import_emit(import, op, HX_INPUTS(import->inputs[0], axes), HX_NO_ATTRIBUTES);
}

void hx_onnx_shape(hx_import *import) {
    hx_value_id x = import->inputs[0];
    int64_t start = hx_import_int(import, "start", 0), end = hx_import_int(import, "end", INT64_MAX);
    import->outputs[0] =
        start == 0 && end == INT64_MAX ? hx_emit_shape(import, x) : hx_emit_sizes(import, x, start, end);
}

void hx_onnx_size(hx_import *import) {
    import->outputs[0] =
        hx_emit_reduce(import, HX_PRODUCT, hx_emit_shape(import, import->inputs[0]), HX_NO_VALUE, false);
}

void hx_onnx_transpose(hx_import *import) {
    import->outputs[0] = hx_import_emit(
        import, HX_OP_TRANSPOSE, HX_INPUTS(import->inputs[0], hx_import_attribute(import, "perm")), HX_NO_ATTRIBUTES);
}

void hx_onnx_concat(hx_import *import) {
    give_with(import, HX_OP_CONCAT, axis_or(import, 1));
}

void hx_onnx_split(hx_import *import) {
    hx_value_id x = import->inputs[0];
    if (hx_import_int(import, "num_outputs", (int64_t)import->output_count) != (int64_t)import->output_count)
        hx_import_fail(import, HEARTH_DAMAGED, "num_outputs is not the number of its outputs");
    hx_import_emit_many(import, hx_import_type(import, x), HX_OP_SPLIT,
                        HX_INPUTS(x, hx_import_operand(import, 1, "split")), axis_or(import, 0), import->outputs,
                        import->output_count);
}

void hx_onnx_slice(hx_import *import) {
    hx_value_id starts = hx_import_required_operand(import, 1, "starts"),
                ends = hx_import_required_operand(import, 2, "ends");
    hx_value_id axes = hx_import_operand(import, 3, "axes");
    import->outputs[0] =
        hx_import_emit(import, HX_OP_SLICE,
                       HX_INPUTS(import->inputs[0], starts, ends, axes, hx_import_input(import, 4)), HX_NO_ATTRIBUTES);
}

void hx_onnx_pad(hx_import *import) {
    static const char *const modes[] = {[HX_PAD_CONSTANT] = "constant",
                                        [HX_PAD_EDGE] = "edge",
                                        [HX_PAD_REFLECT] = "reflect",
                                        [HX_PAD_WRAP] = "wrap",
                                        NULL};
    hx_value_id x = import->inputs[0], amounts = hx_import_required_operand(import, 1, "pads");
    hx_value_id value = hx_import_operand(import, 2, "value");
    if (value != HX_NO_VALUE)
        value = hx_emit_cast_like(import, value, x);
    import->outputs[0] =
        hx_import_emit(import, HX_OP_PAD, HX_INPUTS(x, amounts, value, hx_import_input(import, 3)),
                       HX_TENSOR_ATTRIBUTES(.padding = (hx_padding)hx_import_choice(import, "mode", modes)));
}

void hx_onnx_trilu(hx_import *import) {
    give_with(import, HX_OP_TRIANGLE, HX_TENSOR_ATTRIBUTES(.upper = hx_import_int(import, "upper", 1)));
}

void hx_onnx_constant_of_shape(hx_import *import) {
    hx_tensor value = {.type = HX_F32, .data = &(float){0}};
    if (hx_import_constant(import, hx_import_attribute(import, "value"), &value) && hx_shape_count(&value.shape) != 1)
        hx_import_fail(import, HEARTH_DAMAGED, "its value must have one element");
    if (hx_import_failed(import))
        return;
    hx_value_id scalar = hx_import_add_constant(import, value.type, (hx_shape){0}, value.data);
    import->outputs[0] = hx_import_emit(import, HX_OP_EXPAND, HX_INPUTS(scalar, import->inputs[0]), HX_NO_ATTRIBUTES);
}

void hx_onnx_one_hot(hx_import *import) {
    hx_value_id indices = hx_emit_cast(import, import->inputs[0], HX_I64);
    hx_value_id depth = hx_emit_cast(import, import->inputs[1], HX_I64), values = import->inputs[2];
    import->outputs[0] = hx_import_emit_as(import, hx_import_type(import, values), HX_OP_ONE_HOT,
                                           HX_INPUTS(indices, depth, values), axis_or(import, -1));
}

static hx_value_id emit_non_zero(hx_import *import, hx_value_id x) {
    return hx_import_emit_as(import, HX_I64, HX_OP_NON_ZERO, HX_INPUTS(hx_emit_cast(import, x, HX_BOOL)),
                             HX_NO_ATTRIBUTES);
}

void hx_onnx_non_zero(hx_import *import) {
    import->outputs[0] = emit_non_zero(import, import->inputs[0]);
}

void hx_onnx_compress(hx_import *import) {
    hx_value_id x = import->inputs[0], places = emit_non_zero(import, import->inputs[1]);
    places = hx_import_emit(import, HX_OP_SQUEEZE, HX_INPUTS(places, hx_emit_int(import, 0)), HX_NO_ATTRIBUTES);
    if (!hx_import_has(import, "axis"))
        x = hx_import_emit(import, HX_OP_RESHAPE, HX_INPUTS(x, hx_emit_int(import, -1)), HX_NO_ATTRIBUTES);
    import->outputs[0] = hx_import_emit(import, HX_OP_GATHER, HX_INPUTS(x, places), axis_or(import, 0));
}

void hx_onnx_unique(hx_import *import) {
    hx_value_id x = import->inputs[0], outputs[4];
    if (!hx_import_has(import, "axis"))
        x = HX_EMIT(import, HX_OP_RESHAPE, x, hx_emit_int(import, -1));
    hx_attributes attributes =
        HX_TENSOR_ATTRIBUTES(.unique = {hx_import_int(import, "axis", 0), hx_import_int(import, "sorted", 1)});
    hx_import_emit_many(import, HX_I64, HX_OP_UNIQUE, HX_INPUTS(x), attributes, outputs + 1, 3);
    outputs[0] = HX_EMIT_ALONG(import, HX_OP_GATHER, attributes.tensor.unique.axis, x, outputs[1]);
    hx_import_give(import, outputs, HX_COUNT(outputs));
}

void hx_onnx_gather(hx_import *import) {
    const hx_onnx_tensor *stored = hx_import_stored(import, import->inputs[0]);
    hx_attributes attributes = axis_or(import, 0);
    hx_value_id table = HX_NO_VALUE;
    if (attributes.tensor.axis == 0 && (!stored || hx_shape_count(&stored->shape) >= LARGE_TABLE))
        table = hx_import_matrix(import, import->inputs[0], false);
    if (table == HX_NO_VALUE)
        give_with(import, HX_OP_GATHER, attributes);
    else
        import->outputs[0] =
            hx_import_emit_as(import, HX_F32, HX_OP_EMBED, HX_INPUTS(table, import->inputs[1]), HX_NO_ATTRIBUTES);
}

void hx_onnx_gather_elements(hx_import *import) {
    give_with(import, HX_OP_GATHER_ELEMENTS, axis_or(import, 0));
}

void hx_onnx_gather_nd(hx_import *import) {
    give_with(import, HX_OP_GATHER_ND, HX_TENSOR_ATTRIBUTES(.batch_rank = hx_import_int(import, "batch_dims", 0)));
}

void hx_onnx_scatter(hx_import *import) {
    static const char *const names[] = {"none", "add", "mul", "min", "max", NULL};
    static const hx_binary functions[] = {[1] = HX_ADD, HX_MULTIPLY, HX_MINIMUM, HX_MAXIMUM};
    size_t choice = hx_import_choice(import, "reduction", names);
    give_with(import, (hx_operator)import->variant,
              HX_TENSOR_ATTRIBUTES(.scatter = {hx_import_int(import, "axis", 0), choice != 0, functions[choice]}));
}
