#include "providers/cpu/tensor/lane.h"

#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "graph/tensor_geometry.h"
#include "tensor/half.h"

/* `expression` makes an element of `to` from `x`, an element of `from`. */
#define EACH(to_type, from_type, expression)                                      \
    for (size_t i = 0; i < count; i++) {                                          \
        from_type x = *(const from_type *)(from.data + (ptrdiff_t)i * from.step); \
        *(to_type *)(to.data + (ptrdiff_t)i * to.step) = (to_type)(expression);   \
    }

/* With constant steps, which compilers vectorise. */
#define EACH_DENSE(to_type, from_type) \
    for (size_t i = 0; i < count; i++) \
    ((to_type *)to.data)[i] = (to_type)((const from_type *)from.data)[i]

#define INTEGER_TYPES(X)                     \
    X(HX_I8, int8_t, INT8_MIN, INT8_MAX)     \
    X(HX_I16, int16_t, INT16_MIN, INT16_MAX) \
    X(HX_I32, int32_t, INT32_MIN, INT32_MAX) \
    X(HX_I64, int64_t, INT64_MIN, INT64_MAX) \
    X(HX_U8, uint8_t, 0, UINT8_MAX)          \
    X(HX_U16, uint16_t, 0, UINT16_MAX)       \
    X(HX_U32, uint32_t, 0, UINT32_MAX)       \
    X(HX_U64, uint64_t, 0, UINT64_MAX)

/* Rounds to nearest, ties to even. */
static uint16_t to_bf16(float value) {
    uint32_t bits = hx_float_bits(value);
    return (uint16_t)(isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

static bool is_dense(hx_lane lane) {
    return lane.step == (ptrdiff_t)hx_element_size(lane.type);
}

static void to_doubles(hx_lane to, hx_lane from, size_t count) {
    switch (from.type) {
#define CASE(name, type, least, most) \
    case name:                        \
        EACH(double, type, x) break;
        INTEGER_TYPES(CASE)
#undef CASE
    case HX_BOOL:
        EACH(double, uint8_t, x != 0) break;
    case HX_F16:
        EACH(double, uint16_t, hx_f16_to_float(x)) break;
    case HX_BF16:
        EACH(double, uint16_t, hx_bf16_to_float(x)) break;
    default:
        if (is_dense(to) && is_dense(from))
            EACH_DENSE(double, float);
        else
            EACH(double, float, x)
    }
}

static void from_doubles(hx_lane to, hx_lane from, size_t count) {
    switch (to.type) {
#define CASE(name, type, least, most)                                                                              \
    case name:                                                                                                     \
        EACH(type, double, isnan(x) ? 0 : x <= (double)(least) ? (least) : x >= (double)(most) ? (most) : (type)x) \
        break;
        INTEGER_TYPES(CASE)
#undef CASE
    case HX_BOOL:
        EACH(uint8_t, double, x != 0) break;
    case HX_F16:
        EACH(uint16_t, double, hx_float_to_f16((float)x)) break;
    case HX_BF16:
        EACH(uint16_t, double, to_bf16((float)x)) break;
    default:
        if (is_dense(to) && is_dense(from))
            EACH_DENSE(float, double);
        else
            EACH(float, double, x)
    }
}

static void to_integers(hx_lane to, hx_lane from, size_t count) {
    switch (from.type) {
#define CASE(name, type, least, most) \
    case name:                        \
        EACH(int64_t, type, x) break;
        INTEGER_TYPES(CASE)
#undef CASE
    default:
        EACH(int64_t, uint8_t, x != 0)
    }
}

static void from_integers(hx_lane to, hx_lane from, size_t count) {
    switch (to.type) {
#define CASE(name, type, least, most) \
    case name:                        \
        EACH(type, int64_t, x) break;
        INTEGER_TYPES(CASE)
#undef CASE
    default:
        EACH(uint8_t, int64_t, x != 0)
    }
}

static inline __attribute__((always_inline)) void move_sized(hx_lane to, hx_lane from, size_t count, size_t size) {
    if (from.step == 0 && to.step == (ptrdiff_t)size) {
        uint8_t element[sizeof(hx_string)];
        memcpy(element, from.data, size);
        for (size_t i = 0; i < count; i++)
            memcpy(to.data + i * size, element, size);
        return;
    }
    for (size_t i = 0; i < count; i++)
        memcpy(to.data + (ptrdiff_t)i * to.step, from.data + (ptrdiff_t)i * from.step, size);
}

static void move(hx_lane to, hx_lane from, size_t count) {
    size_t size = hx_element_size(to.type);
    if (to.step == (ptrdiff_t)size && from.step == to.step)
        memcpy(to.data, from.data, count * size);
    else if (size == 1)
        move_sized(to, from, count, 1);
    else if (size == 2)
        move_sized(to, from, count, 2);
    else if (size == 4)
        move_sized(to, from, count, 4);
    else if (size == 8)
        move_sized(to, from, count, 8);
    else
        move_sized(to, from, count, sizeof(hx_string));
}

static void convert(hx_lane to, hx_lane from, size_t count) {
    bool whole = !hx_type_is_real(to.type) && !hx_type_is_real(from.type);
    hx_type wide = whole ? HX_I64 : HX_F64;
    void (*widen)(hx_lane, hx_lane, size_t) = whole ? to_integers : to_doubles;
    void (*narrow)(hx_lane, hx_lane, size_t) = whole ? from_integers : from_doubles;
    if (to.type == wide || from.type == wide) {
        (to.type == wide ? widen : narrow)(to, from, count);
        return;
    }
    hx_chunk chunk;
    hx_lane between = hx_dense_lane(wide, &chunk);
    for (size_t done = 0; done < count; done += HX_CHUNK) {
        widen(between, hx_lane_from(from, done), HX_MIN(HX_CHUNK, count - done));
        narrow(hx_lane_from(to, done), between, HX_MIN(HX_CHUNK, count - done));
    }
}

void hx_lane_copy(hx_lane to, hx_lane from, size_t count) {
    if (count)
        (to.type == from.type ? move : convert)(to, from, count);
}

const void *hx_lane_read(hx_lane lane, size_t count, hx_type type, void *spare) {
    void *values = hx_lane_room(lane, type, spare);
    if (values == spare)
        hx_lane_copy(hx_dense_lane(type, spare), lane, count);
    return values;
}

void hx_lane_write(hx_lane lane, size_t count, hx_type type, void *values) {
    if (values != lane.data)
        hx_lane_copy(lane, hx_dense_lane(type, values), count);
}
