/* The two ways through tensors: element by element, and line by line along an axis. Both share large jobs among the
 * threads, and neither lets that change a result. */
#ifndef HX_PROVIDERS_CPU_TENSOR_WALK_H
#define HX_PROVIDERS_CPU_TENSOR_WALK_H

#include "graph/tensor_geometry.h"
#include "providers/cpu/cpu.h"
#include "providers/cpu/tensor/lane.h"

/* Tiling splits each dimension in two. */
enum { HX_WALK_RANK = 2 * HX_MAX_RANK, HX_WALK_OPERANDS = 4 };

typedef struct hx_operand {
    hx_type type;
    uint8_t *data;
    ptrdiff_t steps[HX_WALK_RANK]; /* in bytes */
} hx_operand;

/* Several operands in step. The first is the one that is written. */
typedef struct hx_walk {
    size_t rank, dims[HX_WALK_RANK];
    size_t operand_count;
    hx_operand operands[HX_WALK_OPERANDS];
} hx_walk;

void hx_walk_start(hx_walk *walk, const hx_shape *shape);
/* The tensor's dimensions line up with the walk's last ones, and those of size 1 are broadcast. */
hx_operand *hx_walk_add(hx_walk *walk, const hx_tensor *tensor);

/* Starts a walk over the output of an element-wise operator, and its inputs. */
void hx_walk_operands(hx_walk *walk, const hx_cpu_call *call);

/* Gets one lane for each operand. */
typedef void hx_lane_visitor(const void *context, const hx_lane *lanes, size_t count);
/* Visits every element once, in no promised order. It uses the walk up. */
void hx_walk_run(const hx_cpu *cpu, hx_walk *walk, hx_lane_visitor *visit, const void *context);
/* Copies the second operand to the first. */
void hx_walk_copy(const hx_cpu *cpu, hx_walk *walk);

/* `to` gets the dimensions of `from` in this order. */
void hx_copy_permuted(const hx_cpu *cpu, void *to, const hx_tensor *from, const size_t order[HX_MAX_RANK]);
/* Broadcasts and converts. */
void hx_copy_tensor(const hx_cpu *cpu, const hx_tensor *to, const hx_tensor *from);

/* Tensors seen as [outer, length, inner] have outer * inner lines. They may differ in length. */
typedef struct hx_lines {
    const hx_cpu_call *call;
    size_t count, length, inner;
    const void *context;
} hx_lines;

/* The lines of the call's first input. */
hx_lines hx_lines_along(const hx_cpu_call *call, int64_t axis);
hx_lane hx_line_of(const hx_lines *lines, const hx_tensor *tensor, size_t length, size_t line);

/* `spare` is the thread's own. */
typedef void hx_line_visitor(const hx_lines *lines, size_t line, void *spare);
/* The spare memory holds `spare_words` values of 8 bytes. */
hearth_error *hx_lines_run(const hx_lines *lines, size_t spare_words, hx_line_visitor *visit);

#endif
