/* Products of 8-bit codes, with AVX-VNNI. */
#include "kernels/x86/avxvnni.h"

enum { BYTE_PRODUCTS_ARE_EXACT = true };

#include "kernels/x86/avx2_integer_product.h"

void hx_install_avxvnni_integers(hx_kernels *kernels) {
    kernels->multiply_integers = multiply_integers;
}
