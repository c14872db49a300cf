/* Which provider runs a model. */
#ifndef HX_API_PROVIDERS_H
#define HX_API_PROVIDERS_H

#include "exec/provider.h"

enum { HX_MOST_FALLBACKS = 8 };

#define HX_ONLY_ONNX_IS_DELEGATED "it runs only ONNX models"

typedef struct hx_fallback {
    hx_string provider; /* borrowed from the options or the model */
    const char *reason;
} hx_fallback;

typedef struct hx_provider_choice {
    const hx_provider_class *chosen;
    hx_fallback fallbacks[HX_MOST_FALLBACKS]; /* those that were asked for first */
    size_t fallback_count;
} hx_provider_choice;

/* Follows the `provider` and `require_provider` options. The CPU ends every list. */
hearth_error *hx_choose_provider(const hearth_options *options, hx_provider_choice *choice);
/* Likewise for a model that has its options and files, which an ort:NAME entry may take, and whose genai_config.json
 * says what auto prefers. */
hearth_error *hx_choose_provider_for(hearth_model *model);
/* Takes `error` over. If it says that Hearth cannot run the model, adds why ONNX Runtime did not. */
hearth_error *hx_explain_refusal(const hearth_model *model, hearth_error *error);
void hx_announce_fallbacks(const hx_provider_choice *choice, const hearth_options *options);

#endif
