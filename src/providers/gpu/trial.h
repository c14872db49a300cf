/* Runs a small graph on a device and on the CPU, and compares the outputs. */
#ifndef HX_PROVIDERS_GPU_TRIAL_H
#define HX_PROVIDERS_GPU_TRIAL_H

#include "exec/provider.h"
#include "providers/gpu/device.h"

typedef struct hx_trial {
    hx_graph graph; /* its inputs have their shapes and data */
    uint64_t seed;
    hx_type kv_type;
    size_t page_count; /* of each kind */
    hx_phase phase;
    bool weights_stay;
    float tolerance; /* as a share of an output's largest value */
} hx_trial;

/* An input of random floats from -scale to scale. */
hx_value_id hx_trial_floats(hx_trial *trial, hx_shape shape, float scale);
/* An I32 input: `first`, and then `step` more after each `run` of them. */
hx_value_id hx_trial_integers(hx_trial *trial, hx_shape shape, size_t first, size_t step, size_t run);
/* Makes the node's result an output. */
hx_value_id hx_trial_apply(hx_trial *trial, hx_operator op, const hx_value_id *inputs, size_t count,
                           hx_attributes attributes);
/* Frees the graph. It is an error if any node cannot run on the device. */
hearth_error *hx_trial_run(hx_trial *trial, hx_gpu *gpu, const hx_provider_class *cpu);

#endif
