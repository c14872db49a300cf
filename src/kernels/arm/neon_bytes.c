/* Products of bytes on ARMv8.0, which multiplies them into 16 bits. */
#include "kernels/arm/blocks.h"

INLINE int32x4_t add_dots(int32x4_t sums, const int8x16_t runs[HALF_RUNS], int8x16_t values, size_t products_that_fit) {
    size_t depth = HX_MIN(products_that_fit, HALF_RUNS);
    int32x4_t low_pairs = vdupq_n_s32(0), high_pairs = low_pairs; /* two lanes for each row */
    int16x8_t low = vdupq_n_s16(0), high = low;                   /* four */
    UNROLL for (size_t run = 0; run < HALF_RUNS; run++) {
        int8x16_t four = vreinterpretq_s8_s32(vdupq_n_s32(vreinterpretq_s32_s8(values)[run]));
        low = run % depth ? vmlal_s8(low, vget_low_s8(runs[run]), vget_low_s8(four))
                          : vmull_s8(vget_low_s8(runs[run]), vget_low_s8(four));
        high = run % depth ? vmlal_high_s8(high, runs[run], four) : vmull_high_s8(runs[run], four);
        if ((run + 1) % depth == 0) {
            low_pairs = run < depth ? vpaddlq_s16(low) : vpadalq_s16(low_pairs, low);
            high_pairs = run < depth ? vpaddlq_s16(high) : vpadalq_s16(high_pairs, high);
        }
    }
    if (products_that_fit > HALF_RUNS)
        return vpadalq_s16(sums, vpaddq_s16(low, high));
    return vaddq_s32(sums, vpaddq_s32(low_pairs, high_pairs));
}

#include "kernels/arm/byte_products.h"

void hx_install_neon_byte_products(hx_kernels *kernels) {
    install_codes(kernels);
    kernels->multiply_integers = multiply_integers;
}
