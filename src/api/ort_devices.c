#include "api/ort_devices.h"

#include "base/options.h"
#include "delegate/delegate.h"

/* Takes `refusal` over. */
static void put_device(hx_json_writer *out, hx_string name, hearth_error *refusal) {
    hx_json_begin_object(out, NULL);
    hx_json_put_string(out, "name", name);
    hx_json_put_bool(out, "available", !refusal);
    hx_json_put_text(out, "reason", refusal ? hearth_error_message(refusal) : NULL);
    hx_json_end_object(out);
    hearth_error_free(refusal);
}

static void put_entry(hx_json_writer *out, const hearth_options *options, hx_string entry) {
    hx_delegate *delegate;
    put_device(out, entry, hx_delegate_open(options, entry, 1, NULL, &delegate));
    hx_delegate_free(delegate);
}

static bool is_known(hx_string entry) {
    for (size_t i = 0; hx_delegate_known_entry(i); i++)
        if (hx_string_equal_any_case(entry, hx_string_of(hx_delegate_known_entry(i))))
            return true;
    return false;
}

void hx_put_ort_devices(hx_json_writer *out, const hearth_options *options) {
    hearth_error *refusal = hx_delegate_check_runtime(options);
    if (refusal) {
        put_device(out, hx_string_of("ort"), refusal);
        return;
    }
    for (size_t i = 0; hx_delegate_known_entry(i); i++)
        put_entry(out, options, hx_string_of(hx_delegate_known_entry(i)));
    const char *asked = hx_option_text(options, HX_OPTION_PROVIDER);
    for (hx_string list = hx_string_of(asked ? asked : ""); list.size;) {
        hx_string entry = hx_split_provider_text(&list, ',');
        if (hx_is_ort_entry(entry) && !is_known(entry))
            put_entry(out, options, entry);
    }
}
