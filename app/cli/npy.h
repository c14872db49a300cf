/* NumPy's file format. */
#ifndef HX_CLI_NPY_H
#define HX_CLI_NPY_H

#include "base/os/file.h"

/* Starts a float32 matrix, whose rows the caller then writes as they lie in memory. */
hearth_error *hx_npy_write_header(hx_new_file *file, size_t rows, size_t columns);

#endif
