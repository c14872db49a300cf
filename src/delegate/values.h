/* Tensors into ONNX Runtime and back. */
#ifndef HX_DELEGATE_VALUES_H
#define HX_DELEGATE_VALUES_H

#include "delegate/runtime.h"

/* Numbers are borrowed, and strings copied. Release the value after a failure too. */
hearth_error *hx_ort_value_of(const hx_delegate *delegate, const hx_tensor *tensor, OrtValue **value);
/* Copies it into the execution's memory. */
hearth_error *hx_ort_read_value(const hx_ort *ort, OrtValue *value, hx_execution *execution, hx_value_id output);

#endif
