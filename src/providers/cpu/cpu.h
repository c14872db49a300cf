/* The CPU provider from inside. */
#ifndef HX_PROVIDERS_CPU_CPU_H
#define HX_PROVIDERS_CPU_CPU_H

#include "base/os/mapping.h"
#include "base/os/thread.h"
#include "exec/provider.h"
#include "kernels/kernels.h"
#include "providers/cpu/pack_cache.h"
#include "providers/cpu/pool.h"

enum { HX_HUGE_PAGE = 2 << 20 };

/* Every weight's panels, in one block: a mapped file of the pack cache, or else private memory. */
typedef struct hx_packed_weights {
    const uint8_t *data;
    size_t size;
    size_t *offsets;        /* by value; 0 for a weight that is not packed */
    const uint8_t **panels; /* by value; NULL for a weight that is not packed */
    hx_mapping file;
    hx_pack_saver saver;
} hx_packed_weights;

typedef struct hx_cpu {
    hx_provider provider;
    const hearth_options *options;
    hx_kernels kernels;
    bool float_activations;
    size_t threads;
    hx_pool *pool;
    const hx_graph *graph;
    hx_packed_weights weights;
    hx_lock *scratch_lock;
    uint8_t *scratch;
    size_t scratch_size, shared_scratch_size, thread_scratch_size;
} hx_cpu;

/* One node about to run. If it has a shape rule, that has accepted it, and not all of its outputs are empty. */
typedef struct hx_cpu_call {
    hx_cpu *cpu;
    const hx_node *node;
    hx_tensor *tensors;
    hx_run *run;
} hx_cpu_call;

typedef hearth_error *hx_cpu_operator(const hx_cpu_call *call);
hx_cpu_operator hx_cpu_linear, hx_cpu_low_rank, hx_cpu_attention, hx_cpu_text_attention, hx_cpu_batch_attention,
    hx_cpu_embed, hx_cpu_experts, hx_cpu_causal_conv, hx_cpu_delta_rule, hx_cpu_row_by_row;
/* Each group of operators fills in its own rows. */
extern hx_cpu_operator *const hx_cpu_tensor_operators[HX_OP_COUNT];
extern hx_cpu_operator *const hx_cpu_ml_operators[HX_OP_COUNT];
extern hx_cpu_operator *const hx_cpu_exported_operators[HX_OP_COUNT];
extern hx_cpu_operator *const hx_cpu_quantised_operators[HX_OP_COUNT];
extern hx_cpu_operator *const hx_cpu_spatial_operators[HX_OP_COUNT];

/* Each value becomes cap * tanh(value / cap). */
void hx_cpu_cap(const hx_cpu *cpu, float cap, float *values, size_t count);
/* Refuses offsets that do not divide the rows into texts. */
hearth_error *hx_cpu_check_offsets(const hx_cpu_call *call, const hx_tensor *offsets, size_t rows);
/* For an operator without a shape rule. */
hearth_error *hx_cpu_make_output(const hx_cpu_call *call, size_t index, hx_type type, hx_shape shape);

hearth_error *hx_cpu_pack_weights(hx_cpu *cpu, const hx_weight_source *source);
hearth_error *hx_cpu_pack_alone(hx_cpu *cpu, const hx_value *weight, void **pages, size_t *size);
void hx_cpu_free_weights(hx_cpu *cpu);

/* Runs an operator that uses the scratch memory, which serves one at a time. */
hearth_error *hx_cpu_with_scratch(const hx_cpu_call *call, hx_cpu_operator *run);
/* Makes room for one job: a part that all threads share, at `scratch`, and one for each. Both are aligned to 64 bytes.
 */
hearth_error *hx_cpu_reserve_scratch(const hx_cpu_call *call, size_t shared_size, size_t thread_size);
/* Likewise outside a run, and so outside its budget. */
hearth_error *hx_cpu_grow_scratch(hx_cpu *cpu, size_t shared_size, size_t thread_size);
void hx_cpu_free_scratch(hx_cpu *cpu);
/* Before an operator takes working memory from the heap: refuses what the budget or the system has no room for. */
hearth_error *hx_cpu_check_room(const hx_cpu_call *call, size_t count, size_t item_size);

static inline void *hx_cpu_thread_scratch(const hx_cpu *cpu, size_t thread) {
    return cpu->scratch + cpu->shared_scratch_size + thread * cpu->thread_scratch_size;
}

/* Into how many tasks to cut `items` light steps that touch `floats` values in all. Handing out a task costs about as
 * much as a few thousand values. */
static inline size_t hx_cpu_light_tasks(const hx_cpu *cpu, size_t items, size_t floats) {
    return HX_MIN(HX_MIN(items, 4 * cpu->threads), 1 + floats / 16384);
}

static inline const uint8_t *hx_cpu_panels(const hx_cpu *cpu, hx_value_id weight) {
    return cpu->weights.panels[weight];
}

static inline const hx_tensor *hx_cpu_input(const hx_cpu_call *call, size_t index) {
    return &call->tensors[call->node->inputs[index]];
}

/* NULL for an absent optional input. */
static inline const void *hx_cpu_input_data(const hx_cpu_call *call, size_t index) {
    const hx_tensor *input = hx_node_input(call->node, call->tensors, index);
    return input ? input->data : NULL;
}

static inline const hx_tensor *hx_cpu_output(const hx_cpu_call *call, size_t index) {
    return &call->tensors[call->node->outputs[index]];
}

#endif
