#include "arrays/step.h"

_Static_assert(sizeof(hx_step) == 24, "padding would make equal steps differ");

hx_attributes hx_step_attributes(const hx_step *step) {
    switch (step->op) {
    case HX_OP_UNARY:
        return (hx_attributes){.tensor.unary.function = (hx_unary)step->function};
    case HX_OP_ACTIVATE:
        return (hx_attributes){.activation = (hx_activation)step->function};
    case HX_OP_BINARY:
        return (hx_attributes){.tensor.binary = (hx_binary)step->function};
    case HX_OP_CAST:
        return (hx_attributes){.tensor.cast_to = (hx_type)step->function};
    case HX_OP_REDUCE:
        return (hx_attributes){.tensor.reduce = {(hx_reduction)step->function, .keep_dims = step->flag}};
    case HX_OP_ARG_BEST:
        return (hx_attributes){.tensor.best = {step->integer, step->function == HX_SMALLEST, .keep_dims = step->flag}};
    case HX_OP_RESHAPE:
        return (hx_attributes){.tensor.allow_zero = true};
    case HX_OP_SOFTMAX:
    case HX_OP_CONCAT:
    case HX_OP_GATHER:
        return (hx_attributes){.tensor.axis = step->integer};
    case HX_OP_LAYER_NORM:
        return (hx_attributes){.tensor.layer_norm = {.axis = -1, .epsilon = step->number}};
    case HX_OP_RMS_NORM:
        return (hx_attributes){.norm.epsilon = step->number};
    case HX_OP_ROPE_ANGLES:
        return (hx_attributes){.angles.magnitude = 1};
    case HX_OP_ROPE:
        return (hx_attributes){.rope = {(size_t)step->integer, step->flag}};
    case HX_OP_BATCH_ATTENTION:
        return (hx_attributes){.batch_attention = {step->number, .ignores_nan = step->flag}};
    default:
        return HX_NO_ATTRIBUTES;
    }
}
