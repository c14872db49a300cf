#include "tensor/stored_matrix.h"

hx_type hx_stored_matrix_type(const hx_stored_matrix *matrix, size_t columns) {
    const hx_code_planes *planes = &matrix->planes;
    if (!planes->bits)
        return matrix->type;
    if (columns % 32 || planes->column_blocks || hx_type_is_float(planes->zero_type))
        return HX_F32;
    if (planes->bits == 8)
        return planes->block == 16 ? HX_INT8_ZERO_16 : HX_INT8_ZERO;
    if (planes->block == 16)
        return HX_INT4_ZERO_16;
    int middle = planes->is_signed ? 0 : 1 << (planes->bits - 1);
    return planes->zero_type == HX_NO_TYPE && planes->zero == middle ? HX_INT4 : HX_INT4_ZERO;
}
