#include "support/safetensors_file.h"

#include <string.h>

#include "support/scratch.h"
#include "support/test.h"

hx_buffer safetensors_file(const char *header, size_t data_size) {
    hx_buffer file = {0};
    uint64_t header_size = strlen(header);
    hx_buffer_append(&file, &header_size, sizeof header_size);
    hx_buffer_append_text(&file, header);
    for (size_t i = 0; i < data_size; i++)
        hx_buffer_append_byte(&file, (char)i);
    assert_false(file.failed);
    return file;
}

const char *safetensors_save(const char *folder, const char *name, const char *tensor_name) {
    hx_buffer header = {0};
    hx_buffer_format(&header, "{\"%s\":{\"dtype\":\"F32\",\"shape\":[2],\"data_offsets\":[0,8]}}", tensor_name);
    hx_buffer file = safetensors_file(hx_buffer_text(&header), 8);
    const char *path = scratch_file(folder, name, file.data, file.size);
    hx_buffer_free(&header);
    hx_buffer_free(&file);
    return path;
}
