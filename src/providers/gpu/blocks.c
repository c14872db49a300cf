/* The memory that the provider hands out, and where it lies on the device. */
#include <string.h>

#include "base/os/mapping.h"
#include "providers/gpu/gpu.h"

/* How many blocks start at or below the address. */
static size_t blocks_up_to(const hx_gpu_provider *self, const void *host) {
    size_t low = 0;
    for (size_t high = self->block_count; low < high;) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)self->blocks[middle].host <= (uintptr_t)host)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

hx_gpu_block *hx_gpu_block_of(const hx_gpu_provider *self, const void *host) {
    size_t count = blocks_up_to(self, host);
    hx_gpu_block *block = count ? &self->blocks[count - 1] : NULL;
    return block && (uintptr_t)host - (uintptr_t)block->host < block->size ? block : NULL;
}

static size_t cache_bytes_of(const hx_gpu_block *block) {
    return block->kind < HX_PAGE_KINDS && block->twin.place == HX_ON_DEVICE ? block->twin.size : 0;
}

static void free_block(hx_gpu_provider *self, hx_gpu_block *block) {
    self->cache_bytes -= cache_bytes_of(block);
    if (block->host && block->host != block->twin.host)
        hx_pages_free(block->host, block->size);
    hx_gpu_release(self->gpu, &block->twin);
}

/* Pages beyond the device's room lie in the host's memory, where kernels reach them too. */
static bool add_page_twin(hx_gpu_provider *self, hx_gpu_block *block) {
    size_t size = block->size / self->pages->kind_bytes[block->kind] * self->device_page_bytes[block->kind];
    if (self->cache_bytes < self->cache_room &&
        hx_error_ignore(hx_gpu_allocate(self->gpu, HX_ON_DEVICE, NULL, size, &block->twin))) {
        self->cache_bytes += size;
        return true;
    }
    return self->cache_bytes + size > self->cache_room &&
           hx_error_ignore(hx_gpu_allocate(self->gpu, HX_MAPPED, NULL, size, &block->twin));
}

/* The host never touches the device's parts of its pages, so those take no memory. With a lost device a block has only
 * its host side, so that the caller goes on to the run, which says what has happened. */
static bool fill_block(hx_gpu_provider *self, hx_gpu_block *block) {
    hx_gpu *gpu = self->gpu;
    if (block->kind == HX_PAGE_KINDS && gpu->shares_memory) {
        hx_error_ignore(hx_gpu_allocate(gpu, HX_MAPPED, NULL, block->size, &block->twin));
        block->host = block->twin.host;
        if (!gpu->is_lost || block->host)
            return block->host != NULL;
    }
    block->host = hx_pages_alloc(block->size, false);
    if (!block->host || block->kind == HX_PAGE_KINDS || !self->device_page_bytes[block->kind])
        return block->host != NULL;
    return add_page_twin(self, block) || gpu->is_lost;
}

void *hx_gpu_add_block(hx_gpu_provider *self, hx_page_kind kind, size_t size) {
    hx_gpu_block block = {.size = size, .kind = kind};
    if (!HX_RESERVE(self->blocks, self->block_capacity, self->block_count + 1) || !fill_block(self, &block)) {
        free_block(self, &block);
        return NULL;
    }
    size_t place = blocks_up_to(self, block.host);
    memmove(self->blocks + place + 1, self->blocks + place, (self->block_count++ - place) * sizeof block);
    self->blocks[place] = block;
    return block.host;
}

void hx_gpu_remove_block(hx_gpu_provider *self, void *host) {
    size_t next = blocks_up_to(self, host);
    free_block(self, &self->blocks[next - 1]);
    memmove(self->blocks + next - 1, self->blocks + next, (self->block_count-- - next) * sizeof *self->blocks);
}

hearth_error *hx_gpu_twin_address(hx_gpu_provider *self, hx_gpu_block *block, const void *host, hx_address *address) {
    if (!block->twin.size)
        HX_TRY(hx_gpu_allocate(self->gpu, HX_ON_DEVICE, NULL, block->size, &block->twin));
    *address = block->twin.address + (size_t)((const uint8_t *)host - block->host);
    return NULL;
}

hx_address hx_gpu_page_address(const hx_gpu_provider *self, const void *page) {
    const hx_gpu_block *block = hx_gpu_block_of(self, page);
    if (!block || block->kind == HX_PAGE_KINDS || !block->twin.size)
        return 0;
    size_t index = (size_t)((const uint8_t *)page - block->host) / self->pages->kind_bytes[block->kind];
    return block->twin.address + index * self->device_page_bytes[block->kind];
}

typedef struct page_move {
    const hx_gpu_provider *self;
    uint8_t *to;
    const uint8_t *from;
    hx_address target, source;
    hx_page_kind kind;
} page_move;

static hearth_error *move_device_parts(hx_gpu_queue *queue, void *context) {
    const page_move *move = context;
    const hx_gpu_provider *self = move->self;
    if (move->target && move->source) {
        hx_gpu_copy_bytes(queue, move->target, move->source, self->device_page_bytes[move->kind]);
        return NULL;
    }
    for (size_t layer = 0; layer < self->pages->layer_count; layer++) {
        hx_gpu_page_part part = self->parts[layer];
        hx_layer_place place = self->pages->layers[layer];
        if (!part.on_device || place.kind != move->kind)
            continue;
        if (move->target)
            hx_gpu_send(queue, move->target + part.device_offset, move->from + place.offset, part.size);
        else
            hx_gpu_fetch(queue, move->to + place.offset, move->source + part.device_offset, part.size);
    }
    return NULL;
}

hearth_error *hx_gpu_move(hx_gpu_provider *self, void *to, const void *from, size_t size) {
    page_move move = {self, to, from, .target = hx_gpu_page_address(self, to),
                      .source = hx_gpu_page_address(self, from)};
    const hx_gpu_block *block = hx_gpu_block_of(self, move.target ? to : from);
    if (!block || (!move.target && !move.source)) {
        memcpy(to, from, size);
        return NULL;
    }
    move.kind = block->kind;
    for (size_t layer = 0; layer < self->pages->layer_count; layer++) {
        hx_layer_place place = self->pages->layers[layer];
        if (!self->parts[layer].on_device && place.kind == move.kind)
            memcpy(move.to + place.offset, move.from + place.offset, self->parts[layer].size);
    }
    return hx_gpu_submit(&self->queue, move_device_parts, &move);
}
