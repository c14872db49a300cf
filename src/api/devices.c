/* What `devices` shows. */
#include "api/drivers.h"
#include "api/ort_devices.h"
#include "base/arguments.h"
#include "base/options.h"
#include "providers/cpu/provider.h"

static void put_gpu(hx_json_writer *out, const char *name) {
    static const char *const kinds[] = {
        [HX_DISCRETE_GPU] = "discrete", [HX_INTEGRATED_GPU] = "integrated", [HX_SOFTWARE_GPU] = "software"};
    hx_gpu *gpu;
    hearth_error *reason = hx_open_gpu(hx_string_of(name), &gpu);
    hx_json_begin_object(out, NULL);
    hx_json_put_text(out, "name", name);
    hx_json_put_bool(out, "available", gpu != NULL);
    hx_json_put_text(out, "reason", reason ? hearth_error_message(reason) : NULL);
    if (gpu) {
        hx_json_put_text(out, "device", gpu->name);
        hx_json_put_text(out, "kind", kinds[gpu->kind]);
        hx_json_put_uint(out, "free_memory", gpu->free_memory);
    }
    hx_json_end_object(out);
    hearth_error_free(reason);
    hx_gpu_close(gpu);
}

hearth_error *hearth_devices(const hearth_options *options, char **json) {
    HX_OUTPUT(json);
    hx_json_writer out = {0};
    hx_json_begin_object(&out, NULL);
    hx_json_put_uint(&out, "threads", hx_cpu_thread_count(options));
    hx_json_put_text(&out, "kernels", hx_cpu_kernel_level(options));
    hx_json_begin_array(&out, "providers");
    hx_json_begin_object(&out, NULL);
    hx_json_put_text(&out, "name", hx_cpu_provider.name);
    hx_json_put_bool(&out, "available", true);
    hx_json_put_text(&out, "reason", NULL);
    hx_json_end_object(&out);
    for (size_t i = 0; hx_gpu_name_at(i); i++)
        put_gpu(&out, hx_gpu_name_at(i));
    hx_put_ort_devices(&out, options);
    hx_json_end_array(&out);
    hx_json_end_object(&out);
    return hx_buffer_take(&out.buffer, json, NULL);
}
