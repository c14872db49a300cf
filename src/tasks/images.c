#include "tasks/images.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "generate/decoder_inputs.h"
#include "tensor/encoding.h"
#include "tensor/half.h"

/* The first is JPEG's own limit. */
enum { LONGEST_IMAGE_SIDE = 65535, MOST_CHANNELS = 4, MOST_CLASSES = 1 << 20 };

/* ---- The model ---- */

static bool is_float(hx_type type) {
    return type == HX_F32 || type == HX_F16;
}

static bool is_channels_last(const hx_port *input) {
    return input->sizes[3] == HX_RGB && input->sizes[1] != HX_RGB;
}

bool hx_takes_images(const hx_graph *graph, const hx_port *inputs) {
    if (graph->input_count != 1 || !graph->output_count || !is_float(inputs->type) || !inputs->has_shape ||
        inputs->rank != 4)
        return false;
    return is_channels_last(inputs) || inputs->sizes[1] == HX_RGB || !strcmp(inputs->name, "pixel_values");
}

static hearth_error *count_classes(const hx_json *config, const hx_port *output, size_t *classes) {
    const hx_json *labels = hx_json_get(config, "id2label");
    bool is_one_row = !output->has_shape || output->rank >= 2;
    for (size_t i = 2; output->has_shape && i < output->rank; i++)
        is_one_row &= output->sizes[i] == 1;
    *classes = output->has_shape && output->sizes[1] > 0 ? (size_t)output->sizes[1] : labels ? labels->count : 0;
    if (is_one_row && *classes > MOST_CLASSES)
        return hx_error(HEARTH_UNSUPPORTED, "this model has over %d classes; run it with a session or hearth infer",
                        MOST_CLASSES);
    if (!is_one_row || !*classes)
        return hx_error(HEARTH_UNSUPPORTED,
                        "this model is no classifier: its output %.200s is not one score for each class; run it with a "
                        "session or hearth infer",
                        output->name);
    return NULL;
}

hearth_error *hx_image_model_read(const hx_model_files *files, const hx_ported_graph *ported, hx_image_model *model) {
    *model = (hx_image_model){ported->inputs, .is_channels_last = is_channels_last(ported->inputs)};
    for (size_t i = 0; i < ported->graph.output_count; i++)
        model->output = strcmp(ported->outputs[i].name, "logits") ? model->output : i;
    if (model->input->sizes[0] > 1)
        return hx_error(HEARTH_UNSUPPORTED, "this model takes exactly %" PRId64 " images at once; export it for one",
                        model->input->sizes[0]);
    size_t classes;
    HX_TRY(count_classes(files->config, &ported->outputs[model->output], &classes));
    HX_TRY(hx_recipe_read(files, HX_TEXT_LOGITS, classes, 0, &model->classes));
    if (hx_gives_probabilities(&ported->graph, ported->graph.outputs[model->output]))
        model->classes.scoring = HX_SCORE_RAW;
    const hx_json *settings;
    HX_TRY(hx_recipe_read_file(&model->classes, files->folder, HX_PREPROCESSOR_CONFIG, &settings));
    if (!settings)
        return hx_error(HEARTH_UNSUPPORTED,
                        "nothing says how to prepare an image for this model; put its " HX_PREPROCESSOR_CONFIG
                        " beside it");
    const char *model_type = hx_json_text(hx_json_get(files->config, "model_type"));
    return hx_error_context(hx_image_recipe_read(settings, model_type, &model->preparation), HX_PREPROCESSOR_CONFIG);
}

/* ---- Preparing ---- */

/* One axis of the input: `margin` black pixels, a part of the resized image, and black again up to `size`. */
typedef struct framing {
    size_t size, margin;
    hx_resized_part part;
} framing;

static framing frame(size_t resized, size_t crop) {
    if (crop > resized)
        return (framing){crop, (crop - resized + 1) / 2, {resized, 0, resized}};
    crop = crop ? crop : resized;
    return (framing){crop, 0, {resized, (resized - crop) / 2, crop}};
}

static hx_extent resized_extent(const hx_image_recipe *recipe, const hearth_image *image) {
    size_t side = recipe->shortest_side, shortest = HX_MIN(image->height, image->width);
    if (side)
        return (hx_extent){side * image->height / shortest, side * image->width / shortest};
    return recipe->size.height ? recipe->size : (hx_extent){image->height, image->width};
}

static hearth_error *check_image(const hearth_image *image) {
    if (!image->pixels || !image->channels || image->channels > MOST_CHANNELS)
        return hx_error(HEARTH_INVALID_INPUT, "an image needs its pixels, and from 1 to %d channels", MOST_CHANNELS);
    if (!image->width || !image->height || HX_MAX(image->width, image->height) > LONGEST_IMAGE_SIDE)
        return hx_error(HEARTH_INVALID_INPUT, "the image is %zu x %zu pixels; give each side from 1 to %d",
                        image->width, image->height, LONGEST_IMAGE_SIDE);
    if (image->stride && image->stride < image->width * image->channels)
        return hx_error(HEARTH_INVALID_INPUT, "the image's stride is %zu bytes, but a row takes %zu; give that, or 0",
                        image->stride, image->width * image->channels);
    return NULL;
}

static hearth_error *check_input_size(const hx_image_model *model, size_t height, size_t width) {
    const int64_t *wanted = model->input->sizes + (model->is_channels_last ? 1 : 2);
    if ((wanted[0] < 0 || (size_t)wanted[0] == height) && (wanted[1] < 0 || (size_t)wanted[1] == width) &&
        HX_MAX(height, width) <= HX_LONGEST_INPUT_SIDE)
        return NULL;
    return hx_error(HEARTH_INVALID_INPUT,
                    HX_PREPROCESSOR_CONFIG " makes the image %zu x %zu pixels, which the model does not take; give "
                                           "it the size that hearth inspect shows for %.200s",
                    width, height, model->input->name);
}

static void normalise(const hx_image_model *model, const uint8_t *rgb, framing across, framing down,
                      const hx_tensor *input) {
    const hx_image_recipe *recipe = &model->preparation;
    size_t pixels = down.size * across.size;
    for (size_t channel = 0; channel < HX_RGB; channel++) {
        size_t colour = recipe->is_bgr ? HX_RGB - 1 - channel : channel;
        float values[UINT8_MAX + 1];
        for (size_t byte = 0; byte < HX_COUNT(values); byte++)
            values[byte] = ((float)((double)byte * recipe->rescale) - (float)recipe->mean[colour]) /
                           (float)recipe->deviation[colour];
        for (size_t pixel = 0; pixel < pixels; pixel++) {
            size_t y = pixel / across.size - down.margin, x = pixel % across.size - across.margin; /* may wrap */
            bool is_inside = y < down.part.count && x < across.part.count;
            float value = values[is_inside ? rgb[(y * across.part.count + x) * HX_RGB + colour] : 0];
            size_t place = model->is_channels_last ? pixel * HX_RGB + channel : channel * pixels + pixel;
            if (input->type == HX_F16)
                ((uint16_t *)input->data)[place] = hx_float_to_f16(value);
            else
                ((float *)input->data)[place] = value;
        }
    }
}

static hearth_error *prepare(const hx_image_model *model, hearth_image image, hx_execution *execution) {
    const hx_image_recipe *recipe = &model->preparation;
    HX_TRY(check_image(&image));
    image.stride = image.stride ? image.stride : image.width * image.channels;
    hx_extent resized = resized_extent(recipe, &image);
    framing down = frame(resized.height, recipe->crop.height), across = frame(resized.width, recipe->crop.width);
    HX_TRY(check_input_size(model, down.size, across.size));
    hx_shape shape = model->is_channels_last ? (hx_shape){4, {1, down.size, across.size, HX_RGB}}
                                             : (hx_shape){4, {1, HX_RGB, down.size, across.size}};
    hx_value_id input = execution->graph->inputs[0];
    HX_TRY(hx_execution_make(execution, input, execution->graph->values[input].tensor.type, shape));
    hx_arena scratch = {0};
    const uint8_t *rgb = hx_resample(&scratch, &image, recipe->filter, across.part, down.part);
    hearth_error *error = rgb ? NULL : hx_no_memory();
    if (rgb)
        normalise(model, rgb, across, down, hx_execution_input(execution, 0));
    hx_arena_free(&scratch);
    return error;
}

/* ---- Running ---- */

static hearth_error *run_image(const hx_image_model *model, const hearth_image *image, hx_execution *execution,
                               float *logits) {
    HX_TRY(prepare(model, *image, execution));
    HX_TRY(hx_execution_run(execution));
    const hx_tensor *output = &execution->run.tensors[execution->graph->outputs[model->output]];
    if (!is_float(output->type) || hx_shape_count(&output->shape) != model->classes.width)
        return hx_error(HEARTH_UNSUPPORTED,
                        "the model's output is not a float for each of its %zu classes; run it with a session or "
                        "hearth infer",
                        model->classes.width);
    hx_dequantize(output->type, output->data, model->classes.width, logits);
    return NULL;
}

hearth_error *hx_classify_images(const hx_image_model *model, hx_executor *executor, const hearth_image *images,
                                 size_t count, hx_batch *batch) {
    HX_TRY(hx_batch_start(batch, count, model->classes.width));
    for (size_t row = 0; row < count; row++) {
        hx_execution *execution;
        HX_TRY(hx_execution_begin(executor, &execution));
        hearth_error *error = run_image(model, &images[row], execution, hx_batch_row(batch, row));
        hx_execution_end(execution);
        HX_TRY(hx_batch_blame(batch, row, error));
    }
    hx_batch_score_logits(batch, &model->classes);
    return NULL;
}
