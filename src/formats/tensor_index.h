/* The tensors of a model's files, by name. A zeroed index is empty and ready. */
#ifndef HX_FORMATS_TENSOR_INDEX_H
#define HX_FORMATS_TENSOR_INDEX_H

#include "base/arena.h"
#include "base/hash.h"
#include "tensor/stored_matrix.h"

typedef struct hx_stored_tensor {
    const char *name;
    hx_type type;          /* HX_NO_TYPE for one that Hearth cannot compute with */
    const char *type_name; /* as the file's format calls it */
    hx_shape shape;
    const uint8_t *data; /* inside the file's bytes, and not aligned */
    size_t size;
    /* Of a quantised MLX matrix. Then `data` is only its codes, which hx_stored_rows turns into `type`. */
    hx_code_planes planes;
    bool is_plane; /* it holds the scales or offsets of such a matrix */
} hx_stored_tensor;

typedef struct hx_tensor_index {
    hx_stored_tensor *tensors;
    size_t count, capacity;
    hx_map by_name;
    hx_arena arena; /* the names */
} hx_tensor_index;

/* Takes the name from `name`. A repeated one is HEARTH_DAMAGED. */
hearth_error *hx_tensor_index_add(hx_tensor_index *index, hx_string name, hx_stored_tensor tensor);
/* NULL when absent. */
const hx_stored_tensor *hx_tensor_index_find(const hx_tensor_index *index, const char *name);
void hx_tensor_index_free(hx_tensor_index *index);

/* The tensor as rows of its last dimension. */
hx_stored_matrix hx_as_stored_matrix(const hx_stored_tensor *tensor);
/* One such row of a float or quantised tensor. `scratch` has room for as many floats as `values`. */
void hx_read_stored_row(const hx_stored_tensor *tensor, size_t row, float *values, void *scratch);

/* For the readers. */

/* The type that Hearth calls as the file does; HX_NO_TYPE if it has none. */
hx_type hx_stored_type(const char *type_name);
/* The size of a tensor in blocks of this many values and bytes. False if it overflows, or a block is left unfilled. */
bool hx_stored_size(const hx_shape *shape, size_t block_values, size_t block_bytes, size_t *size);

#endif
