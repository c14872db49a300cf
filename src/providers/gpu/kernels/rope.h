/* Rotary positions: their angles, and the turning of heads. */
#ifndef HX_PROVIDERS_GPU_KERNELS_ROPE_H
#define HX_PROVIDERS_GPU_KERNELS_ROPE_H

#include "providers/gpu/kernels/common.h"

/* What is left of an angle's size after whole turns, in 2^-32 turns. A GPU's own sine is useless at far positions, so
 * the mantissa is multiplied by 2^64 / (2 pi) in integers. */
FUNCTION uint turns_of(float angle) {
    uint bits = bits_of_float(angle), mantissa = (bits & 0x7FFFFFU) | 0x800000U, exponent = bits >> 23 & 0xFFU;
    uint carried = high_product(mantissa, 0x9391054AU), middle = mantissa * 0x28BE60DBU + carried;
    uint high = high_product(mantissa, 0x28BE60DBU) + (middle < carried ? 1U : 0U);
    if (exponent >= 150U)
        return middle << min(exponent - 150U, 31U);
    uint shift = 150U - exponent;
    return shift < 32U ? middle >> shift | high << (32U - shift) : high >> min(shift - 32U, 31U);
}

/* The nearest quarter turn is taken out, which leaves a short Taylor series. */
FUNCTION float sine_of_turns(uint turns) {
    uint shifted = turns + 0x20000000U, quarter = shifted >> 30, rest = shifted & 0x3FFFFFFFU;
    float x = rest < 0x20000000U ? -to_float(0x20000000U - rest) : to_float(rest - 0x20000000U);
    x *= 6.28318531F / 4294967296.0F;
    float y = x * x;
    float sine = x * (1.0F - y / 6.0F * (1.0F - y / 20.0F * (1.0F - y / 42.0F * (1.0F - y / 72.0F))));
    float cosine = 1.0F - y / 2.0F * (1.0F - y / 12.0F * (1.0F - y / 30.0F * (1.0F - y / 56.0F)));
    float size = quarter % 2U == 0U ? sine : cosine;
    return quarter < 2U ? size : -size;
}

FUNCTION void run_angles(hx_angles_arguments job, invocation self) {
    uint at = thread_of(self), row = at / job.width, column = at % job.width, pairs = job.width / 2U;
    if (row >= job.rows)
        return;
    bool is_long = !is_absent(job.long_table) && load_word(job.lengths, row) > job.long_above;
    hx_address table = is_long ? job.long_table : job.table;
    uint table_rows = is_long ? job.long_table_rows : job.table_rows, position = load_word(job.positions, row);
    if (table_rows > 0U) {
        store_float(job.result, at, load_float(table, min(position, table_rows - 1U) * job.width + column));
        return;
    }
    float angle = to_float(position) * load_float(table, column % pairs);
    uint turns = angle < 0.0F ? 0U - turns_of(angle) : turns_of(angle);
    store_float(job.result, at, sine_of_turns(turns + (column < pairs ? 0x40000000U : 0U)) * job.magnitude);
}

FUNCTION void run_rope(hx_rope_arguments job, invocation self) {
    uint at = thread_of(self), row = at / job.width, place = at % job.head_size;
    if (row >= job.rows)
        return;
    float value = load_float(job.x, at);
    if (place < 2U * job.pairs) {
        bool is_first = job.adjacent != 0U ? place % 2U == 0U : place < job.pairs;
        uint pair = job.adjacent != 0U ? place / 2U : place % job.pairs, gap = job.adjacent != 0U ? 1U : job.pairs;
        float partner = is_first ? -load_float(job.x, at + gap) : load_float(job.x, at - gap);
        value = value * load_float(job.angles, 2U * row * job.pairs + pair) +
                partner * load_float(job.angles, (2U * row + 1U) * job.pairs + pair);
    }
    store_float(job.result, at, value);
}

#endif
