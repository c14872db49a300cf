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

typedef struct hx_fit {
    float scale, offset;
} hx_fit;

hx_group hx_group_of(const float *values, size_t count, int lowest, int highest);
/* For codes of both signs, without an offset. The scale may be negative. */
float hx_fit_scale(const hx_group *group);
/* For codes from 0. */
hx_fit hx_fit_range(const hx_group *group, bool allows_positive_offset);
/* The index of the one that leaves the least error. */
size_t hx_fit_choose(const hx_group *group, const hx_fit choices[HX_FIT_CHOICES]);
/* Each value's nearest code, less the lowest. */
void hx_fit_codes(const hx_group *group, hx_fit fit, uint8_t *codes);

#endif
