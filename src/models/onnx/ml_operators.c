#include "models/onnx/importer.h"

const hx_onnx_operator hx_onnx_ml_operators[] = {{0}};
