/* The paged cache: where keys and values lie, and the kernel that stores them. */
#ifndef HX_PROVIDERS_GPU_KERNELS_PAGES_H
#define HX_PROVIDERS_GPU_KERNELS_PAGES_H

#include "providers/gpu/kernels/common.h"

FUNCTION hx_address key_tile(hx_gpu_pages pages, uint sequence, uint kv_head, uint position) {
    hx_address page = load_address(pages.table, sequence * pages.width + position / HX_GPU_PAGE_POSITIONS);
    return advance(page, 1U, pages.layer_offset + 2U * kv_head * pages.tile_bytes);
}

FUNCTION hx_address value_tile(hx_gpu_pages pages, uint sequence, uint kv_head, uint position) {
    return advance(key_tile(pages, sequence, kv_head, position), 1U, pages.tile_bytes);
}

FUNCTION uint key_quad_index(uint position, uint quad) {
    return quad * HX_GPU_PAGE_POSITIONS + position % HX_GPU_PAGE_POSITIONS;
}

FUNCTION uint value_quad_index(uint position, uint quad, uint head_size) {
    return position % HX_GPU_PAGE_POSITIONS * divide_up(head_size, 4U) + quad;
}

FUNCTION float4 cached_quad(hx_address tile, uint variant, uint index) {
    if (variant == HX_GPU_PAGES_F32)
        return load_quad(tile, index);
    return unpack_halves(load_word(tile, 2U * index), load_word(tile, 2U * index + 1U));
}

FUNCTION float within_half(float value) {
    return value > 65504.0F ? 65504.0F : value < -65504.0F ? -65504.0F : value;
}

FUNCTION void cache_quad(hx_address tile, uint variant, uint index, float4 quad) {
    if (variant == HX_GPU_PAGES_F32) {
        UNROLLED for (uint i = 0U; i < 4U; i++) {
            store_float(tile, 4U * index + i, part_of(quad, i));
        }
        return;
    }
    store_word(tile, 2U * index, pack_halves(within_half(quad.x), within_half(quad.y)));
    store_word(tile, 2U * index + 1U, pack_halves(within_half(quad.z), within_half(quad.w)));
}

/* A lane for each quad of a key, and the same of its value. */
FUNCTION void run_store(hx_store_arguments job, invocation self) {
    uint quads = divide_up(job.head_size, 4U), quad = thread_of(self) % quads, head = thread_of(self) / quads;
    uint row = head / job.pages.kv_heads, kv_head = head % job.pages.kv_heads;
    if (row >= job.rows)
        return;
    uint position = load_word(job.pages.positions, row), sequence = load_word(job.pages.sequences, row);
    cache_quad(key_tile(job.pages, sequence, kv_head, position), self.variant, key_quad_index(position, quad),
               quad_in_row(job.keys, head, job.head_size, 4U * quad));
    cache_quad(value_tile(job.pages, sequence, kv_head, position), self.variant,
               value_quad_index(position, quad, job.head_size),
               quad_in_row(job.values, head, job.head_size, 4U * quad));
}

#endif
