/* What the kernels share. Each is a function run_NAME(arguments, invocation), written once in the common ground of
 * GLSL, CUDA and C: no pointers, casts or operators on vectors. Whoever includes one first defines its dialect:
 *
 * - FUNCTION, SHARED, UNROLLED and barrier(): declarations, a hint to unroll, and a meeting of the group.
 * - uint, float4, make_float4, min, max, fabsf, fmaxf, expf and sqrtf.
 * - to_float, float_from_bits, bits_of_float and high_product.
 * - low_half, high_half and pack_halves, which may flush subnormals; and exact_half, a low_half that may not.
 * - is_absent, skew_of, word_start and advance, on addresses. `advance` multiplies in 64 bits.
 * - load_word, store_word, load_quad and load_address: by index, aligned to their size.
 *
 * All arithmetic is in 32 bits, so a device needs no 8-, 16- or 64-bit types. */
#ifndef HX_PROVIDERS_GPU_KERNELS_COMMON_H
#define HX_PROVIDERS_GPU_KERNELS_COMMON_H

/* `variant` is a constant once a kernel is loaded. A kernel may be given more groups than it needs. */
HX_STRUCT(invocation) {
    uint group, lane, variant;
};

FUNCTION uint thread_of(invocation self) {
    return self.group * HX_LANES + self.lane;
}

FUNCTION uint divide_up(uint value, uint divisor) {
    return (value + divisor - 1U) / divisor;
}

FUNCTION float load_float(hx_address floats, uint index) {
    return float_from_bits(load_word(floats, index));
}

FUNCTION void store_float(hx_address floats, uint index, float value) {
    store_word(floats, index, bits_of_float(value));
}

FUNCTION float minus_infinity(void) {
    return float_from_bits(0xFF800000U);
}

/* By its bits, since a shader compiler may assume that floats are numbers. */
FUNCTION bool is_nan(float value) {
    return (bits_of_float(value) & 0x7FFFFFFFU) > 0x7F800000U;
}

/* ---- Quads: four floats ---- */

FUNCTION float4 quad_of(float value) {
    return make_float4(value, value, value, value);
}

FUNCTION float part_of(float4 quad, uint index) {
    return index == 0U ? quad.x : index == 1U ? quad.y : index == 2U ? quad.z : quad.w;
}

FUNCTION float4 scaled(float4 quad, float factor) {
    return make_float4(quad.x * factor, quad.y * factor, quad.z * factor, quad.w * factor);
}

FUNCTION float4 plus_scaled(float4 sum, float4 quad, float factor) {
    return make_float4(sum.x + quad.x * factor, sum.y + quad.y * factor, sum.z + quad.z * factor,
                       sum.w + quad.w * factor);
}

FUNCTION float plus_dot(float sum, float4 a, float4 b) {
    return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

FUNCTION float4 unpack_halves(uint first, uint second) {
    return make_float4(low_half(first), high_half(first), low_half(second), high_half(second));
}

/* From a row of a matrix of floats, with zeros past its end. `column` is a multiple of 4. */
FUNCTION float4 quad_in_row(hx_address matrix, uint row, uint width, uint column) {
    uint at = row * width + column;
    if (column >= width)
        return quad_of(0.0F);
    if (width % 4U == 0U)
        return load_quad(matrix, at / 4U);
    return make_float4(load_float(matrix, at), column + 1U < width ? load_float(matrix, at + 1U) : 0.0F,
                       column + 2U < width ? load_float(matrix, at + 2U) : 0.0F,
                       column + 3U < width ? load_float(matrix, at + 3U) : 0.0F);
}

/* ---- Activations ---- */

/* Drivers' own overflow for large arguments, and the quotient alone cancels near 0. */
FUNCTION float steady_tanh(float x) {
    float square = x * x;
    if (square < 0.01F)
        return x * (1.0F + square * (-1.0F / 3.0F + square * (2.0F / 15.0F)));
    float size = 1.0F - 2.0F / (expf(2.0F * fabsf(x)) + 1.0F);
    return x < 0.0F ? -size : size;
}

FUNCTION float capped(float x, float cap) {
    return cap > 0.0F ? cap * steady_tanh(x / cap) : x;
}

/* The share of a normal distribution below x, by Abramowitz and Stegun's 7.1.26. */
FUNCTION float normal_share(float x) {
    float t = 1.0F / (1.0F + 0.3275911F * 0.70710678F * fabsf(x));
    float series = 0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F)));
    float tail = 0.5F * t * series * expf(-0.5F * x * x);
    return x < 0.0F ? tail : 1.0F - tail;
}

FUNCTION float activated(float x, uint activation) {
    if (activation == HX_GPU_RELU)
        return x < 0.0F ? 0.0F : x;
    if (activation == HX_GPU_SIGMOID)
        return 1.0F / (1.0F + expf(-x));
    if (activation == HX_GPU_TANH)
        return steady_tanh(x);
    if (activation == HX_GPU_SILU)
        return x / (1.0F + expf(-x));
    if (activation == HX_GPU_GELU)
        return x * normal_share(x);
    if (activation == HX_GPU_GELU_TANH)
        return x / (1.0F + expf(-1.59576912F * x * (1.0F + 0.044715F * x * x)));
    return x;
}

/* Either operand may be absent. */
FUNCTION float times_and_plus(float value, hx_address factors, hx_address terms, uint index) {
    float product = is_absent(factors) ? value : value * load_float(factors, index);
    return is_absent(terms) ? product : product + load_float(terms, index);
}

#endif
