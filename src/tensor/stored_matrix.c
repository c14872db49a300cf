#include "tensor/stored_matrix.h"

#include <string.h>

#include "base/memory.h"
#include "tensor/encoding.h"

hx_type hx_stored_matrix_type(const hx_stored_matrix *matrix, size_t columns) {
    const hx_code_planes *planes = &matrix->planes;
    if (!planes->bits)
        return matrix->taps && hx_type_is_float(matrix->type) ? HX_F32 : matrix->type;
    if (planes->scale_type == HX_U8)
        return HX_MXFP4;
    if (planes->offsets && planes->bits > 4)
        return HX_AFFINE8;
    if (planes->offsets && (planes->scale_type == HX_F32 || planes->block == HX_CODE_BLOCK))
        return planes->scale_type == HX_F16 ? HX_Q4_1 : HX_AFFINE4;
    if (planes->offsets)
        return planes->scale_type == HX_F16 ? HX_AFFINE4_F16 : HX_AFFINE4_BF16;
    if (columns % HX_CODE_BLOCK || planes->column_blocks || hx_type_is_float(planes->zero_type))
        return HX_F32;
    if (planes->bits == 8)
        return planes->block == 16 ? HX_INT8_ZERO_16 : HX_INT8_ZERO;
    if (planes->block == 16)
        return HX_INT4_ZERO_16;
    int middle = planes->is_signed ? 0 : 1 << (planes->bits - 1);
    return planes->zero_type == HX_NO_TYPE && planes->zero == middle ? HX_INT4 : HX_INT4_ZERO;
}

static size_t blocks_per_row(const hx_code_planes *planes, size_t columns) {
    return hx_divide_up(columns, planes->block);
}

static size_t row_bytes(const hx_stored_matrix *matrix, size_t columns) {
    const hx_code_planes *planes = &matrix->planes;
    return planes->bits ? blocks_per_row(planes, columns) * planes->block * planes->bits / 8
                        : hx_type_bytes(matrix->type, columns);
}

/* What makes a signed code an unsigned one, by exclusive or or by addition. */
static int sign_offset(const hx_code_planes *planes) {
    return planes->is_signed ? 1 << (planes->bits - 1) : 0;
}

static int code_at(const hx_code_planes *planes, const uint8_t *packed, size_t index) {
    size_t bit = index * planes->bits;
    int bytes = packed[bit / 8] | (bit % 8 + planes->bits > 8 ? packed[bit / 8 + 1] << 8 : 0);
    return (bytes >> bit % 8 & ((1 << planes->bits) - 1)) ^ sign_offset(planes);
}

static int whole_zero(const hx_code_planes *planes, size_t row, size_t block) {
    return planes->zero_type == HX_NO_TYPE ? planes->zero + sign_offset(planes)
                                           : code_at(planes, planes->zeros, row * planes->zeros_per_row + block);
}

static void decode_planes(const hx_code_planes *planes, const uint8_t *codes, size_t row, size_t columns,
                          float *values) {
    for (size_t column = 0; column < columns; column++) {
        uint32_t block = (uint32_t)(column / planes->block);
        if (planes->column_blocks)
            memcpy(&block, planes->column_blocks + sizeof block * column, sizeof block);
        float zero = hx_type_is_float(planes->zero_type)
                         ? hx_float_at(planes->zero_type, planes->zeros, row * planes->zeros_per_row + block)
                         : (float)(whole_zero(planes, row, block) - sign_offset(planes));
        float scale = hx_float_at(planes->scale_type, planes->scales, row * blocks_per_row(planes, columns) + block);
        values[column] = ((float)(code_at(planes, codes, column) - sign_offset(planes)) - zero) * scale;
    }
}

/* Moves the four bytes of `half` to the even bytes of a word, and their upper nibbles to the odd ones. */
static uint64_t spread_nibbles(uint32_t half) {
    uint64_t word = (half | (uint64_t)half << 16) & 0x0000FFFF0000FFFF;
    word = (word | word << 8) & 0x00FF00FF00FF00FF;
    return (word | word << 4) & 0x0F0F0F0F0F0F0F0F;
}

/* From neighbours sharing a byte, to codes 16 apart doing so. Nearly all of a model's bytes come this way. */
static void recode_nibbles(const uint8_t *packed, bool is_signed, uint8_t *target) {
    uint32_t quarters[4];
    memcpy(quarters, packed, sizeof quarters);
    for (size_t i = 0; i < 2; i++) {
        uint64_t word = spread_nibbles(quarters[i]) | spread_nibbles(quarters[i + 2]) << 4;
        word ^= is_signed ? 0x8888888888888888 : 0;
        memcpy(target + i * sizeof word, &word, sizeof word);
    }
}

/* `raise` is added to each code. */
static void recode_block(const hx_code_planes *planes, const uint8_t *packed, int raise, uint8_t *target) {
    if (planes->bits == 4) {
        recode_nibbles(packed, planes->is_signed, target);
        return;
    }
    uint8_t codes[HX_CODE_BLOCK];
    for (size_t i = 0; i < HX_CODE_BLOCK; i++)
        codes[i] = (uint8_t)(code_at(planes, packed, i) + raise);
    if (planes->bits > 4)
        memcpy(target, codes, sizeof codes);
    else
        for (size_t i = 0; i < HX_CODE_BLOCK / 2; i++)
            target[i] = (uint8_t)(codes[i] | codes[i + 16] << 4);
}

static uint8_t *recode_scale(const hx_code_planes *planes, const uint8_t *array, size_t index,
                             const hx_code_format *format, uint8_t *target) {
    size_t size = hx_scale_bytes(format);
    if (format->scale_type != HX_F32) {
        memcpy(target, array + index * size, size);
    } else {
        float scale = hx_float_at(planes->scale_type, array, index);
        memcpy(target, &scale, sizeof scale);
    }
    return target + size;
}

/* Into spans of [head][zeros][codes]. Codes widen to four or eight bits, and a block over a span repeats its scale. */
static void recode_planes(const hx_code_planes *planes, const uint8_t *codes, size_t row, size_t columns,
                          const hx_code_format *format, uint8_t *target) {
    int raise = format->has_zeros ? 0 : format->zero - whole_zero(planes, row, 0);
    size_t first_scale = row * blocks_per_row(planes, columns);
    for (size_t column = 0; column < columns;) {
        size_t block = column >> __builtin_ctzll(planes->block);
        for (size_t group = 0; group < format->groups; group++)
            target = recode_scale(planes, planes->scales, first_scale + block + group, format, target);
        if (format->has_offsets)
            target = recode_scale(planes, planes->offsets, first_scale + block, format, target);
        for (size_t group = 0; format->has_zeros && group < format->groups; group++)
            *target++ = (uint8_t)whole_zero(planes, row, block + group);
        for (size_t i = 0; i < format->span; i++, column += HX_CODE_BLOCK, target += HX_CODE_BLOCK / 8 * format->bits)
            recode_block(planes, codes + column * planes->bits / 8, raise, target);
    }
}

static void gather_transposed(const hx_stored_matrix *matrix, hx_shape shape, size_t first, size_t count,
                              uint8_t *rows) {
    size_t size = hx_type_bytes(matrix->type, 1), columns = shape.dims[1];
    for (size_t column = 0; column < columns; column++) {
        const uint8_t *source = matrix->data + (column * shape.dims[0] + first) * size;
        for (size_t row = 0; row < count; row++)
            if (size == 4)
                memcpy(rows + (row * columns + column) * 4, source + row * 4, 4);
            else
                memcpy(rows + (row * columns + column) * 2, source + row * 2, 2);
    }
}

static void put_taps_first(const hx_stored_matrix *matrix, const uint8_t *row, size_t columns, uint8_t *target) {
    hx_type type = matrix->type;
    for (size_t tap = 0, taps = matrix->taps; tap < taps; tap++)
        if (type == HX_F32)
            for (size_t i = tap; i < columns; i += taps, target += sizeof(float))
                memcpy(target, row + i * sizeof(float), sizeof(float));
        else if (hx_type_is_float(type))
            for (size_t i = tap; i < columns; i += taps, target += sizeof(float))
                memcpy(target, &(float){hx_float_at(type, row, i)}, sizeof(float));
        else
            for (size_t i = tap; i < columns; i += taps)
                *target++ = row[i];
}

static void widen_to_whole(const hx_stored_matrix *matrix, hx_shape *shape, size_t *first) {
    shape->dims[0] += matrix->rows_before + matrix->rows_after;
    *first += matrix->rows_before;
}

const void *hx_stored_rows(const hx_stored_matrix *matrix, hx_shape shape, size_t first, size_t count, void *buffer) {
    const hx_code_planes *planes = &matrix->planes;
    widen_to_whole(matrix, &shape, &first);
    size_t columns = shape.dims[1], stride = row_bytes(matrix, columns);
    hx_type type = hx_stored_matrix_type(matrix, columns);
    if (type == matrix->type && !matrix->transposed && matrix->taps <= 1)
        return matrix->data + first * stride;
    for (size_t row = 0; matrix->taps && row < count; row++)
        put_taps_first(matrix, matrix->data + (first + row) * stride, columns,
                       (uint8_t *)buffer + row * hx_type_bytes(type, columns));
    if (matrix->transposed)
        gather_transposed(matrix, shape, first, count, buffer);
    for (size_t row = first; planes->bits && row < first + count; row++) {
        void *target = (uint8_t *)buffer + (row - first) * hx_type_bytes(type, columns);
        if (type == HX_F32)
            decode_planes(planes, matrix->data + row * stride, row, columns, target);
        else
            recode_planes(planes, matrix->data + row * stride, row, columns, hx_code_format_of(type), target);
    }
    return buffer;
}

void hx_stored_ranges(const hx_stored_matrix *matrix, hx_shape shape, size_t first, size_t count,
                      hx_string ranges[HX_STORED_RANGES]) {
    const hx_code_planes *planes = &matrix->planes;
    widen_to_whole(matrix, &shape, &first);
    size_t stride = row_bytes(matrix, shape.dims[1]);
    ranges[0] = (hx_string){(const char *)matrix->data + first * stride, count * stride};
    ranges[1] = ranges[2] = (hx_string){NULL, 0};
    if (matrix->transposed) /* every row lies all over it */
        ranges[0] =
            (hx_string){(const char *)matrix->data, first + count == shape.dims[0] ? shape.dims[0] * stride : 0};
    if (planes->bits) {
        stride = hx_type_bytes(planes->scale_type, blocks_per_row(planes, shape.dims[1]));
        ranges[1] = (hx_string){(const char *)planes->scales + first * stride, count * stride};
        if (planes->offsets)
            ranges[2] = (hx_string){(const char *)planes->offsets + first * stride, count * stride};
    }
}
