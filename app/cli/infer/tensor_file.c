#include "cli/infer/tensor_file.h"

#include <string.h>

#include "base/memory.h"
#include "base/os/file.h"
#include "base/saved_text.h"
#include "cli/elements.h"
#include "cli/input.h"
#include "cli/npy.h"

/* ---- JSON ---- */

typedef struct json_tensor {
    hearth_tensor *tensor;
    void *data;
    size_t count;
} json_tensor;

static hearth_error *store_element(json_tensor *filling, const hx_json *value) {
    hearth_type type = filling->tensor->type;
    hx_string text = value->kind != HX_JSON_NULL ? value->text : hx_string_of("NaN");
    bool fits = value->kind != HX_JSON_OBJECT && (type != HEARTH_STRING || value->kind == HX_JSON_STRING);
    if (fits && hx_element_parse(type, text, filling->data, filling->count++))
        return NULL;
    if (value->kind == HX_JSON_OBJECT)
        return hx_error(HEARTH_INVALID_INPUT, "expected nested lists, such as [[1, 2]], got an object");
    return hx_error(HEARTH_INVALID_INPUT, "expected %s elements, got the %s '%.*s'; correct it", hearth_type_name(type),
                    value->kind == HX_JSON_STRING ? "string" : "value",
                    HX_QUOTE(value->kind == HX_JSON_NULL ? hx_string_of("null") : text));
}

/* Without `data` it only checks the shape, so that a ragged text cannot ask for a vast tensor. */
static hearth_error *walk(json_tensor *filling, const hx_json *value, size_t axis) {
    const hearth_tensor *tensor = filling->tensor;
    bool is_list = value->kind == HX_JSON_ARRAY;
    if (axis == tensor->rank ? is_list : !is_list || value->count != (size_t)tensor->shape[axis])
        return hx_error(HEARTH_INVALID_INPUT, "the lists differ in dimension %zu; give them all one length", axis);
    if (!is_list)
        return filling->data ? store_element(filling, value) : NULL;
    for (size_t i = 0; i < value->count; i++)
        HX_TRY(walk(filling, &value->items[i], axis + 1));
    return NULL;
}

static hearth_error *from_json(hx_arena *arena, const hx_json *root, const hearth_port *port, hearth_tensor *tensor) {
    int64_t *shape = hx_arena_alloc(arena, HX_MOST_DIMENSIONS, sizeof *shape);
    if (!shape)
        return hx_no_memory();
    *tensor = (hearth_tensor){.type = port->type, .shape = shape};
    for (const hx_json *list = root; list->kind == HX_JSON_ARRAY; list = list->items) {
        if (tensor->rank == HX_MOST_DIMENSIONS)
            return hx_too_many_dimensions();
        shape[tensor->rank++] = (int64_t)list->count;
        if (!list->count)
            break;
    }
    json_tensor filling = {.tensor = tensor};
    HX_TRY(walk(&filling, root, 0));
    size_t count = hx_element_count(tensor);
    if (!(tensor->data = filling.data = hx_arena_alloc(arena, count, hearth_type_size(port->type))))
        return hx_no_memory();
    HX_TRY(walk(&filling, root, 0));
    /* An empty list cannot show the dimensions inside it. */
    for (; !count && tensor->rank < HX_MIN(port->rank, HX_MOST_DIMENSIONS); tensor->rank++)
        shape[tensor->rank] = HX_MAX(port->shape[tensor->rank], 0);
    return NULL;
}

/* An object may hold several inputs under their names. */
static hearth_error *parse_json(hx_arena *arena, hx_buffer *content, const hearth_port *port, hearth_tensor *tensor) {
    const hx_json *root;
    hearth_error *error = hx_saved_text_decode(content);
    if (!error)
        error = hx_json_parse(arena, hx_buffer_text(content), content->size, &root);
    if (error)
        return hx_error_context(error, "expected a .npy, an ONNX .pb or a JSON file; as JSON");
    const hx_json *named = hx_json_get(root, port->name);
    return from_json(arena, named ? named : root, port, tensor);
}

/* ---- Any format ---- */

/* NumPy has no bfloat16, so it travels as float32. */
static hearth_error *narrow_to_bfloat16(hx_arena *arena, hearth_tensor *tensor) {
    size_t count = hx_element_count(tensor);
    uint16_t *halves = hx_arena_alloc(arena, count, sizeof *halves);
    if (!halves)
        return hx_no_memory();
    for (size_t i = 0; i < count; i++)
        hx_element_set_real(HEARTH_BFLOAT16, hx_element_real(tensor, i), halves, i);
    tensor->type = HEARTH_BFLOAT16;
    tensor->data = halves;
    return NULL;
}

static hearth_error *parse(hx_arena *arena, hx_buffer *content, const hearth_port *port, hearth_tensor *tensor,
                           hearth_tensor **block) {
    /* A TensorProto starts with its shape or its type, neither of which starts a text. */
    static const char proto_starts[] = {0x08, 0x10};
    hx_string bytes = {hx_buffer_text(content), content->size};
    if (hx_is_npy(bytes)) {
        HX_TRY(hx_npy_parse(arena, bytes, tensor));
        bool narrows = port->type == HEARTH_BFLOAT16 && tensor->type == HEARTH_FLOAT32;
        return narrows ? narrow_to_bfloat16(arena, tensor) : NULL;
    }
    hearth_error *error = hearth_tensor_parse(bytes.data, bytes.size, block);
    if (!error)
        *tensor = **block;
    if (!error || memchr(proto_starts, bytes.data[0], sizeof proto_starts))
        return error;
    hearth_error_free(error);
    return parse_json(arena, content, port, tensor);
}

static hearth_error *read_bytes(const char *path, hx_buffer *content) {
    /* A file is as large as it is, but a pipe could be endless. */
    if (!hx_names_stdin(path))
        return hx_error_as(
            hx_file_read(path, hx_path_kind_of(path) == HX_PATH_FILE ? SIZE_MAX / 2 : HX_MOST_INPUT_BYTES, content),
            HEARTH_INVALID_INPUT);
    hx_arena arena = {0};
    hx_string bytes;
    hearth_error *error = hx_read_stdin_bytes(&arena, &bytes);
    if (!error)
        hx_buffer_append(content, bytes.data, bytes.size);
    hx_arena_free(&arena);
    return error ? error : hx_buffer_check(content);
}

hearth_error *hx_read_tensor_file(hx_arena *arena, const char *path, const hearth_port *port, hearth_tensor *tensor,
                                  hearth_tensor **block) {
    hx_buffer content = {0};
    *block = NULL;
    hearth_error *error = read_bytes(path, &content);
    if (!error)
        error = hx_error_context(parse(arena, &content, port, tensor, block), "%s", hx_input_name(path));
    hx_buffer_free(&content);
    tensor->name = port->name;
    return hx_error_context(error, "%s", port->name);
}
