#ifndef HX_FORMATS_SAFETENSORS_H
#define HX_FORMATS_SAFETENSORS_H

#include "formats/tensor_index.h"

/* Adds the file's tensors to `tensors`; they point into `data`. `header_size` is everything before their data. A cut
 * file's error gives the expected and the actual size. */
hearth_error *hx_safetensors_read(const uint8_t *data, size_t size, hx_tensor_index *tensors, size_t *header_size);

#endif
