/* How preprocessor_config.json says to turn an image into a model's input: resize, crop the centre, normalise. */
#ifndef HX_TASKS_IMAGE_RECIPE_H
#define HX_TASKS_IMAGE_RECIPE_H

#include "base/json.h"
#include "tasks/resample.h"

#define HX_PREPROCESSOR_CONFIG "preprocessor_config.json"

enum { HX_LONGEST_INPUT_SIDE = 4096 };

typedef struct hx_extent {
    size_t height, width;
} hx_extent;

/* A size of 0 leaves its step out. */
typedef struct hx_image_recipe {
    size_t shortest_side; /* resizes and keeps the proportions */
    hx_extent size;       /* resizes regardless of them */
    hx_filter filter;
    hx_extent crop; /* beyond the image it is black */
    double rescale, mean[HX_RGB], deviation[HX_RGB];
    bool is_bgr;
} hx_image_recipe;

/* `model_type`, from config.json, may be NULL. It chooses the defaults when the settings name no processor. */
hearth_error *hx_image_recipe_read(const hx_json *settings, const char *model_type, hx_image_recipe *recipe);

#endif
