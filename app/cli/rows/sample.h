/* The first records of a file, split by one delimiter, and what they show. */
#ifndef HX_CLI_ROWS_SAMPLE_H
#define HX_CLI_ROWS_SAMPLE_H

#include "cli/rows/layout.h"

typedef struct hx_sample {
    char delimiter;
    hx_record *records;
    size_t count;
    size_t width, votes; /* the commonest number of cells, and the records that have it */
} hx_sample;

hearth_error *hx_sample_take(hx_arena *arena, const hx_source *source, char delimiter, hx_sample *sample);
/* Whether, from the record `first` on, at least half of what the column holds is numbers. */
bool hx_sample_is_numeric(const hx_sample *sample, size_t first, size_t column);
/* The first record that has all the names, or SIZE_MAX. */
size_t hx_sample_find_header(const hx_sample *sample, const char *const *names, size_t count);
/* Without names to look for: sets `title_count` and `has_header` from where the numbers start. */
void hx_sample_guess_header(const hx_sample *sample, bool may_have_header, hx_layout *layout);
/* What the numbers in the layout's chosen columns prove, or else the delimiter suggests; 0 if neither decides. */
char hx_sample_decimal_mark(const hx_sample *sample, const hx_layout *layout);

/* Names match whatever their ASCII case, spaces and punctuation: converters turn "Age (years)" into "Age__years_". */
bool hx_names_match(hx_string a, hx_string b);

#endif
