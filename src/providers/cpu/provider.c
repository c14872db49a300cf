#include "providers/cpu/provider.h"

#include <fenv.h>
#include <string.h>

#include "base/options.h"
#include "base/os/machine.h"
#include "graph/operator_info.h"
#include "providers/cpu/cpu.h"

size_t hx_cpu_thread_count(const hearth_options *options) {
    return hx_option_is_set(options, HX_OPTION_THREADS) ? (size_t)hx_option_uint(options, HX_OPTION_THREADS)
                                                        : hx_usable_cores();
}

const char *hx_cpu_kernel_level(const hearth_options *options) {
    return hx_kernels_choose(hx_option_text(options, HX_OPTION_KERNELS)).name;
}

static void *allocate(__attribute__((unused)) hx_provider *provider, size_t size) {
    return hx_pages_alloc(size, size >= HX_HUGE_PAGE);
}

static void release(__attribute__((unused)) hx_provider *provider, void *memory, size_t size) {
    hx_pages_free(memory, size);
}

static hearth_error *copy(__attribute__((unused)) hx_provider *provider, void *to, const void *from, size_t size) {
    memcpy(to, from, size);
    return NULL;
}

hearth_error *hx_cpu_make_output(const hx_cpu_call *call, size_t index, hx_type type, hx_shape shape) {
    call->tensors[call->node->outputs[index]] = (hx_tensor){type, shape, NULL};
    return call->run->allocate(call->run, call->node->outputs[index]);
}

static void destroy(hx_provider *provider) {
    hx_cpu *cpu = (hx_cpu *)provider;
    hx_pool_free(cpu->pool);
    hx_cpu_free_weights(cpu);
    hx_cpu_free_scratch(cpu);
    hx_lock_free(cpu->scratch_lock);
    hx_free(cpu);
}

static hearth_error *create(const hearth_options *options, hx_provider **provider) {
    hx_cpu *cpu = hx_alloc(1, sizeof *cpu);
    if (!cpu)
        return hx_no_memory();
    cpu->provider.calls = &hx_cpu_provider;
    cpu->options = options;
    cpu->kernels = hx_kernels_choose(hx_option_text(options, HX_OPTION_KERNELS));
    cpu->float_activations = hx_option_is(options, HX_OPTION_ACTIVATIONS, "f32");
    cpu->threads = hx_cpu_thread_count(options);
    hearth_error *error = hx_pool_create(cpu->threads, &cpu->pool);
    if (!error)
        error = hx_lock_create(&cpu->scratch_lock);
    if (error)
        destroy(&cpu->provider);
    else
        *provider = &cpu->provider;
    return error;
}

/* The caller's thread computes too, so its rounding and flushing modes must be the workers' meanwhile. */
static fenv_t use_default_arithmetic(void) {
    fenv_t host;
    fegetenv(&host);
    fesetenv(FE_DFL_ENV);
    return host;
}

static hearth_error *prepare(hx_provider *provider, const hx_graph *graph, const hx_weight_source *source) {
    hx_cpu *cpu = (hx_cpu *)provider;
    fenv_t host = use_default_arithmetic();
    cpu->graph = graph;
    hearth_error *error = hx_cpu_pack_weights(cpu, source);
    fesetenv(&host);
    return error;
}

hearth_error *hx_cpu_pack_for_guests(hx_provider *host, const hx_value *weight, void **pages, size_t *size) {
    fenv_t callers = use_default_arithmetic();
    hearth_error *error = hx_cpu_pack_alone((hx_cpu *)host, weight, pages, size);
    fesetenv(&callers);
    return error;
}

static hx_cpu_operator *operator_of(hx_operator op) {
    static hx_cpu_operator *const network[HX_OP_COUNT] = {[HX_OP_EMBED] = hx_cpu_embed,
                                                          [HX_OP_LINEAR] = hx_cpu_linear,
                                                          [HX_OP_LOW_RANK] = hx_cpu_low_rank,
                                                          [HX_OP_EXPERTS] = hx_cpu_experts,
                                                          [HX_OP_CAUSAL_CONV] = hx_cpu_causal_conv,
                                                          [HX_OP_DELTA_RULE] = hx_cpu_delta_rule,
                                                          [HX_OP_ATTENTION] = hx_cpu_attention,
                                                          [HX_OP_BATCH_ATTENTION] = hx_cpu_batch_attention,
                                                          [HX_OP_TEXT_ATTENTION] = hx_cpu_text_attention};
    static hx_cpu_operator *const *const groups[] = {network,
                                                     hx_cpu_tensor_operators,
                                                     hx_cpu_ml_operators,
                                                     hx_cpu_exported_operators,
                                                     hx_cpu_quantised_operators,
                                                     hx_cpu_spatial_operators};
    for (size_t i = 0; i < HX_COUNT(groups); i++)
        if (groups[i][op])
            return groups[i][op];
    return hx_cpu_row_by_row;
}

static hearth_error *run_nodes(hx_provider *provider, const hx_node *nodes, size_t count, hx_run *run) {
    fenv_t host = use_default_arithmetic();
    hearth_error *error = NULL;
    for (const hx_node *node = nodes; node < nodes + count && !error; node++)
        if (hx_node_has_work(node, run->tensors))
            error = operator_of(node->op)(&(hx_cpu_call){(hx_cpu *)provider, node, run->tensors, run});
    fesetenv(&host);
    return error;
}

const hx_provider_class hx_cpu_provider = {
    .name = "cpu",
    .create = create,
    .prepare = prepare,
    .allocate = allocate,
    .release = release,
    .upload = copy,
    .copy = copy,
    .download = copy,
    .run = run_nodes,
    .destroy = destroy,
};
