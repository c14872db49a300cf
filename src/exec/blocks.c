#include "exec/blocks.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/os/machine.h"
#include "base/os/mapping.h"

enum {
    CACHE_LINE = 64,
    SMALLEST_BLOCK = 256,
    NEGLIGIBLE_BYTES = 1 << 20, /* spare memory that is not worth a look after each run */
    LARGE_BYTES = 1 << 22,      /* on small pages, each row of a tile would miss the address cache */
    RISKY_BYTES = 1 << 28       /* the system may promise this much without having it, and kill the process later */
};

/* Four sizes to each doubling: a tensor that grows a little each run, as a decoder's past does, mostly fits again. */
static size_t size_class_of(size_t size, size_t *capacity) {
    size_t last = HX_MAX(size, SMALLEST_BLOCK) - 1, shift = 61 - (size_t)__builtin_clzll(last);
    *capacity = ((last >> shift) + 1) << shift;
    return 4 * shift + (last >> shift) % 4;
}

static size_t whole_size(size_t capacity) {
    return sizeof(hx_block) + CACHE_LINE + capacity;
}

static void free_spare(hx_block_store *store, size_t before_round) {
    for (size_t size_class = 0; size_class < HX_SIZE_CLASSES; size_class++)
        for (hx_block **link = &store->spare[size_class], *block; (block = *link) != NULL;) {
            if (block->round >= before_round) {
                link = &block->next;
                continue;
            }
            *link = block->next;
            store->spare_bytes -= block->capacity;
            hx_budget_refund(store->budget, block->capacity);
            if (block->capacity >= LARGE_BYTES)
                hx_pages_free(block, whole_size(block->capacity));
            else
                hx_free(block);
        }
}

void hx_block_store_empty(hx_block_store *store) {
    free_spare(store, SIZE_MAX);
}

void hx_block_store_end_round(hx_block_store *store) {
    if (store->budget->limit != SIZE_MAX)
        hx_block_store_empty(store);
    else if (store->spare_bytes > NEGLIGIBLE_BYTES)
        free_spare(store, store->round);
    store->round++;
}

static bool try_to_charge(hx_budget *budget, size_t size) {
    size_t used = atomic_load(&budget->used);
    while (size <= budget->limit - used)
        if (atomic_compare_exchange_weak(&budget->used, &used, used + size))
            return true;
    return false;
}

hearth_error *hx_block_store_charge(hx_block_store *store, size_t size) {
    hx_budget *budget = store->budget;
    if (try_to_charge(budget, size))
        return NULL;
    hx_block_store_empty(store);
    if (try_to_charge(budget, size))
        return NULL;
    return hx_error(HEARTH_OUT_OF_MEMORY,
                    "a tensor needs %s, but the memory budget leaves %s; raise `memory`, or give smaller inputs",
                    hx_format_bytes(size).text, hx_format_bytes(budget->limit - atomic_load(&budget->used)).text);
}

static hearth_error *check_available(hx_block_store *store, size_t size) {
    if (size < RISKY_BYTES)
        return NULL;
    hx_block_store_empty(store);
    uint64_t available = HX_MIN(hx_available_memory(), PTRDIFF_MAX / 2);
    if (size <= available)
        return NULL;
    return hx_error(HEARTH_OUT_OF_MEMORY, "a tensor needs %s of memory, but only %s is available; give smaller inputs",
                    hx_format_bytes(size).text, hx_format_bytes(available).text);
}

hearth_error *hx_block_take(hx_block_store *store, size_t size, hx_block **taken) {
    size_t capacity, size_class = size_class_of(HX_MIN(size, (size_t)PTRDIFF_MAX), &capacity);
    hx_block *block = store->spare[size_class];
    if (block) {
        store->spare[size_class] = block->next;
        store->spare_bytes -= capacity;
    } else {
        HX_TRY(check_available(store, size));
        HX_TRY(hx_block_store_charge(store, capacity));
        block = capacity >= LARGE_BYTES ? hx_pages_alloc(whole_size(capacity), true)
                                        : hx_realloc(NULL, 1, whole_size(capacity));
    }
    if (!block) {
        hx_budget_refund(store->budget, capacity);
        return hx_no_memory();
    }
    *block = (hx_block){.users = 1, .capacity = capacity, .size_class = size_class};
    block->data = (uint8_t *)(block + 1) + (0 - (uintptr_t)(block + 1)) % CACHE_LINE;
    *taken = block;
    return NULL;
}

void hx_block_drop(hx_block_store *store, hx_block *block) {
    if (!block || --block->users)
        return;
    block->round = store->round;
    block->next = store->spare[block->size_class];
    store->spare[block->size_class] = block;
    store->spare_bytes += block->capacity;
}
