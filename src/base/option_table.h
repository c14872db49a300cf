/* What each option is, and how its values are read. Code outside base uses base/options.h. */
#ifndef HX_BASE_OPTION_TABLE_H
#define HX_BASE_OPTION_TABLE_H

#include "base/options.h"

typedef enum hx_option_kind {
    HX_TAKES_BOOLEAN,
    HX_TAKES_INTEGER,
    HX_TAKES_NUMBER,
    HX_TAKES_BYTES,
    HX_TAKES_CHOICE, /* one of the words in its range */
    HX_TAKES_TEXT,
    HX_TAKES_PATH,
    HX_TAKES_JSON, /* kept as text */
    HX_TAKES_LIST
} hx_option_kind;

/* The kind decides which member counts. */
typedef struct hx_option_scalar {
    uint64_t integer; /* a boolean or a byte count too */
    double number;
    hx_string text; /* one item of a list too */
} hx_option_scalar;

typedef struct hx_option_row {
    hearth_option_info info;
    hx_option_scalar lowest, highest, fallback;
    hx_option_kind kind;
    bool takes_pairs;  /* a list of KEY=VALUE, which JSON may give as an object */
    bool may_be_empty; /* a text, which then reads as NULL */
} hx_option_row;

extern const hx_option_row hx_option_table[HX_OPTION_COUNT];

/* `name` ends in a NUL. */
hearth_error *hx_option_find(hx_string name, hx_option *option);
/* Each checks the range. The text of `value` is borrowed from the input or the table. */
hearth_error *hx_option_parse(hx_option option, hx_string text, hx_option_scalar *value);
hearth_error *hx_option_parse_json(hx_option option, const hx_json *json, hx_option_scalar *value);

#endif
