/* Continues a text, driving the loop by hand: generate MODEL TEXT [OPTIONS_JSON] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hearth.h"

static void check(hearth_error *error) {
    if (!error)
        return;
    fprintf(stderr, "%s\n", hearth_error_message(error));
    exit(1);
}

int main(int argc, char **argv) {
    if (argc != 3 && argc != 4) {
        fputs("usage: generate MODEL TEXT [OPTIONS_JSON]\n", stderr);
        return 2;
    }
    hearth_options *options;
    check(hearth_options_create(&options));
    check(hearth_options_set(options, "max_tokens", "64"));
    check(hearth_options_set_json(options, argc == 4 ? argv[3] : "{}"));

    hearth_model *model;
    hearth_tokenizer *tokenizer;
    hearth_generator *generator;
    check(hearth_model_open(argv[1], options, &model));
    check(hearth_model_tokenizer(model, &tokenizer));
    check(hearth_generator_create(model, options, &generator));

    int32_t *prompt;
    size_t count;
    check(hearth_tokenizer_encode(tokenizer, argv[2], strlen(argv[2]), HEARTH_ADD_SPECIAL, &prompt, &count));
    check(hearth_generator_append(generator, prompt, count));
    while (!hearth_generator_is_done(generator)) {
        int32_t token;
        check(hearth_generator_next(generator, &token));
        fputs(hearth_generator_text(generator, NULL), stdout);
        fflush(stdout);
    }
    putchar('\n');

    hearth_free(prompt);
    hearth_generator_free(generator);
    hearth_tokenizer_free(tokenizer);
    hearth_model_free(model);
    hearth_options_free(options);
    return 0;
}
