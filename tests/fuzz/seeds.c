#include "seeds.h"

#include <string.h>

#include "base/hash.h"
#include "base/os/file.h"
#include "fuzzer.h"

typedef struct seed_file {
    fuzz_seeds *seeds;
    hx_map by_name;
    hx_string parts[32];
    size_t part_count;
} seed_file;

void seeds_add(fuzz_seeds *seeds, hx_buffer *seed) {
    CHECK(!seed->failed && HX_RESERVE(seeds->items, seeds->capacity, seeds->count + 1));
    seeds->items[seeds->count++] = (hx_string){hx_arena_strndup(&seeds->arena, seed->data, seed->size), seed->size};
    if (hx_is_utf8(seeds->items[seeds->count - 1]))
        hx_buffer_format(&seeds->all, "%s\n", hx_buffer_text(seed));
    hx_buffer_free(seed);
}

void seeds_free(fuzz_seeds *seeds) {
    hx_free(seeds->items);
    hx_buffer_free(&seeds->all);
    hx_arena_free(&seeds->arena);
}

static hx_string part_named(const seed_file *file, hx_string name) {
    int32_t index = hx_map_get(&file->by_name, name);
    CHECK(index >= 0);
    return file->parts[index];
}

static void expand(const seed_file *file, hx_string text, hx_string own_line, hx_buffer *seed) {
    while (text.size) {
        hx_string line = hx_string_split(&text, '\n');
        if (hx_string_starts_with(line, "<<<< ")) {
            hx_string_split(&line, ' ');
            expand(file, part_named(file, line), own_line, seed);
            continue;
        }
        line = hx_string_is(line, "<<<<") ? own_line : line;
        hx_buffer_format(seed, "%s%.*s", seed->size ? "\n" : "", (int)line.size, line.data);
    }
}

static void add_as_bytes(fuzz_seeds *seeds, hx_string sketched) {
    hx_arena arena = {0};
    fuzz_input input = input_open(&arena, sketched);
    hx_buffer seed = {0};
    for (size_t i = 0; i < input.count; i++) {
        hx_buffer_format(&seed, "%s--- %s\n", i ? "\n" : "", input.files[i].name);
        hx_buffer_append(&seed, input.files[i].content.data, input.files[i].content.size);
    }
    input_close(&input);
    seeds_add(seeds, &seed);
}

static void add_expanded(const seed_file *file, hx_string title, hx_string text, hx_string own_line) {
    hx_buffer seed = {0};
    expand(file, text, own_line, &seed);
    seeds_add(file->seeds, &seed);
    if (hx_string_ends_with(title, "also as bytes"))
        add_as_bytes(file->seeds, file->seeds->items[file->seeds->count - 1]);
}

static void read_entry(seed_file *file, hx_string title, hx_string text) {
    if (hx_string_starts_with(title, ":")) {
        CHECK(file->part_count < HX_COUNT(file->parts) && hx_map_put(&file->by_name, title, (int32_t)file->part_count));
        file->parts[file->part_count++] = text;
    } else if (hx_string_starts_with(title, "lines")) {
        while (text.size)
            add_expanded(file, title, part_named(file, hx_string_of(":line")), hx_string_split(&text, '\n'));
    } else {
        add_expanded(file, title, text, hx_string_of(""));
    }
}

void seeds_read(fuzz_seeds *seeds, const char *fuzzer_name) {
    hx_buffer content = {0};
    seed_file file = {.seeds = seeds};
    CHECK(succeeds(hx_file_read(hx_arena_format(&seeds->arena, SEEDS "/%s.txt", fuzzer_name), 1 << 20, &content)));
    for (hx_string rest = {content.data, content.size}; rest.size;) {
        hx_string_split(&rest, ' ');
        hx_string title = hx_string_split(&rest, '\n');
        size_t size = HX_MIN(hx_string_find(rest, hx_string_of("\n==== ")), rest.size - 1) + 1;
        read_entry(&file, title, (hx_string){rest.data, size});
        rest = (hx_string){rest.data + size, rest.size - size};
    }
    hx_map_free(&file.by_name);
    hx_buffer_free(&content);
}
