#include "cli/service_flags.h"
#include "cli/serving.h"

static const hx_flag flags[] = {
    {"host", "ADDRESS", "Where to listen (default: 127.0.0.1); any address off loopback needs a key"},
    {"port", "N", "The port (default: 8484); 0 picks a free one"},
    {"api-key", "KEY", "The key that clients must send; HEARTH_API_KEY keeps it out of the process list"},
    {"parallel", "N", "Requests that a model works on at once (default: 8)"},
    {"queue", "N", "Requests that may wait for a model, before the next gets 429 (default: 128)"},
    {"client-timeout", "SECONDS", "How long a client may stall or stay idle (default: 30)"},
    {"allow-host", "NAME", "Also accept this name as the Host, as a proxy sends it; repeatable"},
    {"allow-origin", "ORIGIN", "Let web pages of this origin use the server; repeatable"},
    HX_SERVICE_FLAGS,
    {0}};

const hx_command hx_command_serve = {
    .name = "serve",
    .usage = "[ID=]MODEL...",
    .summary = "Serve models to OpenAI and Ollama clients, and a chat page",
    .details = "Each model is loaded on first use, and stays until another needs its share of --memory.\n"
               "SIGTERM finishes the requests in hand, and then ends the server.\n",
    .max_operands = SIZE_MAX,
    .flags = flags,
    .lists_model_options = true,
    .run = hx_run_server};
