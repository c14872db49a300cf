/* sentence-transformers' modules.json: a transformer, its pooling, any dense layers, and perhaps normalising. */
#include <string.h>

#include "base/memory.h"
#include "formats/content.h"
#include "formats/opener.h"
#include "formats/safetensors.h"
#include "tasks/recipe.h"
#include "tensor/encoding.h"

static const struct {
    const char *option, *mode, *flag;
} pooling_names[HX_POOLING_COUNT] = {
    [HX_POOL_CLS] = {"cls", "cls", "pooling_mode_cls_token"},
    [HX_POOL_MAX] = {"max", "max", "pooling_mode_max_tokens"},
    [HX_POOL_MEAN] = {"mean", "mean", "pooling_mode_mean_tokens"},
    [HX_POOL_MEAN_SQRT] = {"mean_sqrt", "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
    [HX_POOL_WEIGHTED_MEAN] = {"weighted_mean", "weightedmean", "pooling_mode_weightedmean_tokens"},
    [HX_POOL_LAST] = {"last", "lasttoken", "pooling_mode_lasttoken"},
};

const char *hx_pooling_name(hx_pooling pooling) {
    return pooling_names[pooling].option;
}

/* Python's modules move between releases, but their classes keep their names. */
static bool is_class(const hx_json *path, const char *name) {
    hx_string rest = hx_json_text(path) ? path->text : hx_string_of(""), last = rest;
    while (rest.size)
        last = hx_string_split(&rest, '.');
    return hx_string_is(last, name);
}

static hearth_error *add_named_pooling(hx_string name, hx_poolings *poolings) {
    for (hx_pooling mode = 0; mode < HX_POOLING_COUNT && poolings->count < HX_POOLING_COUNT; mode++)
        if (hx_string_is(name, pooling_names[mode].mode)) {
            poolings->modes[poolings->count++] = mode;
            return NULL;
        }
    return hx_error(HEARTH_UNSUPPORTED, "the pooling \"%.*s\" is not supported; use another model", HX_QUOTE(name));
}

static hearth_error *read_pooling(const hx_json *config, hx_recipe *recipe) {
    const hx_json *named = hx_json_get(config, "pooling_mode");
    hx_poolings poolings = {0};
    if (hx_json_text(named))
        HX_TRY(add_named_pooling(named->text, &poolings));
    for (size_t i = 0; hx_json_is(named, HX_JSON_ARRAY) && i < named->count; i++)
        HX_TRY(add_named_pooling(hx_json_text(&named->items[i]) ? named->items[i].text : hx_string_of(""), &poolings));
    for (hx_pooling mode = 0; !named && mode < HX_POOLING_COUNT; mode++)
        if (hx_json_bool(hx_json_get(config, pooling_names[mode].flag), false))
            poolings.modes[poolings.count++] = mode;
    if (poolings.count)
        recipe->poolings = poolings;
    recipe->names_pooling = true;
    recipe->skips_prefix = !hx_json_bool(hx_json_get(config, "include_prompt"), true);
    return NULL;
}

static bool names_the_vector(const hx_json *config, const char *key) {
    const char *name = hx_json_text(hx_json_get(config, key));
    return !name || strcmp(name, "sentence_embedding") == 0;
}

static hearth_error *read_dense(const hx_json *config, const char *folder, hx_recipe *recipe) {
    const hx_json *activation = hx_json_get(config, "activation_function");
    size_t width = hx_recipe_dimensions(recipe, &recipe->poolings);
    int64_t inputs = 0, outputs = 0;
    hx_json_int(hx_json_get(config, "in_features"), &inputs);
    hx_json_int(hx_json_get(config, "out_features"), &outputs);
    bool has_tanh = !activation || is_class(activation, "Tanh");
    if ((!has_tanh && !is_class(activation, "Identity")) || hx_json_bool(hx_json_get(config, "use_residual"), false) ||
        !names_the_vector(config, "module_input_name") || !names_the_vector(config, "module_output_name"))
        return hx_error(HEARTH_UNSUPPORTED, "only a plain Dense module, with Tanh or Identity, is supported; use an "
                                            "ONNX export that includes this one");
    if (inputs != (int64_t)width || outputs < 1 || outputs > 1 << 20)
        return hx_error(HEARTH_DAMAGED, "its sizes do not fit vectors of %zu" HX_GET_IT_AGAIN, width);
    recipe->dense[recipe->dense_count++] = (hx_dense){
        folder, width, (size_t)outputs, hx_json_bool(hx_json_get(config, "bias"), true), .has_tanh = has_tanh};
    return NULL;
}

static hearth_error *read_module(const char *root, const hx_json *module, hx_recipe *recipe) {
    const hx_json *type = hx_json_get(module, "type"), *config;
    const char *name = hx_json_text(hx_json_get(module, "path"));
    if (is_class(type, "Normalize")) {
        recipe->normalize = true;
        return NULL;
    }
    if (!is_class(type, recipe->names_pooling ? "Dense" : "Pooling") || recipe->normalize)
        return hx_error(HEARTH_UNSUPPORTED,
                        "modules.json lists \"%.200s\" where only Pooling, Dense and Normalize are supported, in that "
                        "order; use an ONNX export that includes it",
                        hx_json_text(type) ? hx_json_text(type) : "");
    HX_TRY(hx_opener_check_name(hx_string_of(name ? name : ""), "modules.json", root));
    const char *folder = hx_path_join(&recipe->arena, root, name);
    if (!folder)
        return hx_no_memory();
    HX_TRY(hx_recipe_read_file(recipe, folder, "config.json", &config));
    if (!config)
        return hx_error(HEARTH_NOT_FOUND, "modules.json lists %s, but its config.json is missing; download that too",
                        name);
    return hx_error_context(recipe->names_pooling ? read_dense(config, folder, recipe) : read_pooling(config, recipe),
                            "%s", name);
}

hearth_error *hx_recipe_read_modules(const char *folder, hx_recipe *recipe) {
    const hx_json *modules;
    HX_TRY(hx_recipe_read_file(recipe, folder, "modules.json", &modules));
    if (!modules)
        return NULL;
    if (!hx_json_is(modules, HX_JSON_ARRAY))
        return hx_error(HEARTH_DAMAGED, "modules.json is no list" HX_GET_IT_AGAIN);
    recipe->dense = hx_arena_alloc(&recipe->arena, modules->count, sizeof *recipe->dense);
    if (!recipe->dense)
        return hx_no_memory();
    recipe->normalize = modules->count <= 1;
    for (size_t i = 1; i < modules->count; i++) /* the first is the model itself */
        HX_TRY(read_module(folder, &modules->items[i], recipe));
    return NULL;
}

static hearth_error *copy_floats(hx_arena *arena, const hx_tensor_index *tensors, const char *name, hx_shape shape,
                                 float **values) {
    const hx_stored_tensor *tensor = hx_tensor_index_find(tensors, name);
    if (!tensor || !hx_type_is_float(tensor->type) || !hx_shape_equal(&tensor->shape, &shape))
        return hx_error(HEARTH_DAMAGED, "it has no floats %s of shape %s" HX_GET_IT_AGAIN, name,
                        hx_format_shape(&shape).text);
    *values = hx_arena_alloc(arena, hx_shape_count(&shape), sizeof **values);
    if (!*values)
        return hx_no_memory();
    hx_dequantize(tensor->type, tensor->data, hx_shape_count(&shape), *values);
    return NULL;
}

static hearth_error *load_dense(hx_arena *arena, const hx_mapping *file, hx_dense *dense) {
    hx_tensor_index tensors = {0};
    size_t header_size;
    hearth_error *error = hx_safetensors_read(file->data, file->size, &tensors, &header_size);
    if (!error)
        error =
            copy_floats(arena, &tensors, "linear.weight", hx_matrix(dense->outputs, dense->inputs), &dense->weights);
    if (!error && dense->has_bias)
        error = copy_floats(arena, &tensors, "linear.bias", hx_vector(dense->outputs), &dense->bias);
    hx_tensor_index_free(&tensors);
    return error;
}

hearth_error *hx_recipe_load_weights(hx_recipe *recipe) {
    for (size_t i = 0; i < recipe->dense_count; i++) {
        const char *path = hx_path_join(&recipe->arena, recipe->dense[i].folder, "model.safetensors");
        hx_mapping file;
        HX_TRY(hx_opener_check_part(path));
        HX_TRY(hx_mapping_open(path, HX_MAP, &file));
        hearth_error *error = load_dense(&recipe->arena, &file, &recipe->dense[i]);
        hx_mapping_close(&file);
        HX_TRY(hx_error_context(error, "%s", path));
    }
    return NULL;
}
