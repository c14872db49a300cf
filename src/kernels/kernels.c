#include "kernels/kernels.h"

#include <string.h>

#include "base/os/machine.h"

hx_kernels hx_kernels_choose(const char *ceiling) {
    hx_kernels kernels = {.name = "c"};
    hx_install_c_products(&kernels);
    hx_install_c_codes(&kernels);
    hx_install_c_integers(&kernels);
    hx_install_c_attention(&kernels);
    hx_install_c_elementwise(&kernels);
    hx_install_c_spatial(&kernels);
    if (strcmp(ceiling, "c") == 0)
        return kernels;
#ifdef __x86_64__
    if (hx_cpu_has_avx2() && strcmp(ceiling, "neon") != 0) {
        kernels.name = "avx2";
        hx_install_avx2_float_products(&kernels);
        hx_install_avx2_rounding(&kernels);
        hx_install_avx2_narrow_codes(&kernels);
        hx_install_avx2_wide_codes(&kernels);
        hx_install_avx2_integers(&kernels);
        hx_install_avx2_attention(&kernels);
        hx_install_avx2_delta(&kernels);
        hx_install_avx2_elementwise(&kernels);
        hx_install_avx2_spatial(&kernels);
    }
    if (hx_cpu_has_avx512() && strcmp(kernels.name, "avx2") == 0 && strcmp(ceiling, "avx2") != 0) {
        kernels.name = "avx512";
        hx_install_avx512_float_products(&kernels);
        hx_install_avx512_elementwise(&kernels);
        hx_install_avx512_integers(&kernels);
        hx_install_avx512_rounding(&kernels);
        hx_install_avx512_codes(&kernels);
        hx_install_avx512_attention(&kernels);
        hx_install_avx512_spatial(&kernels);
    }
#endif
    return kernels;
}
