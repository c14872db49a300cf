/* What pull, list and rm have in common. */
#ifndef HX_CLI_HUB_MODEL_H
#define HX_CLI_HUB_MODEL_H

#include "base/json_writer.h"
#include "hearth_net.h"

/* Begins an object with the model's members, and leaves it open for more. */
static inline void hx_begin_hub_model(hx_json_writer *json, const hearth_hub_model *model) {
    hx_json_begin_object(json, NULL);
    hx_json_put_text(json, "name", model->name);
    hx_json_put_text(json, "path", model->path);
    hx_json_put_text(json, "format", model->format);
    hx_json_put_uint(json, "bytes", model->bytes);
}

#endif
