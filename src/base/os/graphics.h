/* Where each system keeps its GPUs' drivers. */
#ifndef HX_BASE_OS_GRAPHICS_H
#define HX_BASE_OS_GRAPHICS_H

#include "base/os/library.h"

typedef enum hx_graphics_library { HX_CUDA_LIBRARY, HX_VULKAN_LIBRARY } hx_graphics_library;

hearth_error *hx_open_graphics_library(hx_graphics_library which, hx_library **library);
/* False if the machine surely has no GPU with memory of its own. It loads no driver, which takes long. */
bool hx_may_have_discrete_gpu(void);

#endif
