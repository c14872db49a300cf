/* A prompt and its options as a request of OpenAI's API. */
#ifndef HX_NET_SERVICE_REMOTE_BODY_H
#define HX_NET_SERVICE_REMOTE_BODY_H

#include "base/json_writer.h"
#include "service/endpoint.h"
#include "service/request.h"

/* Refuses what would change the answer and has no field there. */
hearth_error *hx_remote_body_write(const hx_endpoint *endpoint, const hx_prompt *prompt, const hearth_options *options,
                                   hx_json_writer *body);

#endif
