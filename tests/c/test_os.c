#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "base/os/library.h"
#include "base/os/machine.h"
#include "base/os/mapping.h"
#include "base/os/thread.h"
#include "support/scratch.h"
#include "support/system.h"
#include "support/test.h"

enum { HUGE_PAGE = 2 << 20 };

static hx_arena arena;

static void assert_holds(const char *path, const char *text) {
    hx_buffer content = {0};
    assert_ok(hx_file_read(path, strlen(text), &content));
    assert_string_equal(hx_buffer_text(&content), text);
    hx_buffer_free(&content);
}

static size_t count_entries(const char *folder) {
    const char **names;
    size_t count;
    assert_ok(hx_folder_list(&arena, folder, &names, &count));
    return count;
}

TEST(paths_are_taken_apart_as_text) {
    static const char *const parents[][2] = {{"a/b/c", "a/b"}, {"a//b/", "a"}, {"a", "."},
                                             {"/a", "/"},      {"/", "/"},     {"", "."}};
    for (size_t i = 0; i < HX_COUNT(parents); i++)
        assert_string_equal(hx_path_parent(&arena, parents[i][0]), parents[i][1]);
    assert_string_equal(hx_path_join(&arena, "a", "b"), "a/b");
    assert_string_equal(hx_path_join(&arena, "a/", "b"), "a/b");
    assert_string_equal(hx_path_name("a/b.gguf"), "b.gguf");
}

TEST(a_file_name_leads_nowhere_else) {
    static const char *const others[] = {"", ".", "..", "a/b", "/"};
    for (size_t i = 0; i < HX_COUNT(others); i++)
        assert_false(hx_is_file_name(hx_string_of(others[i])));
    assert_false(hx_is_file_name((hx_string){"a\0b", 3}));
    assert_true(hx_is_file_name(hx_string_of("..a 模型.gguf")));
}

TEST(folders_are_made_and_listed_in_order) {
    const char *folder = hx_path_join(&arena, scratch_folder(), "my models//模型/"), **names;
    size_t count;
    assert_fails(hx_folder_list(&arena, folder, &names, &count), HEARTH_NOT_FOUND, "模型");
    assert_ok(hx_folder_create(folder));
    assert_ok(hx_folder_create(folder));
    const char *file = scratch_text(folder, "b", "");
    scratch_text(folder, "a", "");
    assert_ok(hx_folder_list(&arena, folder, &names, &count));
    assert_int_equal(count, 2);
    assert_string_equal(names[0], "a");
    assert_fails(hx_folder_create(hx_path_join(&arena, file, "c")), HEARTH_SYSTEM, "Not a directory");
    assert_fails(hx_folder_create(""), HEARTH_SYSTEM, "cannot create");
    assert_true(hx_folder_free_space(folder) > 0);
    assert_ok(hx_file_remove(file));
    assert_int_equal(hx_path_kind_of(file), HX_PATH_MISSING);
    assert_fails(hx_file_remove(file), HEARTH_NOT_FOUND, "No such file");
}

TEST(reading_stops_at_the_limit) {
    const char *folder = scratch_folder(), *path = scratch_text(folder, "file", "12345");
    hx_buffer content = {0};
    assert_holds(path, "12345");
    assert_fails(hx_file_read(path, 4, &content), HEARTH_INVALID_INPUT, "limit of 4 B");
    assert_fails(hx_file_read(folder, 4, &content), HEARTH_SYSTEM, "Is a directory");
    hx_buffer_free(&content);
}

TEST(a_new_file_appears_only_when_committed) {
    const char *folder = scratch_folder(), *path = scratch_text(folder, "file", "old");
    hx_new_file *kept, *dropped;
    hx_file_identity before, after;
    assert_ok(hx_file_identify(path, &before));
    assert_ok(hx_new_file_create(path, &kept));
    assert_ok(hx_new_file_create(path, &dropped));
    assert_ok(hx_new_file_write(kept, "new", 3));
    assert_ok(hx_new_file_write(dropped, "dropped", 7));
    hx_new_file_discard(dropped);
    assert_holds(path, "old");
    assert_ok(hx_new_file_commit(kept));
    assert_holds(path, "new");
    assert_int_equal(count_entries(folder), 1);
    assert_ok(hx_file_identify(path, &after));
    assert_int_not_equal(before.inode, after.inode);
}

TEST(a_new_file_that_fails_leaves_nothing) {
    const char *folder = scratch_folder();
    hx_new_file *file;
    assert_fails(hx_new_file_create(hx_path_join(&arena, folder, "absent/file"), &file), HEARTH_SYSTEM, "absent/file");
    assert_null(file);

    scratch_text(folder, "taken/inner", "");
    assert_ok(hx_new_file_create(scratch_path(folder, "taken"), &file));
    assert_fails(hx_new_file_commit(file), HEARTH_SYSTEM, "taken");
    assert_int_equal(count_entries(folder), 1);
}

TEST(every_mode_maps_the_same_bytes) {
    const char *folder = scratch_folder(), *text = hx_arena_format(&arena, "%0*d", HUGE_PAGE + 5, 7);
    const char *path = scratch_text(folder, "file", text);
    for (hx_mapping_mode mode = HX_MAP; mode <= HX_MAP_COPY; mode++) {
        hx_mapping mapping;
        assert_ok(hx_mapping_open(path, mode, &mapping));
        assert_int_equal(mapping.size, HUGE_PAGE + 5);
        hx_mapping_release(&mapping, mapping.data + 1, SIZE_MAX);
        hx_mapping_release(&mapping, text, HUGE_PAGE);
        assert_int_equal(memcmp(mapping.data, text, mapping.size), 0);
        hx_mapping_close(&mapping);

        assert_ok(hx_mapping_open(scratch_text(folder, "empty", ""), mode, &mapping));
        assert_int_equal(mapping.size, 0);
        hx_mapping_close(&mapping);
        assert_fails(hx_mapping_open(folder, mode, &mapping), HEARTH_SYSTEM, "a folder");
        hx_mapping_close(&mapping);
    }
}

TEST(a_copy_outlives_changes_to_the_file) {
    const char *folder = scratch_folder();
    hx_mapping copy;
    assert_ok(hx_mapping_open(scratch_text(folder, "file", "before"), HX_MAP_COPY, &copy));
    scratch_text(folder, "file", "");
    assert_memory_equal(copy.data, "before", 6);
    hx_mapping_close(&copy);
}

TEST(pages_are_zeroed_and_a_size_can_be_too_large) {
    uint8_t *pages = hx_pages_alloc(HUGE_PAGE + 1, true);
    assert_int_equal(pages[HUGE_PAGE], 0);
    hx_pages_free(pages, HUGE_PAGE + 1);
    assert_null(hx_pages_alloc(SIZE_MAX, true));
}

typedef struct handover {
    hx_lock *lock;
    bool is_done;
} handover;

static void use_much_stack(void *argument) {
    handover *shared = argument;
    volatile char deep[HX_THREAD_STACK_SIZE / 2];
    deep[0] = 1;
    hx_lock_acquire(shared->lock);
    shared->is_done = deep[0];
    hx_lock_wake_all(shared->lock);
    hx_lock_release(shared->lock);
}

TEST(a_thread_has_a_large_stack_and_wakes_its_waiter) {
    handover shared = {0};
    hx_thread *thread;
    assert_ok(hx_lock_create(&shared.lock));
    hx_lock_acquire(shared.lock);
    hx_lock_wait_for(shared.lock, 0.001);
    assert_ok(hx_thread_start(use_much_stack, &shared, &thread));
    while (!shared.is_done)
        hx_lock_wait(shared.lock);
    hx_lock_release(shared.lock);
    hx_thread_join(thread);
    hx_lock_free(shared.lock);
}

TEST(a_private_folder_and_file_admit_nobody_else) {
    const char *folder = scratch_path(scratch_folder(), "above/private"), *path = hx_path_join(&arena, folder, "file");
    assert_ok(hx_folder_create_private(folder));
    assert_ok(hx_file_write_private(path, "secret", 6));
    assert_holds(path, "secret");
    assert_true(admits_only_its_owner(folder) && admits_only_its_owner(path));
}

TEST(a_missing_library_is_named) {
    hx_library *library;
    assert_fails(hx_library_open("no-such-library", &library), HEARTH_DEVICE, "no-such-library");
    assert_null(library);
}

TEST(the_machine_agrees_with_the_c_library) {
    assert_int_not_equal(hx_entropy(), hx_entropy());
#if defined(__x86_64__)
    assert_int_equal(hx_cpu_has_avx2(), __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"));
    assert_int_equal(hx_cpu_has_avx512(), __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vl"));
#ifndef __clang__ /* which learnt the name late */
    assert_int_equal(hx_cpu_has_avxvnni(), __builtin_cpu_supports("avxvnni") != 0);
#endif
#endif
    time_t before = time(NULL);
    hx_date date = hx_local_date();
    struct tm local = {.tm_year = date.year - 1900,
                       .tm_mon = date.month - 1,
                       .tm_mday = date.day,
                       .tm_hour = date.hour,
                       .tm_min = date.minute,
                       .tm_sec = date.second,
                       .tm_isdst = localtime(&before)->tm_isdst};
    assert_in_range(mktime(&local), before, time(NULL));
    assert_int_equal(local.tm_wday, date.weekday);
    assert_int_equal(local.tm_yday, date.day_of_year);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_are_taken_apart_as_text),
        cmocka_unit_test(a_file_name_leads_nowhere_else),
        cmocka_unit_test(folders_are_made_and_listed_in_order),
        cmocka_unit_test(reading_stops_at_the_limit),
        cmocka_unit_test(a_new_file_appears_only_when_committed),
        cmocka_unit_test(a_new_file_that_fails_leaves_nothing),
        cmocka_unit_test(every_mode_maps_the_same_bytes),
        cmocka_unit_test(a_copy_outlives_changes_to_the_file),
        cmocka_unit_test(pages_are_zeroed_and_a_size_can_be_too_large),
        cmocka_unit_test(a_thread_has_a_large_stack_and_wakes_its_waiter),
        cmocka_unit_test(a_private_folder_and_file_admit_nobody_else),
        cmocka_unit_test(a_missing_library_is_named),
        cmocka_unit_test(the_machine_agrees_with_the_c_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
