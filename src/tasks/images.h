/* Classifies images with an ONNX graph, one at a time, so that none affects another's result. */
#ifndef HX_TASKS_IMAGES_H
#define HX_TASKS_IMAGES_H

#include "exec/executor.h"
#include "graph/port.h"
#include "tasks/image_recipe.h"
#include "tasks/tasks.h"

typedef struct hx_image_model {
    const hx_port *input;
    bool is_channels_last;
    size_t output;
    hx_image_recipe preparation;
    hx_recipe classes; /* free it after a failure too */
} hx_image_model;

/* Whether the graph's only input has the shape of RGB images. */
bool hx_takes_images(const hx_graph *graph, const hx_port *inputs);
/* For a graph that takes images. */
hearth_error *hx_image_model_read(const hx_model_files *files, const hx_ported_graph *ported, hx_image_model *model);

/* Fills a zeroed batch, which the caller frees after a failure too. */
hearth_error *hx_classify_images(const hx_image_model *model, hx_executor *executor, const hearth_image *images,
                                 size_t count, hx_batch *batch);

#endif
