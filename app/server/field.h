/* The members of a request, each of which knows its path, so that a refusal can name it. Null counts as absent. */
#ifndef HX_SERVER_FIELD_H
#define HX_SERVER_FIELD_H

#include "server/exchange.h"

typedef struct hx_field {
    hx_exchange *exchange;
    const hx_json *value;          /* NULL if absent */
    const struct hx_field *parent; /* which must outlast it; NULL for the body */
    const char *key;               /* NULL for an item */
    size_t index;
} hx_field;

hx_field hx_field_body(hx_exchange *exchange);
/* The parent may be absent, or of any kind. */
hx_field hx_field_member(const hx_field *object, const char *key);
hx_field hx_field_item(const hx_field *array, size_t index);
/* An array's items; else 0. */
size_t hx_field_count(const hx_field *field);
/* Such as "messages[0].role". It lasts as long as the exchange. */
const char *hx_field_path(const hx_field *field);
/* Whether the member is this string. */
bool hx_field_says(const hx_field *object, const char *key, const char *word);

/* A 400 whose message is the field's path, a space and the rest. */
HX_NEVER_NULL HX_PRINTF(2, 3) hearth_error *hx_field_refuse(const hx_field *field, const char *format, ...);
/* Likewise of a member. */
HX_NEVER_NULL hearth_error *hx_field_refuse_member(const hx_field *object, const char *key, const char *complaint);
/* Refuses a field that is absent or of another kind. */
hearth_error *hx_field_expect(const hx_field *field, hx_json_kind kind);
/* Reads an array of token ids into the exchange's arena. An absent one leaves the outputs as they are. */
hearth_error *hx_field_tokens(const hx_field *list, const int32_t **tokens, size_t *count);

/* These check a member. All but the first accept an absent one, and then leave their output as it is. */

/* `member` may be NULL. */
hearth_error *hx_field_required(const hx_field *object, const char *key, hx_json_kind kind, hx_field *member);
hearth_error *hx_field_optional(const hx_field *object, const char *key, hx_json_kind kind, hx_field *member);
hearth_error *hx_field_text(const hx_field *object, const char *key, hx_string *text);
hearth_error *hx_field_flag(const hx_field *object, const char *key, bool *flag);
hearth_error *hx_field_integer(const hx_field *object, const char *key, int64_t least, int64_t most, int64_t *number);
/* `words` is as in "low, medium, high". */
hearth_error *hx_field_one_of(const hx_field *object, const char *key, const char *words);
/* For what cannot be honoured: refuses the member unless it is false or "". `reason` says what to do instead. */
hearth_error *hx_field_forbid(const hx_field *object, const char *key, const char *reason);

#endif
