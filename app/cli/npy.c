#include "cli/npy.h"

#include <stdio.h>
#include <string.h>

/* The magic, the version and the text's size; then the text, padded so that the data is aligned. */
enum { PREFIX_SIZE = 10, HEADER_SIZE = 128 };

hearth_error *hx_npy_write_header(hx_new_file *file, size_t rows, size_t columns) {
    char header[HEADER_SIZE] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, HEADER_SIZE - PREFIX_SIZE, 0};
    char order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';
    int size = snprintf(header + PREFIX_SIZE, HEADER_SIZE - PREFIX_SIZE,
                        "{'descr': '%cf4', 'fortran_order': False, 'shape': (%zu, %zu), }", order, rows, columns);
    memset(header + PREFIX_SIZE + size, ' ', (size_t)(HEADER_SIZE - PREFIX_SIZE - size));
    header[HEADER_SIZE - 1] = '\n';
    return hx_new_file_write(file, header, sizeof header);
}
