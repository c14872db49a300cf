#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "support/damage.h"
#include "support/gguf_builder.h"
#include "support/test.h"

typedef struct opened {
    hx_buffer file;
    hx_gguf gguf;
    hx_tensor_index tensors;
} opened;

static const float weights[] = {1, 2, 3, 4, 5, 6};

static hearth_error *read_bytes(hx_string bytes, opened *out) {
    return hx_gguf_read((const uint8_t *)bytes.data, bytes.size, &out->gguf, &out->tensors);
}

static opened open_file(hx_buffer file) {
    opened out = {.file = file};
    assert_ok(read_bytes((hx_string){file.data, file.size}, &out));
    return out;
}

static void close_file(opened *file) {
    hx_gguf_free(&file->gguf);
    hx_tensor_index_free(&file->tensors);
    hx_buffer_free(&file->file);
}

static void assert_refused(hx_buffer file, hearth_status status, const char *words) {
    opened out = {.file = file};
    assert_fails(read_bytes((hx_string){file.data, file.size}, &out), status, words);
    close_file(&out);
}

static hx_buffer sample(void) {
    gguf_builder builder = {.alignment = 64};
    gguf_add_u32(&builder, "general.alignment", 64);
    gguf_add_string(&builder, "name", "%n é");
    gguf_add_f32(&builder, "epsilon", 0.25F);
    gguf_add_strings(&builder, "tokens", (const char *[]){"a", "", "ccc"}, 3);
    gguf_add_array(&builder, "heads", HX_GGUF_I16, (int16_t[]){-2, 300}, 2);
    gguf_add_array(&builder, "none", HX_GGUF_F64, NULL, 0);
    gguf_add_tensor(&builder, "floats", HX_F32, hx_matrix(2, 3), weights);
    gguf_add_raw_tensor(&builder, "other", 41, hx_vector(1024), NULL, 144);
    gguf_add_tensor(&builder, "blocks", HX_Q4_0, hx_matrix(3, 32), NULL);
    return gguf_finish(&builder);
}

TEST(keys_are_read_by_kind) {
    opened file = open_file(sample());
    hx_string text;
    int64_t integer = 7;
    double real;
    assert_true(hx_gguf_string(&file.gguf, "name", &text) && hx_string_is(text, "%n é"));
    assert_true(hx_gguf_number(&file.gguf, "epsilon", &real) && real == 0.25);
    assert_true(hx_gguf_number(&file.gguf, "general.alignment", &real) && real == 64);
    static const char *const others[] = {"name", "epsilon", "heads", "none", "absent"};
    for (size_t i = 0; i < HX_COUNT(others); i++)
        assert_false(hx_gguf_int(&file.gguf, others[i], &integer));
    assert_int_equal(integer, 7);

    hx_gguf_value tokens = *hx_gguf_find(&file.gguf, "tokens"), heads = *hx_gguf_find(&file.gguf, "heads");
    assert_true(tokens.is_array && tokens.count == 3);
    assert_true(hx_gguf_next_string(&tokens, &text) && hx_string_is(text, "a"));
    assert_true(hx_gguf_next_string(&tokens, &text) && hx_string_is(text, ""));
    assert_true(hx_gguf_next_string(&tokens, &text) && hx_string_is(text, "ccc"));
    assert_false(hx_gguf_next_string(&tokens, &text) || hx_gguf_next_string(&heads, &text));
    assert_true(hx_gguf_next_int(&heads, &integer) && integer == -2);
    assert_true(hx_gguf_next_number(&heads, &real) && real == 300);
    assert_false(hx_gguf_next_int(&heads, &integer));
    close_file(&file);
}

TEST(integers_keep_their_sign) {
    static const struct {
        hx_gguf_type type;
        int64_t value;
    } cases[] = {{HX_GGUF_U8, 255}, {HX_GGUF_I8, -1},          {HX_GGUF_U16, 65535},
                 {HX_GGUF_I16, -1}, {HX_GGUF_U32, 4294967295}, {HX_GGUF_I32, -1},
                 {HX_GGUF_I64, -1}, {HX_GGUF_BOOL, 1},         {HX_GGUF_U64, 0}};
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        gguf_builder builder = {0};
        gguf_add_scalar(&builder, "ones", cases[i].type, &(uint64_t){UINT64_MAX});
        opened file = open_file(gguf_finish(&builder));
        int64_t value = 0;
        assert_int_equal(hx_gguf_int(&file.gguf, "ones", &value), cases[i].type != HX_GGUF_U64);
        assert_int_equal(value, cases[i].value);
        close_file(&file);
    }
}

TEST(tensors_are_outermost_first_and_keep_unknown_types_by_name) {
    opened file = open_file(sample());
    const hx_stored_tensor *floats = hx_tensor_index_find(&file.tensors, "floats");
    const hx_stored_tensor *other = hx_tensor_index_find(&file.tensors, "other");
    const hx_stored_tensor *blocks = hx_tensor_index_find(&file.tensors, "blocks");
    assert_string_equal(hx_format_shape(&floats->shape).text, "[2, 3]");
    assert_memory_equal(floats->data, weights, sizeof weights);
    assert_ptr_equal(floats->data, file.file.data + file.gguf.header_size);
    assert_string_equal(other->type_name, "Q1_0");
    assert_int_equal(other->type, HX_NO_TYPE);
    assert_true(blocks->type == HX_Q4_0 && blocks->size == 54 && blocks->data == floats->data + 256);
    assert_null(hx_tensor_index_find(&file.tensors, "absent"));
    close_file(&file);
}

static hx_buffer with_bytes(hx_buffer file, size_t offset, uint64_t value, size_t size) {
    memcpy(file.data + offset, &value, size);
    return file;
}

TEST(only_little_endian_versions_2_and_3_are_read) {
    opened file = open_file(with_bytes(sample(), 4, 2, 4));
    close_file(&file);
    assert_refused(with_bytes(sample(), 4, 1, 4), HEARTH_UNSUPPORTED, "version 1");
    assert_refused(with_bytes(sample(), 4, 4, 4), HEARTH_UNSUPPORTED, "update Hearth");
    assert_refused(with_bytes(sample(), 4, 0x03000000, 4), HEARTH_UNSUPPORTED, "big-endian");
}

static hx_buffer one_tensor(uint32_t type_id, hx_shape shape, size_t size) {
    gguf_builder builder = {0};
    gguf_add_raw_tensor(&builder, "w", type_id, shape, NULL, size);
    return gguf_finish(&builder);
}

TEST(impossible_tensors_are_refused) {
    assert_refused(one_tensor(4, hx_vector(32), 32), HEARTH_UNSUPPORTED, "number 4, which is retired");
    assert_refused(one_tensor(133, hx_vector(32), 32), HEARTH_UNSUPPORTED, "number 133, which is new or private");
    assert_refused(one_tensor(2, hx_matrix(2, 16), 18), HEARTH_DAMAGED, "shape [2, 16] in Q4_0");
    assert_refused(one_tensor(0, hx_matrix(SIZE_MAX / 4, 8), 0), HEARTH_DAMAGED, "cannot have the shape");
    assert_refused(one_tensor(0, hx_vector(SIZE_MAX / 4), 0), HEARTH_DAMAGED, "impossibly large");
    assert_refused(one_tensor(0, hx_vector(SIZE_MAX), 0), HEARTH_DAMAGED, "negative");
    assert_refused(one_tensor(0, (hx_shape){5, {1, 1, 1, 1, 1}}, 4), HEARTH_DAMAGED, "5 dimensions");
    assert_refused(one_tensor(0, hx_vector(100), 10), HEARTH_DAMAGED, "should have 464 bytes but has 74");

    gguf_builder builder = {0};
    gguf_add_raw_tensor(&builder, "a", 0, hx_vector(16), NULL, 32);
    gguf_add_tensor(&builder, "b", HX_F32, hx_vector(16), NULL);
    assert_refused(gguf_finish(&builder), HEARTH_DAMAGED, "\"b\" starts at offset 32 instead of 64");
    gguf_add_tensor(&builder, "a", HX_F32, hx_vector(1), NULL);
    gguf_add_tensor(&builder, "a", HX_F32, hx_vector(1), NULL);
    assert_refused(gguf_finish(&builder), HEARTH_DAMAGED, "\"a\" appears twice");
}

TEST(impossible_keys_are_refused) {
    gguf_builder builder = {0};
    gguf_add_bool(&builder, "a", true);
    gguf_add_bool(&builder, "a", true);
    assert_refused(gguf_finish(&builder), HEARTH_DAMAGED, "\"a\" appears twice");
    gguf_add_bool(&builder, "", true);
    assert_refused(gguf_finish(&builder), HEARTH_DAMAGED, "no name");
    gguf_add_array(&builder, "a", HX_GGUF_ARRAY, NULL, 0);
    assert_refused(gguf_finish(&builder), HEARTH_UNSUPPORTED, "nested");
    for (uint32_t alignment = 0; alignment <= 24; alignment += 24) {
        gguf_add_u32(&builder, "general.alignment", alignment);
        assert_refused(gguf_finish(&builder), HEARTH_DAMAGED, "power of two");
    }
    gguf_add_strings(&builder, "a", NULL, 0);
    assert_refused(with_bytes(gguf_finish(&builder), 41, UINT64_MAX, 8), HEARTH_DAMAGED, "runs past");
    assert_refused(with_bytes(gguf_finish(&builder), 16, UINT64_MAX, 8), HEARTH_DAMAGED, "runs past");
    assert_refused(with_bytes(gguf_finish(&builder), 8, UINT64_MAX, 8), HEARTH_DAMAGED, "runs past");
}

static void check_refused(hx_string bytes) {
    opened file = {0};
    char size[32];
    snprintf(size, sizeof size, " %zu", bytes.size);
    assert_fails(read_bytes(bytes, &file), HEARTH_DAMAGED, bytes.size < 4 ? "download it again" : size);
    close_file(&file);
}

static void check_refused_or_in_bounds(hx_string bytes) {
    opened file = {0};
    hearth_error *error = read_bytes(bytes, &file);
    if (error)
        assert_in_range(hearth_error_status(error), HEARTH_DAMAGED, HEARTH_UNSUPPORTED);
    for (size_t i = 0; !error && i < file.tensors.count; i++) {
        const hx_stored_tensor *tensor = &file.tensors.tensors[i];
        size_t offset = (size_t)((const char *)tensor->data - bytes.data), size;
        assert_true(offset <= bytes.size && tensor->size <= bytes.size - offset);
        assert_true(!tensor->type || (hx_shape_bytes(&tensor->shape, tensor->type, &size) && size == tensor->size));
    }
    for (size_t i = 0; !error && i < file.gguf.value_count; i++) {
        hx_gguf_value items = file.gguf.values[i];
        hx_string text;
        double number;
        size_t count = 0;
        while (hx_gguf_next_string(&items, &text) || hx_gguf_next_number(&items, &number))
            count++;
        assert_true(count == items.count || items.type == HX_GGUF_U64);
    }
    hearth_error_free(error);
    close_file(&file);
}

TEST(damaged_files_are_refused_or_stay_in_bounds) {
    opened file = open_file(sample());
    hx_string bytes = {file.file.data, file.file.size};
    for_each_cut(bytes, check_refused);
    for_each_mutation(bytes, file.gguf.header_size, 20000, check_refused_or_in_bounds);
    close_file(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_read_by_kind),
        cmocka_unit_test(integers_keep_their_sign),
        cmocka_unit_test(tensors_are_outermost_first_and_keep_unknown_types_by_name),
        cmocka_unit_test(only_little_endian_versions_2_and_3_are_read),
        cmocka_unit_test(impossible_tensors_are_refused),
        cmocka_unit_test(impossible_keys_are_refused),
        cmocka_unit_test(damaged_files_are_refused_or_stay_in_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
