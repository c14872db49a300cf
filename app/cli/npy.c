#include "cli/npy.h"

#include <inttypes.h>
#include <string.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/utf8.h"
#include "cli/elements.h"

static const char magic[] = "\x93NUMPY";
/* The magic, the version and the text's size; then the text, padded so that the data is aligned. Any matrix has a
 * header of one size. */
enum { MAGIC_SIZE = sizeof magic - 1, PREFIX_SIZE = 10, HEADER_STEP = 128, CHARACTER_SIZE = 4 };

static const struct {
    hearth_type type;
    char kind;
} kinds[] = {{HEARTH_FLOAT32, 'f'}, {HEARTH_FLOAT64, 'f'}, {HEARTH_FLOAT16, 'f'}, {HEARTH_INT8, 'i'},
             {HEARTH_INT16, 'i'},   {HEARTH_INT32, 'i'},   {HEARTH_INT64, 'i'},   {HEARTH_UINT8, 'u'},
             {HEARTH_UINT16, 'u'},  {HEARTH_UINT32, 'u'},  {HEARTH_UINT64, 'u'},  {HEARTH_BOOL, 'b'},
             {HEARTH_BFLOAT16, 'V'}};

/* ---- Writing ---- */

typedef hearth_error *byte_writer(hx_new_file *file, const void *data, size_t size);

static hearth_error *write_header(hx_new_file *file, byte_writer *write, char kind, size_t width, size_t rank,
                                  const int64_t *shape) {
    hx_buffer header = {0};
    hx_buffer_format(&header, "%s\1...{'descr': '<%c%zu', 'fortran_order': False, 'shape': (", magic, kind, width);
    for (size_t i = 0; i < rank; i++)
        hx_buffer_format(&header, "%" PRId64 "%s", shape[i], rank == 1 ? "," : i + 1 < rank ? ", " : "");
    hx_buffer_append_text(&header, "), }");
    hx_buffer_format(&header, "%*s\n", (int)(HEADER_STEP - 1 - header.size % HEADER_STEP), "");
    hearth_error *error = hx_buffer_check(&header);
    if (!error) {
        uint16_t text_size = (uint16_t)(header.size - PREFIX_SIZE);
        header.data[MAGIC_SIZE + 1] = 0;
        memcpy(header.data + MAGIC_SIZE + 2, &text_size, sizeof text_size);
        error = write(file, header.data, header.size);
    }
    hx_buffer_free(&header);
    return error;
}

static hearth_error *write_matrix_header(hx_new_file *file, byte_writer *write, size_t rows, size_t columns) {
    return write_header(file, write, 'f', sizeof(float), 2, (int64_t[]){(int64_t)rows, (int64_t)columns});
}

hearth_error *hx_npy_write_header(hx_new_file *file, size_t rows, size_t columns) {
    return write_matrix_header(file, hx_new_file_write, rows, columns);
}

hearth_error *hx_npy_rewrite_header(hx_new_file *file, size_t rows, size_t columns) {
    return write_matrix_header(file, hx_new_file_rewrite_start, rows, columns);
}

/* Returns their number. `characters` may be NULL. */
static size_t decode(hearth_string string, uint32_t *characters) {
    size_t count = 0;
    for (size_t at = 0; at < string.size; count++) {
        uint32_t character;
        size_t used = hx_utf8_decode(string.data + at, string.size - at, &character);
        at += used ? used : 1;
        if (characters)
            characters[count] = used ? character : 0xFFFD;
    }
    return count;
}

static hearth_error *write_tensor(hx_new_file *file, hx_arena *arena, const hearth_tensor *tensor) {
    size_t count = hx_element_count(tensor), size = hearth_type_size(tensor->type), width = size;
    const void *data = tensor->data;
    char kind = 'U';
    for (size_t i = 0; i < HX_COUNT(kinds); i++)
        if (kinds[i].type == tensor->type)
            kind = kinds[i].kind;
    if (tensor->type == HEARTH_STRING) {
        const hearth_string *strings = tensor->data;
        width = 1;
        for (size_t i = 0; i < count; i++)
            width = HX_MAX(width, decode(strings[i], NULL));
        size = width * CHARACTER_SIZE;
        uint32_t *characters = hx_arena_alloc(arena, count, size);
        for (size_t i = 0; characters && i < count; i++)
            decode(strings[i], characters + i * width);
        data = characters;
    } else if (tensor->type == HEARTH_BFLOAT16) {
        kind = 'f';
        size = width = sizeof(float);
        float *floats = hx_arena_alloc(arena, count, size);
        for (size_t i = 0; floats && i < count; i++)
            floats[i] = (float)hx_element_real(tensor, i);
        data = floats;
    }
    if (!data)
        return hx_no_memory();
    HX_TRY(write_header(file, hx_new_file_write, kind, width, tensor->rank, tensor->shape));
    return hx_new_file_write(file, data, count * size);
}

hearth_error *hx_npy_save(const char *path, const hearth_tensor *tensor) {
    hx_new_file *file;
    HX_TRY(hx_new_file_create(path, &file));
    hx_arena arena = {0};
    hearth_error *error = write_tensor(file, &arena, tensor);
    hx_arena_free(&arena);
    if (!error)
        return hx_new_file_commit(file);
    hx_new_file_discard(file);
    return error;
}

/* ---- Reading ---- */

typedef struct stored_form {
    char kind;
    size_t size; /* of an element, in bytes */
    bool is_big_endian, is_column_major;
} stored_form;

bool hx_is_npy(hx_string bytes) {
    return hx_string_starts_with(bytes, magic);
}

static hearth_error *damaged(void) {
    return hx_error(HEARTH_INVALID_INPUT, "this NumPy file is cut or damaged; save it again");
}

/* The rest of the header, from a key's value on. */
static hx_string value_of(hx_string header, const char *key) {
    size_t at = HX_MIN(hx_string_find(header, hx_string_of(key)), header.size);
    hx_string rest = {header.data + at, header.size - at};
    hx_string_split(&rest, ':');
    return hx_string_trim(rest);
}

static hearth_error *read_type(hx_string rest, stored_form *form, hearth_type *type) {
    bool is_plain = !hx_string_split(&rest, '\'').size;
    hx_string name = hx_string_split(&rest, '\'');
    uint64_t width;
    *type = 0;
    if (is_plain && name.size > 2 && hx_parse_uint((hx_string){name.data + 2, name.size - 2}, &width) &&
        width <= INT32_MAX / CHARACTER_SIZE && width) {
        form->is_big_endian = name.data[0] == '>';
        form->kind = name.data[1];
        form->size = (size_t)width * (form->kind == 'U' ? CHARACTER_SIZE : 1);
        *type = form->kind == 'U' || form->kind == 'S' ? HEARTH_STRING : 0;
        for (size_t i = 0; i < HX_COUNT(kinds); i++)
            if (kinds[i].kind == form->kind && hearth_type_size(kinds[i].type) == width)
                *type = kinds[i].type;
    }
    if (*type)
        return NULL;
    return hx_error(HEARTH_INVALID_INPUT,
                    "NumPy's type '%.*s' is not read; save plain numbers, or strings by way of astype(str)",
                    HX_QUOTE(is_plain ? name : hx_string_of("record")));
}

static hearth_error *read_shape(hx_string rest, int64_t *shape, size_t *rank, size_t *count) {
    if (!hx_string_starts_with(rest, "("))
        return damaged();
    hx_string_split(&rest, '(');
    hx_string sizes = hx_string_trim(hx_string_split(&rest, ')'));
    for (*count = 1; sizes.size; ++*rank) {
        if (*rank == HX_MOST_DIMENSIONS)
            return hx_too_many_dimensions();
        if (!hx_parse_int(hx_string_trim(hx_string_split(&sizes, ',')), &shape[*rank]) || shape[*rank] < 0 ||
            __builtin_mul_overflow(*count, shape[*rank], count))
            return damaged();
    }
    return NULL;
}

static size_t column_major_place(const hearth_tensor *tensor, size_t index) {
    size_t place = 0;
    for (size_t axis = tensor->rank; axis--; index /= (size_t)tensor->shape[axis])
        place = place * (size_t)tensor->shape[axis] + index % (size_t)tensor->shape[axis];
    return place;
}

/* Into row-major order and this machine's byte order. */
static void arrange(const stored_form *form, const hearth_tensor *tensor, const uint8_t *stored, uint8_t *data) {
    size_t count = hx_element_count(tensor), size = form->size;
    size_t unit = form->kind == 'U' ? CHARACTER_SIZE : form->kind == 'S' ? 1 : size;
    size_t flip = form->is_big_endian ? unit - 1 : 0;
    if (!flip && !form->is_column_major) {
        memcpy(data, stored, count * size);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const uint8_t *element = stored + size * (form->is_column_major ? column_major_place(tensor, i) : i);
        for (size_t byte = 0; byte < size; byte++)
            data[i * size + byte] = element[byte ^ flip];
    }
}

/* In place: no character is longer in UTF-8. Zeros pad the end. */
static hearth_string to_string(const stored_form *form, char *element) {
    size_t size = form->kind == 'S' ? form->size : 0;
    for (size_t at = 0; form->kind == 'U' && at < form->size; at += CHARACTER_SIZE) {
        uint32_t character = (uint32_t)hx_little_endian(element + at, CHARACTER_SIZE);
        bool is_valid = character <= 0x10FFFF && (character & ~0x7FFU) != 0xD800;
        size += hx_utf8_encode(is_valid ? character : 0xFFFD, element + size);
    }
    while (size && !element[size - 1])
        size--;
    return (hearth_string){element, size};
}

hearth_error *hx_npy_parse(hx_arena *arena, hx_string bytes, hearth_tensor *tensor) {
    hx_cursor cursor = hx_cursor_over(bytes.data, bytes.size);
    hx_cursor_take(&cursor, MAGIC_SIZE, 1);
    hx_string header = {.size = hx_cursor_u16(&cursor) == 1 ? hx_cursor_u16(&cursor) : hx_cursor_u32(&cursor)};
    if (!(header.data = (const char *)hx_cursor_take(&cursor, header.size, 1)))
        return damaged();
    int64_t *shape = hx_arena_alloc(arena, HX_MOST_DIMENSIONS, sizeof *shape);
    if (!shape)
        return hx_no_memory();
    *tensor = (hearth_tensor){.shape = shape};
    stored_form form = {.is_column_major = hx_string_starts_with(value_of(header, "'fortran_order'"), "True")};
    size_t count = 0;
    HX_TRY(read_type(value_of(header, "'descr'"), &form, &tensor->type));
    HX_TRY(read_shape(value_of(header, "'shape'"), shape, &tensor->rank, &count));
    const uint8_t *stored = hx_cursor_take(&cursor, count, form.size);
    if (!stored)
        return damaged();
    char *data = hx_arena_alloc(arena, count, form.size);
    hearth_string *strings = hx_arena_alloc(arena, tensor->type == HEARTH_STRING ? count : 0, sizeof *strings);
    if (!data || !strings)
        return hx_no_memory();
    arrange(&form, tensor, stored, (uint8_t *)data);
    for (size_t i = 0; tensor->type == HEARTH_STRING && i < count; i++)
        strings[i] = to_string(&form, data + i * form.size);
    tensor->data = tensor->type == HEARTH_STRING ? (void *)strings : data;
    return NULL;
}
