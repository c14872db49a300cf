/* What `devices` says of ONNX Runtime. */
#ifndef HX_API_ORT_DEVICES_H
#define HX_API_ORT_DEVICES_H

#include "base/json_writer.h"

/* Adds items to the list of providers. Without a usable library there is one, named "ort". */
void hx_put_ort_devices(hx_json_writer *out, const hearth_options *options);

#endif
