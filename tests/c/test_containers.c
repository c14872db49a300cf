/* Allocation, arenas, cursors, hashing and maps. */
#include <stdalign.h>
#include <string.h>

#include "base/arena.h"
#include "base/cursor.h"
#include "base/hash.h"
#include "base/memory.h"
#include "support/test.h"

TEST(sizes_that_overflow_fail_as_allocations) {
    hx_arena arena = {0};
    assert_null(hx_alloc(SIZE_MAX / 2 + 1, 2));
    assert_null(hx_realloc(NULL, SIZE_MAX, 1));
    assert_null(hx_strndup("", SIZE_MAX));
    assert_non_null(hx_arena_alloc(&arena, 0, 8));
    assert_null(hx_arena_alloc(&arena, SIZE_MAX / 2 + 1, 2));
    assert_null(hx_arena_alloc(&arena, SIZE_MAX - 8, 1));
    assert_null(hx_arena_strndup(&arena, "", SIZE_MAX));
    hx_arena_free(&arena);
}

TEST(a_growing_array_keeps_its_items_on_failure_too) {
    size_t *items = NULL, capacity = 0;
    for (size_t i = 0; i < 1000; i++) {
        assert_true(HX_RESERVE(items, capacity, i + 1));
        items[i] = i;
    }
    assert_false(HX_RESERVE(items, capacity, SIZE_MAX / 4));
    assert_in_range(capacity, 1000, 2000);
    for (size_t i = 0; i < 1000; i++)
        assert_int_equal(items[i], i);
    hx_free(items);
}

TEST(arena_blocks_are_zeroed_aligned_and_apart) {
    enum { COUNT = 2000 };
    uint8_t *blocks[COUNT];
    size_t sizes[COUNT], total = 0;
    hx_arena arena = {0};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT; i++) {
        total += sizes[i] = random_below(&seed, i % 100 ? 200 : 100000);
        assert_string_equal(hx_arena_strndup(&arena, "odd size", 2), "od");
        blocks[i] = hx_arena_alloc(&arena, sizes[i], 1);
        assert_int_equal((uintptr_t)blocks[i] % alignof(max_align_t), 0);
        assert_true(sizes[i] == 0 || (blocks[i][0] == 0 && blocks[i][sizes[i] - 1] == 0));
        memset(blocks[i], (int)(i % 255 + 1), sizes[i]);
    }
    for (size_t i = 0; i < COUNT; i++)
        assert_true(sizes[i] == 0 || (blocks[i][0] == i % 255 + 1 && blocks[i][sizes[i] - 1] == i % 255 + 1));
    assert_in_range(arena.allocated, total, total * 3 / 2);
    assert_string_equal(hx_arena_format(&arena, "%s-%d", "blk", 7), "blk-7");
    hx_arena_free(&arena);
    assert_int_equal(arena.allocated, 0);
}

TEST(a_cursor_reads_little_endian_and_stays_failed) {
    static const uint8_t bytes[] = {1, 2, 3, 0, 0, 0xC0, 0x3F, 0, 0, 0, 0, 0, 0, 4, 0xC0, 9, 9};
    hx_cursor cursor = hx_cursor_over(bytes, sizeof bytes);
    assert_int_equal(hx_cursor_u8(&cursor), 1);
    assert_int_equal(hx_cursor_u16(&cursor), 0x0302);
    assert_true(hx_cursor_f32(&cursor) == 1.5F);
    assert_true(hx_cursor_f64(&cursor) == -2.5);
    assert_int_equal(hx_cursor_remaining(&cursor), 2);
    assert_int_equal(hx_cursor_u32(&cursor), 0);
    assert_int_equal(hx_cursor_u8(&cursor), 0);
    assert_true(cursor.failed);

    cursor = hx_cursor_over(bytes, sizeof bytes);
    assert_null(hx_cursor_take(&cursor, (uint64_t)1 << 62, 4));
}

TEST(every_bit_the_size_and_the_seed_change_a_hash) {
    uint8_t bytes[140] = {0};
    for (size_t size = 0; size < sizeof bytes; size++) {
        uint64_t plain = hx_hash(bytes, size, 0);
        assert_int_not_equal(plain, hx_hash(bytes, size + 1, 0));
        assert_int_not_equal(plain, hx_hash(bytes, size, 1));
        for (size_t bit = 0; bit < size * 8; bit++) {
            bytes[bit / 8] = (uint8_t)(1 << bit % 8);
            assert_in_range(__builtin_popcountll(plain ^ hx_hash(bytes, size, 0)), 10, 54);
            bytes[bit / 8] = 0;
        }
    }
}

TEST(a_map_finds_what_was_last_put) {
    enum { COUNT = 20000 };
    hx_arena arena = {0};
    hx_map map = {0};
    assert_int_equal(hx_map_get(&map, hx_string_of("")), -1);
    for (int32_t i = 0; i < 2 * COUNT; i++)
        assert_true(hx_map_put(&map, hx_string_of(hx_arena_format(&arena, "blk.%d", i % COUNT)), i));
    assert_int_equal(map.count, COUNT);
    for (int32_t i = 0; i < 2 * COUNT; i++)
        assert_int_equal(hx_map_get(&map, hx_string_of(hx_arena_format(&arena, "blk.%d", i))),
                         i < COUNT ? i + COUNT : -1);
    assert_true(hx_map_put(&map, (hx_string){NULL, 0}, 1) && hx_map_put(&map, (hx_string){"\0", 1}, 2));
    assert_int_equal(hx_map_get(&map, hx_string_of("")), 1);
    assert_false(hx_map_reserve(&map, SIZE_MAX));
    hx_map_free(&map);
    hx_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_that_overflow_fail_as_allocations),
        cmocka_unit_test(a_growing_array_keeps_its_items_on_failure_too),
        cmocka_unit_test(arena_blocks_are_zeroed_aligned_and_apart),
        cmocka_unit_test(a_cursor_reads_little_endian_and_stays_failed),
        cmocka_unit_test(every_bit_the_size_and_the_seed_change_a_hash),
        cmocka_unit_test(a_map_finds_what_was_last_put),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
