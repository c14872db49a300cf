/* The host memory of tensors whose sizes only running tells: counted blocks, kept for reuse once they are let go. */
#ifndef HX_EXEC_BLOCKS_H
#define HX_EXEC_BLOCKS_H

#include <stdatomic.h>

#include "base/error.h"

/* What all the runs of one model may hold together. */
typedef struct hx_budget {
    size_t limit; /* SIZE_MAX for none */
    atomic_size_t used;
} hx_budget;

/* One thread at a time has a block, and it may go back to any store of its budget. */
typedef struct hx_block {
    struct hx_block *next;
    size_t users, capacity;
    size_t size_class;
    size_t round;  /* of the store, when it came back */
    uint8_t *data; /* just after the block, on a cache line: a vector that straddles two takes twice as long */
} hx_block;

enum { HX_SIZE_CLASSES = 4 * 64 };

/* A zeroed store with a budget is ready. */
typedef struct hx_block_store {
    hx_budget *budget;
    hx_block *spare[HX_SIZE_CLASSES];
    size_t spare_bytes, round;
} hx_block_store;

/* The block has one user, and is not zeroed. */
hearth_error *hx_block_take(hx_block_store *store, size_t size, hx_block **taken);
/* Takes NULL. */
void hx_block_drop(hx_block_store *store, hx_block *block);
/* Counts memory that is no block against the budget, until hx_budget_refund. */
hearth_error *hx_block_store_charge(hx_block_store *store, size_t size);
/* Frees the blocks that this round had no use for, so that memory follows the latest run; under a limit, all. */
void hx_block_store_end_round(hx_block_store *store);
void hx_block_store_empty(hx_block_store *store);

static inline void hx_budget_refund(hx_budget *budget, size_t size) {
    atomic_fetch_sub(&budget->used, size);
}

#endif
