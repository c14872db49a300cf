#include "models/onnx/importer.h"

const hx_onnx_operator hx_onnx_tensor_operators[] = {{0}};
