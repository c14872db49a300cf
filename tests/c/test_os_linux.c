#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/os/machine.h"
#include "base/os/mapping.h"
#include "base/os/thread.h"
#include "support/scratch.h"
#include "support/system.h"
#include "support/test.h"

enum { HUGE_PAGE = 2 << 20 };

static hx_arena arena;

TEST(a_pipe_is_read_but_not_mapped) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    const char *text = hx_arena_format(&arena, "%020000d", 1);
    assert_int_equal(write(ends[1], text, 20000), 20000);
    close(ends[1]);
    hx_buffer content = {0};
    assert_ok(hx_file_read(hx_arena_format(&arena, "/dev/fd/%d", ends[0]), 20000, &content));
    assert_string_equal(content.data, text);
    hx_buffer_free(&content);
    close(ends[0]);

    const char *path = scratch_path(scratch_folder(), "pipe");
    make_pipe(path);
    for (hx_mapping_mode mode = HX_MAP; mode <= HX_MAP_COPY; mode++)
        assert_fails(hx_mapping_open(path, mode, &(hx_mapping){0}), HEARTH_SYSTEM, "a pipe");
}

TEST(a_file_that_outgrows_its_limit_leaves_nothing) {
    const char *folder = scratch_folder(), **names;
    size_t count;
    hx_new_file *file;
    assert_ok(hx_new_file_create(scratch_path(folder, "file"), &file));
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, usual.rlim_max});
    hearth_error *error = hx_new_file_write(file, "12345", 5);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_fails(error, HEARTH_SYSTEM, "File too large");
    assert_fails(hx_new_file_commit(file), HEARTH_SYSTEM, "File too large");
    assert_ok(hx_folder_list(&arena, folder, &names, &count));
    assert_int_equal(count, 0);
}

TEST(huge_pages_are_aligned) {
    const char *path = scratch_text(scratch_folder(), "file", hx_arena_format(&arena, "%0*d", HUGE_PAGE + 5, 7));
    hx_mapping mapping;
    assert_ok(hx_mapping_open(path, HX_MAP_HUGE, &mapping));
    assert_int_equal((uintptr_t)mapping.data % HUGE_PAGE, 0);
    hx_mapping_close(&mapping);

    void *pages = hx_pages_alloc(HUGE_PAGE + 1, true);
    assert_int_equal((uintptr_t)pages % HUGE_PAGE, 0);
    hx_pages_free(pages, HUGE_PAGE + 1);
}

TEST(pages_become_resident_only_when_touched) {
    const size_t size = (size_t)1 << 30;
    uint8_t *pages = hx_pages_alloc(size, false), resident;
    assert_non_null(pages);
    pages[size / 2] = 1;
    assert_int_equal(mincore(pages + size / 2 + sysconf(_SC_PAGESIZE), 1, &resident), 0);
    assert_int_equal(resident & 1, 0);
    hx_pages_free(pages, size);
}

static void report_mask(void *blocked) {
    pthread_sigmask(SIG_SETMASK, NULL, blocked);
}

TEST(a_thread_takes_no_signals) {
    sigset_t blocked;
    hx_thread *thread;
    assert_ok(hx_thread_start(report_mask, &blocked, &thread));
    hx_thread_join(thread);
    assert_true(sigismember(&blocked, SIGINT));
    assert_false(sigismember(&blocked, SIGSEGV));
    report_mask(&blocked);
    assert_false(sigismember(&blocked, SIGINT));
}

TEST(the_cores_follow_the_affinity_mask) {
    cpu_set_t usual, one;
    assert_int_equal(sched_getaffinity(0, sizeof usual, &usual), 0);
    assert_in_range(hx_usable_cores(), 1, CPU_COUNT(&usual));
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    size_t cores = hx_usable_cores();
    sched_setaffinity(0, sizeof usual, &usual);
    assert_int_equal(cores, 1);
}

TEST(the_memory_is_within_the_machine) {
    uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    assert_in_range(hx_available_memory(), 1, physical);
    assert_in_range(hx_peak_memory(), 100000, physical);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pipe_is_read_but_not_mapped),
        cmocka_unit_test(a_file_that_outgrows_its_limit_leaves_nothing),
        cmocka_unit_test(huge_pages_are_aligned),
        cmocka_unit_test(pages_become_resident_only_when_touched),
        cmocka_unit_test(a_thread_takes_no_signals),
        cmocka_unit_test(the_cores_follow_the_affinity_mask),
        cmocka_unit_test(the_memory_is_within_the_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
