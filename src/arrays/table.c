#include "arrays/table.h"

#include <math.h>

static size_t index_at(const hx_table *table, size_t at) {
    if (table->kind == HX_TABLE_POSITIONS)
        return table->a + at % table->b;
    if (table->kind == HX_TABLE_REPEATS)
        return at / table->a;
    size_t within = at % (table->a * table->b);
    return at - within + within % table->a * table->b + within / table->a;
}

static void fill_causal(size_t queries, size_t keys, float *mask) {
    for (size_t query = 0; query < queries; query++)
        for (size_t key = 0; key < keys; key++)
            *mask++ = key + queries <= query + keys ? 0 : -INFINITY;
}

void hx_table_fill(const hx_table *table, const hx_shape *shape, void *data) {
    size_t count = hx_shape_count(shape);
    if (table->kind == HX_TABLE_CAUSAL)
        fill_causal(shape->dims[0], shape->dims[1], data);
    else if (table->kind == HX_TABLE_ONES)
        for (size_t i = 0; i < count; i++)
            ((float *)data)[i] = 1;
    else
        for (size_t i = 0; i < count; i++)
            ((int32_t *)data)[i] = (int32_t)index_at(table, i);
}
