/* Classifies one row with a scikit-learn model saved by skl2onnx: forest MODEL.onnx 5.1 3.5 1.4 0.2 */
#include <stdio.h>
#include <stdlib.h>

#include "hearth.h"

enum { MOST_FEATURES = 256 };

static void check(hearth_error *error) {
    if (!error)
        return;
    fprintf(stderr, "%s\n", hearth_error_message(error));
    exit(1);
}

static void print_label(const hearth_tensor *labels, int64_t index) {
    if (labels->type == HEARTH_STRING)
        fputs(((const hearth_string *)labels->data)[index].data, stdout);
    else
        printf("%lld", (long long)((const int64_t *)labels->data)[index]);
}

int main(int argc, char **argv) {
    if (argc < 3 || argc - 2 > MOST_FEATURES) {
        fputs("usage: forest MODEL FEATURE...\n", stderr);
        return 2;
    }
    float features[MOST_FEATURES];
    for (int i = 2; i < argc; i++)
        features[i - 2] = strtof(argv[i], NULL);

    hearth_model *model;
    hearth_session *session;
    check(hearth_model_open(argv[1], NULL, &model));
    check(hearth_session_create(model, NULL, &session));

    const int64_t shape[] = {1, argc - 2};
    hearth_tensor row = {hearth_session_input(session, 0)->name, HEARTH_FLOAT32, 2, shape, features};
    hearth_tensor *outputs; /* the label, then the probabilities */
    check(hearth_session_run(session, &row, 1, NULL, 2, &outputs));

    print_label(&outputs[0], 0);
    const hearth_tensor *classes = hearth_session_output(session, 1)->labels;
    for (int64_t i = 0; classes && i < classes->shape[0]; i++) {
        fputs("\n  ", stdout);
        print_label(classes, i);
        printf(": %.3f", (double)((const float *)outputs[1].data)[i]);
    }
    putchar('\n');

    hearth_free(outputs);
    hearth_session_free(session);
    hearth_model_free(model);
    return 0;
}
