/* The C dialect of the kernels (see providers/gpu/kernels/common.h). */
#include <math.h>
#include <string.h>

#include "providers/gpu/device.h"
#include "stand_in.h"
#include "tensor/half.h"

#define FUNCTION static inline
#define SHARED static
#define UNROLLED
#define barrier stand_in_barrier

#define to_float(value) ((float)(value))
#define exact_half(word) hx_f16_to_float((uint16_t)(word))
#define low_half(word) (stand_in_flushes && !((word)&0x7C00) ? 0 : exact_half(word))
#define high_half(word) low_half((word) >> 16)
#define pack_halves(low, high) (hx_float_to_f16(low) | (uint)hx_float_to_f16(high) << 16)
#define high_product(a, b) ((uint)((uint64_t)(a) * (b) >> 32))
#define is_absent(address) ((address) == 0)
#define skew_of(address) ((uint)((address) % 4))
#define word_start(address) ((address) / 4 * 4)
#define advance(address, count, bytes) ((address) + (uint64_t)(count) * (bytes))
#define make_float4(...) ((float4){__VA_ARGS__})
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))

typedef unsigned int uint;
typedef struct float4 {
    float x, y, z, w;
} float4;
typedef union word {
    uint bits;
    float value;
} float_word;

#define float_from_bits(word) ((float_word){.bits = (word)}.value)
#define bits_of_float(number) ((float_word){.value = (number)}.bits)

#define LOADER(name, type)                                                                             \
    static type name(hx_address address, uint index) {                                                 \
        type item;                                                                                     \
        memcpy(&item, stand_in_reach(address + index * sizeof item, sizeof item, false), sizeof item); \
        return item;                                                                                   \
    }
LOADER(load_word, uint)
LOADER(load_quad, float4)
LOADER(load_address, hx_address)

static void store_word(hx_address address, uint index, uint word) {
    memcpy(stand_in_reach(address + index * sizeof word, sizeof word, true), &word, sizeof word);
}

bool stand_in_is_wrong, stand_in_flushes;
#define sqrtf(x) (sqrtf(x) * (stand_in_is_wrong ? 1.05F : 1))

#include "providers/gpu/kernels/all.h"

#define RUNNER(name, arguments)                                                                  \
    static void start_##name(const void *job, uint32_t group, uint32_t lane, uint32_t variant) { \
        hx_##arguments##_arguments copy;                                                         \
        _Static_assert(sizeof copy <= HX_GPU_ARGUMENT_BYTES, "too many arguments");              \
        memcpy(&copy, job, sizeof copy);                                                         \
        run_##name(copy, (invocation){group, lane, variant});                                    \
    }
HX_GPU_KERNELS(RUNNER)

#define ROW(name, arguments) {"hearth_" #name, sizeof(hx_##arguments##_arguments), start_##name},
const stand_in_kernel stand_in_kernels[] = {HX_GPU_KERNELS(ROW){0}};
