/* NumPy's file format. */
#ifndef HX_CLI_NPY_H
#define HX_CLI_NPY_H

#include "base/os/file.h"

/* Starts a float32 matrix, whose rows the caller then writes as they lie in memory. */
hearth_error *hx_npy_write_header(hx_new_file *file, size_t rows, size_t columns);
/* Corrects the header once the rows are counted. */
hearth_error *hx_npy_rewrite_header(hx_new_file *file, size_t rows, size_t columns);

/* Strings are saved as Unicode, and bfloat16, which NumPy lacks, as float32. */
hearth_error *hx_npy_save(const char *path, const hearth_tensor *tensor);

bool hx_is_npy(hx_string bytes);
/* Fills in all but the name, in the arena. Untyped elements of two bytes are taken for bfloat16. */
hearth_error *hx_npy_parse(hx_arena *arena, hx_string bytes, hearth_tensor *tensor);

#endif
