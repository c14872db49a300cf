/* A fuzzer's seeds are written in seeds/NAME.txt, where these lines are special:
 *
 *     ==== TITLE     starts a seed. If the title ends in "also as bytes", a second one has its sketches drawn
 *     ==== :NAME     starts a part that is no seed
 *     <<<< :NAME     stands for that part
 *     ==== lines     starts a seed for each line that follows. In the part :line, <<<< stands for it */
#ifndef TESTS_FUZZ_SEEDS_H
#define TESTS_FUZZ_SEEDS_H

#include "input.h"

typedef struct fuzz_seeds {
    hx_string *items;
    size_t count, capacity;
    hx_buffer all; /* end to end, for mutations to borrow from */
    hx_arena arena;
} fuzz_seeds;

void seeds_read(fuzz_seeds *seeds, const char *fuzzer_name);
/* Frees the buffer. */
void seeds_add(fuzz_seeds *seeds, hx_buffer *seed);
void seeds_free(fuzz_seeds *seeds);

/* Changes the input in a few places, as `random` decides. It knows numbers, words, lines and brackets. */
void seeds_mutate(const fuzz_seeds *seeds, uint64_t *random, hx_buffer *input);

#endif
