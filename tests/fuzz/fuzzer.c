#include "fuzzer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char refusal[512];

const fuzzer *fuzzer_named(const char *name) {
    static const fuzzer *const all[] = {&caches_fuzzer,   &constraint_fuzzer, &files_fuzzer,  &json_fuzzer,
                                        &model_fuzzer,    &onnx_fuzzer,       &remote_fuzzer, &server_fuzzer,
                                        &template_fuzzer, &tokenizer_fuzzer};
    for (size_t i = 0; i < HX_COUNT(all); i++)
        if (strcmp(name, all[i]->name) == 0)
            return all[i];
    fprintf(stderr, "no fuzzer is named \"%s\"\n", name);
    exit(2);
}

fuzz_seeds fuzzer_seeds(const fuzzer *chosen) {
    fuzz_seeds seeds = {0};
    seeds_read(&seeds, chosen->name);
    if (chosen->derive_seeds)
        chosen->derive_seeds(&seeds);
    return seeds;
}

bool fuzzer_run(const fuzzer *chosen, hx_string bytes) {
    hx_arena arena = {0};
    fuzz_input input = input_open(&arena, bytes);
    reset_iterations();
    bool is_sound = chosen->run(&input);
    input_close(&input);
    return is_sound;
}

void fail_check(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: failed: %s\nthe last error was: %s\n", file, line, condition, refusal);
    abort();
}

bool succeeds(hearth_error *error) {
    if (!error)
        return true;
    hx_string message = hx_string_of(hearth_error_message(error));
    snprintf(refusal, sizeof refusal, "%s", message.data);
    CHECK(hearth_error_status(error) != HEARTH_OK && message.size && hx_is_utf8(message));
    hearth_error_free(error);
    return false;
}

const char *last_refusal(void) {
    return refusal;
}

const hx_json *parsed(const fuzz_input *input, hx_string text) {
    const hx_json *root;
    return succeeds(hx_json_parse(input->arena, text.data, text.size, &root)) ? root : NULL;
}
