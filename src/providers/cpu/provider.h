/* The CPU provider. It supports every operator. */
#ifndef HX_PROVIDERS_CPU_PROVIDER_H
#define HX_PROVIDERS_CPU_PROVIDER_H

#include "exec/provider.h"

extern const hx_provider_class hx_cpu_provider;

/* What a provider made with these options uses. */
size_t hx_cpu_thread_count(const hearth_options *options);
const char *hx_cpu_kernel_level(const hearth_options *options);

#endif
