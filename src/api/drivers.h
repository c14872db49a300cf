/* The GPU drivers of this build, by the names that `provider` gives them. */
#ifndef HX_API_DRIVERS_H
#define HX_API_DRIVERS_H

#include "base/text.h"
#include "providers/gpu/device.h"

/* In the order in which auto tries them. NULL past the last. */
const char *hx_gpu_name_at(size_t index);
/* Such as "cuda", or "vulkan:1" for its second device. */
bool hx_is_gpu_entry(hx_string entry);
/* The error says why it is unavailable, and is HEARTH_NOT_FOUND if it simply is not there. */
hearth_error *hx_open_gpu(hx_string entry, hx_gpu **gpu);
/* Whether auto should look for a GPU at all, which costs a driver's start. */
bool hx_may_gain_from_gpu(uint64_t weight_bytes);

#endif
