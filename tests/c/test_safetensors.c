#include <string.h>

#include "base/memory.h"
#include "formats/safetensors.h"
#include "support/damage.h"
#include "support/safetensors_file.h"
#include "support/test.h"

#define TENSOR(name, type, shape, offsets) \
    "\"" name "\":{\"dtype\":\"" type "\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"

enum { SAMPLE_DATA_SIZE = 22 };

static const char sample[] = "{\"__metadata__\":null,"
                             "\"late\":{\"dtype\":\"BF16\",\"shape\":[2,3],\"data_offsets\":[10,22]},"
                             "\"scalar\":{\"dtype\":\"F32\",\"shape\":[],\"data_offsets\":[0,4]},"
                             "\"empty\":{\"dtype\":\"F16\",\"shape\":[0,5],\"data_offsets\":[0,0]},"
                             "\"bytes\":{\"dtype\":\"F8_E4M3\",\"shape\":[3],\"data_offsets\":[4,7]},"
                             "\"nibbles\":{\"dtype\":\"F4\",\"shape\":[2,3],\"data_offsets\":[7,10]}}  ";

static hearth_error *read_bytes(hx_string bytes, hx_tensor_index *tensors) {
    size_t header_size;
    return hx_safetensors_read((const uint8_t *)bytes.data, bytes.size, tensors, &header_size);
}

TEST(tensors_are_found_in_any_order_and_unaligned) {
    hx_buffer file = safetensors_file(sample, SAMPLE_DATA_SIZE);
    hx_tensor_index tensors = {0};
    size_t header_size;
    assert_ok(hx_safetensors_read((const uint8_t *)file.data, file.size, &tensors, &header_size));
    assert_int_equal(header_size, 8 + strlen(sample));
    assert_int_equal(tensors.count, 5);
    const hx_stored_tensor *late = hx_tensor_index_find(&tensors, "late");
    assert_true(late->type == HX_BF16 && late->size == 12 && late->data[0] == 10);
    assert_string_equal(hx_format_shape(&late->shape).text, "[2, 3]");
    assert_int_equal(hx_tensor_index_find(&tensors, "scalar")->shape.rank, 0);
    assert_int_equal(hx_tensor_index_find(&tensors, "bytes")->type, HX_NO_TYPE);
    assert_string_equal(hx_tensor_index_find(&tensors, "bytes")->type_name, "F8_E4M3");
    hx_tensor_index_free(&tensors);
    hx_buffer_free(&file);
}

TEST(block_encodings_and_strings_are_no_safetensors_types) {
    hx_buffer file =
        safetensors_file("{" TENSOR("a", "Q8_0", "32", "0,32") "," TENSOR("b", "STRING", "99", "32,33") "}", 33);
    hx_tensor_index tensors = {0};
    assert_ok(read_bytes((hx_string){file.data, file.size}, &tensors));
    assert_int_equal(hx_tensor_index_find(&tensors, "a")->type, HX_NO_TYPE);
    assert_int_equal(hx_tensor_index_find(&tensors, "b")->type, HX_NO_TYPE);
    hx_tensor_index_free(&tensors);
    hx_buffer_free(&file);
}

TEST(a_header_must_describe_the_data_exactly) {
    static const char *const cases[][2] = {
        {"{" TENSOR("a", "F32", "3", "0,12") "}", "should have 75 bytes but has 71"},
        {"{" TENSOR("a", "F32", "1", "0,4") "}", "too long"},
        {"{" TENSOR("a", "F32", "1", "4,8") "}", "offset 4 instead of 0"},
        {"{" TENSOR("a", "F32", "2", "0,8") "," TENSOR("b", "F32", "1", "4,8") "}", "offset 4 instead of 8"},
        {"{" TENSOR("a", "F32", "1", "0,4") "," TENSOR("a", "F32", "1", "4,8") "}", "twice"},
        {"{" TENSOR("a", "F16", "2", "0,8") "}", "do not fit its shape [2] in F16"},
        {"{" TENSOR("a", "F32", "4611686018427387906", "0,8") "}", "do not fit"},
        {"{" TENSOR("a", "F32", "-2", "0,8") "}", "lacks a sound"},
        {"{" TENSOR("a", "F32", "2", "8,0") "}", "lacks a sound"},
        {"{" TENSOR("a", "F32", "2", "0,8,8") "}", "lacks a sound"},
        {"{" TENSOR("a\\u0000b", "F32", "2", "0,8") "}", "no usable name"},
        {"{\"a\":1}", "lacks a sound"},
        {"{\"a\"}", "invalid JSON"},
    };
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        hx_buffer file = safetensors_file(cases[i][0], 8);
        hx_tensor_index tensors = {0};
        assert_fails(read_bytes((hx_string){file.data, file.size}, &tensors), HEARTH_DAMAGED, cases[i][1]);
        hx_tensor_index_free(&tensors);
        hx_buffer_free(&file);
    }
}

static void check_refused(hx_string bytes) {
    hx_tensor_index tensors = {0};
    assert_fails(read_bytes(bytes, &tensors), HEARTH_DAMAGED, bytes.size > 8 ? "cut short" : "download it again");
    hx_tensor_index_free(&tensors);
}

static void check_refused_or_covered(hx_string bytes) {
    hx_tensor_index tensors = {0};
    hearth_error *error = read_bytes(bytes, &tensors);
    if (error)
        assert_in_range(hearth_error_status(error), HEARTH_DAMAGED, HEARTH_UNSUPPORTED);
    const char *end = bytes.data + bytes.size;
    for (size_t i = error ? 0 : tensors.count; i-- > 0;) {
        const hx_stored_tensor *tensor = &tensors.tensors[i];
        size_t size;
        assert_ptr_equal(tensor->data + tensor->size, end);
        assert_true(!tensor->type || (hx_shape_bytes(&tensor->shape, tensor->type, &size) && size == tensor->size));
        end -= tensor->size;
    }
    hearth_error_free(error);
    hx_tensor_index_free(&tensors);
}

TEST(damaged_files_are_refused_or_stay_in_bounds) {
    hx_buffer file = safetensors_file(sample, SAMPLE_DATA_SIZE);
    hx_string bytes = {file.data, file.size};
    for_each_cut(bytes, check_refused);
    for_each_mutation(bytes, file.size - SAMPLE_DATA_SIZE, 20000, check_refused_or_covered);
    hx_buffer_free(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tensors_are_found_in_any_order_and_unaligned),
        cmocka_unit_test(block_encodings_and_strings_are_no_safetensors_types),
        cmocka_unit_test(a_header_must_describe_the_data_exactly),
        cmocka_unit_test(damaged_files_are_refused_or_stay_in_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
