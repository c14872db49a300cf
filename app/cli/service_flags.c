#include "cli/service_flags.h"

#include <math.h>

#include "base/number.h"
#include "cli/output.h"

hearth_error *hx_remote_settings(const hx_call *call, hearth_service_settings *settings) {
    *settings = (hearth_service_settings){.size = sizeof *settings,
                                          .remote = hx_flag_text(call, "remote"),
                                          .remote_model = hx_flag_text(call, "remote-model")};
    const char *timeout = hx_flag_text(call, "remote-timeout");
    if (timeout && !(hx_parse_double(hx_string_of(timeout), &settings->remote_timeout) &&
                     settings->remote_timeout > 0 && isfinite(settings->remote_timeout)))
        return hx_error(HEARTH_INVALID_INPUT, "--remote-timeout must be a number of seconds above 0, not '%s'",
                        timeout);
    if (!settings->remote && (settings->remote_model || timeout))
        return hx_error(HEARTH_INVALID_INPUT, "--remote-%s is for a remote; add --remote URL, or drop it",
                        timeout ? "timeout" : "model");
    if (settings->remote && !settings->remote_model)
        return hx_error(HEARTH_INVALID_INPUT, "--remote needs the name of its model; add --remote-model NAME");
    return NULL;
}

bool hx_may_be_remote(const hx_call *call) {
    const char *given = hx_flag_text(call, "route");
    hx_string route = hx_string_of(given ? given : "local");
    return hx_string_is(route, "local-first") || hx_string_is(route, "remote-first") || hx_string_is(route, "remote");
}

hearth_error *hx_open_service(const hx_call *call, hearth_service **service) {
    *service = NULL;
    hearth_service_settings settings;
    HX_TRY(hx_remote_settings(call, &settings));
    settings.route = hx_flag_text(call, "route");
    settings.options = call->options;
    if (!settings.remote && hx_may_be_remote(call))
        return hx_error(HEARTH_INVALID_INPUT, "--route %s needs a remote; add --remote URL and --remote-model NAME",
                        settings.route);
    if (settings.remote && !settings.route)
        hx_note("the remote is not used, since the default route is local; choose another with --route");
    return hearth_service_create(&settings, service);
}
