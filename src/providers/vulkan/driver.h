/* Vulkan 1.2 with buffer addresses. Only lavapipe, which is software, has run it. */
#ifndef HX_PROVIDERS_VULKAN_DRIVER_H
#define HX_PROVIDERS_VULKAN_DRIVER_H

#include "providers/gpu/device.h"

extern const hx_gpu_driver hx_vulkan_driver;

#endif
