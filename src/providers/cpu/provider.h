/* The CPU provider. It supports every operator. */
#ifndef HX_PROVIDERS_CPU_PROVIDER_H
#define HX_PROVIDERS_CPU_PROVIDER_H

#include "exec/provider.h"

extern const hx_provider_class hx_cpu_provider;

/* What a provider made with these options uses. */
size_t hx_cpu_thread_count(const hearth_options *options);
const char *hx_cpu_kernel_level(const hearth_options *options);

/* Many graphs can share the threads and scratch memory of a host, which is a CPU provider that is never prepared, and
 * weights that are packed once. A host and its guests serve one thread at a time. */

/* The pages are for hx_pages_free, and do not depend on the host. */
hearth_error *hx_cpu_pack_for_guests(hx_provider *host, const hx_value *weight, void **pages, size_t *size);
/* A guest needs no `prepare`. The host outlives it, and its graph has no weights of I8 or U8. */
hearth_error *hx_cpu_guest_create(hx_provider *host, size_t value_count, hx_provider **created);
/* Every weight needs its pages before a run. */
void hx_cpu_guest_set_weight(hx_provider *provider, hx_value_id weight, const void *pages);

#endif
