#include "models/onnx/ml_import.h"

#include <stdio.h>

hx_value_id hx_import_one_of(hx_import *import, const char *const *names) {
    for (const char *const *name = names; *name; name++)
        if (hx_import_has(import, *name))
            return hx_import_attribute(import, *name);
    hx_import_fail(import, HEARTH_DAMAGED, "it has neither %s nor %s", names[0], names[1]);
    return HX_NO_VALUE;
}

hx_tensor hx_import_tensor(hx_import *import, hx_value_id constant) {
    hx_tensor tensor;
    return hx_import_constant(import, constant, &tensor) ? tensor : (hx_tensor){.shape = hx_vector(0)};
}

hx_tensor hx_import_numbers(hx_import *import, const char *name) {
    char tensor_name[48];
    (void)snprintf(tensor_name, sizeof tensor_name, "%s_as_tensor", name);
    hx_tensor tensor = hx_import_tensor(import, hx_import_attribute(import, tensor_name));
    if (tensor.type == HX_F32 || tensor.type == HX_F64)
        return tensor;
    if (tensor.type != HX_NO_TYPE)
        hx_import_fail(import, HEARTH_DAMAGED, "%s holds %s, not floats", tensor_name, hx_type_name(tensor.type));
    size_t count;
    const float *floats = hx_import_floats(import, name, &count);
    return (hx_tensor){HX_F32, hx_vector(count), (void *)floats};
}

bool hx_import_check_count(hx_import *import, const char *name, size_t count, size_t expected) {
    if (count != expected)
        hx_import_fail(import, HEARTH_DAMAGED, "%s has %zu values, where the other attributes call for %zu", name,
                       count, expected);
    return count == expected && !hx_import_failed(import);
}

hx_predictor *hx_import_predictor(hx_import *import) {
    hx_predictor *predictor = hx_graph_alloc(import->graph, 1, sizeof *predictor);
    if (!predictor)
        return NULL;
    predictor->score_type = HX_F32;
    predictor->transform = (hx_score_transform)hx_import_choice(
        import, "post_transform", HX_NAMES("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"));
    if (import->variant == HX_CLASSIFIER) {
        hx_tensor *labels = &predictor->labels;
        *labels = hx_import_tensor(import, hx_import_one_of(import, HX_NAMES("classlabels_strings", "classlabels_ints",
                                                                             "classlabels_int64s")));
        if (hx_count_of(labels) == 0 || (labels->type != HX_STRING && labels->type != HX_I64))
            hx_import_fail(import, HEARTH_DAMAGED, "its class labels must be one or more strings or integers");
    }
    return hx_import_failed(import) ? NULL : predictor;
}

bool hx_import_score_count(hx_import *import, hx_predictor *predictor, size_t raw_count) {
    size_t classes = hx_count_of(&predictor->labels);
    predictor->raw_count = raw_count;
    predictor->score_count = predictor->labels.type == HX_NO_TYPE ? raw_count : classes;
    if (raw_count == 1 && predictor->score_count == 2)
        predictor->first_score = HX_FIRST_OPPOSITE;
    else if (raw_count != predictor->score_count)
        hx_import_fail(import, HEARTH_DAMAGED, "it computes %zu scores for %zu class labels", raw_count, classes);
    return !hx_import_failed(import);
}

void hx_import_intercepts(hx_import *import, hx_predictor *predictor, const char *name) {
    hx_tensor given = hx_import_numbers(import, name);
    predictor->intercepts = hx_graph_alloc(import->graph, predictor->raw_count, sizeof(double));
    if (hx_count_of(&given) && hx_import_check_count(import, name, hx_count_of(&given), predictor->raw_count))
        for (size_t i = 0; i < predictor->raw_count; i++)
            predictor->intercepts[i] = hx_feature_at(&given, i);
}

void hx_import_emit_predictor(hx_import *import, hx_operator op, const hx_predictor *predictor) {
    bool classifies = predictor->labels.type != HX_NO_TYPE;
    hx_value_id made[2] = {HX_NO_VALUE, HX_NO_VALUE};
    hx_import_emit_many(import, predictor->score_type, op, import->inputs, 1,
                        (hx_attributes){.ml.predictor = predictor}, made, classifies ? 2 : 1);
    if (!classifies) {
        import->outputs[0] = made[0];
        return;
    }
    hx_import_set_type(import, made[1], predictor->labels.type);
    import->outputs[0] = made[1];
    if (import->output_count > 1)
        import->outputs[1] = made[0];
}
