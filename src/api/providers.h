/* Follows the `provider` list, and keeps why each entry was passed over. */
#ifndef HX_API_PROVIDERS_H
#define HX_API_PROVIDERS_H

#include "base/arena.h"
#include "providers/gpu/share.h"

enum { HX_MOST_FALLBACKS = 8 };

#define HX_ONLY_ONNX_IS_DELEGATED "it runs only ONNX models"

/* Who named an entry. */
typedef enum hx_asker { HX_ASKED_BY_CALLER, HX_ASKED_BY_MODEL, HX_ASKED_BY_AUTO } hx_asker;

typedef struct hx_fallback {
    hx_string provider;
    const char *reason;
    bool is_quiet; /* auto looked for hardware that is not there, which is no news */
} hx_fallback;

/* Zeroed but for its options, which outlive it, it is ready. */
typedef struct hx_provider_choice {
    const hearth_options *options;
    const char *name; /* NULL until one is chosen */
    hx_asker asker;
    hx_fallback fallbacks[HX_MOST_FALLBACKS];
    size_t fallback_count;
    hx_arena texts;
} hx_provider_choice;

/* Tries an entry other than cpu: sets the choice's name, passes the entry over, or for auto may do neither. */
typedef hearth_error *hx_entry_trier(void *context, hx_string entry);

/* The CPU ends every list. */
hearth_error *hx_choose_provider(hx_provider_choice *choice, hx_entry_trier *try_entry, void *context);
/* Takes `reason` over. With `require_provider` it is an error, unless auto was asking. */
hearth_error *hx_skip_entry(hx_provider_choice *choice, hx_string entry, hx_asker asker, hearth_error *reason);
/* Makes a planned share the choice. What it leaves to the CPU is a fallback. */
hearth_error *hx_choose_share(hx_provider_choice *choice, const hx_gpu_share *share, hx_asker asker);
/* One notice of what runs where and why, unless that is the CPU as asked. `gpu` may be NULL. */
void hx_announce_choice(const hx_provider_choice *choice, const hx_gpu *gpu);

#endif
