/* Hands a whole ONNX file to the ONNX Runtime that `ort_library` names. */
#ifndef HX_DELEGATE_DELEGATE_H
#define HX_DELEGATE_DELEGATE_H

#include "delegate/entry.h"
#include "exec/executor.h"

/* Any number of threads may share one. */
typedef struct hx_delegate hx_delegate;

/* ONNX Runtime is given bytes and no path, and copies what it keeps. */
typedef struct hx_delegated_file {
    hx_string name, bytes;
} hx_delegated_file;

typedef struct hx_delegated_model {
    hx_string bytes;
    const hx_delegated_file *external;
    size_t external_count;
} hx_delegated_model;

/* `entry` is one of the `provider` list. Without a model it only starts the execution provider, and the delegate cannot
 * run. The error says why the entry cannot be used. */
hearth_error *hx_delegate_open(const hearth_options *options, hx_string entry, size_t threads,
                               const hx_delegated_model *model, hx_delegate **opened);
/* It has only a name, such as "ort:openvino", and is never freed. */
const hx_provider_class *hx_delegate_class(const hx_delegate *delegate);
/* Of the nodes after ONNX Runtime's first passes. Both are 0 where it does not tell, and for ort:cpu. */
typedef struct hx_delegate_placement {
    size_t taken, left; /* by the execution provider, and to ONNX Runtime's CPU */
} hx_delegate_placement;
hx_delegate_placement hx_delegate_placement_of(const hx_delegate *delegate);
/* An hx_whole_run, for a graph whose inputs and outputs have the names of the model's. */
hearth_error *hx_delegate_run(void *delegate, hx_execution *execution);
/* Takes NULL. */
void hx_delegate_free(hx_delegate *delegate);

/* Why no entry at all can be used, or NULL. */
hearth_error *hx_delegate_check_runtime(const hearth_options *options);
/* The entries that Hearth knows by name; NULL past the last. */
const char *hx_delegate_known_entry(size_t index);

#endif
