#include "support/damage.h"

#include <string.h>

#include "base/memory.h"
#include "support/test.h"

static char *exact_copy(const char *data, size_t size) {
    char *copy = hx_alloc(size, 1);
    assert_non_null(copy);
    return memcpy(copy, data, size);
}

void for_each_cut(hx_string sound, damage_check *check) {
    for (size_t size = 0; size < sound.size; size++) {
        char *copy = exact_copy(sound.data, size);
        check((hx_string){copy, size});
        hx_free(copy);
    }
}

void for_each_mutation(hx_string sound, size_t span, size_t rounds, damage_check *check) {
    static const uint8_t edges[] = {0, 1, 8, 9, '"', '9', '\\', 0x7F, 0x80, 0xFF};
    char *copy = exact_copy(sound.data, sound.size);
    for (size_t at = 0; at < span; at++) {
        for (size_t i = 0; i < HX_COUNT(edges); i++) {
            copy[at] = (char)edges[i];
            check((hx_string){copy, sound.size});
        }
        copy[at] = sound.data[at];
    }
    uint64_t seed = 1;
    for (size_t round = 0; round < rounds; round++) {
        memcpy(copy, sound.data, sound.size);
        for (size_t changes = 1 + random_below(&seed, 4); changes > 0; changes--) {
            /* A byte from elsewhere in the input is more often meaningful than a random one. */
            uint64_t byte = round % 2 ? random_bits(&seed) : (uint8_t)sound.data[random_below(&seed, span)];
            copy[random_below(&seed, span)] = (char)byte;
        }
        check((hx_string){copy, sound.size});
    }
    hx_free(copy);
}
