#include "tasks/image_recipe.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

/* ConvNeXt's processor stretches the whole image to a size from this one on. */
enum { SMALLEST_STRETCHED_SIZE = 384 };

/* One of transformers' image processors, with the defaults that its files leave unsaid. */
typedef struct processor {
    const char *name;        /* how its class names begin */
    const char *model_types; /* that use it, between spaces */
    size_t size, crop;
    hx_filter filter;
    bool keeps_proportions; /* a size of one number is that of the shortest side, not of both */
    bool crops, has_clip_statistics, is_plain_bgr;
    double crop_share; /* `crop_pct`; 0 for a processor that ignores it */
} processor;

/* The first serves settings that name none. */
static const processor processors[] = {
    {"ViT", "", 224, 0, .filter = HX_FILTER_BILINEAR},
    {"ConvNext", "resnet regnet convnext convnextv2 cvt", 384, 0, HX_FILTER_BICUBIC, true, .crop_share = 0.875},
    {"MobileNet", "mobilenet_v1 mobilenet_v2", 256, 224, HX_FILTER_BILINEAR, true, .crops = true},
    {"MobileViT", "mobilevit mobilevitv2", 224, 256, HX_FILTER_BICUBIC, true, true, .is_plain_bgr = true},
    {"DeiT", "deit", 256, 224, HX_FILTER_BICUBIC, .crops = true},
    {"Beit", "beit data2vec-vision", 224, 224, .filter = HX_FILTER_BICUBIC},
    {"Bit", "bit dinov2 focalnet hiera", 224, 224, HX_FILTER_BICUBIC, true, true, .has_clip_statistics = true},
    {"CLIP", "clip", 224, 224, HX_FILTER_BICUBIC, true, true, .has_clip_statistics = true},
    {"Siglip", "siglip", 224, 0, .filter = HX_FILTER_BICUBIC},
};

static bool serves(const processor *candidate, const char *model_type) {
    for (hx_string rest = hx_string_of(candidate->model_types); model_type && rest.size;)
        if (hx_string_is(hx_string_split(&rest, ' '), model_type))
            return true;
    return false;
}

static hearth_error *find_processor(const hx_json *settings, const char *model_type, const processor **found) {
    const char *name = hx_json_text(hx_json_get(settings, "image_processor_type"));
    name = name ? name : hx_json_text(hx_json_get(settings, "feature_extractor_type"));
    *found = processors;
    for (const processor *candidate = processors; candidate < processors + HX_COUNT(processors); candidate++)
        if (name ? hx_string_starts_with(hx_string_of(name), candidate->name) : serves(candidate, model_type)) {
            *found = candidate;
            return NULL;
        }
    return name ? hx_error(HEARTH_UNSUPPORTED,
                           "the image processor %.200s is not supported; prepare the pixels yourself, and run them "
                           "with a session or hearth infer",
                           name)
                : NULL;
}

static hearth_error *refuse(const char *key, const char *wanted) {
    return hx_error(HEARTH_DAMAGED, "its %s must be %s; correct it, or fetch the file again", key, wanted);
}

static bool is_on(const hx_json *settings, const char *key, bool otherwise) {
    return hx_json_bool(hx_json_get(settings, key), otherwise);
}

static bool read_side(const hx_json *given, size_t *side) {
    int64_t number;
    if (!hx_json_int(given, &number) || number < 1 || number > HX_LONGEST_INPUT_SIDE)
        return false;
    *side = (size_t)number;
    return true;
}

/* From one number, a pair, or an object. What is absent is a square of `usual`. */
static bool read_extent(const hx_json *given, size_t usual, hx_extent *extent) {
    *extent = (hx_extent){usual, usual};
    if (!given)
        return usual > 0;
    if (given->kind == HX_JSON_ARRAY)
        return given->count == 2 && read_side(given->items, &extent->height) &&
               read_side(given->items + 1, &extent->width);
    bool is_object = given->kind == HX_JSON_OBJECT;
    return read_side(is_object ? hx_json_get(given, "height") : given, &extent->height) &&
           read_side(is_object ? hx_json_get(given, "width") : given, &extent->width);
}

static hearth_error *read_size(const hx_json *settings, const processor *defaults, hx_image_recipe *recipe) {
    const hx_json *size = hx_json_get(settings, "size"), *shortest = hx_json_get(size, "shortest_edge");
    bool is_one_number = !hx_json_is(size, HX_JSON_OBJECT) && !hx_json_is(size, HX_JSON_ARRAY);
    if (hx_json_get(size, "longest_edge") || hx_json_get(size, "max_height"))
        return hx_error(HEARTH_UNSUPPORTED, "a size with an upper limit is not supported; give a height and a width, "
                                            "or a shortest_edge alone");
    if (shortest ? !read_side(shortest, &recipe->shortest_side) : !read_extent(size, defaults->size, &recipe->size))
        return refuse("size", "a number, a shortest_edge, or a height and a width, from 1 to 4096");
    if (is_one_number && !is_on(settings, "default_to_square", !defaults->keeps_proportions)) {
        recipe->shortest_side = recipe->size.height;
        recipe->size = (hx_extent){0};
    }
    int64_t filter = defaults->filter;
    const hx_json *resample = hx_json_get(settings, "resample");
    if (resample && (!hx_json_int(resample, &filter) || filter < 0 || filter >= HX_FILTER_COUNT))
        return refuse("resample", "one of Pillow's filters, from 0 to 5");
    recipe->filter = (hx_filter)filter;
    return NULL;
}

/* The size is then that of the crop, which takes a share of the shortest side. */
static hearth_error *apply_crop_share(const hx_json *settings, double share, hx_image_recipe *recipe) {
    const hx_json *given = hx_json_get(settings, "crop_pct");
    hx_extent square = {recipe->shortest_side, recipe->shortest_side};
    if (given && (!hx_json_double(given, &share) || !(share >= 0.1 && share <= 1)))
        return refuse("crop_pct", "from 0.1 to 1");
    bool stretches = square.height >= SMALLEST_STRETCHED_SIZE;
    recipe->shortest_side = stretches ? 0 : (size_t)((double)square.height / share);
    *(stretches ? &recipe->size : &recipe->crop) = square;
    return NULL;
}

/* One number, or one for each colour. What is absent is left alone. */
static bool read_colours(const hx_json *given, double values[HX_RGB]) {
    bool is_list = hx_json_is(given, HX_JSON_ARRAY);
    if (is_list && given->count != HX_RGB)
        return false;
    for (size_t i = 0; given && i < HX_RGB; i++)
        if (!hx_json_double(is_list ? given->items + i : given, &values[i]) || !isfinite(values[i]))
            return false;
    return true;
}

static hearth_error *read_statistics(const hx_json *settings, const processor *defaults, hx_image_recipe *recipe) {
    static const double clip_mean[] = {0.48145466, 0.4578275, 0.40821073};
    static const double clip_deviation[] = {0.26862954, 0.26130258, 0.27577711};
    for (size_t i = 0; i < HX_RGB; i++) {
        recipe->mean[i] = defaults->has_clip_statistics ? clip_mean[i] : 0.5;
        recipe->deviation[i] = defaults->has_clip_statistics ? clip_deviation[i] : 0.5;
    }
    if (!read_colours(hx_json_get(settings, "image_mean"), recipe->mean))
        return refuse("image_mean", "one number or three");
    if (!read_colours(hx_json_get(settings, "image_std"), recipe->deviation) ||
        recipe->deviation[0] * recipe->deviation[1] * recipe->deviation[2] == 0)
        return refuse("image_std", "one number or three, and none of them 0");
    return NULL;
}

hearth_error *hx_image_recipe_read(const hx_json *settings, const char *model_type, hx_image_recipe *recipe) {
    const processor *defaults;
    *recipe = (hx_image_recipe){.rescale = 1, .deviation = {1, 1, 1}};
    if (!hx_json_is(settings, HX_JSON_OBJECT))
        return refuse("content", "an object");
    HX_TRY(find_processor(settings, model_type, &defaults));
    if (is_on(settings, "do_resize", true))
        HX_TRY(read_size(settings, defaults, recipe));
    if (defaults->crop_share != 0 && recipe->shortest_side)
        HX_TRY(apply_crop_share(settings, defaults->crop_share, recipe));
    if (is_on(settings, "do_center_crop", defaults->crops) &&
        !read_extent(hx_json_get(settings, "crop_size"), defaults->crop, &recipe->crop))
        return refuse("crop_size", "a number, or a height and a width, from 1 to 4096");
    if (is_on(settings, "do_rescale", true)) {
        const hx_json *factor = hx_json_get(settings, "rescale_factor");
        recipe->rescale = 1.0 / UINT8_MAX;
        if (factor && (!hx_json_double(factor, &recipe->rescale) || !isfinite(recipe->rescale)))
            return refuse("rescale_factor", "a number");
    }
    recipe->is_bgr = is_on(settings, "do_flip_channel_order", defaults->is_plain_bgr);
    return is_on(settings, "do_normalize", !defaults->is_plain_bgr) ? read_statistics(settings, defaults, recipe)
                                                                    : NULL;
}
