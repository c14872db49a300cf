/* The wire format, with the edges of its numbers. */
#include "base/memory.h"
#include "formats/protobuf.h"
#include "support/test.h"

#define BYTES(literal) ((hx_string){(literal), sizeof(literal) - 1})
#define NINE_FULL_BYTES "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"

TEST(each_wire_type_is_read) {
    hx_string rest = BYTES("\x08\x96\x01"
                           "\x12\x07testing"
                           "\x1D\x01\x02\x03\x04"
                           "\x21\x01\x00\x00\x00\x00\x00\x00\x80"
                           "\xF8\xFF\xFF\xFF\x0F" NINE_FULL_BYTES "\x01");
    const hx_field expected[] = {{1, HX_WIRE_VARINT, 150, BYTES("")},
                                 {2, HX_WIRE_BYTES, 7, BYTES("testing")},
                                 {3, HX_WIRE_32_BITS, 0x04030201, BYTES("")},
                                 {4, HX_WIRE_64_BITS, 0x8000000000000001, BYTES("")},
                                 {(1 << 29) - 1, HX_WIRE_VARINT, UINT64_MAX, BYTES("")}};
    hx_field field;
    for (size_t i = 0; i < HX_COUNT(expected); i++) {
        assert_true(hx_protobuf_field(&rest, &field));
        assert_int_equal(field.number, expected[i].number);
        assert_int_equal(field.wire, expected[i].wire);
        assert_int_equal(field.value, expected[i].value);
        assert_true(hx_string_equal(field.bytes, expected[i].bytes));
    }
    assert_int_equal(rest.size, 0);
    assert_false(hx_protobuf_field(&rest, &field));
}

TEST(a_malformed_field_is_left_unread) {
    const hx_string cases[] = {BYTES("\x08\x96"),
                               BYTES("\x00\x01"),
                               BYTES("\x0B\x01"),
                               BYTES("\x1D\x01\x02\x03"),
                               BYTES("\x08" NINE_FULL_BYTES "\x02"),
                               BYTES("\x08" NINE_FULL_BYTES "\x81\x00"),
                               BYTES("\x80\x80\x80\x80\x10\x01"),
                               BYTES("\x12" NINE_FULL_BYTES "\x01")};
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        hx_string rest = cases[i];
        hx_field field;
        assert_false(hx_protobuf_field(&rest, &field));
        assert_int_equal(rest.size, cases[i].size);
    }
}

TEST(a_cut_field_still_tells_its_length) {
    hx_string rest = BYTES("\x12\x07test");
    hx_field field;
    assert_false(hx_protobuf_field(&rest, &field));
    assert_int_equal(field.value, 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_wire_type_is_read),
        cmocka_unit_test(a_malformed_field_is_left_unread),
        cmocka_unit_test(a_cut_field_still_tells_its_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
