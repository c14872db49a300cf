#include "api/model.h"
#include "base/arguments.h"

hearth_error *hearth_model_profile(const hearth_model *model, const char *format, char **json) {
    HX_OUTPUT(json);
    HX_REQUIRE(model);
    HX_REQUIRE(format);
    hx_json_writer out = {0};
    hx_string wanted = hx_string_of(format);
    if (!model->profile)
        return hx_error(HEARTH_INVALID_INPUT, "nothing was timed; open the model with `profile` on");
    if (hx_string_is(wanted, "totals"))
        hx_profile_write_totals(model->profile, &out);
    else if (hx_string_is(wanted, "trace"))
        hx_profile_write_trace(model->profile, &out);
    else
        return hx_error(HEARTH_INVALID_INPUT, "a profile has no format \"%.*s\"; use totals or trace",
                        HX_QUOTE(wanted));
    return hx_buffer_take(&out.buffer, json, NULL);
}
