/* A random LoRA adapter for the tiny model. */
#ifndef TESTS_SUPPORT_TINY_ADAPTER_H
#define TESTS_SUPPORT_TINY_ADAPTER_H

#include "support/gguf_builder.h"

gguf_builder tiny_adapter(uint64_t seed, size_t rank);

#endif
