/* An operator with its attributes, in a form without padding: its bytes are part of a plan's key. */
#ifndef HX_ARRAYS_STEP_H
#define HX_ARRAYS_STEP_H

#include "graph/graph.h"

typedef struct hx_step {
    hx_operator op;
    int32_t function; /* or the type of a cast */
    int64_t integer;  /* an axis, or the size of a head */
    float number;     /* an epsilon or a scale */
    int32_t flag;     /* keeps the axis, has adjacent pairs, or may hide every key */
} hx_step;

hx_attributes hx_step_attributes(const hx_step *step);

#endif
