/* Usage: dump_tensors MODEL NAME...   Writes the tensors' values to stdout as float32. */
#include <stdio.h>

#include "base/memory.h"
#include "formats/model_files.h"

static bool dump(const hx_stored_tensor *tensor) {
    size_t columns = tensor->shape.dims[tensor->shape.rank - 1];
    float *values = hx_alloc(2 * columns, sizeof *values);
    bool written = values;
    for (size_t row = 0; written && row * columns < hx_shape_count(&tensor->shape); row++) {
        hx_read_stored_row(tensor, row, values, values + columns);
        written = fwrite(values, sizeof *values, columns, stdout) == columns;
    }
    hx_free(values);
    return written;
}

int main(int argc, char **argv) {
    hx_model_files *files = NULL;
    hearth_error *error = argc > 2 ? hx_model_files_open(argv[1], HX_MAP, &files) : NULL;
    if (error)
        fprintf(stderr, "%s\n", hearth_error_message(error));
    bool done = files;
    for (int i = 2; done && i < argc; i++) {
        const hx_stored_tensor *tensor = hx_tensor_index_find(&files->tensors, argv[i]);
        done = tensor && tensor->type != HX_NO_TYPE && dump(tensor);
    }
    hearth_error_free(error);
    hx_model_files_free(files);
    return !done;
}
