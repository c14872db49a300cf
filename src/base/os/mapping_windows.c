/* Windows gives huge pages only to privileged users, and never for files, so nothing here asks for them. */
#include "base/os/mapping.h"

#include "base/memory.h"
#include "base/os/file_parts.h"
#include "base/os/win32.h"

void *hx_pages_alloc(size_t size, bool huge) {
    (void)huge;
    return size > PTRDIFF_MAX ? NULL : VirtualAlloc(NULL, HX_MAX(size, 1), MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void hx_pages_free(void *pages, size_t size) {
    (void)size;
    if (pages)
        VirtualFree(pages, 0, MEM_RELEASE);
}

static hearth_error *map_file(HANDLE file, const char *path, hx_mapping *mapping) {
    HANDLE section = CreateFileMappingW(file, NULL, PAGE_READONLY, 0, 0, NULL);
    mapping->data = section ? MapViewOfFile(section, FILE_MAP_READ, 0, 0, mapping->size) : NULL;
    hearth_error *error = mapping->data ? NULL : hx_windows_error(GetLastError(), "map", path);
    if (section)
        CloseHandle(section);
    return error;
}

static hearth_error *copy_file(HANDLE file, const char *path, hx_mapping *mapping) {
    uint8_t *pages = hx_pages_alloc(mapping->size, false);
    if (!pages)
        return hx_windows_error(ERROR_NOT_ENOUGH_MEMORY, "load", path);
    mapping->data = pages;
    for (size_t done = 0, count; done < mapping->size; done += count) {
        DWORD code = hx_windows_read(file, pages + done, mapping->size - done, &count);
        if (code || !count)
            return code ? hx_windows_error(code, "read", path) : hx_file_shrank(path);
    }
    return NULL;
}

static hearth_error *load(HANDLE file, const char *path, hx_mapping *mapping) {
    hx_path_kind kind = hx_windows_kind_of(file);
    if (kind != HX_PATH_FILE)
        return hx_not_a_file(path, kind == HX_PATH_FOLDER);
    DWORD code = hx_windows_identify(file, &mapping->identity);
    if (code || mapping->identity.size > PTRDIFF_MAX)
        return hx_windows_error(code ? code : ERROR_NOT_ENOUGH_MEMORY, "map", path);
    mapping->size = (size_t)mapping->identity.size;
    if (mapping->size == 0) {
        mapping->data = (const uint8_t *)"";
        return NULL;
    }
    return mapping->mode == HX_MAP_COPY ? copy_file(file, path, mapping) : map_file(file, path, mapping);
}

hearth_error *hx_mapping_open(const char *path, hx_mapping_mode mode, hx_mapping *mapping) {
    *mapping = (hx_mapping){.mode = mode};
    HANDLE file = hx_windows_open(path, GENERIC_READ, OPEN_EXISTING, 0);
    if (file == INVALID_HANDLE_VALUE)
        return hx_windows_error(GetLastError(), "open", path);
    hearth_error *error = load(file, path, mapping);
    CloseHandle(file);
    if (error)
        hx_mapping_close(mapping);
    return error;
}

void hx_mapping_release(const hx_mapping *mapping, const void *start, size_t size) {
    size_t offset = (uintptr_t)start - (uintptr_t)mapping->data;
    /* Unlocking pages that are not locked takes them out of the working set. */
    if (mapping->mode != HX_MAP_COPY && offset < mapping->size && size > 0)
        VirtualUnlock((void *)start, HX_MIN(size, mapping->size - offset));
}

void hx_mapping_expect_sparse(const hx_mapping *mapping, const void *start, size_t size) {
    (void)mapping, (void)start, (void)size;
}

void hx_mapping_close(hx_mapping *mapping) {
    if (mapping->size && mapping->mode == HX_MAP_COPY)
        hx_pages_free((void *)mapping->data, mapping->size);
    else if (mapping->size && mapping->data)
        UnmapViewOfFile(mapping->data);
    *mapping = (hx_mapping){0};
}
