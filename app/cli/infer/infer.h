/* The two ways in which `hearth infer` feeds a session. */
#ifndef HX_CLI_INFER_INFER_H
#define HX_CLI_INFER_INFER_H

#include "cli/command.h"

typedef struct hx_inference {
    hx_call *call;
    hearth_session *session;
    size_t input_count, output_count;
    const char *const **labels; /* for each output its port's labels as texts, or NULL */
} hx_inference;

/* An output's labels, if it has one for each item of its last dimension. */
const char *const *hx_output_labels(const hx_inference *inference, size_t index, const hearth_tensor *output);

hearth_error *hx_infer_tensors(const hx_inference *inference);
hearth_error *hx_infer_table(const hx_inference *inference);

#endif
