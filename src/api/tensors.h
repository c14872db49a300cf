/* Between the public tensors and ours. */
#ifndef HX_API_TENSORS_H
#define HX_API_TENSORS_H

#include "base/error.h"
#include "tensor/tensor.h"

/* Each gives 0 for a type that the other side lacks. */
hearth_type hx_public_type(hx_type type);
hx_type hx_private_type(hearth_type type);

/* Gives the tensor at an index, and its name. */
typedef hx_tensor hx_tensor_source(const void *context, size_t index, const char **name);
/* Copies the tensors with all that they point to into one block, for hx_free. */
hearth_error *hx_copy_tensors(hx_tensor_source *source, const void *context, size_t count, hearth_tensor **copies);

#endif
