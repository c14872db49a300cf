/* Data that follows from a formula. A layer's operation only names it, and an evaluation that needs it fills it in. */
#ifndef HX_ARRAYS_TABLE_H
#define HX_ARRAYS_TABLE_H

#include "tensor/tensor.h"

typedef enum hx_table_kind {
    HX_NO_TABLE,
    HX_TABLE_POSITIONS, /* I32: `a` onwards, starting over after `b` of them */
    HX_TABLE_REPEATS,   /* I32: 0 onwards, each `a` times */
    HX_TABLE_TURNS,     /* I32: the places in a stack of matrices [a, b], in the order of their transposes */
    HX_TABLE_ONES,      /* F32 */
    HX_TABLE_CAUSAL     /* F32 [queries, keys]: 0 where a query sees a key, and minus infinity elsewhere */
} hx_table_kind;

typedef struct hx_table {
    hx_table_kind kind;
    size_t a, b;
} hx_table;

void hx_table_fill(const hx_table *table, const hx_shape *shape, void *data);

#endif
