/* The distinct slices of a tensor along an axis. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "graph/tensor_rules.h"
#include "providers/cpu/tensor/operators.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

enum { FIRSTS, INVERSE, COUNTS };

/* A tensor seen as [outer, length, inner]. */
typedef struct slices {
    const hx_tensor *tensor;
    size_t outer, length, inner;
} slices;

typedef struct slice {
    const slices *all;
    size_t place, first_equal;
} slice;

/* NaNs are equal, and come last. */
static int compare_elements(hx_lane a, hx_lane b) {
    if (a.type == HX_STRING) {
        hx_string x = *(const hx_string *)a.data, y = *(const hx_string *)b.data;
        int order = x.size && y.size ? memcmp(x.data, y.data, HX_MIN(x.size, y.size)) : 0;
        return order ? order : ORDER(x.size, y.size);
    }
    if (a.type == HX_I64)
        return ORDER(*(const int64_t *)a.data, *(const int64_t *)b.data);
    if (a.type == HX_U64)
        return ORDER(*(const uint64_t *)a.data, *(const uint64_t *)b.data);
    double spare[2], x = *(const double *)hx_lane_read(a, 1, HX_F64, &spare[0]);
    double y = *(const double *)hx_lane_read(b, 1, HX_F64, &spare[1]);
    return isnan(x) || isnan(y) ? ORDER(!isnan(y), !isnan(x)) : ORDER(x, y);
}

static int compare_contents(const slice *a, const slice *b) {
    const slices *all = a->all;
    int order = 0;
    for (size_t i = 0; !order && i < all->outer * all->inner; i++) {
        size_t start = i / all->inner * all->length * all->inner + i % all->inner;
        order = compare_elements(hx_elements(all->tensor, start + a->place * all->inner),
                                 hx_elements(all->tensor, start + b->place * all->inner));
    }
    return order;
}

static int by_contents(const void *a, const void *b) {
    int order = compare_contents(a, b);
    return order ? order : ORDER(((const slice *)a)->place, ((const slice *)b)->place);
}

static int by_first_equal(const void *a, const void *b) {
    return ORDER(((const slice *)a)->first_equal, ((const slice *)b)->first_equal);
}

static hearth_error *give_groups(const hx_cpu_call *call, slice *order, size_t length) {
    size_t groups = 0;
    qsort(order, length, sizeof *order, by_contents);
    for (size_t i = 0; i < length; i++) {
        bool is_new = !i || compare_contents(&order[i - 1], &order[i]);
        order[i].first_equal = is_new ? order[i].place : order[i - 1].first_equal;
        groups += is_new;
    }
    if (!hx_tensor_attributes_of(call)->unique.sorted)
        qsort(order, length, sizeof *order, by_first_equal);
    int64_t *outputs[3];
    for (size_t i = 0; i < HX_COUNT(outputs); i++) {
        if (i != INVERSE)
            HX_TRY(hx_cpu_make_output(call, i, HX_I64, hx_vector(groups)));
        outputs[i] = hx_cpu_output(call, i)->data;
    }
    for (size_t i = 0, group = 0, start = 0; i < length; i++) {
        if (order[i].first_equal != order[start].first_equal) {
            start = i;
            group++;
        }
        outputs[FIRSTS][group] = (int64_t)order[i].first_equal;
        outputs[INVERSE][order[i].place] = (int64_t)group;
        outputs[COUNTS][group] = (int64_t)(i - start + 1);
    }
    return NULL;
}

hearth_error *hx_cpu_unique(const hx_cpu_call *call) {
    const hx_tensor *x = hx_cpu_input(call, 0);
    size_t axis;
    HX_TRY(hx_rule_axis(call->node, call->tensors, hx_tensor_attributes_of(call)->unique.axis, x->shape.rank, &axis));
    slices all = {x, hx_dims_product(&x->shape, 0, axis), x->shape.dims[axis],
                  hx_dims_product(&x->shape, axis + 1, x->shape.rank)};
    /* First, so that the budget refuses a vast number of empty slices. */
    HX_TRY(hx_cpu_make_output(call, INVERSE, HX_I64, hx_vector(all.length)));
    slice *order = hx_alloc(all.length, sizeof *order);
    if (!order)
        return hx_no_memory();
    for (size_t i = 0; i < all.length; i++)
        order[i] = (slice){&all, .place = i};
    hearth_error *error = give_groups(call, order, all.length);
    hx_free(order);
    return error;
}
