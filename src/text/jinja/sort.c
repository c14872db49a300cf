#include "text/jinja/builtins.h"

#include "text/jinja/operators.h"

typedef struct sorter {
    hx_jinja *jinja;
    jinja_value keys;
    jinja_operator goes_first;
    uint32_t *order, *merged;
} sorter;

static bool overtakes(const sorter *sort, size_t later, size_t earlier) {
    return hx_jinja_compare(sort->jinja, sort->goes_first, jinja_item(sort->keys, sort->order[later]),
                            jinja_item(sort->keys, sort->order[earlier]));
}

static void merge_sort(const sorter *sort, size_t start, size_t end) {
    if (end - start < 2 || !jinja_ok(sort->jinja))
        return;
    size_t middle = start + (end - start) / 2;
    merge_sort(sort, start, middle);
    merge_sort(sort, middle, end);
    for (size_t i = start, left = start, right = middle; i < end; i++) {
        bool from_right = left == middle || (right < end && overtakes(sort, right, left));
        sort->merged[i] = sort->order[from_right ? right++ : left++];
    }
    for (size_t i = start; i < end; i++)
        sort->order[i] = sort->merged[i];
}

jinja_value hx_jinja_sort(hx_jinja *jinja, jinja_value items, jinja_value keys, bool is_descending) {
    jinja_value sorted = jinja_empty(JINJA_LIST);
    uint32_t *order = jinja_ok(jinja) ? hx_alloc(items.size, 2 * sizeof *order) : NULL;
    if (!order) {
        hx_jinja_out_of_memory(jinja);
        return sorted;
    }
    for (uint32_t i = 0; i < items.size; i++)
        order[i] = i;
    sorter sort = {jinja, keys, is_descending ? JINJA_GREATER : JINJA_LESS, order, order + items.size};
    merge_sort(&sort, 0, items.size);
    for (size_t i = 0; i < items.size; i++)
        hx_jinja_push(jinja, &sorted, jinja_item(items, order[i]));
    hx_free(order);
    return sorted;
}
