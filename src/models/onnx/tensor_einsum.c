/* Einsum as transposes, matrix products and sums. Axes are counted from the end, so the dimensions that a leading "..."
 * stands for are carried along as batch dimensions. */
#include <string.h>

#include "base/memory.h"
#include "models/onnx/tensor_operators.h"

/* A product may need three more labels than its operands have, for dimensions of size 1. */
enum { MOST_LABELS = 2 * HX_MAX_RANK + 3, LETTERS = 128, NO_ROW = '0', NO_DEPTH, NO_COLUMN };

typedef struct term {
    hx_value_id value;
    char labels[MOST_LABELS + 1];
    bool has_ellipsis;
} term;

static bool has(const term *tensor, char label) {
    return strchr(tensor->labels, label) != NULL;
}

static void append(term *tensor, char label) {
    tensor->labels[strlen(tensor->labels)] = label;
}

static void refuse(hx_import *import, const char *what) {
    hx_import_fail(import, HEARTH_UNSUPPORTED, "its equation has %s; export the model without this Einsum", what);
}

static term read_term(hx_import *import, hx_string text) {
    text = hx_string_trim(text);
    term tensor = {.has_ellipsis = hx_string_starts_with(text, "...")};
    for (size_t i = tensor.has_ellipsis ? 3 : 0; i < text.size && !hx_import_failed(import); i++) {
        char label = text.data[i];
        if (label == ' ')
            continue;
        if (label == '.')
            refuse(import, "an ellipsis after a label");
        else if ((label | 0x20) < 'a' || (label | 0x20) > 'z')
            hx_import_fail(import, HEARTH_DAMAGED, "its equation has a label that is no letter");
        else if (has(&tensor, label))
            refuse(import, "a label twice in one term");
        else if (strlen(tensor.labels) == HX_MAX_RANK)
            refuse(import, "too many labels");
        else
            append(&tensor, label);
    }
    return tensor;
}

static hx_value_id emit_with_axes(hx_import *import, hx_operator op, hx_value_id value, const int64_t *axes,
                                  size_t count) {
    return hx_import_emit(import, op, HX_INPUTS(value, hx_import_add_ints(import, axes, count)), HX_NO_ATTRIBUTES);
}

/* The tensor with these labels in this order. Those that it lacks get the size 1. */
static hx_value_id arrange(hx_import *import, const term *tensor, const char *labels) {
    int64_t order[MOST_LABELS], added[MOST_LABELS];
    int64_t rank = (int64_t)strlen(tensor->labels), new_rank = (int64_t)strlen(labels);
    size_t order_count = 0, added_count = 0;
    bool moves = false;
    for (int64_t i = 0; i < new_rank; i++) {
        const char *found = strchr(tensor->labels, labels[i]);
        if (found) {
            moves |= found != &tensor->labels[order_count];
            order[order_count++] = found - tensor->labels - rank;
        } else {
            added[added_count++] = i - new_rank;
        }
    }
    hx_value_id value = tensor->value;
    if (moves)
        value = emit_with_axes(import, HX_OP_TRANSPOSE, value, order, order_count);
    return added_count ? emit_with_axes(import, HX_OP_UNSQUEEZE, value, added, added_count) : value;
}

/* Sums over the labels that no later term uses. */
static term sum_unused(hx_import *import, const term *tensor, const size_t uses[LETTERS]) {
    term rest = {.value = tensor->value};
    int64_t axes[MOST_LABELS], rank = (int64_t)strlen(tensor->labels);
    size_t count = 0;
    for (int64_t i = 0; i < rank; i++) {
        if (uses[(size_t)tensor->labels[i]])
            append(&rest, tensor->labels[i]);
        else
            axes[count++] = i - rank;
    }
    if (count)
        rest.value = hx_emit_reduce(import, HX_SUM, rest.value, hx_import_add_ints(import, axes, count), false);
    return rest;
}

static term with_matrix(term batch, char row, char column) {
    append(&batch, row);
    append(&batch, column);
    return batch;
}

/* One label each is the matrices' row, depth and column. All others are batch dimensions. */
static term multiply(hx_import *import, const term *a, const term *b, const size_t uses[LETTERS]) {
    char row = NO_ROW, depth = NO_DEPTH, column = NO_COLUMN;
    term all = *a, batch = {0};
    for (const char *label = a->labels; *label; label++) {
        if (!has(b, *label))
            row = *label;
        else if (!uses[(size_t)*label])
            depth = *label;
    }
    for (const char *label = b->labels; *label; label++)
        if (!has(a, *label))
            append(&all, column = *label);
    for (const char *label = all.labels; *label; label++)
        if (*label != row && *label != depth && *label != column)
            append(&batch, *label);
    if (strlen(batch.labels) + 2 > HX_MAX_RANK)
        refuse(import, "too many labels");
    hx_value_id left = arrange(import, a, with_matrix(batch, row, depth).labels);
    hx_value_id right = arrange(import, b, with_matrix(batch, depth, column).labels);
    batch.value = hx_import_emit(import, HX_OP_MATMUL, HX_INPUTS(left, right), HX_NO_ATTRIBUTES);
    return with_matrix(batch, row, column);
}

/* Counts the terms that have each label, and returns the result's term. */
static term read_equation(hx_import *import, hx_string equation, hx_string *operands, size_t uses[LETTERS]) {
    size_t arrow = hx_string_find(equation, hx_string_of("->")), commas = 0;
    hx_string rest = *operands = (hx_string){equation.data, HX_MIN(arrow, equation.size)};
    for (size_t i = 0; i < rest.size; i++)
        commas += rest.data[i] == ',';
    if (commas + 1 != import->input_count)
        hx_import_fail(import, HEARTH_DAMAGED, "its equation needs one term for each input");
    bool has_ellipsis = false;
    for (size_t i = 0; i <= commas; i++) {
        term operand = read_term(import, hx_string_split(&rest, ','));
        has_ellipsis |= operand.has_ellipsis;
        for (const char *label = operand.labels; *label; label++)
            uses[(size_t)*label]++;
    }
    if (arrow != SIZE_MAX) {
        term result = read_term(import, (hx_string){equation.data + arrow + 2, equation.size - arrow - 2});
        if (has_ellipsis && !result.has_ellipsis)
            refuse(import, "a sum over an ellipsis");
        return result;
    }
    char singles[LETTERS];
    size_t count = 0;
    for (size_t label = 0; label < LETTERS; label++)
        if (uses[label] == 1)
            singles[count++] = (char)label;
    return read_term(import, (hx_string){singles, count});
}

void hx_onnx_einsum(hx_import *import) {
    size_t uses[LETTERS] = {0};
    hx_string operands;
    hx_import_require(import, "equation");
    term result = read_equation(import, hx_import_string(import, "equation", ""), &operands, uses), product = {0};
    for (const char *label = result.labels; *label; label++)
        if (!uses[(size_t)*label]++)
            hx_import_fail(import, HEARTH_DAMAGED, "its equation's result has a label that no input has");
    for (size_t i = 0; i < import->input_count && !hx_import_failed(import); i++) {
        term operand = read_term(import, hx_string_split(&operands, ','));
        operand.value = import->inputs[i];
        for (const char *label = operand.labels; *label; label++)
            uses[(size_t)*label]--;
        if (i)
            operand = multiply(import, &product, &operand, uses);
        product = sum_unused(import, &operand, uses);
    }
    import->outputs[0] = arrange(import, &product, result.labels);
}
