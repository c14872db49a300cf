#include "text/jinja/engine.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"

enum { STEPS_PER_BLOCK = 8, LEAST_GARBAGE = 1 << 18 };

jinja_value hx_jinja_stop(hx_jinja *jinja, jinja_failure failure, const char *format, ...) {
    if (jinja_ok(jinja)) {
        jinja->failure = failure;
        jinja->failed_line = jinja->line;
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(jinja->reason, sizeof jinja->reason, format, arguments);
        va_end(arguments);
    }
    return (jinja_value){0};
}

void hx_jinja_out_of_memory(hx_jinja *jinja) {
    hx_jinja_stop(jinja, JINJA_NO_MEMORY, "out of memory");
}

static size_t block_bytes(bool is_text, size_t capacity) {
    return sizeof(jinja_block) + capacity * (is_text ? 2 : sizeof(jinja_value));
}

jinja_block *hx_jinja_new_block(hx_jinja *jinja, bool is_text, size_t capacity) {
    size_t bytes = block_bytes(is_text, capacity);
    if (jinja->memory + bytes > jinja->memory_limit)
        hx_jinja_stop(jinja, JINJA_OVER_LIMIT, "it needs too much memory");
    if (!jinja_spend(jinja, STEPS_PER_BLOCK))
        return NULL;
    jinja_block *block = hx_realloc(NULL, 1, bytes); /* not zeroed, so that free room costs no pages */
    if (!block) {
        hx_jinja_out_of_memory(jinja);
        return NULL;
    }
    *block = (jinja_block){.older = jinja->newest, .capacity = (uint32_t)capacity, .is_text = is_text};
    jinja->newest = block;
    jinja->memory += bytes;
    return block;
}

static void unlink_and_free(hx_jinja *jinja, jinja_block **link) {
    jinja_block *block = *link;
    *link = block->older;
    jinja->memory -= block_bytes(block->is_text, block->capacity);
    hx_free(block);
}

void hx_jinja_free_since(hx_jinja *jinja, const jinja_block *last_kept) {
    while (jinja->newest != last_kept)
        unlink_and_free(jinja, &jinja->newest);
}

static void reach(jinja_block *block, jinja_block **to_visit) {
    if (!block || block->is_reached)
        return;
    block->is_reached = true;
    block->next_to_visit = *to_visit;
    *to_visit = block;
}

static void mark(hx_jinja *jinja, const jinja_block *last_kept) {
    jinja_block *to_visit = NULL;
    reach(jinja->output.block, &to_visit);
    bool is_root = false;
    for (jinja_block *block = jinja->newest; block; block = block->older) {
        is_root |= block == last_kept;
        if (is_root)
            reach(block, &to_visit);
    }
    while (to_visit) {
        const jinja_block *block = to_visit;
        to_visit = block->next_to_visit;
        size_t count = block->is_text ? 0 : block->end;
        for (size_t i = 0; i < count; i++)
            reach(block->items[i].block, &to_visit);
        jinja_spend(jinja, STEPS_PER_BLOCK + count);
    }
}

static void sweep(hx_jinja *jinja) {
    for (jinja_block **link = &jinja->newest; *link;) {
        if ((*link)->is_reached) {
            (*link)->is_reached = false;
            link = &(*link)->older;
        } else {
            unlink_and_free(jinja, link);
        }
    }
}

jinja_collector hx_jinja_start_collector(const hx_jinja *jinja) {
    return (jinja_collector){jinja->newest, jinja->memory};
}

void hx_jinja_collect_when_due(hx_jinja *jinja, jinja_collector *collector) {
    /* Waiting for the heap to double keeps the cost in proportion to what was allocated. */
    size_t before = collector->memory_before;
    if (jinja->memory <= before + HX_MIN(before + LEAST_GARBAGE, (jinja->memory_limit - before) / 2))
        return;
    mark(jinja, collector->last_kept);
    sweep(jinja);
    collector->memory_before = jinja->memory;
}
