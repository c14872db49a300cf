/* MinGW's fesetenv(FE_DFL_ENV) resets only the x87 unit, and leaves the host's rounding and flushing in force for SSE
 * and AVX. cmake/system.cmake sends every call of it here. */
#undef fesetenv
#include <fenv.h>

int hx_set_float_environment(const fenv_t *environment);

int hx_set_float_environment(const fenv_t *environment) {
    int failure = fesetenv(environment);
#if defined(__x86_64__)
    enum { NEAREST_WITHOUT_TRAPS = 0x1F80 };
    if (environment == FE_DFL_ENV)
        __builtin_ia32_ldmxcsr(NEAREST_WITHOUT_TRAPS);
#endif
    return failure;
}
