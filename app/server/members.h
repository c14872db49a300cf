/* More readers of a request's members. One that is absent leaves the output as it was. */
#ifndef HX_SERVER_MEMBERS_H
#define HX_SERVER_MEMBERS_H

#include "server/openai/field.h"

/* As hx_field_refuse, of a member. */
HX_NEVER_NULL hearth_error *hx_field_refuse_member(const hx_field *object, const char *key, const char *complaint);
hearth_error *hx_field_text(const hx_field *object, const char *key, hx_string *text);
/* An array of token ids, in the exchange's arena. */
hearth_error *hx_field_tokens(const hx_field *object, const char *key, int32_t **tokens, size_t *count);

#endif
