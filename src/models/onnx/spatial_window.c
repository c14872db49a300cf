/* The attributes that say how a window slides. */
#include <stddef.h>

#include "base/memory.h"
#include "models/onnx/spatial.h"

static const struct list {
    const char *name;
    size_t offset, per_axis;
    int64_t least;
} lists[] = {
    {"kernel_shape", offsetof(hx_window_axis, kernel), 1, 1},  {"strides", offsetof(hx_window_axis, stride), 1, 1},
    {"dilations", offsetof(hx_window_axis, dilation), 1, 1},   {"pads", offsetof(hx_window_axis, before), 2, 0},
    {"output_padding", offsetof(hx_window_axis, extra), 1, 0}, {"output_shape", offsetof(hx_window_axis, output), 1, 1},
};

static void read_list(hx_import *import, const struct list *list, hx_window *window) {
    size_t count;
    const int64_t *values = hx_import_ints(import, list->name, &count);
    if (!count || hx_import_failed(import))
        return;
    /* Some exporters put the batch and the channels before an output's shape. */
    if (list->offset == offsetof(hx_window_axis, output) && window->rank && count == window->rank + 2) {
        values += 2;
        count -= 2;
    }
    size_t rank = count / list->per_axis;
    if (count % list->per_axis || (window->rank && rank != window->rank))
        hx_import_fail(import, HEARTH_DAMAGED, "its %s has %zu values, which does not fit its window", list->name,
                       count);
    if (rank > HX_SPATIAL_AXES)
        hx_import_fail(import, HEARTH_UNSUPPORTED, "Hearth lacks windows of more than three dimensions");
    window->rank = rank;
    for (size_t i = 0; i < count && !hx_import_failed(import); i++) {
        if (values[i] < list->least || values[i] > INT32_MAX)
            hx_import_fail(import, HEARTH_DAMAGED, "its %s holds %lld, which is out of range", list->name,
                           (long long)values[i]);
        hx_window_axis *axis = &window->axes[HX_SPATIAL_AXES - rank + i % rank];
        *(i < rank ? (int64_t *)((char *)axis + list->offset) : &axis->after) = values[i];
    }
}

hx_window *hx_import_window(hx_import *import) {
    static const hx_window_padding paddings[] = {HX_PADS_GIVEN, HX_PADS_GIVEN, HX_PADS_SAME_UPPER, HX_PADS_SAME_LOWER,
                                                 HX_PADS_GIVEN};
    hx_window *window = hx_graph_alloc(import->graph, 1, sizeof *window);
    if (!window)
        return NULL;
    for (size_t i = 0; i < HX_SPATIAL_AXES; i++)
        window->axes[i].stride = window->axes[i].dilation = 1;
    for (size_t i = 0; i < HX_COUNT(lists); i++)
        read_list(import, &lists[i], window);
    window->padding = paddings[hx_import_choice(
        import, "auto_pad", (const char *[]){"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", "", NULL})];
    window->rounds_up = hx_import_int(import, "ceil_mode", 0);
    window->groups = hx_import_size(import, "group", 1, 1, INT32_MAX);
    return hx_import_failed(import) ? NULL : window;
}
