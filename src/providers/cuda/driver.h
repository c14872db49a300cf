/* CUDA through the driver's own API, so that users need no toolkit. It has run only on a stand-in, never on a GPU. */
#ifndef HX_PROVIDERS_CUDA_DRIVER_H
#define HX_PROVIDERS_CUDA_DRIVER_H

#include "providers/gpu/device.h"

extern const hx_gpu_driver hx_cuda_driver;

#endif
