/* How hx_kernels_choose climbs from plain C through an architecture's instruction sets. */
#ifndef HX_KERNELS_LEVELS_H
#define HX_KERNELS_LEVELS_H

#include <stdatomic.h>

#include "kernels/kernels.h"

typedef enum hx_level_trust { HX_LEVEL_UNCHECKED, HX_LEVEL_TRUSTED, HX_LEVEL_FAULTY } hx_level_trust;

typedef struct hx_kernel_level {
    const char *name; /* NULL ends a list */
    bool (*is_present)(void);
    void (*install)(hx_kernels *kernels); /* over the level before */
    _Atomic hx_level_trust trust;         /* from the start, only for a level that has run on real hardware */
    bool is_side_step;                    /* the next level neither needs nor keeps any of it */
} hx_kernel_level;

/* Stops before the first level that is absent or faulty. A ceiling that is not in the list leaves plain C. */
hx_kernels hx_kernels_climb(hx_kernel_level *levels, const char *ceiling);
/* Whether they give the same results, within rounding, on a few small problems. */
bool hx_kernels_agree(const hx_kernels *tested, const hx_kernels *plain);

void hx_install_neon_float_products(hx_kernels *kernels);
void hx_install_neon_rounding(hx_kernels *kernels);
void hx_install_neon_byte_products(hx_kernels *kernels);
void hx_install_neon_attention(hx_kernels *kernels);
void hx_install_neon_elementwise(hx_kernels *kernels);
void hx_install_neon_spatial(hx_kernels *kernels);
void hx_install_dotprod_byte_products(hx_kernels *kernels);
void hx_install_i8mm_codes(hx_kernels *kernels);

#endif
