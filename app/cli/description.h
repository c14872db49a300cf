/* Showing the JSON with which the library describes a model or the machine. */
#ifndef HX_CLI_DESCRIPTION_H
#define HX_CLI_DESCRIPTION_H

#include "cli/command.h"

/* Frees `json`, after making it the call's result or, without --json, having `print` show it. */
hearth_error *hx_show_description(hx_call *call, char *json, void (*print)(const hx_json *description));

/* hearth_model_describe, as a tree in the arena. */
hearth_error *hx_describe_model(hx_arena *arena, const hearth_model *model, const hx_json **description);

/* For printing: a member's string, number or boolean as text, or "" without one. */
const char *hx_member_text(const hx_json *object, const char *key);
/* The items of an array or object that is a member; none if it is absent. */
const hx_json *hx_member_items(const hx_json *object, const char *key, size_t *count);

#endif
