/* Usage: fuzz_replay FUZZER [FILE...]
 * Runs the files, or else each seed and a fixed series of its mutations, of which one that fails is saved as
 * FUZZER.finding. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/os/file.h"
#include "fuzzer.h"

static hx_buffer input;
static char kept_name[64];

/* The sanitizers abort too. */
static void keep_input(int signal_number) {
    (void)signal_number;
    int file = open(kept_name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    _Exit(write(file, input.data, input.size) < 0 ? 2 : 1);
}

const char *asan_options(void) __asm__("__asan_default_options") __attribute__((visibility("default")));
const char *asan_options(void) {
    return "abort_on_error=1:allocator_may_return_null=1:malloc_context_size=2:quarantine_size_mb=16";
}

const char *ubsan_options(void) __asm__("__ubsan_default_options") __attribute__((visibility("default")));
const char *ubsan_options(void) {
    return "abort_on_error=1:print_stacktrace=1";
}

static bool run(const fuzzer *chosen) {
    return fuzzer_run(chosen, (hx_string){hx_buffer_text(&input), input.size});
}

static void start_from(hx_string seed) {
    hx_buffer_cut(&input, 0);
    hx_buffer_append(&input, seed.data, seed.size);
}

static bool replay_seeds(const fuzzer *chosen) {
    fuzz_seeds seeds = fuzzer_seeds(chosen);
    size_t refused = 0, sound_mutations = 0;
    for (size_t i = 0; i < seeds.count; i++) {
        start_from(seeds.items[i]);
        if (!run(chosen)) {
            fprintf(stderr, "this seed is refused: %s\n%.300s\n", last_refusal(), input.data);
            refused++;
        }
    }
    for (size_t i = 0; !refused && i < seeds.count * chosen->replayed_mutations; i++) {
        uint64_t random = i;
        start_from(seeds.items[i % seeds.count]);
        seeds_mutate(&seeds, &random, &input);
        sound_mutations += run(chosen);
    }
    printf("%zu seeds, %zu mutations of each, of which %zu ran to the end\n", seeds.count, chosen->replayed_mutations,
           sound_mutations);
    seeds_free(&seeds);
    return !refused;
}

int main(int count, char **words) {
    const fuzzer *chosen = fuzzer_named(count > 1 ? words[1] : "");
    snprintf(kept_name, sizeof kept_name, "./%s.finding", chosen->name);
    if (count == 2)
        signal(SIGABRT, keep_input);
    bool has_passed = count > 2 || replay_seeds(chosen);
    for (int i = 2; i < count; i++) {
        hx_buffer_cut(&input, 0);
        CHECK(succeeds(hx_file_read(words[i], SIZE_MAX / 2, &input)));
        printf("%s: %s\n", words[i], run(chosen) ? "ran to the end" : last_refusal());
        fflush(stdout);
    }
    hx_buffer_free(&input);
    return !has_passed;
}
