/* What bindings.py compares with: for each line on stdin, streams TOKENS greedy tokens, and prints the seconds from the
 * first piece to the end. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <hearth.h>

static void must(hearth_error *error) {
    if (!error)
        return;
    (void)fprintf(stderr, "%s\n", hearth_error_message(error));
    exit(1);
}

static double now(void) {
    struct timespec time;
    (void)timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double decode_seconds(hearth_model *model, const int32_t *prompt, size_t count) {
    hearth_generator *generator;
    must(hearth_generator_create(model, NULL, &generator));
    must(hearth_generator_append(generator, prompt, count));
    must(hearth_generator_next(generator, NULL));
    double start = now();
    while (!hearth_generator_is_done(generator))
        must(hearth_generator_next(generator, NULL));
    hearth_generator_free(generator);
    return now() - start;
}

int main(int count, char **arguments) {
    static const char text[] = "Once upon a time";
    if (count != 5) {
        (void)fputs("usage: decode MODEL TOKENS THREADS PACK_CACHE\n", stderr);
        return 2;
    }
    hearth_options *options;
    must(hearth_options_create(&options));
    must(hearth_options_set_json(options, "{\"temperature\": 0, \"ignore_eos\": true, \"speculate\": false}"));
    must(hearth_options_set(options, "max_tokens", arguments[2]));
    must(hearth_options_set(options, "threads", arguments[3]));
    must(hearth_options_set(options, "pack_cache", arguments[4]));

    hearth_model *model;
    hearth_tokenizer *tokenizer;
    int32_t *prompt;
    size_t length;
    must(hearth_model_open(arguments[1], options, &model));
    must(hearth_model_tokenizer(model, &tokenizer));
    must(hearth_tokenizer_encode(tokenizer, text, strlen(text), HEARTH_ADD_SPECIAL, &prompt, &length));
    for (int letter; (letter = getchar()) != EOF;)
        if (letter == '\n' && (printf("%.9f\n", decode_seconds(model, prompt, length)) < 0 || fflush(stdout)))
            break;
    hearth_free(prompt);
    hearth_tokenizer_free(tokenizer);
    hearth_model_free(model);
    hearth_options_free(options);
    return 0;
}
