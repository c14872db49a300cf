#ifndef HX_PROVIDERS_CPU_EXPORTED_EXPORTED_H
#define HX_PROVIDERS_CPU_EXPORTED_EXPORTED_H

#include "providers/cpu/cpu.h"

hx_cpu_operator hx_cpu_rotary, hx_cpu_exported_attention;

typedef struct hx_rotation {
    const float *cosines, *sines; /* [positions, pairs] */
    size_t positions, pairs;      /* no pairs for a head that is only copied */
    bool adjacent;
} hx_rotation;

/* From the call's tables: its input `cosines`, which may be absent, and the next. */
hx_rotation hx_rotation_of(const hx_cpu_call *call, size_t cosines, bool adjacent);
hearth_error *hx_rotation_check(const hx_rotation *rotation, int64_t position);
void hx_rotate_head(const hx_rotation *rotation, size_t position, const float *head, size_t size, float *output);

#endif
