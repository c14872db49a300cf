#ifndef HX_CLI_INFER_TENSOR_FILE_H
#define HX_CLI_INFER_TENSOR_FILE_H

#include "base/arena.h"

/* Reads NumPy's format, an ONNX TensorProto or JSON, told by content. JSON takes the port's type. The tensor lives in
 * the arena, or in `block`, which is then for hearth_free. */
hearth_error *hx_read_tensor_file(hx_arena *arena, const char *path, const hearth_port *port, hearth_tensor *tensor,
                                  hearth_tensor **block);

#endif
