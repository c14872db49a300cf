/* JSON as a tree in an arena, for documents small enough to hold. */
#ifndef HX_BASE_JSON_H
#define HX_BASE_JSON_H

#include "base/arena.h"
#include "base/json_reader.h"

typedef struct hx_json {
    hx_json_kind kind;
    hx_string key;  /* of an object's member; ends in a NUL */
    hx_string text; /* of a string, number or boolean; ends in a NUL */
    size_t count;
    const struct hx_json *items;       /* of an array or object, in the text's order */
    const struct hx_json_index *index; /* NULL, or of a large object that was parsed */
} hx_json;

hearth_error *hx_json_parse(hx_arena *arena, const char *text, size_t size, const hx_json **root);
/* Parses one of a model's files: errors name the path, and bad syntax is HEARTH_DAMAGED. */
hearth_error *hx_json_parse_file(hx_arena *arena, const char *path, const hx_json **root);
/* Builds the tree of the value for which hx_json_next returned `kind`. NULL means that the reader has failed. */
const hx_json *hx_json_read_tree(hx_json_reader *reader, hx_json_kind kind, hx_arena *arena);

/* These all take NULL, so look-ups chain. */

/* The last member of that name, or NULL. In a parsed object it takes constant time. */
const hx_json *hx_json_member(const hx_json *object, hx_string key);
/* The same, but NULL for a null too. */
const hx_json *hx_json_get(const hx_json *object, const char *key);
bool hx_json_is(const hx_json *value, hx_json_kind kind);
/* NULL unless it is a string. */
const char *hx_json_text(const hx_json *value);
bool hx_json_bool(const hx_json *value, bool otherwise);
/* False, with `number` untouched, unless it is such a number. 4096.0 counts as an integer. */
bool hx_json_int(const hx_json *value, int64_t *number);
bool hx_json_double(const hx_json *value, double *number);

#endif
