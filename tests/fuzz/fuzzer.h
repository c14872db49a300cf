/* What a fuzzer is, and what it may use. See docs/fuzzing.md. */
#ifndef TESTS_FUZZ_FUZZER_H
#define TESTS_FUZZ_FUZZER_H

#include "base/json.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "seeds.h"

typedef struct fuzzer {
    const char *name;
    /* True if the input was sound enough to get to the end, as every seed must be. */
    bool (*run)(const fuzz_input *input);
    size_t replayed_mutations; /* of each seed */
    /* May be NULL. */
    void (*derive_seeds)(fuzz_seeds *seeds);
} fuzzer;

extern const fuzzer caches_fuzzer, constraint_fuzzer, files_fuzzer, json_fuzzer, model_fuzzer, onnx_fuzzer,
    remote_fuzzer, server_fuzzer, template_fuzzer, tokenizer_fuzzer;

/* Each ends the program if the name is unknown, or a check fails. */
const fuzzer *fuzzer_named(const char *name);
fuzz_seeds fuzzer_seeds(const fuzzer *chosen);
bool fuzzer_run(const fuzzer *chosen, hx_string bytes);

_Noreturn void fail_check(const char *condition, const char *file, int line);
#define CHECK(condition) ((condition) ? (void)0 : fail_check(#condition, __FILE__, __LINE__))

/* Checks and frees the error, if there is one. */
bool succeeds(hearth_error *error);
/* The message of the last error. */
const char *last_refusal(void);

/* In the input's arena; NULL if it is no JSON. */
const hx_json *parsed(const fuzz_input *input, hx_string text);

/* Counts the iterations of the graphs' loops from 0 again. */
void reset_iterations(void);

#endif
