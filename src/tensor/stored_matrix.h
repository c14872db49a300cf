/* A weight matrix [rows, columns] as a model's file holds it. No pointer needs to be aligned. */
#ifndef HX_TENSOR_STORED_MATRIX_H
#define HX_TENSOR_STORED_MATRIX_H

#include "base/text.h"
#include "tensor/shape.h"

/* Codes with their scales and zero points apart: value = scale * (code - zero) + offset. Each row has
 * ceil(columns / block) blocks, the last one padded. Codes and whole zero points are packed lowest bits first. */
typedef struct hx_code_planes {
    size_t bits;            /* 2 to 8; 0 for a matrix that is not stored this way */
    size_t block;           /* a power of two, at least 16 */
    bool is_signed;         /* codes and whole zero points are two's complement */
    hx_type scale_type;     /* U8 for MXFP4, whose codes are small floats */
    const uint8_t *scales;  /* [rows][blocks] */
    const uint8_t *offsets; /* optional, and like the scales. Then rows are whole blocks of 32 or more, with no zero */
    hx_type zero_type;      /* HX_U8 for packed codes, a float type, or HX_NO_TYPE for `zero` everywhere */
    const uint8_t *zeros;
    size_t zeros_per_row; /* at least `blocks`: some files pad each row to a whole byte */
    int zero;
    const uint8_t *column_blocks; /* optional I32 [columns], each in range: the block whose scale a column takes */
} hx_code_planes;

typedef struct hx_stored_matrix {
    const uint8_t *data; /* the rows in `type`'s encoding, or the codes */
    hx_type type;        /* HX_NO_TYPE with planes */
    bool transposed;     /* floats or bytes stored as [columns, rows] */
    hx_code_planes planes;
    size_t rows_before, rows_after; /* of a larger stored matrix, of which this is a part */
    /* Of I8 or U8 codes: each row's scale, and its zero less 128 for U8. Both are padded to a multiple of 16 rows, and
     * last as long as the graph. */
    const float *row_scales;
    const int16_t *row_zeros;
    size_t taps; /* of a convolution, else 0. A row is stored as [channels][taps] and wanted as [taps][channels]. */
} hx_stored_matrix;

enum { HX_STORED_RANGES = 3 };

/* The encoding that holds the matrix's values exactly; F32 for planes that no tuned kernel takes. */
hx_type hx_stored_matrix_type(const hx_stored_matrix *matrix, size_t columns);
/* Gives `count` rows in that encoding: where they lie, or else made in `buffer`. */
const void *hx_stored_rows(const hx_stored_matrix *matrix, hx_shape shape, size_t first, size_t count, void *buffer);
/* The large runs of bytes that are no longer needed once these rows and all before them have been read. */
void hx_stored_ranges(const hx_stored_matrix *matrix, hx_shape shape, size_t first, size_t count,
                      hx_string ranges[HX_STORED_RANGES]);

#endif
