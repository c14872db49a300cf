#include "base/hash.h"

#include "base/cursor.h"
#include "base/memory.h"

/* Packs up to 8 bytes with loads of fixed size, which may overlap: a copy of variable size is far slower. */
static uint64_t last_word(const uint8_t *bytes, size_t size) {
    if (size >= 4)
        return hx_little_endian(bytes, 4) | hx_little_endian(bytes + size - 4, 4) << 32;
    return size ? (uint64_t)bytes[0] << 16 | (uint64_t)bytes[size / 2] << 8 | bytes[size - 1] : 0;
}

uint64_t hx_hash(const void *data, size_t size, uint64_t seed) {
    const uint8_t *bytes = data;
    uint64_t hash = hx_mix(seed + (size + 1) * (uint64_t)0x9E3779B97F4A7C15U);
    if (size >= 64) {
        /* Four independent chains keep the multiplier busy. */
        uint64_t a = hash, b = hash + 1, c = hash + 2, d = hash + 3;
        for (; size >= 32; bytes += 32, size -= 32) {
            a = hx_mix(a ^ hx_little_endian(bytes, 8));
            b = hx_mix(b ^ hx_little_endian(bytes + 8, 8));
            c = hx_mix(c ^ hx_little_endian(bytes + 16, 8));
            d = hx_mix(d ^ hx_little_endian(bytes + 24, 8));
        }
        hash = hx_mix(hx_mix(hx_mix(hx_mix(a) ^ b) ^ c) ^ d);
    }
    for (; size > 8; bytes += 8, size -= 8)
        hash = hx_mix(hash ^ hx_little_endian(bytes, 8));
    return hx_mix(hash ^ last_word(bytes, size));
}

typedef struct hx_map_slot {
    hx_string key;
    uint32_t hash; /* 0 in an empty slot */
    int32_t index;
} slot;

static uint32_t hash_key(hx_string key) {
    /* Its address differs from run to run, so a file cannot be filled with keys that collide. */
    static const char seed = 0;
    return (uint32_t)hx_hash(key.data, key.size, (uintptr_t)&seed) | 0x80000000U;
}

/* The slot that holds the key, or the empty one where it belongs. */
static slot *find_slot(const hx_map *map, hx_string key, uint32_t hash) {
    for (size_t at = hash;; at++) {
        slot *candidate = &map->slots[at & (map->capacity - 1)];
        if (candidate->hash == 0 || (candidate->hash == hash && hx_string_equal(candidate->key, key)))
            return candidate;
    }
}

static size_t room_in(size_t capacity) {
    return capacity / 4 * 3;
}

bool hx_map_reserve(hx_map *map, size_t count) {
    if (count <= room_in(map->capacity))
        return true;
    if (count > INT32_MAX / 2)
        return false;
    hx_map grown = {.count = map->count, .capacity = 16};
    while (room_in(grown.capacity) < count)
        grown.capacity *= 2;
    grown.slots = hx_alloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].hash)
            *find_slot(&grown, map->slots[i].key, map->slots[i].hash) = map->slots[i];
    hx_free(map->slots);
    *map = grown;
    return true;
}

bool hx_map_put(hx_map *map, hx_string key, int32_t index) {
    if (!hx_map_reserve(map, map->count + 1))
        return false;
    uint32_t hash = hash_key(key);
    slot *found = find_slot(map, key, hash);
    map->count += found->hash == 0;
    *found = (slot){key, hash, index};
    return true;
}

int32_t hx_map_get(const hx_map *map, hx_string key) {
    if (map->count == 0)
        return -1;
    const slot *found = find_slot(map, key, hash_key(key));
    return found->hash ? found->index : -1;
}

bool hx_map_freeze(const hx_map *map, hx_arena *arena, hx_map *frozen) {
    *frozen = (hx_map){0};
    if (map->count == 0)
        return true;
    slot *slots = hx_arena_copy(arena, map->slots, map->capacity, sizeof *slots);
    if (slots)
        *frozen = (hx_map){slots, map->count, map->capacity};
    return slots != NULL;
}

void hx_map_free(hx_map *map) {
    hx_free(map->slots);
    *map = (hx_map){0};
}
