/* The walk that the AVX-512 float and integer products share. A tile is up to six input rows by four panels, with its
 * sums in 24 registers. Weights stream past it from the second-level cache, into which the tiles before fetched them.
 */
#ifndef HX_KERNELS_X86_AVX512_TILES_H
#define HX_KERNELS_X86_AVX512_TILES_H

#include "kernels/x86/avx2_product.h"
#include "kernels/x86/avx512.h"

enum { TILE_ROWS = 6, TILE_PANELS = 4, STEPS_PER_FETCH = 4 };

/* Spreads the fetching of the next weights over all the steps on the present ones, so that memory is never idle. */
typedef struct fetcher {
    uintptr_t fetched, due; /* in the first of the next panels */
    size_t pace;
} fetcher;

INLINE fetcher fetcher_for(const void *upcoming, size_t step_bytes, size_t rows) {
    size_t pace = hx_divide_up(STEPS_PER_FETCH * step_bytes, hx_divide_up(rows, TILE_ROWS));
    return (fetcher){(uintptr_t)upcoming, (uintptr_t)upcoming, pace};
}

INLINE void fetch_what_is_due(fetcher *next, size_t panels, size_t panel_bytes) {
    for (next->due += next->pace; next->fetched < next->due; next->fetched += CACHE_LINE) {
        UNROLL for (size_t panel = 0; panel < panels; panel++) {
            __builtin_prefetch((const void *)(next->fetched + panel * panel_bytes), 0, 2); // NOLINT(*-no-int-to-ptr)
        }
    }
}

/* A lone last panel would wait for its own sums, so it takes one from the group before. */
INLINE size_t tile_width(size_t left) {
    return left == TILE_PANELS + 1 ? TILE_PANELS - 1 : HX_MIN(left, TILE_PANELS);
}

#ifdef __SANITIZE_ADDRESS__
#define WITH_TILE_SIZE(rows, panels, tile) tile(rows, panels)
#define UNROLL_TILE
#else
/* Calls `tile(rows, panels)` with constants. */
#define WITH_TILE_SIZE(rows, panels, tile)      \
    ((panels) == 4   ? WITH_ROWS(rows, 4, tile) \
     : (panels) == 3 ? WITH_ROWS(rows, 3, tile) \
     : (panels) == 2 ? WITH_ROWS(rows, 2, tile) \
                     : WITH_ROWS(rows, 1, tile))
#define WITH_ROWS(rows, panels, tile) \
    ((rows) == 6   ? tile(6, panels)  \
     : (rows) == 5 ? tile(5, panels)  \
     : (rows) == 4 ? tile(4, panels)  \
     : (rows) == 3 ? tile(3, panels)  \
     : (rows) == 2 ? tile(2, panels)  \
                   : tile(1, panels))
#define UNROLL_TILE _Pragma("GCC unroll 24")
#endif

#endif
