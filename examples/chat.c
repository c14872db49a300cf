/* Streams the answer to one question: chat MODEL QUESTION */
#include <stdio.h>

#include "hearth.h"

static bool print_piece(const char *text, size_t size, void *file) {
    return fwrite(text, 1, size, file) == size && fflush(file) == 0;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: chat MODEL QUESTION\n", stderr);
        return 2;
    }
    hearth_message messages[] = {{"user", argv[2]}};
    hearth_model *model;
    hearth_error *error = hearth_model_open(argv[1], NULL, &model);
    if (!error)
        error = hearth_chat(model, messages, 1, NULL, print_piece, stdout);
    hearth_model_free(model);
    if (error) {
        fprintf(stderr, "%s\n", hearth_error_message(error));
        hearth_error_free(error);
        return 1;
    }
    putchar('\n');
    return 0;
}
