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

void hx_finish_pixels(const hx_conv *conv, size_t pixel, size_t channel, hx_pixel_rows rows) {
    const hx_cpu_call *call = conv->call;
    const hx_tensor *output = hx_cpu_output(call, 0),
                    *residual = hx_node_input(call->node, call->tensors, HX_CONV_RESIDUAL);
    hx_activation activation = call->node->attributes.spatial.finish.activation;
    hx_finish how = conv->finish;
    size_t end = pixel + rows.pixels;
    how.scales = how.scales ? how.scales + channel : NULL;
    how.biases = how.biases ? how.biases + channel : NULL;
    rows.stride = conv->geometry.outputs;
    rows.pixels = activation || conv->repeats_residual ? 1 : rows.pixels;
    for (; pixel < end; pixel += rows.pixels, rows.sums += rows.pixels * rows.sum_stride) {
        size_t added = residual && conv->repeats_residual ? pixel_in(&residual->shape, &output->shape, pixel) : pixel;
        rows.output = (float *)output->data + pixel * rows.stride + channel;
        rows.residual = residual ? (const float *)residual->data + added * rows.stride + channel : NULL;
        call->cpu->kernels.spatial.finish(&rows, &how);
        if (activation)
            call->cpu->kernels.activate[activation](rows.output, NULL, rows.channels, rows.output);
    }
}
