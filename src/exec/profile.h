/* Times a model's nodes one by one, whichever provider runs them. Any number of threads may share a profile. Its
 * memory is taken when it is made: totals never stop, and the trace keeps the first HX_MOST_TRACED_CALLS calls. */
#ifndef HX_EXEC_PROFILE_H
#define HX_EXEC_PROFILE_H

#include "base/json_writer.h"
#include "exec/provider.h"

enum { HX_MOST_TRACED_CALLS = 200000 };

typedef struct hx_profile hx_profile;

hearth_error *hx_profile_create(hx_profile **created);
/* Takes NULL. */
void hx_profile_free(hx_profile *profile);

/* For a provider that has a profile. */
hearth_error *hx_profile_run(hx_provider *provider, const hx_node *nodes, size_t count, hx_run *run);

/* The totals by phase and then by time, and the calls in Chrome's trace event format. */
void hx_profile_write_totals(hx_profile *profile, hx_json_writer *out);
void hx_profile_write_trace(hx_profile *profile, hx_json_writer *out);

static inline hearth_error *hx_provider_run(hx_provider *provider, const hx_node *nodes, size_t count, hx_run *run) {
    return provider->profile ? hx_profile_run(provider, nodes, count, run)
                             : provider->calls->run(provider, nodes, count, run);
}

#endif
