/* Functions of two elements, and the choice between two. */
#include <string.h>
#include <tgmath.h>

#include "providers/cpu/tensor/operators.h"

/* Dense operands. The results have their type, or are BOOL for a comparison. */
typedef void combiner(hx_binary function, const void *left, const void *right, size_t count, void *results);

#define EACH(result_type, expression)                                            \
    for (size_t i = 0; i < count; i++) {                                         \
        element a = ((const element *)left)[i], b = ((const element *)right)[i]; \
        ((result_type *)results)[i] = (result_type)(expression);                 \
    }                                                                            \
    return

#define COMPARISONS            \
    case HX_EQUAL:             \
        EACH(uint8_t, a == b); \
    case HX_LESS:              \
        EACH(uint8_t, a < b);  \
    case HX_GREATER:           \
        EACH(uint8_t, a > b);  \
    case HX_LESS_OR_EQUAL:     \
        EACH(uint8_t, a <= b); \
    case HX_GREATER_OR_EQUAL:  \
        EACH(uint8_t, a >= b)

static double real_modulo(double a, double b) {
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

#define REAL_COMBINER(name, type)                                                                            \
    static void name(hx_binary function, const void *left, const void *right, size_t count, void *results) { \
        typedef type element;                                                                                \
        switch (function) {                                                                                  \
            COMPARISONS;                                                                                     \
        case HX_ADD:                                                                                         \
            EACH(element, a + b);                                                                            \
        case HX_SUBTRACT:                                                                                    \
            EACH(element, a - b);                                                                            \
        case HX_MULTIPLY:                                                                                    \
            EACH(element, (a * b));                                                                          \
        case HX_DIVIDE:                                                                                      \
            EACH(element, a / b);                                                                            \
        case HX_POWER:                                                                                       \
            EACH(element, b == 2 ? a * a : b == 3 ? a * a * a : pow(a, b));                                  \
        case HX_MODULO:                                                                                      \
            EACH(element, real_modulo(a, b));                                                                \
        case HX_REMAINDER:                                                                                   \
            EACH(element, fmod(a, b));                                                                       \
        case HX_MINIMUM:                                                                                     \
            EACH(element, ((a < b) | (isnan(a) != 0)) ? a : b);                                              \
        case HX_MAXIMUM:                                                                                     \
            EACH(element, ((a > b) | (isnan(a) != 0)) ? a : b);                                              \
        default:                                                                                             \
            EACH(element, a < 0 ? a * b : a);                                                                \
        }                                                                                                    \
    }

REAL_COMBINER(combine_floats, float)
REAL_COMBINER(combine_doubles, double)

static uint64_t power(uint64_t base, uint64_t exponent) {
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        result *= exponent & 1 ? base : 1;
    return result;
}

static void combine_unsigned(hx_binary function, const void *left, const void *right, size_t count, void *results) {
    typedef uint64_t element;
    switch (function) {
        COMPARISONS;
    case HX_ADD:
        EACH(element, a + b);
    case HX_SUBTRACT:
        EACH(element, a - b);
    case HX_MULTIPLY:
        EACH(element, (a * b));
    case HX_DIVIDE:
        EACH(element, a / b);
    case HX_POWER:
        EACH(element, power(a, b));
    case HX_MODULO:
    case HX_REMAINDER:
        EACH(element, a % b);
    case HX_MINIMUM:
        EACH(element, HX_MIN(a, b));
    case HX_MAXIMUM:
        EACH(element, HX_MAX(a, b));
    case HX_LEAK:
        EACH(element, ((void)b, a));
    case HX_AND:
        EACH(element, (a & b));
    case HX_OR:
        EACH(element, a | b);
    case HX_XOR:
        EACH(element, a ^ b);
    case HX_SHIFT_LEFT:
        EACH(element, b < 64 ? a << b : 0);
    case HX_SHIFT_RIGHT:
        EACH(element, b < 64 ? a >> b : 0);
    }
}

/* The most negative integer divided by -1 would trap. */
static int64_t signed_remainder(int64_t a, int64_t b) {
    return b == -1 ? 0 : a % b;
}

static int64_t signed_modulo(int64_t a, int64_t b) {
    int64_t rest = signed_remainder(a, b);
    return rest && (rest < 0) != (b < 0) ? rest + b : rest;
}

static void combine_signed(hx_binary function, const void *left, const void *right, size_t count, void *results) {
    typedef int64_t element;
    switch (function) {
        COMPARISONS;
    case HX_DIVIDE:
        EACH(element, b == -1 ? 0 - (uint64_t)a : (uint64_t)(a / b));
    case HX_POWER:
        EACH(element, b >= 0 || a == 1 || a == -1 ? power((uint64_t)a, (uint64_t)b) : 0);
    case HX_MODULO:
        EACH(element, signed_modulo(a, b));
    case HX_REMAINDER:
        EACH(element, signed_remainder(a, b));
    case HX_MINIMUM:
        EACH(element, HX_MIN(a, b));
    case HX_MAXIMUM:
        EACH(element, HX_MAX(a, b));
    case HX_LEAK:
        EACH(element, (uint64_t)a * (uint64_t)(a < 0 ? b : 1));
    default:
        combine_unsigned(function, left, right, count, results);
    }
}

static void compare_strings(const hx_lane *lanes, size_t count) {
    for (size_t i = 0; i < count; i++)
        *hx_lane_from(lanes[0], i).data = hx_string_equal(*(const hx_string *)hx_lane_from(lanes[1], i).data,
                                                          *(const hx_string *)hx_lane_from(lanes[2], i).data);
}

static hx_type working_type(hx_type a, hx_type b) {
    if (hx_type_is_float(a) && hx_type_is_float(b))
        return HX_F32;
    if (hx_type_is_real(a) || hx_type_is_real(b))
        return HX_F64;
    return a == HX_U64 ? HX_U64 : HX_I64;
}

void hx_combine_lanes(const void *context, const hx_lane *lanes, size_t count) {
    static combiner *const combiners[HX_TYPE_COUNT] = {
        [HX_F32] = combine_floats, [HX_F64] = combine_doubles, [HX_I64] = combine_signed, [HX_U64] = combine_unsigned};
    if (lanes[1].type == HX_STRING) {
        compare_strings(lanes, count);
        return;
    }
    hx_binary function = *(const hx_binary *)context;
    hx_type type = working_type(lanes[1].type, lanes[2].type);
    hx_type result_type = hx_binary_compares(function) ? HX_BOOL : type;
    hx_chunk spares[3];
    const void *operands[3];
    for (size_t done = 0; done < count; done += HX_CHUNK) {
        size_t size = HX_MIN(HX_CHUNK, count - done);
        for (size_t i = 1; i <= 2; i++)
            if (!done || lanes[i].step)
                operands[i] = hx_lane_read(hx_lane_from(lanes[i], done), size, type, &spares[i]);
        void *results = hx_lane_room(hx_lane_from(lanes[0], done), result_type, &spares[0]);
        combiners[type](function, operands[1], operands[2], size, results);
        hx_lane_write(hx_lane_from(lanes[0], done), size, result_type, results);
    }
}

void hx_combine_tensors(const hx_cpu *cpu, hx_binary function, const hx_tensor *result, const hx_tensor *a,
                        const hx_tensor *b) {
    hx_walk walk;
    hx_walk_start(&walk, &result->shape);
    hx_walk_add(&walk, result);
    hx_walk_add(&walk, a);
    hx_walk_add(&walk, b);
    hx_walk_run(cpu, &walk, hx_combine_lanes, &function);
}

static bool holds_zero(const hx_tensor *integers) {
    static const uint64_t zero = 0;
    size_t size = hx_element_size(integers->type), bytes = hx_tensor_bytes(integers);
    for (size_t at = 0; at < bytes; at += size)
        if (memcmp((const uint8_t *)integers->data + at, &zero, size) == 0)
            return true;
    return false;
}

hearth_error *hx_cpu_binary(const hx_cpu_call *call) {
    hx_binary function = hx_tensor_attributes_of(call)->binary;
    const hx_tensor *b = hx_cpu_input(call, 1);
    bool divides = function == HX_DIVIDE || function == HX_MODULO || function == HX_REMAINDER;
    if (divides && hx_type_is_integer(b->type) && holds_zero(b))
        return hx_error(HEARTH_INVALID_INPUT, "an integer is divided by zero");
    hx_combine_tensors(call->cpu, function, hx_cpu_output(call, 0), hx_cpu_input(call, 0), b);
    return NULL;
}

static inline __attribute__((always_inline)) void choose_sized(const hx_lane *lanes, size_t count, size_t size) {
    hx_lane result = lanes[0], condition = lanes[1], a = lanes[2], b = lanes[3];
    for (size_t i = 0; i < count; i++)
        memcpy(hx_lane_from(result, i).data,
               *hx_lane_from(condition, i).data ? hx_lane_from(a, i).data : hx_lane_from(b, i).data, size);
}

static void choose(__attribute__((unused)) const void *context, const hx_lane *lanes, size_t count) {
    size_t size = hx_element_size(lanes[0].type);
    if (size == sizeof(float))
        choose_sized(lanes, count, sizeof(float));
    else
        choose_sized(lanes, count, size);
}

hearth_error *hx_cpu_where(const hx_cpu_call *call) {
    hx_walk walk;
    hx_walk_operands(&walk, call);
    hx_walk_run(call->cpu, &walk, choose, NULL);
    return NULL;
}
