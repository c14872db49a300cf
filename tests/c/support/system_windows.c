#include "support/system.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/os/machine.h"
#include "base/os/win32.h"
#include "support/test.h"

#include <aclapi.h>
#include <winioctl.h>
#include <winsock2.h>

/* Every test thus meets a drive, a space and characters outside any one code page. Tests put paths into JSON, where a
 * backslash would need escaping. */
char *make_unique_folder(hx_arena *arena, const char *parent) {
    wchar_t wide[MAX_PATH + 1];
    assert_true(GetTempPathW(HX_COUNT(wide), wide));
    char *temporary = hx_narrow(wide);
    const char *name = hx_arena_format(arena, "%s%08" PRIx32, parent ? "" : "hearth 测试 é-", (uint32_t)hx_entropy());
    char *path = hx_path_join(arena, parent ? parent : temporary, name);
    hx_free(temporary);
    for (char *slash; (slash = strchr(path, '\\'));)
        *slash = '/';
    assert_int_equal(hx_windows_create_folder(path, false), 0);
    return path;
}

static bool remove_folder(const char *path) {
    hx_wide_path wide;
    return hx_widen_path(path, wide) && RemoveDirectoryW(wide);
}

void remove_tree(const char *path) {
    hx_arena arena = {0};
    const char **names;
    size_t count;
    if (hx_error_ignore(hx_file_remove(path)) || !hx_error_ignore(hx_folder_list(&arena, path, &names, &count)))
        count = 0;
    for (size_t i = 0; i < count; i++)
        remove_tree(hx_path_join(&arena, path, names[i]));
    remove_folder(path);
    hx_arena_free(&arena);
}

FILE *open_file(const char *path, const char *mode) {
    hx_wide_path wide_path;
    assert_true(hx_widen_path(path, wide_path));
    wchar_t *wide_mode = hx_widen(mode);
    FILE *file = _wfopen(wide_path, wide_mode);
    hx_free(wide_mode);
    assert_non_null(file);
    return file;
}

void move_file(const char *from, const char *to) {
    assert_int_equal(hx_windows_rename(from, to), 0);
}

void resize_file(const char *path, uint64_t size) {
    HANDLE file = hx_windows_open(path, GENERIC_WRITE, OPEN_EXISTING, 0);
    DeviceIoControl(file, FSCTL_SET_SPARSE, NULL, 0, NULL, 0, &(DWORD){0}, NULL);
    assert_true(hx_windows_seek(file, size) == 0 && SetEndOfFile(file));
    CloseHandle(file);
}

void set_modified(const char *path, int64_t seconds) {
    HANDLE file = hx_windows_open(path, FILE_WRITE_ATTRIBUTES, OPEN_EXISTING, 0);
    FILE_BASIC_INFO times = {.LastWriteTime.QuadPart = hx_ticks_from_nanoseconds(seconds * 1000000000)};
    assert_true(SetFileInformationByHandle(file, FileBasicInfo, &times, sizeof times));
    CloseHandle(file);
}

/* Wine makes up the list from the file's mode, and adds the system itself. */
bool admits_only_its_owner(const char *path) {
    HANDLE file = hx_windows_open(path, READ_CONTROL, OPEN_EXISTING, 0);
    PSECURITY_DESCRIPTOR descriptor;
    ACL *list;
    size_t users = 0;
    assert_int_equal(
        GetSecurityInfo(file, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL, NULL, &list, NULL, &descriptor), 0);
    ACCESS_ALLOWED_ACE *entry;
    for (DWORD i = 0; list && GetAce(list, i, (void **)&entry); i++)
        users +=
            entry->Header.AceType == ACCESS_ALLOWED_ACE_TYPE && !IsWellKnownSid(&entry->SidStart, WinLocalSystemSid);
    LocalFree(descriptor);
    CloseHandle(file);
    return users == 1;
}

void make_pipe(const char *path) {
    (void)path;
    skip();
}

void make_link(const char *target, const char *path) {
    (void)target, (void)path;
    skip();
}

void set_variable(const char *name, const char *value) {
    wchar_t *wide_name = hx_widen(name), *wide_value = value ? hx_widen(value) : NULL;
    assert_true(SetEnvironmentVariableW(wide_name, wide_value) || !value);
    hx_free(wide_name);
    hx_free(wide_value);
}

void pause_for(unsigned milliseconds) {
    Sleep(milliseconds);
}

typedef struct job {
    void *(*run)(void *);
    void *value;
} job;

static DWORD WINAPI run_job(void *pointer) {
    job *given = pointer;
    given->value = given->run(given->value);
    return 0;
}

void *run_with_stack(size_t size, void *(*run)(void *), void *argument) {
    job work = {run, argument};
    HANDLE thread = CreateThread(NULL, size, run_job, &work, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    assert_int_equal(WaitForSingleObject(thread, INFINITE), WAIT_OBJECT_0);
    CloseHandle(thread);
    return work.value;
}

unsigned start_silent_server(void) {
    assert_int_equal(WSAStartup(MAKEWORD(2, 2), &(WSADATA){0}), 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *any = (struct sockaddr *)&address;
    int size = sizeof address;
    SOCKET server = socket(AF_INET, SOCK_STREAM, 0);
    assert_true(!bind(server, any, size) && !listen(server, 64) && !getsockname(server, any, &size));
    return ntohs(address.sin_port);
}
