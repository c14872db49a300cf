#include "support/test.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

void fail_with_error(hearth_error *error, const char *file, int line) {
    print_error("unexpected %s: %s\n", hearth_error_code(error), hearth_error_message(error));
    hearth_error_free(error);
    _fail(file, line);
    abort();
}

void check_error(hearth_error *error, hearth_status status, const char *words, const char *file, int line) {
    if (!error) {
        print_error("succeeded, but should fail with \"%s\"\n", words);
        _fail(file, line);
    } else if (hearth_error_status(error) != status || !strstr(hearth_error_message(error), words)) {
        print_error("expected status %d with \"%s\"\n", status, words);
        fail_with_error(error, file, line);
    }
    hearth_error_free(error);
}

uint64_t random_bits(uint64_t *seed) {
    *seed += 0x9E3779B97F4A7C15U;
    return hx_mix(*seed);
}

size_t random_below(uint64_t *seed, size_t limit) {
    return (size_t)(random_bits(seed) % limit);
}

float random_float(uint64_t *seed) {
    return (float)(random_bits(seed) >> 40) / (float)(1 << 23) - 1.0F;
}
