#include "faults.h"

#include <dirent.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEEPEST_SITE = 16, JIT_NO_MEMORY = -48 };

static fault_board own_board;
fault_board *faults = &own_board;

static void *site[DEEPEST_SITE];
static int site_depth;

bool fault_strikes(fault_kind kind) {
    static const int reasons[FAULT_KINDS] = {[FAULT_HEAP] = ENOMEM,
                                             [FAULT_PAGES] = ENOMEM,
                                             [FAULT_THREAD] = EAGAIN,
                                             [FAULT_READ] = EIO,
                                             [FAULT_WRITE] = ENOSPC};
    if (faults->kind != kind)
        return false;
    int64_t call = ++faults->calls;
    if (call < faults->first || call > faults->last)
        return false;
    if (call == faults->first)
        site_depth = backtrace(site, DEEPEST_SITE);
    errno = reasons[kind];
    return true;
}

void print_fault_site(void) {
    backtrace_symbols_fd(site, site_depth, STDERR_FILENO);
}

/* ---- Memory ---- */

WRAP(void *, calloc, (size_t count, size_t size)) {
    void *block = fault_strikes(FAULT_HEAP) ? NULL : real_calloc(count, size);
    faults->held[HELD_BLOCKS] += block != NULL;
    return block;
}

WRAP(void *, realloc, (void *block, size_t size)) {
    void *grown = fault_strikes(FAULT_HEAP) ? NULL : real_realloc(block, size);
    faults->held[HELD_BLOCKS] += grown && !block;
    return grown;
}

WRAP(void, free, (void *block)) {
    faults->held[HELD_BLOCKS] -= block != NULL;
    real_free(block);
}

WRAP(locale_t, newlocale, (int parts, const char *name, locale_t base)) {
    return fault_strikes(FAULT_HEAP) ? (locale_t)0 : real_newlocale(parts, name, base);
}

static int64_t pages_in(size_t size) {
    int64_t page = sysconf(_SC_PAGESIZE);
    return ((int64_t)size + page - 1) / page;
}

WRAP(void *, mmap64, (void *start, size_t size, int protection, int flags, int file, off64_t offset)) {
    void *pages = fault_strikes(FAULT_PAGES) ? MAP_FAILED : real_mmap64(start, size, protection, flags, file, offset);
    if (pages != MAP_FAILED && !(flags & MAP_FIXED))
        faults->held[HELD_PAGES] += pages_in(size);
    return pages;
}

WRAP(int, munmap, (void *start, size_t size)) {
    faults->held[HELD_PAGES] -= pages_in(size);
    return real_munmap(start, size);
}

WRAP(int, pcre2_jit_compile_8, (void *code, uint32_t options)) {
    return fault_strikes(FAULT_PAGES) ? JIT_NO_MEMORY : real_pcre2_jit_compile_8(code, options);
}

/* ---- Threads ---- */

WRAP(int, pthread_create, (pthread_t * thread, const pthread_attr_t *settings, void *(*run)(void *), void *argument)) {
    int code = fault_strikes(FAULT_THREAD) ? errno : real_pthread_create(thread, settings, run, argument);
    faults->held[HELD_THREADS] += !code;
    return code;
}

WRAP(int, pthread_join, (pthread_t thread, void **result)) {
    faults->held[HELD_THREADS]--;
    return real_pthread_join(thread, result);
}

/* ---- Files ---- */

WRAP(int, open64, (const char *path, int flags, ...)) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    fault_kind kind = (flags & O_ACCMODE) == O_RDONLY ? FAULT_READ : FAULT_WRITE;
    int file = fault_strikes(kind) ? -1 : real_open64(path, flags, mode);
    faults->held[HELD_FILES] += file >= 0;
    return file;
}

WRAP(int, close, (int file)) {
    faults->held[HELD_FILES]--;
    return real_close(file);
}

WRAP(DIR *, opendir, (const char *path)) {
    DIR *folder = fault_strikes(FAULT_READ) ? NULL : real_opendir(path);
    faults->held[HELD_FILES] += folder != NULL;
    return folder;
}

WRAP(int, closedir, (DIR * folder)) {
    faults->held[HELD_FILES]--;
    return real_closedir(folder);
}

WRAP(struct dirent64 *, readdir64, (DIR * folder)) {
    return fault_strikes(FAULT_READ) ? NULL : real_readdir64(folder);
}

WRAP(int, stat64, (const char *path, struct stat64 *status)) {
    return fault_strikes(FAULT_READ) ? -1 : real_stat64(path, status);
}

WRAP(int, fstat64, (int file, struct stat64 *status)) {
    return fault_strikes(FAULT_READ) ? -1 : real_fstat64(file, status);
}

static size_t perhaps_half(size_t size) {
    return size > 1 && fault_strikes(FAULT_SHORT) ? size / 2 : size;
}

WRAP(ssize_t, read, (int file, void *bytes, size_t size)) {
    return fault_strikes(FAULT_READ) ? -1 : real_read(file, bytes, perhaps_half(size));
}

WRAP(ssize_t, pread64, (int file, void *bytes, size_t size, off64_t offset)) {
    return fault_strikes(FAULT_READ) ? -1 : real_pread64(file, bytes, size, offset);
}

WRAP(ssize_t, write, (int file, const void *bytes, size_t size)) {
    return fault_strikes(FAULT_WRITE) ? -1 : real_write(file, bytes, perhaps_half(size));
}

WRAP(ssize_t, pwrite64, (int file, const void *bytes, size_t size, off64_t offset)) {
    return fault_strikes(FAULT_WRITE) ? -1 : real_pwrite64(file, bytes, size, offset);
}

/* No test here needs to wait for the disk. */
WRAP(int, fsync, (__attribute__((unused)) int file)) {
    return fault_strikes(FAULT_WRITE) ? -1 : 0;
}

WRAP(int, futimens, (int file, const struct timespec *times)) {
    return fault_strikes(FAULT_WRITE) ? -1 : real_futimens(file, times);
}

WRAP(int, linkat, (int from_folder, const char *from, int to_folder, const char *to, int flags)) {
    return fault_strikes(FAULT_WRITE) ? -1 : real_linkat(from_folder, from, to_folder, to, flags);
}

WRAP(int, rename, (const char *from, const char *to)) {
    return fault_strikes(FAULT_WRITE) ? -1 : real_rename(from, to);
}

WRAP(int, mkdir, (const char *path, mode_t mode)) {
    return fault_strikes(FAULT_WRITE) ? -1 : real_mkdir(path, mode);
}
