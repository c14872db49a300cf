/* Each trial rounds the group on some grid, and then moves the grid to where least squares wants it for those codes.
 * The inner loops run over the trials, so that they vectorise without reordering any sum. */
#include "convert/fit.h"

#include <math.h>

#include "base/memory.h"

enum { TRIALS = 36, SIDE = 6 /* its root */ };

/* Far below the least scale that F16 holds. */
static const float negligible = 1e-15F;

/* A value lies at value * stretch + shift on the grid, and `miss` is how far that is from its code. */
typedef struct trials {
    float stretch[TRIALS], shift[TRIALS];
    float code[TRIALS], code_code[TRIALS], miss[TRIALS], miss_code[TRIALS], miss_miss[TRIALS]; /* weighted sums */
} trials;

static inline float nearest_code(float place, float lowest, float highest) {
    const float rounder = 0x1.8p23F;
    float code = place + rounder - rounder;
    code = code > lowest ? code : lowest;
    return code < highest ? code : highest;
}

static float inverse_of(float scale) {
    return fabsf(scale) > negligible ? 1 / scale : 0;
}

void hx_tally_columns(const float *row, size_t count, float *squares) {
    float total = 0;
    for (size_t i = 0; i < count; i++)
        total += row[i] * row[i];
    if (!(total > negligible * negligible) || !isfinite(total))
        return;
    for (size_t i = 0; i < count; i++)
        squares[i] += row[i] * row[i] / total;
}

void hx_weigh_columns(float *squares, size_t count) {
    const float most_unusual = 32;
    float total = 0;
    for (size_t i = 0; i < count; i++)
        total += squares[i];
    for (size_t i = 0; i < count; i++) {
        float share = squares[i] > 0 ? squares[i] / total * (float)count : 1;
        share = HX_MAX(1 / most_unusual, HX_MIN(share, most_unusual));
        squares[i] = share * share + 1 / (share * share) - 1;
    }
}

hx_group hx_group_of(const float *values, const float *importance, size_t count, int lowest, int highest) {
    hx_group group = {values, count, (float)lowest, (float)highest, {0}};
    float squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += values[i] * values[i];
    float inverse_mean = squares > negligible * negligible ? (float)count / squares : 0;
    for (size_t i = 0; i < count; i++)
        group.weights[i] = importance[i] * sqrtf(1 + values[i] * values[i] * inverse_mean);
    return group;
}

static inline void run_trials(const hx_group *group, bool has_offset, trials *restrict t) {
    const float lowest = group->lowest, highest = group->highest;
    for (size_t i = 0; i < group->count; i++) {
        const float value = group->values[i], weight = group->weights[i];
        for (size_t k = 0; k < TRIALS; k++) {
            float place = has_offset ? value * t->stretch[k] + t->shift[k] : value * t->stretch[k];
            float code = nearest_code(place, lowest, highest), miss = place - code;
            t->code_code[k] += weight * code * code;
            t->miss_code[k] += weight * code * miss;
            t->miss_miss[k] += weight * miss * miss;
            if (has_offset) {
                t->code[k] += weight * code;
                t->miss[k] += weight * miss;
            }
        }
    }
}

float hx_fit_scale(const hx_group *group) {
    float extreme = 0;
    for (size_t i = 0; i < group->count; i++)
        extreme = fabsf(group->values[i]) > fabsf(extreme) ? group->values[i] : extreme;
    if (fabsf(extreme) <= negligible)
        return 0;
    /* The extreme value goes on or near the last code of either sign. */
    enum { EACH_SIGN = TRIALS / 2, BEYOND = 7 };
    float step = HX_MAX(0.1F, group->highest / 96), step_beyond = 0.1F;
    trials t = {0};
    for (int k = 0; k < TRIALS; k++) {
        int steps = BEYOND - k % EACH_SIGN;
        float outwards = (float)steps * (steps > 0 ? step_beyond : step);
        t.stretch[k] = (k < EACH_SIGN ? group->lowest - outwards : group->highest + outwards) / extreme;
    }
    run_trials(group, false, &t);
    float least = INFINITY, scale = 0;
    for (size_t k = 0; k < TRIALS; k++) {
        float slope = t.miss_code[k] / t.code_code[k], unit = 1 / t.stretch[k];
        float error = (t.miss_miss[k] - slope * t.miss_code[k]) * unit * unit;
        scale = error < least ? (1 + slope) * unit : scale;
        least = error < least ? error : least;
    }
    return scale;
}

hx_grid hx_fit_range(const hx_group *group, bool allows_positive_offset) {
    /* How far beyond the first and the last code the extreme values go. */
    static const float outwards[SIDE] = {0, 0.25F, -0.25F, 0.5F, -0.5F, 0.75F};
    float low = allows_positive_offset ? group->values[0] : 0, high = group->values[0], weight = 0;
    for (size_t i = 0; i < group->count; i++) {
        low = HX_MIN(low, group->values[i]);
        high = HX_MAX(high, group->values[i]);
        weight += group->weights[i];
    }
    hx_grid best = {(high - low) / group->highest, low};
    if (high - low <= negligible)
        return best;
    trials t = {0};
    for (size_t k = 0; k < TRIALS; k++) {
        t.stretch[k] = (group->highest + outwards[k / SIDE] + outwards[k % SIDE]) / (high - low);
        t.shift[k] = -outwards[k / SIDE] - low * t.stretch[k];
    }
    run_trials(group, true, &t);
    float least = INFINITY;
    for (size_t k = 0; k < TRIALS; k++) {
        float mean_code = t.code[k] / weight, spread = t.code_code[k] - mean_code * t.code[k], unit = 1 / t.stretch[k];
        float slope = spread > 0.25F ? (t.miss_code[k] - mean_code * t.miss[k]) / spread : 0;
        float rise = t.miss[k] / weight - slope * mean_code;
        float error = (t.miss_miss[k] - slope * t.miss_code[k] - rise * t.miss[k]) * unit * unit;
        hx_grid fit = {(1 + slope) * unit, (rise - t.shift[k]) * unit};
        if (error < least && fit.scale > 0 && (allows_positive_offset || fit.offset <= 0)) {
            least = error;
            best = fit;
        }
    }
    return best;
}

size_t hx_fit_choose(const hx_group *group, const hx_grid choices[HX_FIT_CHOICES]) {
    float scales[HX_FIT_CHOICES], inverses[HX_FIT_CHOICES], offsets[HX_FIT_CHOICES], errors[HX_FIT_CHOICES] = {0};
    const float lowest = group->lowest, highest = group->highest;
    for (size_t k = 0; k < HX_FIT_CHOICES; k++) {
        scales[k] = choices[k].scale;
        inverses[k] = inverse_of(scales[k]);
        offsets[k] = choices[k].offset;
    }
    for (size_t i = 0; i < group->count; i++)
        for (size_t k = 0; k < HX_FIT_CHOICES; k++) {
            float rest = group->values[i] - offsets[k];
            float miss = rest - scales[k] * nearest_code(rest * inverses[k], lowest, highest);
            errors[k] += group->weights[i] * miss * miss;
        }
    size_t best = 0;
    for (size_t k = 1; k < HX_FIT_CHOICES; k++)
        best = errors[k] < errors[best] ? k : best;
    return best;
}

void hx_fit_codes(const hx_group *group, hx_grid fit, uint8_t *restrict codes) {
    const float inverse = inverse_of(fit.scale), lowest = group->lowest, highest = group->highest;
    for (size_t i = 0; i < group->count; i++)
        codes[i] = (uint8_t)(int)(nearest_code((group->values[i] - fit.offset) * inverse, lowest, highest) - lowest);
}
