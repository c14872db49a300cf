#include "models/onnx/importer.h"

const hx_onnx_operator hx_onnx_contrib_operators[] = {{0}};
