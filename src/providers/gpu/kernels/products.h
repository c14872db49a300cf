/* The kernels that read weights: look-ups, and products with few or many tokens. */
#ifndef HX_PROVIDERS_GPU_KERNELS_PRODUCTS_H
#define HX_PROVIDERS_GPU_KERNELS_PRODUCTS_H

#include "providers/gpu/kernels/weights.h"

/* A lane for each quad. A negative id counts from the end. */
FUNCTION void run_embed(hx_embed_arguments job, invocation self) {
    uint width = job.table.columns, quads = divide_up(width, 4U);
    uint token = thread_of(self) / quads, quad = thread_of(self) % quads;
    if (token >= job.count)
        return;
    uint id = load_word(job.ids, token * job.id_words);
    float4 values = weight_quad(job.table, self.variant, id >= 0x80000000U ? id + job.table.rows : id,
                                place_of(quad / 8U, quad / 4U % 2U, quad % 4U));
    for (uint i = 0U; i < min(4U, width - 4U * quad); i++)
        store_float(job.result, token * width + 4U * quad + i, part_of(values, i));
}

FUNCTION void finish_product(hx_product_arguments job, uint token, uint row, float sum) {
    if (token >= job.tokens || row >= job.weight.rows)
        return;
    uint at = token * job.weight.rows + row;
    float value = activated(is_absent(job.bias) ? sum : sum + load_float(job.bias, row), job.activation);
    store_float(job.result, at, times_and_plus(value, job.factors, job.residual, at));
}

/* ---- Few tokens: bound by memory ---- */

SHARED float lane_sums[HX_FEW_OUTPUTS][HX_LANES + 1U];

/* A group makes a few outputs of one token. Its lanes lie along the rows, so they read neighbouring bytes, and each
 * takes both sides of a block, which often share theirs. Groups that need the same weights are neighbours. */
FUNCTION void run_few(hx_product_arguments job, invocation self) {
    uint token = self.group % job.tokens, first_row = self.group / job.tokens * HX_FEW_OUTPUTS;
    uint columns = job.weight.columns;
    float sums[HX_FEW_OUTPUTS] = {0.0F, 0.0F, 0.0F, 0.0F};
    if (first_row >= job.weight.rows)
        return;
    for (uint block = self.lane / 4U; 32U * block < columns; block += HX_LANES / 4U) {
        quad_place low = place_of(block, 0U, self.lane % 4U), high = place_of(block, 1U, self.lane % 4U);
        float4 low_x = quad_in_row(job.x, token, columns, column_of(low));
        float4 high_x = quad_in_row(job.x, token, columns, column_of(high));
        UNROLLED for (uint i = 0U; i < HX_FEW_OUTPUTS; i++) {
            uint row = min(first_row + i, job.weight.rows - 1U);
            sums[i] = plus_dot(sums[i], low_x, weight_quad(job.weight, self.variant, row, low));
            sums[i] = plus_dot(sums[i], high_x, weight_quad(job.weight, self.variant, row, high));
        }
    }
    UNROLLED for (uint i = 0U; i < HX_FEW_OUTPUTS; i++) {
        lane_sums[i][self.lane] = sums[i];
    }
    barrier();
    if (self.lane >= HX_FEW_OUTPUTS)
        return;
    float sum = 0.0F;
    for (uint i = 0U; i < HX_LANES; i++)
        sum += lane_sums[self.lane][i];
    finish_product(job, token, first_row + self.lane, sum);
}

/* ---- Many tokens: bound by arithmetic ---- */

/* The lanes form a square of this side. A block is as many quads, and one more keeps rows in different banks. */
#define SIDE 8U
#define LANE_OUTPUTS (HX_TILE_OUTPUTS / SIDE)
#define LANE_TOKENS (HX_TILE_TOKENS / SIDE)
SHARED float4 tile_weights[HX_TILE_OUTPUTS][SIDE + 1U];
SHARED float4 tile_inputs[HX_TILE_TOKENS][SIDE + 1U];
SHARED float tile_sums[HX_LANES][LANE_OUTPUTS + 1U];

FUNCTION void load_tile(hx_product_arguments job, invocation self, uint first_row, uint first_token, uint block) {
    uint quad = self.lane % SIDE;
    quad_place place = place_of(block, quad / 4U, quad % 4U);
    for (uint i = self.lane / SIDE; i < HX_TILE_OUTPUTS; i += SIDE)
        tile_weights[i][quad] = weight_quad(job.weight, self.variant, min(first_row + i, job.weight.rows - 1U), place);
    for (uint i = self.lane / SIDE; i < HX_TILE_TOKENS; i += SIDE)
        tile_inputs[i][quad] =
            quad_in_row(job.x, min(first_token + i, job.tokens - 1U), job.weight.columns, column_of(place));
}

/* A group makes a tile of the result, and decodes each block of its weights once, into shared memory. */
FUNCTION void run_many(hx_product_arguments job, invocation self) {
    uint token_tiles = divide_up(job.tokens, HX_TILE_TOKENS), across = self.lane % SIDE, down = self.lane / SIDE;
    uint first_token = self.group % token_tiles * HX_TILE_TOKENS,
         first_row = self.group / token_tiles * HX_TILE_OUTPUTS;
    float sums[LANE_TOKENS * LANE_OUTPUTS];
    if (first_row >= job.weight.rows)
        return;
    UNROLLED for (uint i = 0U; i < LANE_TOKENS * LANE_OUTPUTS; i++) {
        sums[i] = 0.0F;
    }
    for (uint block = 0U; 32U * block < job.weight.columns; block++) {
        load_tile(job, self, first_row, first_token, block);
        barrier();
        for (uint quad = 0U; quad < SIDE; quad++) {
            float4 inputs[LANE_TOKENS];
            UNROLLED for (uint t = 0U; t < LANE_TOKENS; t++) {
                inputs[t] = tile_inputs[down + SIDE * t][quad];
            }
            UNROLLED for (uint i = 0U; i < LANE_OUTPUTS; i++) {
                float4 weights = tile_weights[across + SIDE * i][quad];
                UNROLLED for (uint t = 0U; t < LANE_TOKENS; t++) {
                    sums[t * LANE_OUTPUTS + i] = plus_dot(sums[t * LANE_OUTPUTS + i], inputs[t], weights);
                }
            }
        }
        barrier();
    }
    /* Registers cannot be indexed, and unrolling the finish for every sum would take long to compile. */
    UNROLLED for (uint t = 0U; t < LANE_TOKENS; t++) {
        UNROLLED for (uint i = 0U; i < LANE_OUTPUTS; i++) {
            tile_sums[self.lane][i] = sums[t * LANE_OUTPUTS + i];
        }
        for (uint i = 0U; i < LANE_OUTPUTS && first_row + across + SIDE * i < job.weight.rows; i++)
            finish_product(job, first_token + down + SIDE * t, first_row + across + SIDE * i, tile_sums[self.lane][i]);
    }
}

#endif
