#ifndef TESTS_SUPPORT_SAFETENSORS_FILE_H
#define TESTS_SUPPORT_SAFETENSORS_FILE_H

#include "base/text.h"

/* A safetensors file with this header, unpadded, and data bytes that count up from 0. */
hx_buffer safetensors_file(const char *header, size_t data_size);
/* Writes one that holds a single small tensor into a scratch folder, and returns the path. */
const char *safetensors_save(const char *folder, const char *name, const char *tensor_name);

#endif
