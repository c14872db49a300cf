/* Reads a LoRA adapter, from PEFT or GGUF, into the sites of a model. */
#ifndef HX_MODELS_LORA_LORA_H
#define HX_MODELS_LORA_LORA_H

#include "models/lora/sites.h"

typedef struct hx_lora_target {
    const hx_lora_sites *sites;
    const hx_role_name *names; /* the family's own, or NULL */
    bool interleaves_heads;    /* see hx_lora_interleaves_heads */
    size_t adapter_count;
    hx_arena *arena; /* for the matrices; it must outlive the graph's use */
    uint64_t hash;   /* of all that the adapters so far compute */
} hx_lora_target;

/* Whether a model or adapter has the rows of each query and key head in another order than transformers. */
bool hx_lora_interleaves_heads(const hx_model_files *files);
/* `number` counts from 1. Nothing points into the adapter's files afterwards. */
hearth_error *hx_lora_read(const hx_model_files *adapter, size_t number, hx_lora_target *target);

#endif
