/* A sketch is a binary file written as words, so that a seed can be read, and a mutation keeps lengths and offsets
 * right. Any text is a sketch of something. The file's extension says of what:
 *
 *     .onnx                        see sketch_onnx.c
 *     .gguf, .safetensors, .pb...  see sketch_files.c
 *
 * In a word, %20 stands for the byte 0x20. A tensor is a word such as F32[2,3], which has random values, or I64[4]:1,2,
 * in which those repeat. */
#ifndef TESTS_FUZZ_SKETCH_H
#define TESTS_FUZZ_SKETCH_H

#include "base/arena.h"
#include "base/text.h"
#include "tensor/shape.h"

#define SKETCH_SUFFIX ".sketch"

hx_buffer sketch_draw(hx_arena *arena, hx_string file_name, hx_string sketch);
/* Appends the sketch of a sound GGUF file, in which the weights are random. */
void sketch_of_gguf(hx_string file, hx_buffer *sketch);

/* ---- For the kinds of sketch ---- */

typedef struct sketch_reader {
    hx_arena *arena;
    hx_string rest;
    size_t depth, name_count;
    size_t data_size; /* of the tensors so far */
    uint64_t random;
} sketch_reader;

typedef struct sketch_tensor {
    hx_type type;
    hx_shape shape;
    hx_string sizes; /* as written */
    hx_string data;  /* empty if it would be large. Of strings, an array of `const char *` */
} sketch_tensor;

enum { DEEPEST_SKETCH = 70 };

/* Empty at the end of a statement, which is that of a line, a ';' or a '}'. */
hx_string sketch_word(sketch_reader *in);
/* Steps over the ends of statements. False at the end of the text, or after a '}'. */
bool sketch_has_statement(sketch_reader *in);
/* Unescaped, and with a NUL at its end. */
hx_string sketch_text(sketch_reader *in, hx_string word);
/* Anything else is 0. */
int64_t sketch_int(hx_string word);
double sketch_real(hx_string word);
/* Whether it starts as a number does, and whether it has no fraction either. */
bool sketch_is_number(hx_string word);
bool sketch_is_whole(hx_string word);
bool sketch_read_tensor(sketch_reader *in, hx_string word, sketch_tensor *tensor);

hx_buffer sketch_onnx(sketch_reader *in);

#endif
