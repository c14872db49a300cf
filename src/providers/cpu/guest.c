/* A provider for one graph that has another run it. */
#include "providers/cpu/cpu.h"
#include "providers/cpu/provider.h"

typedef struct guest {
    hx_provider provider;
    hx_provider_class calls; /* the host's calls for memory need no instance */
    hx_cpu *host;
    const uint8_t *panels[]; /* by value */
} guest;

static hearth_error *run_on_host(hx_provider *provider, const hx_node *nodes, size_t count, hx_run *run) {
    guest *self = (guest *)provider;
    self->host->weights.panels = self->panels;
    hearth_error *error = hx_cpu_provider.run(&self->host->provider, nodes, count, run);
    self->host->weights.panels = NULL;
    return error;
}

static void destroy(hx_provider *provider) {
    hx_free(provider);
}

hearth_error *hx_cpu_guest_create(hx_provider *host, size_t value_count, hx_provider **created) {
    guest *self = hx_alloc(1, sizeof *self + value_count * sizeof *self->panels);
    if (!self)
        return hx_no_memory();
    self->calls = hx_cpu_provider;
    self->calls.prepare = NULL;
    self->calls.run = run_on_host;
    self->calls.destroy = destroy;
    self->provider.calls = &self->calls;
    self->host = (hx_cpu *)host;
    *created = &self->provider;
    return NULL;
}

void hx_cpu_guest_set_weight(hx_provider *provider, hx_value_id weight, const void *pages) {
    ((guest *)provider)->panels[weight] = pages;
}
