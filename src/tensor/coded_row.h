/* The input of an integer product: a row of unsigned 8-bit codes, zeros up to a multiple of four, then its coding. */
#ifndef HX_TENSOR_CODED_ROW_H
#define HX_TENSOR_CODED_ROW_H

#include "base/memory.h"

/* value = scale * (code - zero) */
typedef struct hx_coding {
    float scale;
    int32_t zero; /* 0 to 255 */
} hx_coding;

enum { HX_CODE_WORD = 4 };

static inline size_t hx_coded_row_bytes(size_t columns) {
    return hx_round_up(columns, HX_CODE_WORD) + sizeof(hx_coding);
}

/* Rows are aligned to four bytes. */
static inline hx_coding *hx_coding_of(const uint8_t *row, size_t columns) {
    return (hx_coding *)(row + hx_round_up(columns, HX_CODE_WORD));
}

#endif
