/* Usage: fuzz --fuzzer=NAME [--seeds=FOLDER] LIBFUZZER'S ARGUMENTS
 * Writes the seeds into the folder before libFuzzer starts. */
#include <stdio.h>
#include <string.h>

#include "base/os/file.h"
#include "fuzzer.h"

#define FOR_LIBFUZZER __attribute__((visibility("default")))
FOR_LIBFUZZER int LLVMFuzzerInitialize(int *count, char ***words);
FOR_LIBFUZZER int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
FOR_LIBFUZZER size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

static const fuzzer *chosen;
static fuzz_seeds seeds;

static const char *flag(char **words, const char *start) {
    for (; *words; words++)
        if (hx_string_starts_with(hx_string_of(*words), start))
            return *words + strlen(start);
    return "";
}

int LLVMFuzzerInitialize(int *count, char ***words) {
    (void)count;
    const char *folder = flag(*words, "--seeds=");
    chosen = fuzzer_named(flag(*words, "--fuzzer="));
    seeds = fuzzer_seeds(chosen);
    for (size_t i = 0; *folder && i < seeds.count; i++)
        CHECK(succeeds(hx_file_write_private(hx_arena_format(&seeds.arena, "%s/seed-%zu", folder, i),
                                             seeds.items[i].data, seeds.items[i].size)));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzzer_run(chosen, (hx_string){(const char *)data, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    if (seed % (memchr(data, 0, size) ? 2 : 5) == 0)
        return LLVMFuzzerMutate(data, size, capacity);
    uint64_t random = seed;
    hx_buffer input = {0};
    hx_buffer_append(&input, data, size);
    seeds_mutate(&seeds, &random, &input);
    size = HX_MIN(input.size, capacity);
    memcpy(data, hx_buffer_text(&input), size);
    hx_buffer_free(&input);
    return size;
}
