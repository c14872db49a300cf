/* Windows' calls on files, with UTF-8 paths and sizes of 64 bits. */
#include "base/os/win32.h"

#include <string.h>

#include "base/memory.h"
#include "base/os/file_parts.h"

static HANDLE open_secured(const char *path, DWORD access, DWORD disposition, DWORD flags,
                           SECURITY_ATTRIBUTES *security) {
    const DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    hx_wide_path wide;
    return hx_widen_path(path, wide) ? CreateFileW(wide, access, sharing, security, disposition, flags, NULL)
                                     : INVALID_HANDLE_VALUE;
}

HANDLE hx_windows_open(const char *path, DWORD access, DWORD disposition, DWORD flags) {
    if (strcmp(path, "/dev/stdin") != 0)
        return open_secured(path, access, disposition, flags | FILE_FLAG_BACKUP_SEMANTICS, NULL);
    HANDLE self = GetCurrentProcess(), copy;
    return DuplicateHandle(self, GetStdHandle(STD_INPUT_HANDLE), self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS)
               ? copy
               : INVALID_HANDLE_VALUE;
}

typedef struct privacy {
    SECURITY_ATTRIBUTES attributes;
    SECURITY_DESCRIPTOR descriptor;
    union {
        ACL head;
        DWORD room[(sizeof(ACL) + sizeof(ACCESS_ALLOWED_ACE) + SECURITY_MAX_SID_SIZE) / sizeof(DWORD)];
    } list;
} privacy;

/* Admits this user alone, inherits nothing from above, and passes that on to what a folder will hold. */
static bool make_private(privacy *made) {
    union {
        TOKEN_USER head;
        char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } user;
    HANDLE token;
    DWORD size;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return false;
    bool is_known = GetTokenInformation(token, TokenUser, &user, sizeof user, &size);
    CloseHandle(token);
    made->attributes = (SECURITY_ATTRIBUTES){sizeof made->attributes, &made->descriptor, FALSE};
    return is_known && InitializeAcl(&made->list.head, sizeof made->list, ACL_REVISION) &&
           AddAccessAllowedAceEx(&made->list.head, ACL_REVISION, OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE,
                                 FILE_ALL_ACCESS, user.head.User.Sid) &&
           InitializeSecurityDescriptor(&made->descriptor, SECURITY_DESCRIPTOR_REVISION) &&
           SetSecurityDescriptorDacl(&made->descriptor, TRUE, &made->list.head, FALSE) &&
           SetSecurityDescriptorControl(&made->descriptor, SE_DACL_PROTECTED, SE_DACL_PROTECTED);
}

HANDLE hx_windows_create_file(const char *path, DWORD access, bool is_private) {
    privacy own;
    if (is_private && !make_private(&own))
        return INVALID_HANDLE_VALUE;
    return open_secured(path, access, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, is_private ? &own.attributes : NULL);
}

DWORD hx_windows_create_folder(const char *path, bool is_private) {
    privacy own;
    if (is_private && !make_private(&own))
        return GetLastError();
    hx_wide_path wide;
    return hx_widen_path(path, wide) && CreateDirectoryW(wide, is_private ? &own.attributes : NULL) ? 0
                                                                                                    : GetLastError();
}

hx_path_kind hx_windows_kind_of(HANDLE file) {
    FILE_BASIC_INFO basic;
    if (GetFileType(file) != FILE_TYPE_DISK || !GetFileInformationByHandleEx(file, FileBasicInfo, &basic, sizeof basic))
        return HX_PATH_OTHER;
    return basic.FileAttributes & FILE_ATTRIBUTE_DIRECTORY ? HX_PATH_FOLDER : HX_PATH_FILE;
}

DWORD hx_windows_identify(HANDLE file, hx_file_identity *identity) {
    BY_HANDLE_FILE_INFORMATION about;
    FILE_BASIC_INFO basic;
    *identity = (hx_file_identity){0};
    if (GetFileType(file) != FILE_TYPE_DISK)
        return 0;
    if (!GetFileInformationByHandle(file, &about) ||
        !GetFileInformationByHandleEx(file, FileBasicInfo, &basic, sizeof basic))
        return GetLastError();
    /* FAT keeps no time of change. */
    int64_t modified = basic.LastWriteTime.QuadPart, changed = basic.ChangeTime.QuadPart;
    *identity = (hx_file_identity){
        about.dwVolumeSerialNumber, (uint64_t)about.nFileIndexHigh << 32 | about.nFileIndexLow,
        (uint64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow, hx_nanoseconds_from_ticks(modified),
        hx_nanoseconds_from_ticks(changed ? changed : modified)};
    return 0;
}

/* Virus scanners and indexers hold a new file for a moment. */
static DWORD rename_patiently(const wchar_t *from, const wchar_t *to) {
    enum { LONGEST_WAIT_MILLISECONDS = 256 };
    for (DWORD wait = 1; !MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING); wait *= 2) {
        DWORD code = GetLastError();
        if ((code != ERROR_ACCESS_DENIED && code != ERROR_SHARING_VIOLATION) || wait > LONGEST_WAIT_MILLISECONDS)
            return code;
        Sleep(wait);
    }
    return 0;
}

DWORD hx_windows_rename(const char *from, const char *to) {
    hx_wide_path wide_from, wide_to;
    return hx_widen_path(from, wide_from) && hx_widen_path(to, wide_to) ? rename_patiently(wide_from, wide_to)
                                                                        : GetLastError();
}

/* An empty write to a pipe arrives as an empty read, which is not its end while the pipe still answers. */
static bool is_open_pipe(HANDLE file) {
    return GetFileType(file) == FILE_TYPE_PIPE && PeekNamedPipe(file, NULL, 0, NULL, NULL, NULL);
}

DWORD hx_windows_read(HANDLE file, void *bytes, size_t capacity, size_t *count) {
    DWORD wanted = (DWORD)HX_MIN(capacity, HX_LARGEST_TRANSFER), received = 0, code;
    do
        code = ReadFile(file, bytes, wanted, &received, NULL) ? 0 : GetLastError();
    while (!code && !received && wanted && is_open_pipe(file));
    *count = received;
    if (!code || code == ERROR_BROKEN_PIPE || code == ERROR_HANDLE_EOF || code == ERROR_MORE_DATA)
        return 0;
    return hx_windows_kind_of(file) == HX_PATH_FOLDER ? ERROR_DIRECTORY_NOT_SUPPORTED : code;
}

DWORD hx_windows_write(HANDLE file, const void *bytes, size_t size) {
    DWORD sent;
    for (size_t done = 0; done < size; done += sent) {
        if (!WriteFile(file, (const char *)bytes + done, (DWORD)HX_MIN(size - done, HX_LARGEST_TRANSFER), &sent, NULL))
            return GetLastError();
        if (!sent)
            return ERROR_DISK_FULL;
    }
    return 0;
}

DWORD hx_windows_seek(HANDLE file, uint64_t offset) {
    return SetFilePointerEx(file, (LARGE_INTEGER){.QuadPart = (int64_t)offset}, NULL, FILE_BEGIN) ? 0 : GetLastError();
}
