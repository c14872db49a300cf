// The GLSL dialect of the kernels (see gpu/kernels/common.h). The build names one in KERNEL, with its ARGUMENTS.
// Memory is reached by address, so there are no descriptors and no limit on a binding's size.
#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_GOOGLE_include_directive : require

#include "providers/gpu/kernels/arguments.h"

#define FUNCTION
#define SHARED shared
#define UNROLLED [[unroll]]

#define float4 vec4
#define make_float4 vec4
#define fabsf abs
#define fmaxf max
#define expf exp
#define sqrtf sqrt
#define to_float float
#define float_from_bits uintBitsToFloat
#define bits_of_float floatBitsToUint

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Words { uint items[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer ReadWords { uint items[]; };
layout(buffer_reference, std430, buffer_reference_align = 8) readonly buffer Addresses { uvec2 items[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Quads { vec4 items[]; };

uint high_product(uint a, uint b) {
    uint high, low;
    umulExtended(a, b, high, low);
    return high;
}

float low_half(uint word) { return unpackHalf2x16(word).x; }
float high_half(uint word) { return unpackHalf2x16(word).y; }

// Vulkan lets a driver read a subnormal half as 0, and the K-quants' scales often are one.
float exact_half(uint word) {
    float subnormal = float(word & 0x3FFU) * (1.0 / 16777216.0);
    return (word & 0x7C00U) != 0U ? low_half(word) : (word & 0x8000U) != 0U ? -subnormal : subnormal;
}

uint pack_halves(float low, float high) { return packHalf2x16(vec2(low, high)); }

bool is_absent(uvec2 address) { return (address.x | address.y) == 0U; }
uint skew_of(uvec2 address) { return address.x & 3U; }
uvec2 word_start(uvec2 address) { return uvec2(address.x & ~3U, address.y); }

uvec2 advance(uvec2 address, uint count, uint bytes) {
    uint carry, low = uaddCarry(address.x, count * bytes, carry);
    return uvec2(low, address.y + high_product(count, bytes) + carry);
}

uint load_word(uvec2 address, uint index) { return ReadWords(address).items[index]; }
void store_word(uvec2 address, uint index, uint word) { Words(address).items[index] = word; }
vec4 load_quad(uvec2 address, uint index) { return Quads(address).items[index]; }
uvec2 load_address(uvec2 address, uint index) { return Addresses(address).items[index]; }

#include "providers/gpu/kernels/all.h"

layout(local_size_x = HX_LANES) in;
layout(constant_id = 0) const uint variant = 0U;
layout(push_constant) uniform Launch { ARGUMENTS arguments; };

void main() {
    KERNEL(arguments, invocation(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x, gl_LocalInvocationID.x, variant));
}
