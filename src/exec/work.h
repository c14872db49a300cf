/* What a node asks of the machine, by its mathematics: an implementation may read more, or multiply less. */
#ifndef HX_EXEC_WORK_H
#define HX_EXEC_WORK_H

#include "exec/provider.h"

typedef struct hx_work {
    double bytes;         /* each operand, result and cached key or value once */
    double multiply_adds; /* of products, convolutions and attention */
} hx_work;

/* Of a node that has just run. */
hearth_error *hx_work_of(hx_provider *provider, const hx_node *node, const hx_run *run, hx_work *work);

#endif
