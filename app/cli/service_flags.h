/* The flags that say where answers come from. */
#ifndef HX_CLI_SERVICE_FLAGS_H
#define HX_CLI_SERVICE_FLAGS_H

#include "cli/command.h"
#include "hearth_net.h"

// clang-format off
#define HX_REMOTE_FLAGS                                                                                           \
    {"remote", "URL", "The base address of an OpenAI-compatible server; its key is HEARTH_REMOTE_KEY"},           \
    {"remote-model", "NAME", "The name that the remote knows its model by"},                                      \
    {"remote-timeout", "X", "Seconds that the remote may be silent (default: 60)"}
#define HX_SERVICE_FLAGS                                                                                          \
    {"route", "ROUTE", "local (the default: no prompt leaves the machine), local-first, remote-first or remote"}, \
    HX_REMOTE_FLAGS
// clang-format on

/* Settings from HX_REMOTE_FLAGS, which borrow from the call. They have no route, model or options. */
hearth_error *hx_remote_settings(const hx_call *call, hearth_service_settings *settings);
/* Whether --route lets a prompt go to the remote. */
bool hx_may_be_remote(const hx_call *call);
/* A service as HX_SERVICE_FLAGS say. It has the call's options, and its requests bring their own model. */
hearth_error *hx_open_service(const hx_call *call, hearth_service **service);

#endif
