/* Numbers to and from text, whatever the host's locale. */
#ifndef HX_BASE_NUMBER_H
#define HX_BASE_NUMBER_H

#include "base/text.h"

/* Each takes the whole text, in decimal, and is false if that is no such number or is out of range. */
bool hx_parse_int(hx_string text, int64_t *value);
bool hx_parse_uint(hx_string text, uint64_t *value);
/* Correctly rounded. Takes no "nan", "inf" or hexadecimal; too large a number becomes infinite. */
bool hx_parse_double(hx_string text, double *value);

/* Returned by value, so that `hx_format_bytes(size).text` can be an argument. */
typedef struct hx_number_text {
    char text[32];
} hx_number_text;

/* The shortest text that reads back the same, spelled as Python's repr: "1.0", "1e-05", "inf", "nan". */
hx_number_text hx_format_double(double value);
hx_number_text hx_format_float(float value);
/* For people: "512 B", "1.5 GiB". */
hx_number_text hx_format_bytes(uint64_t bytes);

#endif
