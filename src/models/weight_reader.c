#include "models/weight_reader.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/options.h"
#include "tensor/encoding.h"

hx_weight_reader hx_weight_reader_start(const hx_model_files *files, hx_graph *graph) {
    hx_weight_reader reader = {.files = files, .graph = graph, .used = hx_alloc(files->tensors.count, sizeof(bool))};
    reader.error = reader.used ? NULL : hx_no_memory();
    return reader;
}

/* Files add and drop dimensions of 1, and stack experts along one more. */
static hx_shape simplified(const hx_shape *shape) {
    hx_shape simple = {0};
    for (size_t i = 0; i < shape->rank; i++)
        if (shape->dims[i] != 1)
            simple.dims[simple.rank++] = shape->dims[i];
    return simple.rank == 3 ? hx_matrix(simple.dims[0] * simple.dims[1], simple.dims[2]) : simple;
}

static size_t columns_of(const hx_shape *shape) {
    return shape->rank ? shape->dims[shape->rank - 1] : 1;
}

static hearth_error *check(const hx_stored_tensor *tensor, const char *name, const hx_shape *shape) {
    if (!tensor)
        return hx_error(HEARTH_DAMAGED, "tensor %s is missing; download the model again", name);
    if (!hx_type_is_float(tensor->type) && (shape->rank == 1 || !hx_type_is_quantised(tensor->type)))
        return hx_error(HEARTH_UNSUPPORTED,
                        "tensor %s has the weight type %s, which is not supported; use the model in another "
                        "quantisation, such as Q4_K_M, or with F32, F16 or BF16 weights",
                        name, tensor->type_name);
    hx_shape stored = simplified(&tensor->shape), wanted = simplified(shape);
    bool splits_blocks = hx_type_is_quantised(tensor->type) && columns_of(&tensor->shape) != columns_of(shape);
    if (!hx_shape_equal(&stored, &wanted) || splits_blocks)
        return hx_error(HEARTH_DAMAGED,
                        "tensor %s has the shape %s, but the model's settings call for %s; download the model again",
                        name, hx_format_shape(&tensor->shape).text, hx_format_shape(shape).text);
    return NULL;
}

static const hx_stored_tensor *take(hx_weight_reader *reader, hx_tensor_name name, hx_shape shape) {
    const hx_stored_tensor *tensor = hx_tensor_index_find(&reader->files->tensors, name.text);
    if (!reader->error)
        reader->error = check(tensor, name.text, &shape);
    if (reader->error)
        return NULL;
    bool *used = &reader->used[tensor - reader->files->tensors.tensors];
    reader->parameters += *used ? 0 : hx_shape_count(&shape);
    *used = true;
    return tensor;
}

static hx_tensor_name name_of(const hx_weight_reader *reader, hx_role role, const char *suffix) {
    return hx_tensor_name_of(&reader->config->naming, role, reader->layer, suffix);
}

static hx_tensor_name name_of_rows(const hx_stored_tensor *tensor, hx_row_range rows) {
    hx_tensor_name name;
    snprintf(name.text, sizeof name.text, rows.count == rows.total ? "%s" : "%s[%zu:%zu]", tensor->name, rows.first,
             rows.first + rows.count);
    return name;
}

static hx_value_id read_matrix(hx_weight_reader *reader, hx_tensor_name name, hx_row_range rows, size_t columns,
                               hx_type quantised, bool transposed) {
    const hx_stored_tensor *tensor =
        take(reader, name, transposed ? hx_matrix(columns, rows.total) : hx_matrix(rows.total, columns));
    if (tensor && transposed && hx_type_is_quantised(tensor->type))
        reader->error =
            hx_error(HEARTH_DAMAGED, "tensor %s is quantised along the wrong side; convert the model again", name.text);
    if (!tensor || reader->error)
        return HX_NO_VALUE;
    bool quantise = quantised != HX_NO_TYPE && hx_type_is_float(tensor->type) &&
                    columns % hx_type_info_of(quantised)->block_values == 0;
    reader->quantised_any |= quantise;
    hx_stored_matrix stored = hx_as_stored_matrix(tensor);
    stored.transposed = transposed;
    stored.rows_before = rows.first;
    stored.rows_after = rows.total - rows.first - rows.count;
    return hx_graph_add_weight(reader->graph, name_of_rows(tensor, rows).text, quantise ? quantised : tensor->type,
                               hx_matrix(rows.count, columns), stored);
}

hx_value_id hx_read_matrix(hx_weight_reader *reader, hx_role role, hx_row_range rows, size_t columns,
                           hx_type quantised) {
    return read_matrix(reader, name_of(reader, role, "weight"), rows, columns, quantised,
                       reader->config->transposed_linears && role >= HX_FIRST_LAYER_ROLE);
}

hx_value_id hx_read_named_matrix(hx_weight_reader *reader, hx_tensor_name name, hx_row_range rows, size_t columns,
                                 hx_type quantised) {
    return read_matrix(reader, name, rows, columns, quantised, false);
}

hx_value_id hx_read_expert(hx_weight_reader *reader, size_t expert, hx_expert_part part, hx_type quantised) {
    const hx_decoder_config *config = reader->config;
    bool is_down = part == HX_EXPERT_DOWN;
    size_t rows = is_down ? config->width : config->expert_size,
           columns = is_down ? config->expert_size : config->width;
    hx_role stack = HX_ROLE_STACKED_GATE + part, fused = is_down ? HX_ROLE_FUSED_DOWN : HX_ROLE_FUSED_GATE_UP;
    if (hx_has_weight(reader, stack))
        return hx_read_matrix(reader, stack, (hx_row_range){expert * rows, rows, config->experts * rows}, columns,
                              quantised);
    if (hx_has_weight(reader, fused)) {
        size_t each = is_down ? rows : 2 * rows, first = expert * each + (part == HX_EXPERT_UP ? rows : 0);
        return hx_read_matrix(reader, fused, (hx_row_range){first, rows, config->experts * each}, columns, quantised);
    }
    hx_tensor_name name = hx_expert_name_of(&config->naming, HX_ROLE_EXPERT_GATE + part, reader->layer, expert);
    return hx_read_named_matrix(reader, name, hx_all_rows(rows), columns, quantised);
}

hx_value_id hx_read_named_vector(hx_weight_reader *reader, hx_tensor_name name, hx_row_range rows) {
    const hx_stored_tensor *tensor = take(reader, name, hx_vector(rows.total));
    float *values = tensor ? hx_graph_alloc(reader->graph, rows.count, sizeof *values) : NULL;
    if (!values)
        return HX_NO_VALUE;
    hx_dequantize(tensor->type, tensor->data + hx_type_bytes(tensor->type, rows.first), rows.count, values);
    return hx_graph_add_value(reader->graph, (hx_value){HX_VALUE_CONSTANT, name_of_rows(tensor, rows).text,
                                                        .tensor = {HX_F32, hx_vector(rows.count), values}});
}

float *hx_read_floats(hx_weight_reader *reader, hx_role role, hx_shape shape) {
    const hx_stored_tensor *tensor = take(reader, name_of(reader, role, "weight"), shape);
    float *values = tensor ? hx_graph_alloc(reader->graph, hx_shape_count(&shape), sizeof *values) : NULL;
    size_t columns = values ? columns_of(&tensor->shape) : 0;
    void *scratch = values ? hx_graph_alloc(reader->graph, columns, sizeof *values) : NULL;
    for (size_t row = 0; scratch && row * columns < hx_shape_count(&shape); row++)
        hx_read_stored_row(tensor, row, values + row * columns, scratch);
    return values;
}

hx_value_id hx_read_vector(hx_weight_reader *reader, hx_role role, size_t size) {
    return hx_read_named_vector(reader, name_of(reader, role, "weight"), hx_all_rows(size));
}

hx_value_id hx_read_scale(hx_weight_reader *reader, hx_role role, size_t size) {
    hx_value_id scale = hx_read_vector(reader, role, size);
    for (size_t i = 0; reader->config->norms_less_one && scale != HX_NO_VALUE && i < size; i++)
        ((float *)reader->graph->values[scale].tensor.data)[i] += 1;
    return scale;
}

bool hx_has_weight(const hx_weight_reader *reader, hx_role role) {
    return hx_find_weight(reader->files, &reader->config->naming, role, reader->layer);
}

void hx_pass_over(hx_weight_reader *reader, hx_role role) {
    const hx_stored_tensor *tensor = hx_find_weight(reader->files, &reader->config->naming, role, reader->layer);
    if (tensor && reader->used)
        reader->used[tensor - reader->files->tensors.tensors] = true;
}

hx_value_id hx_read_bias(hx_weight_reader *reader, hx_role role, hx_row_range rows) {
    hx_tensor_name name = name_of(reader, role, "bias");
    return hx_tensor_index_find(&reader->files->tensors, name.text) ? hx_read_named_vector(reader, name, rows)
                                                                    : HX_NO_VALUE;
}

static bool is_of_draft_layer(const hx_decoder_config *config, hx_string name) {
    char prefix[32];
    for (size_t i = 0; i < HX_MIN(config->draft_layers, config->layers); i++) {
        snprintf(prefix, sizeof prefix, "blk.%zu.", config->layers + i);
        if (hx_string_starts_with(name, prefix))
            return true;
    }
    return hx_string_starts_with(name, "mtp.") || hx_string_starts_with(name, "model.mtp.");
}

/* Settings that were read elsewhere, buffers that follow from them, the copy of a tied embedding, and the parts that
 * generating text does not run. */
static bool is_redundant(const hx_weight_reader *reader, hx_string name) {
    const hx_decoder_config *config = reader->config;
    if (hx_string_starts_with(name, HX_GGUF_ROPE_PREFIX) || hx_string_ends_with(name, ".inv_freq") ||
        hx_string_ends_with(name, ".attn.bias") || hx_string_ends_with(name, ".attn.masked_bias"))
        return true;
    return config && (hx_string_is(name, name_of(reader, HX_ROLE_OUTPUT, "weight").text) ||
                      hx_is_of_other_medium(&config->naming, name.data) || is_of_draft_layer(config, name));
}

static hearth_error *report_unread(const hx_weight_reader *reader, const hearth_options *options) {
    const hx_tensor_index *index = &reader->files->tensors;
    for (size_t i = 0; i < index->count; i++) {
        const char *name = index->tensors[i].name;
        if (reader->used[i] || index->tensors[i].is_plane || is_redundant(reader, hx_string_of(name)))
            continue;
        if (reader->files->format == HX_FORMAT_GGUF)
            return hx_error(HEARTH_UNSUPPORTED, "tensor %s has no place in this model family; use a standard model",
                            name);
        hx_notice(options, "the model's files hold tensors that its config.json has no use for, such as %.200s", name);
        break;
    }
    return NULL;
}

hearth_error *hx_weight_reader_finish(hx_weight_reader *reader, const hearth_options *options) {
    if (!reader->error && reader->graph->failed)
        reader->error = hx_no_memory();
    hearth_error *error = reader->error ? reader->error : report_unread(reader, options);
    hx_free(reader->used);
    return error;
}
