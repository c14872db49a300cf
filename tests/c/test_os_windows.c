#include <string.h>

#include "base/memory.h"
#include "base/os/library.h"
#include "base/os/machine.h"
#include "base/os/mapping.h"
#include "base/os/variable_windows.h"
#include "support/scratch.h"
#include "support/system.h"
#include "support/test.h"

static hx_arena arena;

static void assert_holds(const char *path, const char *text) {
    hx_buffer content = {0};
    assert_ok(hx_file_read(path, strlen(text), &content));
    assert_string_equal(hx_buffer_text(&content), text);
    hx_buffer_free(&content);
}

TEST(drives_shares_and_backslashes_are_taken_apart) {
    static const char *const cases[][3] = {
        {"C:\\a\\b.gguf", "C:\\a", "b.gguf"},
        {"C:\\a/b\\c", "C:\\a/b", "c"},
        {"C:\\a", "C:\\", "a"},
        {"C:\\", "C:\\", ""},
        {"C:a", "C:", "a"},
        {"\\a", "\\", "a"},
        {"\\\\server\\share\\a", "\\\\server\\share\\", "a"},
        {"\\\\server\\share", "\\\\server\\share", ""},
        {"\\\\?\\C:\\a", "\\\\?\\C:\\", "a"},
        {"\\\\?\\UNC\\server\\share\\a", "\\\\?\\UNC\\server\\share\\", "a"},
    };
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        assert_string_equal(hx_path_parent(&arena, cases[i][0]), cases[i][1]);
        assert_string_equal(hx_path_name(cases[i][0]), cases[i][2]);
        if (*cases[i][2])
            assert_string_equal(hx_path_join(&arena, cases[i][1], cases[i][2]), cases[i][0]);
    }
}

TEST(paths_take_the_form_without_a_limit) {
    static const char *const cases[][2] = {{"C:/a/../模型 b/./c", "\\\\?\\C:\\模型 b\\c"},
                                           {"//server/share/a", "\\\\?\\UNC\\server\\share\\a"},
                                           {"\\\\?\\C:\\a/b", "\\\\?\\C:\\a\\b"},
                                           {"\\\\.\\pipe\\a", "\\\\.\\pipe\\a"}};
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        hx_wide_path wide;
        assert_true(hx_widen_path(cases[i][0], wide));
        char *narrow = hx_narrow(wide);
        assert_string_equal(narrow, cases[i][1]);
        hx_free(narrow);
    }
}

TEST(a_path_may_be_longer_than_260_characters) {
    const char *folder = scratch_folder(), **names;
    size_t count;
    for (int i = 0; i < 8; i++)
        folder = hx_arena_format(&arena, "%s%c%060d 🔥", folder, "/\\"[i % 2], i);
    const char *path = hx_path_join(&arena, folder, "模型.gguf");
    assert_ok(hx_folder_create(folder));
    assert_ok(hx_file_write_private(path, "a\r\nb\n\x1A", 6));
    assert_holds(path, "a\r\nb\n\x1A");
    assert_ok(hx_folder_list(&arena, folder, &names, &count));
    assert_int_equal(count, 1);
    assert_string_equal(names[0], "模型.gguf");
    assert_ok(hx_file_remove(path));
}

TEST(names_that_are_no_files_are_explained) {
    hx_mapping mapping;
    assert_int_equal(hx_path_kind_of("NUL"), HX_PATH_OTHER);
    assert_int_equal(hx_path_kind_of("owner/repo:Q4_0"), HX_PATH_MISSING);
    assert_fails(hx_mapping_open("NUL", HX_MAP, &mapping), HEARTH_SYSTEM, "a device");
    assert_fails(hx_mapping_open("what?.gguf", HX_MAP, &mapping), HEARTH_NOT_FOUND, "allows no such name");
    assert_fails(hx_mapping_open("caf\xE9.gguf", HX_MAP, &mapping), HEARTH_NOT_FOUND, "not UTF-8");
}

TEST(devices_and_names_that_windows_changes_are_no_file_names) {
    static const char *const reserved[] = {"NUL", "nul.gguf", "Con .tar.gz", "COM1", "lpt9.txt", "COM²", "CONOUT$",
                                           "a.",  "a ",       ".. ",         "a:b",  "a\\b",     "what?"};
    static const char *const ordinary[] = {"null", "COM", "COM10", "a.nul", ".aux", "v2.onnx", "config.json"};
    for (size_t i = 0; i < HX_COUNT(reserved); i++)
        assert_false(hx_is_file_name(hx_string_of(reserved[i])));
    for (size_t i = 0; i < HX_COUNT(ordinary); i++)
        assert_true(hx_is_file_name(hx_string_of(ordinary[i])));
}

TEST(a_file_may_exceed_4_gib) {
    const uint64_t size = ((uint64_t)5 << 30) + 1;
    const char *path = scratch_text(scratch_folder(), "large", "start");
    hx_mapping mapping;
    resize_file(path, size);
    assert_ok(hx_mapping_open(path, HX_MAP, &mapping));
    assert_int_equal(mapping.size, size);
    assert_int_equal(mapping.data[0] + mapping.data[size - 1], 's');
    hx_mapping_close(&mapping);
}

TEST(stdin_has_a_name) {
    HANDLE usual = GetStdHandle(STD_INPUT_HANDLE), reading, writing;
    assert_true(CreatePipe(&reading, &writing, NULL, 0));
    assert_true(WriteFile(writing, "", 0, &(DWORD){0}, NULL));
    assert_int_equal(hx_windows_write(writing, "piped", 5), 0);
    CloseHandle(writing);
    SetStdHandle(STD_INPUT_HANDLE, reading);
    assert_int_equal(hx_path_kind_of("/dev/stdin"), HX_PATH_OTHER);
    assert_holds("/dev/stdin", "piped");
    SetStdHandle(STD_INPUT_HANDLE, usual);
    CloseHandle(reading);
}

TEST(variables_are_utf8_and_follow_changes) {
    set_variable("HEARTH_TEST_VARIABLE", "模型 🔥");
    const char *first = hx_windows_variable("HEARTH_TEST_VARIABLE");
    assert_ptr_equal(hx_windows_variable("HEARTH_TEST_VARIABLE"), first);
    set_variable("HEARTH_TEST_VARIABLE", "");
    assert_null(hx_windows_variable("HEARTH_TEST_VARIABLE"));
    assert_string_equal(first, "模型 🔥");
}

TEST(a_library_gives_its_functions) {
    hx_library *library;
    assert_ok(hx_library_open("kernel32.dll", &library));
    DWORD (*process_id)(void) = (DWORD(*)(void))hx_library_function(library, "GetCurrentProcessId");
    assert_int_equal(process_id(), GetCurrentProcessId());
    assert_true(hx_library_function(library, "absent") == NULL);
    assert_fails(hx_library_open(scratch_text(scratch_folder(), "模型.dll", "text"), &library), HEARTH_DEVICE,
                 "模型.dll");
}

TEST(the_cores_follow_the_affinity_mask) {
    DWORD_PTR usual, system;
    assert_true(GetProcessAffinityMask(GetCurrentProcess(), &usual, &system));
    assert_in_range(hx_usable_cores(), 1, GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
    assert_true(SetProcessAffinityMask(GetCurrentProcess(), usual & -usual));
    size_t cores = hx_usable_cores();
    SetProcessAffinityMask(GetCurrentProcess(), usual);
    assert_int_equal(cores, 1);
}

TEST(the_memory_is_within_the_machine) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    assert_true(GlobalMemoryStatusEx(&status));
    assert_in_range(hx_available_memory(), 1, status.ullTotalPhys);
    assert_in_range(hx_peak_memory(), 100000, status.ullTotalPhys);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drives_shares_and_backslashes_are_taken_apart),
        cmocka_unit_test(paths_take_the_form_without_a_limit),
        cmocka_unit_test(a_path_may_be_longer_than_260_characters),
        cmocka_unit_test(names_that_are_no_files_are_explained),
        cmocka_unit_test(devices_and_names_that_windows_changes_are_no_file_names),
        cmocka_unit_test(a_file_may_exceed_4_gib),
        cmocka_unit_test(stdin_has_a_name),
        cmocka_unit_test(variables_are_utf8_and_follow_changes),
        cmocka_unit_test(a_library_gives_its_functions),
        cmocka_unit_test(the_cores_follow_the_affinity_mask),
        cmocka_unit_test(the_memory_is_within_the_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
