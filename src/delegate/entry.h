/* An entry of the `provider` list that names ONNX Runtime: ort:NAME, then any number of ;KEY=VALUE. */
#ifndef HX_DELEGATE_ENTRY_H
#define HX_DELEGATE_ENTRY_H

#include "base/arena.h"
#include "base/text.h"

#define HX_ORT_PREFIX "ort:"

/* The two lists go to ONNX Runtime as they are. */
typedef struct hx_ort_settings {
    const char **keys, **values;
    size_t count;
} hx_ort_settings;

typedef struct hx_ort_entry {
    const char *name;
    const char *plugin;       /* the library that brings the execution provider, or NULL */
    hx_ort_settings provider; /* has room for one more */
    hx_ort_settings session;  /* the keys that start with "session." or "ep." */
} hx_ort_entry;

/* As hx_string_split with the result trimmed, but a separator between double quotes or braces is none. */
hx_string hx_split_provider_text(hx_string *rest, char separator);
bool hx_is_ort_entry(hx_string text);
/* Bad syntax is HEARTH_INVALID_INPUT. */
hearth_error *hx_ort_entry_parse(hx_arena *arena, hx_string text, hx_ort_entry *entry);

#endif
