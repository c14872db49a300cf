#include "limit_loops.h"

#include "base/os/machine.h"

/* Makes the compiler forget what a register holds, so that it can neither drop nor merge the steps around. */
#define OPAQUE(vector) __asm__ volatile("" : VECTOR_REGISTER(vector))
#define UNROLLED _Pragma("GCC unroll 32")
#define TARGET(features) __attribute__((target(features)))

/* `step(sum, a, b)` does `products` multiply-adds. There are `chains` sums, enough to hide its latency. */
#define MULTIPLY_LOOP(name, features, sum_type, operand, step, chains, products) \
    TARGET(features) static double name(size_t turns) {                          \
        sum_type sums[chains];                                                   \
        __typeof__(operand) a = (operand), b = a;                                \
        OPAQUE(a);                                                               \
        OPAQUE(b);                                                               \
        UNROLLED for (size_t i = 0; i < (chains); i++) sums[i] = (sum_type){0};  \
        for (size_t turn = 0; turn < turns; turn++)                              \
            UNROLLED for (size_t i = 0; i < (chains); i++) {                     \
                OPAQUE(a);                                                       \
                sums[i] = step(sums[i], a, b);                                   \
                OPAQUE(sums[i]);                                                 \
            }                                                                    \
        return (double)turns * (chains) * (products);                            \
    }

#define READ_LOOP(name, features, vector)                                                           \
    TARGET(features) static void name(const uint8_t *memory, size_t streams, size_t stream_bytes) { \
        for (const uint8_t *line = memory; line < memory + stream_bytes; line += LINE_BYTES)        \
            for (size_t stream = 0; stream < streams; stream++)                                     \
                UNROLLED for (size_t at = 0; at < LINE_BYTES; at += sizeof(vector)) {               \
                    vector loaded = *(const vector *)(line + stream * stream_bytes + at);           \
                    OPAQUE(loaded);                                                                 \
                }                                                                                   \
    }

/* Products with 4-bit weights are small enough for 16-bit sums of so many. */
enum { BEFORE_WIDENING = 8 };

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>

#define VECTOR_REGISTER "+v"
#define AVX2 "avx2,fma"
#define AVX512 "avx512f,avx512bw,avx512vnni"

static bool has_avx_vnni(void) {
    unsigned eax, ebx, ecx, edx;
    return hx_cpu_has_avx2() && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && eax >> 4 & 1;
}

TARGET(AVX2) static inline __m256i widen_into(__m256i sum, __m256i pairs) {
    return _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}

TARGET(AVX2) static inline __m256i widen_each(__m256i sum, __m256i a, __m256i b) {
    return widen_into(sum, _mm256_maddubs_epi16(a, b));
}

TARGET(AVX2) static inline __m256i widen_rarely(__m256i sum, __m256i a, __m256i b) {
    __m256i pairs = _mm256_maddubs_epi16(a, b);
    UNROLLED for (size_t i = 1; i < BEFORE_WIDENING; i++) {
        OPAQUE(a);
        pairs = _mm256_add_epi16(pairs, _mm256_maddubs_epi16(a, b));
        OPAQUE(pairs);
    }
    return widen_into(sum, pairs);
}

#define FMA256(sum, a, b) _mm256_fmadd_ps(a, b, sum)
#define FMA512(sum, a, b) _mm512_fmadd_ps(a, b, sum)

READ_LOOP(avx2_read, AVX2, __m256i)
READ_LOOP(avx512_read, AVX512, __m512i)
MULTIPLY_LOOP(avx2_int4, AVX2, __m256i, _mm256_set1_epi8(3), widen_rarely, 2, 32 * BEFORE_WIDENING)
MULTIPLY_LOOP(avx2_int8, AVX2, __m256i, _mm256_set1_epi8(3), widen_each, 10, 32)
MULTIPLY_LOOP(avx_vnni, AVX2 ",avxvnni", __m256i, _mm256_set1_epi8(3), _mm256_dpbusd_avx_epi32, 12, 32)
MULTIPLY_LOOP(avx512_vnni, AVX512, __m512i, _mm512_set1_epi8(3), _mm512_dpbusd_epi32, 16, 64)
MULTIPLY_LOOP(avx2_float, AVX2, __m256, _mm256_set1_ps(0.3F), FMA256, 12, 8)
MULTIPLY_LOOP(avx512_float, AVX512, __m512, _mm512_set1_ps(0.3F), FMA512, 16, 16)

const machine_loop machine_loops[] = {
    {"AVX2 loads", LIMIT_MEMORY, hx_cpu_has_avx2, .read = avx2_read},
    {"AVX-512 loads", LIMIT_MEMORY, hx_cpu_has_avx512, .read = avx512_read},
    {"AVX2 vpmaddubsw, widened once in eight", LIMIT_INT4, hx_cpu_has_avx2, .multiply = avx2_int4},
    {"AVX-VNNI vpdpbusd", LIMIT_INT4, has_avx_vnni, .multiply = avx_vnni},
    {"AVX-512 vpdpbusd", LIMIT_INT4, hx_cpu_has_avx512, .multiply = avx512_vnni},
    {"AVX2 vpmaddubsw, widened each time", LIMIT_INT8, hx_cpu_has_avx2, .multiply = avx2_int8},
    {"AVX-VNNI vpdpbusd", LIMIT_INT8, has_avx_vnni, .multiply = avx_vnni},
    {"AVX-512 vpdpbusd", LIMIT_INT8, hx_cpu_has_avx512, .multiply = avx512_vnni},
    {"AVX2 FMA", LIMIT_FLOAT, hx_cpu_has_avx2, .multiply = avx2_float},
    {"AVX-512 FMA", LIMIT_FLOAT, hx_cpu_has_avx512, .multiply = avx512_float},
    {0}};

#elif defined(__aarch64__)
#include <arm_neon.h>

#define VECTOR_REGISTER "+w"
#define NEON "+simd"

/* These multiply one half of their operands again and again, which costs what both halves would. */
static inline int32x4_t widen_each(int32x4_t sum, int8x16_t a, int8x16_t b) {
    return vpadalq_s16(sum, vmlal_high_s8(vmull_high_s8(a, b), a, b));
}

static inline int32x4_t widen_rarely(int32x4_t sum, int8x16_t a, int8x16_t b) {
    int16x8_t products = vmlal_high_s8(vmull_high_s8(a, b), a, b);
    UNROLLED for (size_t i = 2; i < BEFORE_WIDENING; i += 2) {
        OPAQUE(products);
        products = vmlal_high_s8(vmlal_high_s8(products, a, b), a, b);
    }
    return vpadalq_s16(sum, products);
}

READ_LOOP(neon_read, NEON, uint8x16_t)
MULTIPLY_LOOP(neon_int4, NEON, int32x4_t, vdupq_n_s8(3), widen_rarely, 8, 8 * BEFORE_WIDENING)
MULTIPLY_LOOP(neon_int8, NEON, int32x4_t, vdupq_n_s8(3), widen_each, 16, 16)
MULTIPLY_LOOP(dotprod, "arch=armv8.2-a+dotprod", int32x4_t, vdupq_n_s8(3), vdotq_s32, 24, 16)
MULTIPLY_LOOP(i8mm, "arch=armv8.2-a+i8mm", int32x4_t, vdupq_n_s8(3), vmmlaq_s32, 24, 32)
MULTIPLY_LOOP(neon_float, NEON, float32x4_t, vdupq_n_f32(0.3F), vfmaq_f32, 24, 4)

const machine_loop machine_loops[] = {
    {"NEON loads", LIMIT_MEMORY, hx_cpu_has_neon, .read = neon_read},
    {"NEON smlal, widened once in eight", LIMIT_INT4, hx_cpu_has_neon, .multiply = neon_int4},
    {"NEON sdot", LIMIT_INT4, hx_cpu_has_dotprod, .multiply = dotprod},
    {"NEON smmla", LIMIT_INT4, hx_cpu_has_i8mm, .multiply = i8mm},
    {"NEON smlal, widened once in two", LIMIT_INT8, hx_cpu_has_neon, .multiply = neon_int8},
    {"NEON sdot", LIMIT_INT8, hx_cpu_has_dotprod, .multiply = dotprod},
    {"NEON smmla", LIMIT_INT8, hx_cpu_has_i8mm, .multiply = i8mm},
    {"NEON FMA", LIMIT_FLOAT, hx_cpu_has_neon, .multiply = neon_float},
    {0}};

#else
const machine_loop machine_loops[] = {{0}};
#endif
