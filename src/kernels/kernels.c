#include "kernels/kernels.h"

#include <string.h>

#include "base/os/machine.h"
#include "kernels/levels.h"

static void install_c(hx_kernels *kernels) {
    hx_install_c_products(kernels);
    hx_install_c_codes(kernels);
    hx_install_c_integers(kernels);
    hx_install_c_attention(kernels);
    hx_install_c_elementwise(kernels);
    hx_install_c_spatial(kernels);
}

#if defined(__x86_64__)
static void install_avx2(hx_kernels *kernels) {
    hx_install_avx2_float_products(kernels);
    hx_install_avx2_rounding(kernels);
    hx_install_avx2_narrow_codes(kernels);
    hx_install_avx2_wide_codes(kernels);
    hx_install_avx2_integers(kernels);
    hx_install_avx2_attention(kernels);
    hx_install_avx2_delta(kernels);
    hx_install_avx2_elementwise(kernels);
    hx_install_avx2_spatial(kernels);
}

static void install_avxvnni(hx_kernels *kernels) {
    hx_install_avxvnni_codes(kernels);
    hx_install_avxvnni_integers(kernels);
}

static void install_avx512(hx_kernels *kernels) {
    hx_install_avx512_float_products(kernels);
    hx_install_avx512_elementwise(kernels);
    hx_install_avx512_integers(kernels);
    hx_install_avx512_rounding(kernels);
    hx_install_avx512_codes(kernels);
    hx_install_avx512_attention(kernels);
    hx_install_avx512_spatial(kernels);
}
#elif defined(__aarch64__)
static void install_neon(hx_kernels *kernels) {
    hx_install_neon_float_products(kernels);
    hx_install_neon_rounding(kernels);
    hx_install_neon_byte_products(kernels);
    hx_install_neon_attention(kernels);
    hx_install_neon_elementwise(kernels);
    hx_install_neon_spatial(kernels);
}
#endif

/* Threads that race here reach the same verdict. */
static bool is_trusted(hx_kernel_level *level, const hx_kernels *kernels) {
    if (level->trust == HX_LEVEL_UNCHECKED) {
        hx_kernels plain = {0};
        install_c(&plain);
        level->trust = hx_kernels_agree(kernels, &plain) ? HX_LEVEL_TRUSTED : HX_LEVEL_FAULTY;
    }
    return level->trust == HX_LEVEL_TRUSTED;
}

hx_kernels hx_kernels_climb(hx_kernel_level *levels, const char *ceiling) {
    hx_kernels kernels = {.name = "c"};
    install_c(&kernels);
    size_t allowed = 0;
    for (size_t i = 0; levels[i].name; i++)
        if (strcmp(ceiling, "auto") == 0 || strcmp(ceiling, levels[i].name) == 0)
            allowed = i + 1;
    for (size_t i = 0; i < allowed; i++) {
        if (levels[i].is_side_step && i + 1 < allowed && levels[i + 1].is_present())
            continue;
        if (!levels[i].is_present())
            break;
        hx_kernels next = kernels;
        next.name = levels[i].name;
        levels[i].install(&next);
        if (!is_trusted(&levels[i], &next))
            break;
        kernels = next;
    }
    return kernels;
}

hx_kernels hx_kernels_choose(const char *ceiling) {
    static hx_kernel_level levels[] = {
#if defined(__x86_64__)
        {"avx2", hx_cpu_has_avx2, install_avx2, HX_LEVEL_TRUSTED, false},
        {"avxvnni", hx_cpu_has_avxvnni, install_avxvnni, HX_LEVEL_UNCHECKED, true},
        {"avx512", hx_cpu_has_avx512, install_avx512, HX_LEVEL_TRUSTED, false},
#elif defined(__aarch64__)
        {"neon", hx_cpu_has_neon, install_neon, HX_LEVEL_UNCHECKED, false},
        {"dotprod", hx_cpu_has_dotprod, hx_install_dotprod_byte_products, HX_LEVEL_UNCHECKED, false},
        {"i8mm", hx_cpu_has_i8mm, hx_install_i8mm_codes, HX_LEVEL_UNCHECKED, false},
#endif
        {.name = NULL},
    };
    return hx_kernels_climb(levels, ceiling);
}
