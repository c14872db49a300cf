#ifndef HX_BASE_HASH_H
#define HX_BASE_HASH_H

#include "base/arena.h"
#include "base/text.h"

/* Quick, the same on every machine, and not cryptographic. Chain calls through `seed`. */
uint64_t hx_hash(const void *data, size_t size, uint64_t seed);

/* A one-to-one scramble of 64 bits. */
static inline uint64_t hx_mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9U;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBU;
    return x ^ (x >> 31);
}

/* From borrowed strings to indices. A zeroed map is empty and ready. */
typedef struct hx_map {
    struct hx_map_slot *slots;
    size_t count, capacity;
} hx_map;

/* Each is false when memory runs out. Putting a key again replaces its index. */
bool hx_map_reserve(hx_map *map, size_t count);
bool hx_map_put(hx_map *map, hx_string key, int32_t index);
/* -1 when absent. */
int32_t hx_map_get(const hx_map *map, hx_string key);
/* A copy for look-ups alone, which is freed with the arena. False when memory runs out. */
bool hx_map_freeze(const hx_map *map, hx_arena *arena, hx_map *frozen);
void hx_map_free(hx_map *map);

#endif
