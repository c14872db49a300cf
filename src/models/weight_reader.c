#include "models/weight_reader.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/options.h"
#include "models/config.h"
#include "tensor/encoding.h"

hx_weight_reader hx_weight_reader_start(const hx_model_files *files, hx_graph *graph) {
    hx_weight_reader reader = {.files = files, .graph = graph, .used = hx_alloc(files->tensors.count, sizeof(bool))};
    reader.error = reader.used ? NULL : hx_no_memory();
    return reader;
}

static hearth_error *check(const hx_stored_tensor *tensor, const char *name, const hx_shape *shape) {
    if (!tensor)
        return hx_error(HEARTH_DAMAGED, "tensor %s is missing; download the model again", name);
    if (!hx_type_is_float(tensor->type) && (shape->rank == 1 || !hx_type_is_quantised(tensor->type)))
        return hx_error(HEARTH_UNSUPPORTED,
                        "tensor %s has the weight type %s, which is not supported; use a file with F32, F16, BF16, "
                        "Q8_0, Q4_0 or Q6_K weights",
                        name, tensor->type_name);
    /* GGUF drops a dimension of 1. */
    hx_shape lone_row = shape->rank == 2 && shape->dims[0] == 1 ? hx_vector(shape->dims[1]) : *shape;
    if (!hx_shape_equal(&tensor->shape, shape) && !hx_shape_equal(&tensor->shape, &lone_row))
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
    hx_tensor_name name = hx_tensor_name_of(reader->files->format, role, reader->layer, suffix);
    if (hx_string_starts_with(hx_string_of(name.text), HX_WRAPPER) && hx_is_saved_bare(reader->files))
        memmove(name.text, name.text + strlen(HX_WRAPPER), sizeof name.text - strlen(HX_WRAPPER));
    return name;
}

static hx_tensor_name name_of_rows(const hx_stored_tensor *tensor, hx_row_range rows) {
    hx_tensor_name name;
    snprintf(name.text, sizeof name.text, rows.count == rows.total ? "%s" : "%s[%zu:%zu]", tensor->name, rows.first,
             rows.first + rows.count);
    return name;
}

hx_value_id hx_read_matrix(hx_weight_reader *reader, hx_role role, hx_row_range rows, size_t columns,
                           hx_type quantised) {
    return hx_read_named_matrix(reader, name_of(reader, role, "weight"), rows, columns, quantised);
}

hx_value_id hx_read_named_matrix(hx_weight_reader *reader, hx_tensor_name name, hx_row_range rows, size_t columns,
                                 hx_type quantised) {
    const hx_stored_tensor *tensor = take(reader, name, hx_matrix(rows.total, columns));
    if (!tensor)
        return HX_NO_VALUE;
    bool quantise = quantised != HX_NO_TYPE && hx_type_is_float(tensor->type) &&
                    columns % hx_type_info_of(quantised)->block_values == 0;
    reader->quantised_any |= quantise;
    const uint8_t *data = tensor->data + rows.first * hx_type_bytes(tensor->type, columns);
    return hx_graph_add_weight(reader->graph, name_of_rows(tensor, rows).text, quantise ? quantised : tensor->type,
                               hx_matrix(rows.count, columns), (hx_stored_matrix){data, .type = tensor->type});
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

hx_value_id hx_read_scale(hx_weight_reader *reader, hx_role role, size_t size) {
    return hx_read_named_vector(reader, name_of(reader, role, "weight"), hx_all_rows(size));
}

hx_value_id hx_read_bias(hx_weight_reader *reader, hx_role role, hx_row_range rows) {
    hx_tensor_name name = name_of(reader, role, "bias");
    return hx_tensor_index_find(&reader->files->tensors, name.text) ? hx_read_named_vector(reader, name, rows)
                                                                    : HX_NO_VALUE;
}

/* Settings that were read elsewhere, buffers that follow from them, and the copy of a tied embedding. */
static bool is_redundant(const hx_weight_reader *reader, hx_string name) {
    return hx_string_starts_with(name, HX_GGUF_ROPE_PREFIX) || hx_string_ends_with(name, ".inv_freq") ||
           hx_string_is(name, name_of(reader, HX_ROLE_OUTPUT, "weight").text);
}

static hearth_error *report_unread(const hx_weight_reader *reader, const hearth_options *options) {
    const hx_tensor_index *index = &reader->files->tensors;
    for (size_t i = 0; i < index->count; i++) {
        const char *name = index->tensors[i].name;
        if (reader->used[i] || is_redundant(reader, hx_string_of(name)))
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
    hearth_error *error = reader->error ? reader->error : report_unread(reader, options);
    hx_free(reader->used);
    return error;
}
