/* The linker puts these in place of the library's own functions. ASan sees an arena or a mapping as one block, so
 * each thing in them gets a margin that may not be touched. */
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>

#include "base/os/mapping.h"
#include "exec/executor.h"
#include "fuzzer.h"
#include "wrap.h"

enum { MARGIN = 32, PAGE = 4096, MOST_ITERATIONS = 300 };

WRAP(void *, hx_arena_alloc, (hx_arena * arena, size_t count, size_t size)) {
    size_t bytes, total;
    char *block = hx_multiply(count, size, &bytes) && hx_add(bytes, MARGIN, &total)
                      ? REAL(hx_arena_alloc)(arena, total, 1)
                      : NULL;
    if (block)
        ASAN_POISON_MEMORY_REGION(block + bytes, MARGIN);
    return block;
}

WRAP(void *, hx_arena_copy, (hx_arena * arena, const void *items, size_t count, size_t size)) {
    void *copy = hx_arena_alloc(arena, count, size);
    return copy && count && size ? memcpy(copy, items, count * size) : copy;
}

WRAP(char *, hx_arena_strndup, (hx_arena * arena, const char *text, size_t size)) {
    char *copy = size < SIZE_MAX ? hx_arena_alloc(arena, size + 1, 1) : NULL;
    return copy && size ? memcpy(copy, text, size) : copy;
}

static void set_margin(const void *start, size_t size, size_t margin, bool is_guarded) {
    if (start)
        ASAN_UNPOISON_MEMORY_REGION((const char *)start + size, margin);
    if (start && is_guarded)
        ASAN_POISON_MEMORY_REGION((const char *)start + size, margin);
}

WRAP(void *, hx_pages_alloc, (size_t size, bool huge)) {
    (void)huge;
    void *pages = size <= PTRDIFF_MAX ? REAL(hx_pages_alloc)(size + PAGE, false) : NULL;
    set_margin(pages, size, PAGE, true);
    return pages;
}

WRAP(void, hx_pages_free, (void *pages, size_t size)) {
    set_margin(pages, size, PAGE, false);
    REAL(hx_pages_free)(pages, size + PAGE);
}

static void set_rest_of_page(const hx_mapping *mapping, bool is_guarded) {
    if (mapping->size)
        set_margin(mapping->data, mapping->size, hx_round_up(mapping->size, PAGE) - mapping->size, is_guarded);
}

WRAP(hearth_error *, hx_mapping_open, (const char *path, hx_mapping_mode mode, hx_mapping *mapping)) {
    HX_TRY(REAL(hx_mapping_open)(path, mode, mapping));
    set_rest_of_page(mapping, true);
    return NULL;
}

WRAP(void, hx_mapping_close, (hx_mapping * mapping)) {
    set_rest_of_page(mapping, false);
    REAL(hx_mapping_close)(mapping);
}

/* Waiting for the disk would take most of a replay's time. */
WRAP(int, fsync, (int descriptor)) {
    (void)descriptor;
    return 0;
}

/* The library's own limit is minutes of work under the sanitizers. */
static size_t iterations;

void reset_iterations(void) {
    iterations = 0;
}

WRAP(hearth_error *, hx_execution_run_nodes, (hx_execution * execution, const hx_node *nodes, size_t count)) {
    if (++iterations > MOST_ITERATIONS)
        return hx_error(HEARTH_CANCELLED, "the graph has run long enough");
    return REAL(hx_execution_run_nodes)(execution, nodes, count);
}
