/* Numbers as spreadsheets and people write them. */
#ifndef HX_CLI_ROWS_NUMBERS_H
#define HX_CLI_ROWS_NUMBERS_H

#include "base/text.h"

enum { HX_LONGEST_NUMBER = 127 };

typedef enum hx_number_kind { HX_NOT_A_NUMBER, HX_MISSING_NUMBER, HX_NUMBER, HX_AMBIGUOUS_NUMBER } hx_number_kind;

typedef struct hx_written_number {
    hx_number_kind kind;
    char decimal_mark;                 /* what this one alone proves the mark to be, or 0 */
    char plain[HX_LONGEST_NUMBER + 1]; /* such as "-1234.5", "NaN" or "true" */
} hx_written_number;

/* `decimal_mark` decides such as 1,234 and 1.234, which are ambiguous if it is 0. */
hx_written_number hx_number_read(hx_string cell, char decimal_mark);

#endif
