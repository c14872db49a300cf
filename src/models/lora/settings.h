/* What an adapter's adapter_config.json or GGUF keys say. */
#ifndef HX_MODELS_LORA_SETTINGS_H
#define HX_MODELS_LORA_SETTINGS_H

#include "formats/model_files.h"

/* Ends the message about an adapter that is more than plain LoRA. */
#define HX_MERGE_IT "; merge the adapter into its model, and run that"

/* Refuses whatever is not a plain LoRA adapter. */
hearth_error *hx_lora_check_settings(const hx_model_files *adapter);
/* The factor of a module's update. `module` is its name in the base model, such as "model.layers.0.mlp.up_proj". */
hearth_error *hx_lora_scale(const hx_model_files *adapter, hx_string module, size_t rank, float *scale);

#endif
