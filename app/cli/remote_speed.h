/* Times a remote on requests of about a benchmark's size. */
#ifndef HX_CLI_REMOTE_SPEED_H
#define HX_CLI_REMOTE_SPEED_H

#include "cli/benchmark.h"
#include "hearth_net.h"

/* Medians. A speed that the remote's answers do not tell is 0. */
typedef struct hx_remote_speed {
    double first_token_seconds, decode_rate;
} hx_remote_speed;

/* Sends `repeat` requests, which hold nothing of the user's. */
hearth_error *hx_measure_remote(hx_call *call, hearth_service_settings settings, const hx_benchmark *bench,
                                hx_remote_speed *speed);

#endif
