#include "text/tokenizer/character_map.h"

#include <string.h>
#include <utf8proc.h>

#include "base/cursor.h"
#include "base/memory.h"

/* A damaged trie may have cycles; no real key comes near this size. */
enum { MAX_KEY_SIZE = 256, MAX_CLUSTER_SIZE = 5 };

/* A unit of the trie is either a leaf, with an offset into the replacements, or a node. */
#define IS_LEAF 0x80000000U
enum { LABEL = 0xFF, HAS_LEAF = 1 << 8, FAR_CHILDREN = 1 << 9, CHILDREN_SHIFT = 10 };

hearth_error *hx_character_map_read(hx_string bytes, bool by_clusters, hx_character_map *map) {
    hx_cursor cursor = hx_cursor_over(bytes.data, bytes.size);
    uint32_t trie_size = hx_cursor_u32(&cursor);
    const char *trie = (const char *)hx_cursor_take(&cursor, trie_size, 1);
    if (cursor.failed || hx_cursor_remaining(&cursor) == 0 || bytes.data[bytes.size - 1] != '\0')
        return hx_error(HEARTH_DAMAGED, "the precompiled character map is cut short");
    *map = (hx_character_map){{trie, trie_size}, hx_substring(bytes, cursor.offset, bytes.size), by_clusters};
    return NULL;
}

/* Outside the trie lies a leaf, which matches no byte and has no replacement. */
static uint32_t unit_at(const hx_character_map *map, uint32_t index) {
    size_t size = sizeof(uint32_t);
    return index < map->trie.size / size ? (uint32_t)hx_little_endian(map->trie.data + index * size, size) : UINT32_MAX;
}

static uint32_t children_of(uint32_t unit) {
    return unit >> CHILDREN_SHIFT << (unit & FAR_CHILDREN ? 8 : 0);
}

/* The size of a key that starts the text, or 0. By clusters it is the shortest, and otherwise the longest. */
static size_t look_up(const hx_character_map *map, hx_string text, hx_string *replacement) {
    size_t found = 0;
    uint32_t index = children_of(unit_at(map, 0));
    for (size_t at = 0; at < HX_MIN(text.size, MAX_KEY_SIZE) && text.data[at] && !(found && map->by_clusters); at++) {
        uint8_t byte = (uint8_t)text.data[at];
        uint32_t unit = unit_at(map, index ^ byte);
        if ((unit & (IS_LEAF | LABEL)) != byte)
            break;
        index ^= byte ^ children_of(unit);
        uint32_t offset = unit & HAS_LEAF ? unit_at(map, index) & ~IS_LEAF : UINT32_MAX;
        if (offset < map->replacements.size) {
            *replacement = hx_string_of(map->replacements.data + offset);
            found = at + 1;
        }
    }
    return found;
}

static bool breaks_between(uint32_t left, uint32_t right, utf8proc_int32_t *state) {
    if ((left | right) < 0x80)
        return left != '\r' || right != '\n';
    return left == HX_STRAY_BYTE || right == HX_STRAY_BYTE ||
           utf8proc_grapheme_break_stateful((utf8proc_int32_t)hx_older_equivalent(left),
                                            (utf8proc_int32_t)hx_older_equivalent(right), state);
}

static size_t cluster_size(hx_string text) {
    utf8proc_int32_t state = 0;
    hx_character last = hx_character_at(text, 0);
    size_t size = last.size;
    for (; size < text.size; size += last.size) {
        hx_character next = hx_character_at(text, size);
        if (breaks_between(last.code, next.code, &state))
            break;
        last = next;
    }
    return size;
}

/* The size of what is to be replaced at the start of `rest`, or 0. */
static size_t match_cluster(hx_map_scan *scan, hx_string rest, hx_string *replacement) {
    size_t single = hx_character_at(rest, 0).size;
    if (scan->position >= scan->cluster_end) {
        size_t size = cluster_size(rest);
        scan->cluster_end = scan->position + size;
        if (size > single && size <= MAX_CLUSTER_SIZE && look_up(scan->map, hx_substring(rest, 0, size), replacement))
            return size;
    }
    return look_up(scan->map, hx_substring(rest, 0, single), replacement) ? single : 0;
}

bool hx_map_scan_next(hx_map_scan *scan, size_t *start, hx_string *replacement) {
    while (scan->position < scan->text.size) {
        hx_string rest = hx_substring(scan->text, scan->position, scan->text.size);
        size_t size =
            scan->map->by_clusters ? match_cluster(scan, rest, replacement) : look_up(scan->map, rest, replacement);
        *start = scan->position;
        scan->position += size > 0 ? size : hx_character_at(rest, 0).size;
        if (size > 0)
            return true;
    }
    return false;
}
