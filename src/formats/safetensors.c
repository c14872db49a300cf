#include "formats/safetensors.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "formats/content.h"

/* A tensor and where it lies, counted from the end of the header. */
typedef struct entry {
    hx_string name;
    hx_stored_tensor tensor;
    size_t begin, end;
} entry;

/* A type's name holds its width, as in F16, BF16, F8_E4M3 and U8. 0 for one that does not. */
static size_t bits_of(const char *type_name) {
    size_t bits = strtoul(type_name + strcspn(type_name, "0123456789"), NULL, 10);
    return strcmp(type_name, "BOOL") == 0 ? 8 : bits <= 128 ? bits : 0;
}

static bool read_sizes(const hx_json *array, size_t *sizes) {
    for (size_t i = 0; i < array->count; i++) {
        int64_t size;
        if (!hx_json_int(&array->items[i], &size) || size < 0 || (uint64_t)size > PTRDIFF_MAX)
            return false;
        sizes[i] = (size_t)size;
    }
    return true;
}

static bool size_fits(const hx_stored_tensor *tensor) {
    size_t bits = bits_of(tensor->type_name), size;
    if (bits == 0)
        return true;
    size_t block_values = bits % 8 == 0 ? 1 : bits % 4 == 0 ? 2 : 4;
    return hx_stored_size(&tensor->shape, block_values, bits * block_values / 8, &size) && size == tensor->size;
}

static hearth_error *read_entry(const hx_json *member, hx_arena *names, entry *out) {
    const char *type_name = hx_json_text(hx_json_get(member, "dtype"));
    const hx_json *shape = hx_json_get(member, "shape"), *offsets = hx_json_get(member, "data_offsets");
    if (hx_json_is(shape, HX_JSON_ARRAY) && shape->count > HX_MAX_RANK)
        return hx_error(HEARTH_UNSUPPORTED,
                        "the tensor \"%.*s\" has %zu dimensions, and Hearth allows %d; save the model without it",
                        HX_QUOTE(member->key), shape->count, HX_MAX_RANK);
    size_t range[2] = {0};
    hx_stored_tensor tensor = {0};
    if (!type_name || !hx_json_is(shape, HX_JSON_ARRAY) || !read_sizes(shape, tensor.shape.dims) ||
        !hx_json_is(offsets, HX_JSON_ARRAY) || offsets->count != 2 || !read_sizes(offsets, range) ||
        range[0] > range[1])
        return hx_error(HEARTH_DAMAGED,
                        "the tensor \"%.*s\" lacks a sound dtype, shape or data_offsets" HX_GET_IT_AGAIN,
                        HX_QUOTE(member->key));
    tensor.shape.rank = shape->count;
    tensor.size = range[1] - range[0];
    tensor.type_name = hx_arena_strndup(names, type_name, HX_MIN(strlen(type_name), 32));
    if (!tensor.type_name)
        return hx_no_memory();
    if (!size_fits(&tensor))
        return hx_error(HEARTH_DAMAGED,
                        "the tensor \"%.*s\" has %zu bytes, which do not fit its shape %s in %s" HX_GET_IT_AGAIN,
                        HX_QUOTE(member->key), tensor.size, hx_format_shape(&tensor.shape).text, tensor.type_name);
    /* Hearth's block encodings and strings are not safetensors types, whatever a file says. */
    hx_type type = hx_stored_type(type_name);
    tensor.type = hx_type_info_of(type)->block_values == 1 && type != HX_STRING ? type : HX_NO_TYPE;
    *out = (entry){member->key, tensor, range[0], range[1]};
    return NULL;
}

static int compare_places(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

/* The tensors cover the rest of the file exactly, as the format demands. */
static hearth_error *check_layout(const entry *entries, size_t count, const hx_cursor *file) {
    size_t end = 0;
    for (size_t i = 0; i < count; end = entries[i++].end)
        if (entries[i].begin != end)
            return hx_error(HEARTH_DAMAGED, "the tensor \"%.*s\" starts at offset %zu instead of %zu" HX_GET_IT_AGAIN,
                            HX_QUOTE(entries[i].name), entries[i].begin, end);
    if (end > hx_cursor_remaining(file))
        return hx_cut_file_error(file->offset + end, true, file->size);
    if (end < hx_cursor_remaining(file))
        return hx_error(HEARTH_DAMAGED, "the file is too long: it should have %zu bytes but has %zu; download it again",
                        file->offset + end, file->size);
    return NULL;
}

static hearth_error *read_tensors(hx_string header, const hx_cursor *file, hx_arena *scratch,
                                  hx_tensor_index *tensors) {
    const hx_json *root;
    hearth_error *error = hx_json_parse(scratch, header.data, header.size, &root);
    if (error)
        return hx_error_as(hx_error_context(error, "the header is damaged" HX_GET_IT_AGAIN), HEARTH_DAMAGED);
    entry *entries = hx_arena_alloc(scratch, root->count, sizeof *entries);
    if (!entries)
        return hx_no_memory();
    size_t count = 0;
    for (size_t i = 0; i < root->count; i++)
        if (!hx_string_is(root->items[i].key, "__metadata__"))
            HX_TRY(read_entry(&root->items[i], &tensors->arena, &entries[count++]));
    qsort(entries, count, sizeof *entries, compare_places);
    HX_TRY(check_layout(entries, count, file));
    for (size_t i = 0; i < count; i++) {
        entries[i].tensor.data = file->data + file->offset + entries[i].begin;
        HX_TRY(hx_tensor_index_add(tensors, entries[i].name, entries[i].tensor));
    }
    return NULL;
}

hearth_error *hx_safetensors_read(const uint8_t *data, size_t size, hx_tensor_index *tensors, size_t *header_size) {
    *header_size = 0;
    hx_string whole = {(const char *)data, size};
    if (hx_content_of(whole) != HX_CONTENT_SAFETENSORS)
        return hx_refuse_content(whole, "a safetensors file");
    hx_cursor file = hx_cursor_over(data, size);
    uint64_t json_size = hx_cursor_u64(&file);
    const char *json = (const char *)hx_cursor_take(&file, json_size, 1);
    if (!json)
        return hx_cut_file_error(file.offset + json_size, false, size);
    hx_arena scratch = {0};
    hearth_error *error = read_tensors((hx_string){json, (size_t)json_size}, &file, &scratch, tensors);
    hx_arena_free(&scratch);
    *header_size = error ? 0 : file.offset;
    return error;
}
