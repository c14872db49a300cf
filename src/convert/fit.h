/* The search for a group's scale and offset: value = scale * code + offset. It minimises the squared error, in which
 * large values count for more. The result does not depend on the processor. */
#ifndef HX_CONVERT_FIT_H
#define HX_CONVERT_FIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HX_FIT_LARGEST_GROUP = 32, HX_FIT_CHOICES = 12 };

typedef struct hx_group {
    const float *values; /* finite, and within F16's range */
    size_t count;
    float lowest, highest; /* of the codes */
    float weights[HX_FIT_LARGEST_GROUP];
} hx_group;

typedef struct hx_grid {
    float scale, offset;
} hx_grid;

/* Adds each value's share of the row's squares, so that no one row decides. */
void hx_tally_columns(const float *row, size_t count, float *squares);
/* Turns each column's tally into how much its errors count. Columns that are much smaller or larger than
 * the rest tend to be those that meet large inputs. */
void hx_weigh_columns(float *squares, size_t count);

hx_group hx_group_of(const float *values, const float *importance, size_t count, int lowest, int highest);
/* For codes of both signs, without an offset. The scale may be negative. */
float hx_fit_scale(const hx_group *group);
/* For codes from 0. */
hx_grid hx_fit_range(const hx_group *group, bool allows_positive_offset);
/* The index of the one that leaves the least error. */
size_t hx_fit_choose(const hx_group *group, const hx_grid choices[HX_FIT_CHOICES]);
/* Each value's nearest code, less the lowest. */
void hx_fit_codes(const hx_group *group, hx_grid fit, uint8_t *codes);

#endif
