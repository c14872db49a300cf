/* Recognises SiLU and both GELUs. Exporters group the factors in any order, so products are compared as a whole. */
#include "passes/match.h"

enum { MOST_FACTORS = 3, DEEPEST_PRODUCT = 3 };

#define ROOT_OF_HALF 0.70710678F
#define ROOT_OF_TWO_OVER_PI 0.79788456F
#define CUBE_SHARE 0.044715F

/* coefficient * factors[0] * factors[1] ... A count above MOST_FACTORS matches nothing. */
typedef struct product {
    float coefficient;
    hx_value_id factors[MOST_FACTORS];
    size_t count;
} product;

typedef struct matcher {
    const hx_graph *graph;
    const hx_use *uses;
    hx_value_id x; /* the activation's input, which is not taken apart */
} matcher;

/* Constants are written to six digits or so. */
static bool is_near(float value, float wanted) {
    return fabsf(value - wanted) <= 2e-6F * wanted;
}

static void add_factor(product *all, hx_value_id factor) {
    if (all->count < MOST_FACTORS)
        all->factors[all->count] = factor;
    all->count++;
}

static void gather(const matcher *match, hx_value_id value, size_t depth, product *all) {
    const hx_node *node = value == match->x || depth == DEEPEST_PRODUCT ? NULL : hx_maker(match->uses, value);
    float scalar = hx_constant_scalar(match->graph, value);
    if (!isnan(scalar)) {
        all->coefficient *= scalar;
    } else if (node && hx_is_binary(node, HX_MULTIPLY)) {
        gather(match, node->inputs[0], depth + 1, all);
        gather(match, node->inputs[1], depth + 1, all);
    } else if (node && hx_is_binary(node, HX_DIVIDE) && hx_constant_scalar(match->graph, node->inputs[1]) > 0) {
        all->coefficient /= hx_constant_scalar(match->graph, node->inputs[1]);
        gather(match, node->inputs[0], depth + 1, all);
    } else if (node && hx_base_of_power(match->graph, node, 3) == match->x) {
        for (size_t i = 0; i < 3; i++)
            add_factor(all, match->x);
    } else {
        add_factor(all, value);
    }
}

static product product_of(const matcher *match, hx_value_id value) {
    product all = {.coefficient = 1};
    gather(match, value, 0, &all);
    return all;
}

/* Whether the value is coefficient * x^power. */
static bool is_monomial(const matcher *match, hx_value_id value, float coefficient, size_t power) {
    product all = product_of(match, value);
    bool matches = all.count == power && is_near(all.coefficient, coefficient);
    for (size_t i = 0; matches && i < power; i++)
        matches = all.factors[i] == match->x;
    return matches;
}

/* Of a product of x and one more factor: that factor. */
static hx_value_id beside_x(const matcher *match, const product *all) {
    if (all->count != 2 || (all->factors[0] != match->x && all->factors[1] != match->x))
        return HX_NO_VALUE;
    return all->factors[all->factors[0] == match->x];
}

/* Of 1 + y: y. */
static hx_value_id above_one(const matcher *match, hx_value_id value) {
    float scalar = 0;
    hx_value_id other = hx_beside_scalar(match->graph, hx_maker(match->uses, value), HX_ADD, &scalar);
    return scalar == 1 ? other : HX_NO_VALUE;
}

static hx_value_id activated(const hx_node *node, hx_activation activation) {
    return node && node->op == HX_OP_ACTIVATE && node->attributes.activation == activation ? node->inputs[0]
                                                                                           : HX_NO_VALUE;
}

/* sqrt(2 / pi) * (x + 0.044715 x^3), or the same with x taken out of the bracket. */
static bool is_gelu_cubic(const matcher *match, hx_value_id value) {
    product all = product_of(match, value);
    if (!is_near(all.coefficient, ROOT_OF_TWO_OVER_PI))
        return false;
    if (all.count != 1)
        return is_monomial(match, above_one(match, beside_x(match, &all)), CUBE_SHARE, 2);
    const hx_node *sum = hx_maker(match->uses, all.factors[0]);
    for (size_t side = 0; side < 2 && hx_is_binary(sum, HX_ADD); side++)
        if (sum->inputs[side] == match->x && is_monomial(match, sum->inputs[!side], CUBE_SHARE, 3))
            return true;
    return false;
}

static hx_activation activation_of(const matcher *match, hx_value_id value) {
    product all = product_of(match, value);
    hx_value_id other = beside_x(match, &all);
    if (all.coefficient == 1 && activated(hx_maker(match->uses, other), HX_SIGMOID) == match->x)
        return HX_SILU;
    const hx_node *curve = all.coefficient == 0.5F ? hx_maker(match->uses, above_one(match, other)) : NULL;
    if (is_monomial(match, hx_unary_input(curve, HX_ERF), ROOT_OF_HALF, 1))
        return HX_GELU;
    return is_gelu_cubic(match, activated(curve, HX_TANH)) ? HX_GELU_TANH : HX_NO_ACTIVATION;
}

/* In a product of three, x is a factor of the last node or of a node just before it. */
void hx_fuse_activation(hx_graph *graph, const hx_use *uses, hx_node *node) {
    for (size_t side = 0; side < 2 && hx_is_binary(node, HX_MULTIPLY); side++) {
        const hx_node *before = hx_maker(uses, node->inputs[side]);
        hx_value_id candidates[] = {node->inputs[side], HX_NO_VALUE, HX_NO_VALUE};
        for (size_t i = 0; i < 2 && (hx_is_binary(before, HX_MULTIPLY) || hx_is_binary(before, HX_DIVIDE)); i++)
            candidates[1 + i] = before->inputs[i];
        for (size_t i = 0; i < 3 && candidates[i] != HX_NO_VALUE; i++) {
            hx_activation activation = activation_of(&(matcher){graph, uses, candidates[i]}, node->outputs[0]);
            if (activation) {
                hx_rewrite_node(graph, node, HX_OP_ACTIVATE, HX_INPUTS(candidates[i]),
                                (hx_attributes){.activation = activation});
                return;
            }
        }
    }
}
