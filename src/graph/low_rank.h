/* The matrices of a low-rank node, which adds up . (down . x) to a product, with another pair for each adapter. */
#ifndef HX_GRAPH_LOW_RANK_H
#define HX_GRAPH_LOW_RANK_H

#include <stddef.h>

/* The product [..., outputs], its input [..., columns], and each row's adapter as HX_DECODER_ADAPTERS has it. After an
 * embedding the input is the ids, which pick columns of `down`. */
enum { HX_LOW_RANK_PRODUCT, HX_LOW_RANK_INPUT, HX_LOW_RANK_ADAPTERS };

enum { HX_LOW_RANK_GROUP = 16, HX_LOW_RANK_ALIGNMENT = 64 };

/* A matrix is stored as groups of rows, each [column][row]. Zero rows fill the last group. */
static inline size_t hx_low_rank_place(size_t row, size_t column, size_t columns) {
    return (row / HX_LOW_RANK_GROUP * columns + column) * HX_LOW_RANK_GROUP + row % HX_LOW_RANK_GROUP;
}

typedef struct hx_low_rank_pair {
    size_t rank;       /* 0 if the adapter leaves this product alone */
    const float *down; /* [rank, columns] */
    const float *up;   /* [outputs, rank], with the adapter's scale */
} hx_low_rank_pair;

typedef struct hx_low_rank_attributes {
    size_t outputs, columns;
    size_t most_rank;
    hx_low_rank_pair *pairs; /* by adapter, after an empty one for none */
} hx_low_rank_attributes;

#endif
