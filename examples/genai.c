/* The loop that ONNX Runtime GenAI's users know, with tokenizer, generator and text stream: genai FOLDER PROMPT */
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

static void print_token(hearth_text_stream *stream, int32_t token) {
    const char *text;
    check(hearth_text_stream_push(stream, token, &text, NULL));
    fputs(text, stdout);
    fflush(stdout);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: genai FOLDER PROMPT\n", stderr);
        return 2;
    }
    hearth_model *model;
    hearth_tokenizer *tokenizer;
    hearth_text_stream *stream;
    hearth_options *search;
    hearth_generator *generator;
    check(hearth_model_open(argv[1], NULL, &model));
    check(hearth_model_tokenizer(model, &tokenizer));
    check(hearth_text_stream_create(tokenizer, 0, &stream));
    check(hearth_options_create(&search));
    check(hearth_options_set(search, "max_tokens", "64"));
    check(hearth_generator_create(model, search, &generator));

    int32_t *prompt;
    size_t count;
    check(hearth_tokenizer_encode(tokenizer, argv[2], strlen(argv[2]), HEARTH_PARSE_SPECIAL, &prompt, &count));
    check(hearth_generator_append(generator, prompt, count));
    while (!hearth_generator_is_done(generator)) {
        int32_t token;
        check(hearth_generator_next(generator, &token));
        print_token(stream, token);
    }
    print_token(stream, HEARTH_NO_TOKEN);
    putchar('\n');

    hearth_free(prompt);
    hearth_generator_free(generator);
    hearth_options_free(search);
    hearth_text_stream_free(stream);
    hearth_tokenizer_free(tokenizer);
    hearth_model_free(model);
    return 0;
}
