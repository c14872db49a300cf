/* Takes the stored spans of every hx_code_format apart. Callers name the type by a constant, so that only its part of
 * this remains. */
#ifndef HX_TENSOR_SPAN_H
#define HX_TENSOR_SPAN_H

#include <string.h>

#include "tensor/code_format.h"

typedef struct hx_span {
    uint8_t codes[HX_LONGEST_SPAN][HX_CODE_BLOCK];
    uint8_t head[8];                                                          /* see hx_span_head_bytes */
    int8_t factors[2 * HX_LONGEST_SPAN], offset_factors[2 * HX_LONGEST_SPAN]; /* by group */
    uint8_t zeros[2];
} hx_span;

/* Adds a field of `bits` bits of each byte to the codes, at bit `to`. `count` is a multiple of 8. */
static inline void hx_add_field(uint8_t *codes, const uint8_t *bytes, size_t count, size_t from, size_t bits,
                                size_t to) {
    for (size_t i = 0; i < count; i += 8) {
        uint64_t source, target = 0;
        memcpy(&source, bytes + i, 8);
        if (to)
            memcpy(&target, codes + i, 8);
        target |= (source >> from & 0x0101010101010101 * ((1U << bits) - 1)) << to;
        memcpy(codes + i, &target, 8);
    }
}

/* Byte j holds value j in its low nibble and value j + 16 in its high one. */
static inline void hx_read_nibbles(const uint8_t *bytes, uint8_t codes[HX_CODE_BLOCK]) {
    hx_add_field(codes, bytes, 16, 0, 4, 0);
    hx_add_field(codes + 16, bytes, 16, 4, 4, 0);
}

/* Most are [head][zeros][codes]. Five-bit ones have their top bits before the nibbles. */
static inline void hx_read_simple_span(hx_type type, const uint8_t *stored, hx_span *span) {
    const hx_code_format *format = hx_code_format_of(type);
    memcpy(span->head, stored, hx_span_head_bytes(format));
    stored += hx_span_head_bytes(format);
    for (size_t group = 0; format->has_zeros && group < format->groups; group++)
        span->zeros[group] = *stored++;
    for (size_t block = 0; block < format->span; block++, stored += 4 * format->bits) {
        if (format->bits == 8) {
            for (size_t i = 0; i < HX_CODE_BLOCK; i++)
                span->codes[block][i] = (uint8_t)(stored[i] ^ format->zero); /* Q8_0's are signed */
            continue;
        }
        hx_read_nibbles(stored + (format->bits == 5 ? 4 : 0), span->codes[block]);
        for (size_t i = 0; format->bits == 5 && i < 4; i++) {
            uint64_t own_bits = stored[i] * 0x0101010101010101U & 0x8040201008040201;
            own_bits += 0x7F7F7F7F7F7F7F7F;
            hx_add_field(span->codes[block] + 8 * i, (const uint8_t *)&own_bits, 8, 7, 1, 4);
        }
    }
}

/* The K types subtract their offset. */
static inline void hx_read_k_head(const uint8_t *stored, hx_span *span) {
    memcpy(span->head, stored, 4);
    span->head[3] ^= 0x80;
}

static inline void hx_read_two_bits(const uint8_t *bytes, hx_span *span) {
    for (size_t block = 0; block < 8; block++)
        hx_add_field(span->codes[block], bytes + block / 4 * 32, 32, block % 4 * 2, 2, 0);
}

static inline void hx_read_q2_k(const uint8_t *stored, hx_span *span) {
    hx_read_k_head(stored + 80, span);
    hx_read_two_bits(stored + 16, span);
    for (size_t group = 0; group < 16; group++) {
        span->factors[group] = (int8_t)(stored[group] & 15);
        span->offset_factors[group] = (int8_t)(stored[group] >> 4);
    }
}

static inline void hx_read_q3_k(const uint8_t *stored, hx_span *span) {
    const uint8_t *factors = stored + 96;
    memcpy(span->head, stored + 108, 2);
    hx_read_two_bits(stored + 32, span);
    for (size_t block = 0; block < 8; block++)
        hx_add_field(span->codes[block], stored, 32, block, 1, 2);
    for (size_t group = 0; group < 16; group++) {
        int low = factors[group % 8] >> group / 8 * 4 & 15, high = factors[8 + group % 4] >> group / 4 * 2 & 3;
        span->factors[group] = (int8_t)((low | high << 4) - 32);
    }
}

static inline void hx_read_q4_k_or_q5_k(size_t bits, const uint8_t *stored, hx_span *span) {
    const uint8_t *factors = stored + 4, *top_bits = stored + 16, *nibbles = stored + (bits == 5 ? 48 : 16);
    hx_read_k_head(stored, span);
    for (size_t i = 0; i < 4; i++) {
        span->factors[i] = (int8_t)(factors[i] & 63);
        span->offset_factors[i] = (int8_t)(factors[i + 4] & 63);
        span->factors[i + 4] = (int8_t)((factors[i + 8] & 15) | factors[i] >> 6 << 4);
        span->offset_factors[i + 4] = (int8_t)(factors[i + 8] >> 4 | factors[i + 4] >> 6 << 4);
    }
    for (size_t block = 0; block < 8; block++) {
        hx_add_field(span->codes[block], nibbles + block / 2 * 32, 32, block % 2 * 4, 4, 0);
        if (bits == 5)
            hx_add_field(span->codes[block], top_bits, 32, block, 1, 4);
    }
}

static inline void hx_read_q6_k(const uint8_t *stored, hx_span *span) {
    memcpy(span->head, stored + 208, 2);
    memcpy(span->factors, stored + 192, 16);
    for (size_t block = 0; block < 8; block++) {
        hx_add_field(span->codes[block], stored + block / 4 * 64 + block % 2 * 32, 32, block % 4 / 2 * 4, 4, 0);
        hx_add_field(span->codes[block], stored + 128 + block / 4 * 32, 32, block % 4 * 2, 2, 4);
    }
}

static inline void hx_read_iq4_xs(const uint8_t *stored, hx_span *span) {
    memcpy(span->head, stored, 2);
    for (size_t block = 0; block < 8; block++) {
        int low = stored[4 + block / 2] >> block % 2 * 4 & 15, high = stored[2 + block / 4] >> block % 4 * 2 & 3;
        span->factors[block] = (int8_t)((low | high << 4) - 32);
        hx_read_nibbles(stored + 8 + 16 * block, span->codes[block]);
    }
}

/* Fills only the fields that the type has. */
static inline void hx_read_span(hx_type type, const uint8_t *stored, hx_span *span) {
    if (type == HX_Q2_K)
        hx_read_q2_k(stored, span);
    else if (type == HX_Q3_K)
        hx_read_q3_k(stored, span);
    else if (type == HX_Q4_K || type == HX_Q5_K)
        hx_read_q4_k_or_q5_k(hx_code_format_of(type)->bits, stored, span);
    else if (type == HX_Q6_K)
        hx_read_q6_k(stored, span);
    else if (type == HX_IQ4_XS)
        hx_read_iq4_xs(stored, span);
    else
        hx_read_simple_span(type, stored, span);
}

#endif
