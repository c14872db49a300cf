/* Hub names, and the checks that a name from the user or a server passes before it becomes part of a path. */
#ifndef HX_NET_HUB_NAME_H
#define HX_NET_HUB_NAME_H

#include "hub/hub.h"

#define HX_HUB_MAIN "main"

typedef struct hx_hub_name {
    const char *repo;     /* "owner/repo"; NULL if the text can only be a path */
    const char *revision; /* NULL if not given */
    const char *choice;   /* NULL if not given */
    bool may_be_path;     /* it is a bare "owner/repo" */
} hx_hub_name;

hearth_error *hx_hub_parse_name(hx_hub *hub, const char *text, hx_hub_name *name);
/* Leaves out what is NULL, and the main branch. */
const char *hx_hub_spell_name(hx_hub *hub, const char *repo, const char *revision, const char *choice);

bool hx_hub_is_repo(hx_string text);
/* A relative path in UTF-8 that stays inside its folder. */
bool hx_hub_is_safe_path(hx_string text);
bool hx_hub_is_commit(hx_string text);
/* A SHA-256 or a git blob's SHA-1. */
bool hx_hub_is_digest(hx_string text);

#endif
