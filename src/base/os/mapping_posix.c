#include "base/os/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/os/file_parts.h"
#include "base/os/posix.h"

enum { HUGE_PAGE = 2 << 20 };

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void advise_huge_pages(void *start, size_t size, bool huge) {
#ifdef MADV_HUGEPAGE
    madvise(start, size, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
#else
    (void)start, (void)size, (void)huge;
#endif
}

/* Maps more than asked, and gives back both ends. */
static uint8_t *map_anonymous(size_t size, size_t alignment, int protection) {
    if (size > PTRDIFF_MAX) {
        errno = ENOMEM;
        return NULL;
    }
    size = hx_round_up(HX_MAX(size, 1), page_size());
    size_t slack = alignment - page_size();
    uint8_t *start = mmap(NULL, size + slack, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t before = hx_round_up((uintptr_t)start, alignment) - (uintptr_t)start;
    if (before > 0)
        munmap(start, before);
    if (before < slack)
        munmap(start + before + size, slack - before);
    return start + before;
}

void *hx_pages_alloc(size_t size, bool huge) {
    uint8_t *pages = map_anonymous(size, huge ? HUGE_PAGE : page_size(), PROT_READ | PROT_WRITE);
    if (pages)
        advise_huge_pages(pages, size, huge);
    return pages;
}

void hx_pages_free(void *pages, size_t size) {
    if (pages)
        munmap(pages, HX_MAX(size, 1));
}

static hearth_error *map_file(int descriptor, const char *path, hx_mapping *mapping) {
    bool huge = mapping->mode == HX_MAP_HUGE;
    uint8_t *pages = map_anonymous(mapping->size, huge ? HUGE_PAGE : page_size(), PROT_NONE);
    mapping->data = pages;
    if (!pages || mmap(pages, mapping->size, PROT_READ, MAP_PRIVATE | MAP_FIXED, descriptor, 0) == MAP_FAILED)
        return hx_system_error(errno, "map", path);
    /* It must precede the first read, which decides the size of the pages that cache the file. */
    if (huge)
        advise_huge_pages(pages, mapping->size, true);
    return NULL;
}

static hearth_error *copy_file(int descriptor, const char *path, hx_mapping *mapping) {
    uint8_t *pages = hx_pages_alloc(mapping->size, mapping->size >= HUGE_PAGE);
    if (!pages)
        return hx_system_error(errno, "load", path);
    mapping->data = pages;
    for (size_t done = 0; done < mapping->size;) {
        ssize_t count = read(descriptor, pages + done, HX_MIN(mapping->size - done, HX_LARGEST_TRANSFER));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0)
            return hx_file_shrank(path);
        else if (errno != EINTR)
            return hx_system_error(errno, "read", path);
    }
    return NULL;
}

static hearth_error *load(int descriptor, const char *path, hx_mapping *mapping) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return hx_system_error(errno, "open", path);
    if (!S_ISREG(status.st_mode))
        return hx_not_a_file(path, S_ISDIR(status.st_mode));
    if ((uint64_t)status.st_size > PTRDIFF_MAX)
        return hx_system_error(ENOMEM, "map", path);
    mapping->identity = hx_identity_from(&status);
    mapping->size = (size_t)status.st_size;
    if (mapping->size == 0) {
        mapping->data = (const uint8_t *)"";
        return NULL;
    }
    return mapping->mode == HX_MAP_COPY ? copy_file(descriptor, path, mapping) : map_file(descriptor, path, mapping);
}

hearth_error *hx_mapping_open(const char *path, hx_mapping_mode mode, hx_mapping *mapping) {
    *mapping = (hx_mapping){.mode = mode};
    /* Without O_NONBLOCK, opening a pipe waits for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (descriptor < 0)
        return hx_system_error(errno, "open", path);
    hearth_error *error = load(descriptor, path, mapping);
    close(descriptor);
    if (error)
        hx_mapping_close(mapping);
    return error;
}

void hx_mapping_release(const hx_mapping *mapping, const void *start, size_t size) {
    size_t offset = (uintptr_t)start - (uintptr_t)mapping->data;
    if (mapping->mode == HX_MAP_COPY || offset >= mapping->size || size == 0)
        return;
    size_t first = offset - offset % page_size(), end = offset + HX_MIN(size, mapping->size - offset);
    madvise((void *)(mapping->data + first), end - first, MADV_DONTNEED);
}

void hx_mapping_expect_sparse(const hx_mapping *mapping, const void *start, size_t size) {
    size_t offset = (size_t)((const uint8_t *)start - mapping->data);
    size_t first = hx_round_up(offset, HUGE_PAGE), end = (offset + size) / HUGE_PAGE * HUGE_PAGE;
    if (first < end)
        advise_huge_pages((void *)(mapping->data + first), end - first, false);
}

void hx_mapping_close(hx_mapping *mapping) {
    if (mapping->size)
        hx_pages_free((void *)mapping->data, mapping->size);
    *mapping = (hx_mapping){0};
}
