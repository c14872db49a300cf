#include "api/tensors.h"
#include "base/arguments.h"
#include "base/utf8.h"
#include "formats/onnx.h"

typedef struct named_tensor {
    const char *name;
    hx_tensor tensor;
} named_tensor;

static hx_tensor give(const void *context, __attribute__((unused)) size_t index, const char **name) {
    const named_tensor *named = context;
    *name = named->name;
    return named->tensor;
}

static hearth_error *parse(hx_arena *arena, const void *data, size_t size, hearth_tensor **tensor) {
    hx_onnx_tensor read;
    hearth_error *error = hx_onnx_read_tensor(arena, size ? data : "", size, &read);
    if (hearth_error_status(error) == HEARTH_DAMAGED || (!error && !read.element_type)) {
        hearth_error_free(error);
        return hx_error(HEARTH_INVALID_INPUT, "this is not a whole ONNX tensor; save it again");
    }
    HX_TRY(hx_error_as(error, HEARTH_INVALID_INPUT));
    if (!hx_public_type(read.type))
        return hx_error(HEARTH_INVALID_INPUT, "the tensor holds %s, which Hearth does not take; convert it",
                        hx_onnx_type_name(read.element_type));
    if (!hx_is_utf8(read.name))
        return hx_error(HEARTH_INVALID_INPUT, "the tensor's name is not UTF-8; save it again");
    named_tensor named = {hx_arena_strndup(arena, read.name.data, read.name.size),
                          {read.type, read.shape, (void *)read.data}};
    return named.name ? hx_copy_tensors(give, &named, 1, tensor) : hx_no_memory();
}

hearth_error *hearth_tensor_parse(const void *data, size_t size, hearth_tensor **tensor) {
    HX_OUTPUT(tensor);
    HX_REQUIRE_ARRAY(data, size);
    hx_arena arena = {0};
    hearth_error *error = parse(&arena, data, size, tensor);
    hx_arena_free(&arena);
    return error;
}
