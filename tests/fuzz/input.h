/* An input is a few files in one: each starts after a line "--- NAME". What comes before the first has the name "". A
 * file named NAME.sketch becomes NAME: see sketch.h. */
#ifndef TESTS_FUZZ_INPUT_H
#define TESTS_FUZZ_INPUT_H

#include "base/arena.h"
#include "base/text.h"

enum { MOST_INPUT_FILES = 16 };

typedef struct fuzz_file {
    const char *name;
    hx_string content; /* nothing may be read after it, not even a NUL */
} fuzz_file;

typedef struct fuzz_input {
    hx_arena *arena;
    fuzz_file files[MOST_INPUT_FILES];
    size_t count;
} fuzz_input;

/* Takes the arena over. */
fuzz_input input_open(hx_arena *arena, hx_string bytes);
/* Removes what input_save wrote, too. */
void input_close(const fuzz_input *input);

bool input_has(const fuzz_input *input, const char *name);
/* Each is empty if there is no such file. */
hx_string input_bytes(const fuzz_input *input, const char *name);
const char *input_text(const fuzz_input *input, const char *name);

/* Writes the files into a scratch folder, and returns its path. */
const char *input_save(const fuzz_input *input);
/* Of a name in that folder. */
const char *input_path(const fuzz_input *input, const char *name);

#endif
