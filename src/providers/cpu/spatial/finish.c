/* The last step of a convolution, while its sums are in cache. */
#include "providers/cpu/spatial/spatial.h"

/* Where a pixel of `whole` lies in a tensor that broadcasts to it. */
static size_t pixel_in(const hx_shape *part, const hx_shape *whole, size_t pixel) {
    size_t index = 0, stride = 1;
    for (size_t i = whole->rank - 1; i--; stride *= part->dims[i]) {
        index += part->dims[i] == 1 ? 0 : pixel % whole->dims[i] * stride;
        pixel /= whole->dims[i];
    }
    return index;
}

void hx_activate_and_code(const hx_conv *conv, float *values, size_t count, size_t place) {
    const hx_kernels *kernels = &conv->call->cpu->kernels;
    const hx_conv_finish *finish = &conv->call->node->attributes.spatial.finish;
    if (finish->activation)
        kernels->activate[finish->activation](values, NULL, count, values);
    if (conv->gives_codes)
        kernels->round_to_codes(values, count, finish->coding, (uint8_t *)hx_cpu_output(conv->call, 0)->data + place);
}

void hx_finish_pixels(const hx_conv *conv, size_t pixel, size_t channel, hx_pixel_rows rows) {
    const hx_cpu_call *call = conv->call;
    const hx_tensor *residual = hx_node_input(call->node, call->tensors, HX_CONV_RESIDUAL);
    bool has_more_steps = conv->gives_codes || call->node->attributes.spatial.finish.activation;
    hx_finish how = conv->finish;
    size_t end = pixel + rows.pixels, outputs = conv->geometry.outputs;
    how.scales = how.scales ? how.scales + channel : NULL;
    how.biases = how.biases ? how.biases + channel : NULL;
    rows.stride = conv->gives_codes ? rows.sum_stride : outputs;
    rows.pixels = conv->repeats_residual ? 1 : rows.pixels;
    size_t joined = rows.channels == outputs && rows.stride == outputs ? rows.pixels : 1;
    const hx_tensor *output = hx_cpu_output(call, 0);
    float *floats = output->data;
    for (; pixel < end; pixel += rows.pixels, rows.sums += rows.pixels * rows.sum_stride) {
        size_t added = residual && conv->repeats_residual ? pixel_in(&residual->shape, &output->shape, pixel) : pixel;
        rows.output = conv->gives_codes ? rows.sums : floats + pixel * outputs + channel;
        rows.residual = residual ? (const float *)residual->data + added * outputs + channel : NULL;
        call->cpu->kernels.spatial.finish(&rows, &how);
        for (size_t i = 0; has_more_steps && i < rows.pixels; i += joined)
            hx_activate_and_code(conv, rows.output + i * rows.stride, joined * rows.channels,
                                 (pixel + i) * outputs + channel);
    }
}
