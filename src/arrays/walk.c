#include "arrays/walk.h"

#include <stdio.h>

#include "arrays/context.h"
#include "base/memory.h"

enum { RECENT_TABLES = 16 };

typedef struct walker {
    hx_array_walk *walk;
    uint64_t number;
    hx_array_list path;
    const hearth_array *tables[RECENT_TABLES];
    size_t table_count;
} walker;

static bool append(hx_array_list *list, hearth_array *array) {
    if (!hx_reserve((void *)&list->items, &list->capacity, list->count + 1, sizeof(hearth_array *)))
        return false;
    list->items[list->count++] = array;
    return true;
}

bool hx_array_weights_wait(const hearth_array *array) {
    for (size_t i = 0; array->weights && i < array->operand_count; i++)
        if (!array->operands[i]->tensor.data)
            return true;
    return false;
}

/* While an array is on the path, its `place` counts the operands that have been entered. */
static bool enter(walker *at, hearth_array *array) {
    if (!array || array->walk == at->number)
        return true;
    array->walk = at->number;
    array->place = array->weights && !hx_array_weights_wait(array) ? array->operand_count : 0;
    return append(&at->path, array);
}

/* Every layer of a model names the same few tables, and a causal mask is large. */
static const hearth_array *equal_table(const walker *at, const hearth_array *array) {
    for (size_t i = 0; i < HX_MIN(at->table_count, RECENT_TABLES); i++) {
        const hearth_array *other = at->tables[i];
        if (other->table.kind == array->table.kind && other->table.a == array->table.a &&
            other->table.b == array->table.b && hx_shape_equal(&other->tensor.shape, &array->tensor.shape))
            return other;
    }
    return NULL;
}

static bool leave(walker *at, hearth_array *array) {
    const hearth_array *equal = array->table.kind ? equal_table(at, array) : NULL;
    array->place = equal ? equal->place : at->walk->arrays.count;
    if (array->table.kind && !equal)
        at->tables[at->table_count++ % RECENT_TABLES] = array;
    return equal || append(&at->walk->arrays, array);
}

static bool visit(walker *at, hearth_array *wanted) {
    bool fits = enter(at, wanted);
    while (fits && at->path.count) {
        hearth_array *array = at->path.items[at->path.count - 1];
        if (array->place < array->operand_count) {
            fits = enter(at, array->operands[array->place++]);
        } else {
            at->path.count--;
            fits = leave(at, array);
        }
    }
    return fits;
}

hearth_error *hx_array_walk_from(hearth_array *const *wanted, size_t count, hx_array_walk *walk) {
    hearth_array_context *context = wanted[0]->context;
    *walk = (hx_array_walk){0};
    bool fits = true;
    uint64_t listing = ++context->walks;
    for (size_t i = 0; fits && i < count; i++)
        if (hx_array_is_step(wanted[i]) && wanted[i]->walk != listing) {
            wanted[i]->walk = listing;
            fits = append(&walk->outputs, wanted[i]);
        }
    walker at = {walk, .number = ++context->walks};
    for (size_t i = 0; fits && i < count; i++)
        if (hx_array_is_step(wanted[i]) || hx_array_weights_wait(wanted[i]))
            fits = visit(&at, wanted[i]);
    hx_free((void *)at.path.items);
    return fits ? NULL : hx_no_memory();
}

static hx_value_id value_of(const hearth_array *array) {
    return array ? (hx_value_id)array->place : HX_NO_VALUE;
}

static void put_word(hx_buffer *key, uint64_t word) {
    hx_buffer_append(key, &word, sizeof word);
}

static void put_list(hx_buffer *key, hearth_array *const *arrays, size_t count) {
    put_word(key, count);
    for (size_t i = 0; i < count; i++)
        put_word(key, (uint64_t)value_of(arrays[i]));
}

void hx_array_walk_write_key(const hx_array_walk *walk, hx_buffer *key) {
    put_list(key, walk->outputs.items, walk->outputs.count);
    for (size_t i = 0; i < walk->arrays.count; i++) {
        const hearth_array *array = walk->arrays.items[i];
        if (hx_array_is_step(array)) {
            put_word(key, HX_VALUE_COMPUTED);
            hx_buffer_append(key, &array->step, sizeof array->step);
            put_list(key, array->operands, array->operand_count);
        } else {
            put_word(key, array->weights ? HX_VALUE_WEIGHT : HX_VALUE_INPUT);
            put_word(key, array->weights ? (uintptr_t)array->weights : array->tensor.type);
        }
    }
}

static void add_weight(hx_graph *graph, const hearth_array *array) {
    hx_stored_matrix stored = array->weights->stored;
    if (array->operand_count)
        stored.data = array->operands[0]->tensor.data;
    if (array->operand_count > 1) {
        stored.planes.scales = array->operands[1]->tensor.data;
        stored.planes.offsets = array->operands[2]->tensor.data;
    }
    char name[32];
    snprintf(name, sizeof name, "weights %d", (int)value_of(array));
    hx_graph_add_weight(graph, name, array->weights->type, array->tensor.shape, stored);
}

static void add_node(hx_graph *graph, const hearth_array *array) {
    hx_value_id *inputs = hx_graph_alloc(graph, array->operand_count, sizeof *inputs);
    if (!inputs)
        return;
    for (size_t i = 0; i < array->operand_count; i++)
        inputs[i] = value_of(array->operands[i]);
    hx_graph_apply(graph, array->step.op, inputs, array->operand_count, hx_step_attributes(&array->step));
}

void hx_array_walk_build_graph(const hx_array_walk *walk, hx_graph *graph) {
    for (size_t i = 0; i < walk->arrays.count; i++) {
        const hearth_array *array = walk->arrays.items[i];
        if (hx_array_is_step(array))
            add_node(graph, array);
        else if (array->weights)
            add_weight(graph, array);
        else
            hx_graph_add_input(graph, "array", array->tensor.type);
    }
    for (size_t i = 0; i < walk->outputs.count; i++)
        hx_graph_add_output(graph, value_of(walk->outputs.items[i]), "result");
}

void hx_array_walk_free(hx_array_walk *walk) {
    hx_free((void *)walk->arrays.items);
    hx_free((void *)walk->outputs.items);
}
