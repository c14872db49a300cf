#include "formats/mlx.h"

#include <stdio.h>
#include <string.h>

#include "formats/content.h"

#define CURE "; use a 4-bit or 8-bit conversion of this model"

const hx_json *hx_mlx_quantisation(const hx_json *config) {
    const hx_json *settings = hx_json_get(config, "quantization");
    return hx_json_is(settings, HX_JSON_OBJECT) ? settings : NULL;
}

/* A module's own settings replace all of the model's, the mode too. */
static hearth_error *read_settings(const hx_json *quantisation, const char *module, hx_code_planes *planes,
                                   bool *is_affine) {
    const hx_json *own = hx_json_get(quantisation, module);
    const hx_json *settings = hx_json_is(own, HX_JSON_OBJECT) ? own : quantisation;
    const char *mode = hx_json_text(hx_json_get(settings, "mode"));
    *is_affine = !mode || strcmp(mode, "affine") == 0;
    if (!*is_affine && strcmp(mode, "mxfp4") != 0)
        return hx_error(HEARTH_UNSUPPORTED, "MLX's mode \"%.40s\" is not supported, only affine and mxfp4" CURE, mode);
    int64_t bits = 4, group = *is_affine ? 64 : 32;
    hx_json_int(hx_json_get(settings, "bits"), &bits);
    hx_json_int(hx_json_get(settings, "group_size"), &group);
    bool is_known = *is_affine ? bits >= 2 && bits <= 8 && bits != 7 && (group == 32 || group == 64 || group == 128)
                               : bits == 4 && group == 32;
    if (!is_known)
        return hx_error(HEARTH_UNSUPPORTED, "%lld bits in groups of %lld are not supported" CURE, (long long)bits,
                        (long long)group);
    *planes = (hx_code_planes){.bits = (size_t)bits, .block = (size_t)group};
    return NULL;
}

static hx_stored_tensor *find_part(hx_tensor_index *index, const char *module, const char *suffix) {
    char name[320];
    snprintf(name, sizeof name, "%s.%s", module, suffix);
    return (hx_stored_tensor *)hx_tensor_index_find(index, name);
}

static bool parts_fit(const hx_stored_tensor *codes, const hx_stored_tensor *scales, const hx_stored_tensor *offsets,
                      const hx_code_planes *planes, bool is_affine) {
    hx_shape words = scales->shape;
    if (!codes || codes->type != HX_U32 || words.rank < 2 || !scales->size)
        return false;
    words.dims[words.rank - 1] *= planes->block * planes->bits / 32;
    if (!hx_shape_equal(&codes->shape, &words))
        return false;
    return is_affine ? hx_type_is_float(scales->type) && offsets && offsets->type == scales->type &&
                           hx_shape_equal(&offsets->shape, &scales->shape)
                     : scales->type == HX_U8 && !offsets;
}

static hearth_error *join(const hx_json *quantisation, hx_tensor_index *index, const char *module,
                          hx_stored_tensor *scales) {
    hx_stored_tensor *codes = find_part(index, module, "weight"), *offsets = find_part(index, module, "biases");
    hx_code_planes planes = {0};
    bool is_affine;
    HX_TRY(read_settings(quantisation, module, &planes, &is_affine));
    if (!parts_fit(codes, scales, offsets, &planes, is_affine))
        return hx_error(HEARTH_DAMAGED,
                        "its weight, scales and biases do not fit the %zu bits in groups of %zu that config.json "
                        "gives" HX_GET_IT_AGAIN,
                        planes.bits, planes.block);
    planes.scale_type = scales->type;
    planes.scales = scales->data;
    scales->is_plane = true;
    if (offsets) {
        planes.offsets = offsets->data;
        offsets->is_plane = true;
    }
    size_t last = codes->shape.rank - 1;
    codes->planes = planes;
    codes->shape.dims[last] = scales->shape.dims[last] * planes.block;
    codes->type = hx_stored_matrix_type(&(hx_stored_matrix){.planes = planes}, codes->shape.dims[last]);
    codes->type_name = hx_type_name(codes->type);
    return NULL;
}

hearth_error *hx_mlx_join_tensors(const hx_json *quantisation, hx_tensor_index *index) {
    static const char suffix[] = ".scales";
    for (size_t i = 0; i < index->count; i++) {
        hx_string name = hx_string_of(index->tensors[i].name);
        char module[256];
        if (!hx_string_ends_with(name, suffix) || name.size >= sizeof module)
            continue;
        snprintf(module, sizeof module, "%.*s", (int)(name.size - strlen(suffix)), name.data);
        HX_TRY(hx_error_context(join(quantisation, index, module, &index->tensors[i]), "%s", module));
    }
    return NULL;
}
