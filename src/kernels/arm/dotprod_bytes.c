/* Products of bytes with SDOT, which adds four of them straight into each 32-bit lane. */
#include "kernels/arm/blocks.h"

INLINE int32x4_t add_dots(int32x4_t sums, const int8x16_t runs[HALF_RUNS], int8x16_t values,
                          __attribute__((unused)) size_t products_that_fit) {
    sums = vdotq_laneq_s32(sums, runs[0], values, 0);
    sums = vdotq_laneq_s32(sums, runs[1], values, 1);
    sums = vdotq_laneq_s32(sums, runs[2], values, 2);
    return vdotq_laneq_s32(sums, runs[3], values, 3);
}

#include "kernels/arm/byte_products.h"

void hx_dotprod_multiply_one_row(hx_type type, const hx_product *product) {
    multiply_one_row(type, product);
}

void hx_install_dotprod_byte_products(hx_kernels *kernels) {
    install_codes(kernels);
    kernels->multiply_integers = multiply_integers;
}
