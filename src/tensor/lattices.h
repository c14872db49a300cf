/* The points that GGUF's IQ encodings choose from. They are part of the format, as ggml defines it, and cannot be
 * computed. Each is the ranks of its values among the encoding's few levels, lowest bits first: eight of two bits, or
 * for IQ3 four of three. */
#ifndef HX_TENSOR_LATTICES_H
#define HX_TENSOR_LATTICES_H

#include <stdint.h>

extern const uint16_t hx_iq1_lattice[2048];
extern const uint16_t hx_iq2_xxs_lattice[256], hx_iq2_xs_lattice[512], hx_iq2_s_lattice[1024];
extern const uint16_t hx_iq3_xxs_lattice[256], hx_iq3_s_lattice[512];

#endif
