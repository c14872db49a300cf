/* Names of the form ollama:[[HOST/]OWNER/]NAME[:TAG], in a store that is only ever read. */
#ifndef HX_NET_HUB_OLLAMA_H
#define HX_NET_HUB_OLLAMA_H

#include "hub/hub.h"

/* Takes NULL. */
bool hx_is_ollama_name(const char *text);
/* The model's path is its manifest. Its texts last for the call. */
hearth_error *hx_ollama_find(hx_hub *hub, const char *text, hearth_hub_model *model);
void hx_ollama_list(hx_hub *hub, hearth_hub_model_callback *callback, void *user);

#endif
