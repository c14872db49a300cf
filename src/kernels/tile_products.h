/* Attention's two products, for each type of cache. The file that includes this first defines score, mix and
 * scale_scores, for its instruction set. */
#ifndef HX_KERNELS_TILE_PRODUCTS_H
#define HX_KERNELS_TILE_PRODUCTS_H

#include "kernels/kernels.h"

static void score_f16(const hx_tile_job *job) {
    score(HX_F16, job);
}

static void score_f32(const hx_tile_job *job) {
    score(HX_F32, job);
}

static void score_i8(const hx_tile_job *job) {
    score(HX_I8, job);
    scale_scores(job);
}

static void mix_i8(const hx_tile_job *job) {
    scale_scores(job);
    mix(HX_I8, job);
}

static void mix_f16(const hx_tile_job *job) {
    mix(HX_F16, job);
}

static void mix_f32(const hx_tile_job *job) {
    mix(HX_F32, job);
}

static void install_tile_products(hx_kernels *kernels) {
    kernels->cache[HX_F16].score = score_f16;
    kernels->cache[HX_F16].mix = mix_f16;
    kernels->cache[HX_F32].score = score_f32;
    kernels->cache[HX_F32].mix = mix_f32;
    kernels->cache[HX_I8].score = score_i8;
    kernels->cache[HX_I8].mix = mix_i8;
}

#endif
