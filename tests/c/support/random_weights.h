/* Random numbers in the forms that the engine takes. Free each with hx_free. */
#ifndef TESTS_SUPPORT_RANDOM_WEIGHTS_H
#define TESTS_SUPPORT_RANDOM_WEIGHTS_H

#include "tensor/type.h"

/* From -scale up to scale. */
float *random_floats(uint64_t *seed, size_t count, float scale);
/* As a file would store `count` weights of about that size. Every code of a quantised type occurs. */
void *random_weights(uint64_t *seed, hx_type type, size_t count, float scale);
/* For a 16-bit float, sets its value. */
size_t block_scale_count(hx_type type);
void set_block_scale(hx_type type, uint8_t *block, size_t index, float scale);

#endif
