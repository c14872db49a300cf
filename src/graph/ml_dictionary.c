#include "graph/ml_dictionary.h"

#include "base/memory.h"
#include "graph/ml_predictor.h"

/* A whole number has the same bytes whichever type it came in. */
typedef struct number_key {
    int64_t whole;
    double other;
} number_key;

static number_key key_of_number(const hx_tensor *keys, size_t index) {
    if (keys->type == HX_I64)
        return (number_key){((const int64_t *)keys->data)[index], 0};
    if (keys->type == HX_I16)
        return (number_key){((const int16_t *)keys->data)[index], 0};
    double number = hx_feature_at(keys, index);
    if (number >= -0x1p63 && number < 0x1p63 && number == (double)(int64_t)number)
        return (number_key){(int64_t)number, 0};
    return (number_key){0, isnan(number) ? NAN : number};
}

static hx_string key_at(const hx_tensor *keys, size_t index, number_key *number) {
    if (keys->type == HX_STRING)
        return ((const hx_string *)keys->data)[index];
    *number = key_of_number(keys, index);
    return (hx_string){(const char *)number, sizeof *number};
}

hearth_error *hx_dictionary_build(hx_arena *arena, const hx_tensor *keys, hx_dictionary *dictionary) {
    dictionary->of_strings = keys->type == HX_STRING;
    if (!hx_dictionary_takes(dictionary, keys->type))
        return hx_error(HEARTH_UNSUPPORTED, "its keys are %s; use strings, integers or floats",
                        hx_type_name(keys->type));
    size_t count = hx_shape_count(&keys->shape);
    number_key *numbers = hx_arena_alloc(arena, dictionary->of_strings ? 1 : count, sizeof *numbers);
    hx_map map = {0};
    bool fits = numbers && hx_map_reserve(&map, count);
    for (size_t i = 0; fits && i < count; i++)
        fits = hx_map_put(&map, key_at(keys, i, dictionary->of_strings ? numbers : numbers + i), (int32_t)i);
    fits = fits && hx_map_freeze(&map, arena, &dictionary->map);
    hx_map_free(&map);
    return fits ? NULL : hx_no_memory();
}

bool hx_dictionary_takes(const hx_dictionary *dictionary, hx_type type) {
    return dictionary->of_strings ? type == HX_STRING : hx_is_feature_type(type) || type == HX_I16;
}

int32_t hx_dictionary_find(const hx_dictionary *dictionary, const hx_tensor *keys, size_t index) {
    number_key number;
    return hx_map_get(&dictionary->map, key_at(keys, index, &number));
}
