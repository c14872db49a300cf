#include "base/json.h"

#include <math.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/os/file.h"

/* A value takes 32 times the two bytes that can spell it, so a limit on the text's size is not enough. */
enum { LARGEST_FILE = 64 << 20, MOST_VALUES = 1 << 22, MOST_SEARCHED_MEMBERS = 64 };

/* It names what it indexes, since a copy of the object may be given other members. */
typedef struct hx_json_index {
    const hx_json *items;
    size_t count;
    hx_map by_key;
} hx_json_index;

typedef struct tree_builder {
    hx_json_reader *reader;
    hx_arena *arena;
    hx_json *pending; /* the members so far of every open array and object */
    size_t pending_count, pending_capacity, value_count;
} tree_builder;

static bool copy_string(hx_arena *arena, hx_string from, hx_string *to) {
    *to = (hx_string){from.size ? hx_arena_strndup(arena, from.data, from.size) : "", from.size};
    return to->data != NULL;
}

static bool index_members(hx_arena *arena, hx_json *object) {
    hx_map by_key = {0};
    hx_json_index *index = hx_arena_alloc(arena, 1, sizeof *index);
    bool has_room = index && hx_map_reserve(&by_key, object->count);
    for (size_t i = 0; has_room && i < object->count; i++)
        has_room = hx_map_put(&by_key, object->items[i].key, (int32_t)i);
    if (has_room && hx_map_freeze(&by_key, arena, &index->by_key)) {
        index->items = object->items;
        index->count = object->count;
        object->index = index;
    }
    hx_map_free(&by_key);
    return object->index != NULL;
}

/* False when memory runs out, or the reader is given an error. Its depth limit bounds the recursion. */
static bool build(tree_builder *builder, hx_json_kind kind, hx_json *node) {
    *node = (hx_json){.kind = kind};
    if (++builder->value_count > MOST_VALUES) {
        builder->reader->error = hx_error(
            HEARTH_INVALID_INPUT, "the JSON holds over %d values; check that it is the right text", MOST_VALUES);
        return false;
    }
    if (!copy_string(builder->arena, builder->reader->key, &node->key) ||
        !copy_string(builder->arena, builder->reader->text, &node->text))
        return false;
    if (kind != HX_JSON_ARRAY && kind != HX_JSON_OBJECT)
        return true;
    size_t first = builder->pending_count;
    while ((kind = hx_json_next(builder->reader)) != HX_JSON_END) {
        hx_json member;
        if (!build(builder, kind, &member) ||
            !HX_RESERVE(builder->pending, builder->pending_capacity, builder->pending_count + 1))
            return false;
        builder->pending[builder->pending_count++] = member;
    }
    node->count = builder->pending_count - first;
    builder->pending_count = first;
    node->items =
        hx_arena_copy(builder->arena, node->count ? builder->pending + first : NULL, node->count, sizeof *node);
    return node->items &&
           (node->kind == HX_JSON_ARRAY || node->count <= MOST_SEARCHED_MEMBERS || index_members(builder->arena, node));
}

const hx_json *hx_json_read_tree(hx_json_reader *reader, hx_json_kind kind, hx_arena *arena) {
    if (kind == HX_JSON_END)
        return NULL;
    tree_builder builder = {.reader = reader, .arena = arena};
    hx_json *root = hx_arena_alloc(arena, 1, sizeof *root);
    if ((!root || !build(&builder, kind, root)) && !reader->error)
        reader->error = hx_no_memory();
    hx_free(builder.pending);
    return reader->error ? NULL : root;
}

hearth_error *hx_json_parse(hx_arena *arena, const char *text, size_t size, const hx_json **root) {
    hx_json_reader reader;
    hx_json_reader_start(&reader, text, size);
    const hx_json *tree = hx_json_read_tree(&reader, hx_json_next(&reader), arena);
    hearth_error *error = hx_json_reader_finish(&reader);
    *root = error ? NULL : tree;
    return error;
}

hearth_error *hx_json_parse_file(hx_arena *arena, const char *path, const hx_json **root) {
    *root = NULL;
    /* Reading a pipe that nothing writes to would never end. */
    if (hx_path_kind_of(path) == HX_PATH_OTHER)
        return hx_error(HEARTH_DAMAGED, "%s is a pipe or a device, not a file", path);
    hx_buffer content = {0};
    hearth_error *error = hx_file_read(path, LARGEST_FILE, &content);
    if (!error)
        error = hx_error_context(hx_json_parse(arena, content.data, content.size, root), "%s", path);
    hx_buffer_free(&content);
    return hearth_error_status(error) == HEARTH_INVALID_INPUT ? hx_error_as(error, HEARTH_DAMAGED) : error;
}

const hx_json *hx_json_member(const hx_json *object, hx_string key) {
    if (!hx_json_is(object, HX_JSON_OBJECT))
        return NULL;
    const hx_json_index *index = object->index;
    if (index && index->items == object->items && index->count == object->count) {
        int32_t at = hx_map_get(&index->by_key, key);
        return at < 0 ? NULL : &object->items[at];
    }
    for (size_t i = object->count; i-- > 0;)
        if (hx_string_equal(object->items[i].key, key))
            return &object->items[i];
    return NULL;
}

const hx_json *hx_json_get(const hx_json *object, const char *key) {
    const hx_json *member = hx_json_member(object, hx_string_of(key));
    return hx_json_is(member, HX_JSON_NULL) ? NULL : member;
}

bool hx_json_is(const hx_json *value, hx_json_kind kind) {
    return value && value->kind == kind;
}

const char *hx_json_text(const hx_json *value) {
    return hx_json_is(value, HX_JSON_STRING) ? value->text.data : NULL;
}

bool hx_json_bool(const hx_json *value, bool otherwise) {
    return hx_json_is(value, HX_JSON_BOOLEAN) ? hx_string_is(value->text, "true") : otherwise;
}

bool hx_json_int(const hx_json *value, int64_t *number) {
    if (!hx_json_is(value, HX_JSON_NUMBER))
        return false;
    if (hx_parse_int(value->text, number))
        return true;
    double real;
    if (!hx_parse_double(value->text, &real) || fabs(real) >= 0x1p63 || real != trunc(real))
        return false;
    *number = (int64_t)real;
    return true;
}

bool hx_json_double(const hx_json *value, double *number) {
    if (!hx_json_is(value, HX_JSON_NUMBER))
        return false;
    if (!hx_parse_double(value->text, number))
        *number = hx_string_is(value->text, "NaN") ? NAN : value->text.data[0] == '-' ? -INFINITY : INFINITY;
    return true;
}
