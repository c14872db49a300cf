/* Brings weights and constants to the device: adopted where they lie if it can, and else copied. */
#include <stdlib.h>
#include <string.h>

#include "providers/gpu/gpu.h"
#include "providers/gpu/matrix.h"

enum {
    ALIGNMENT = 64,
    BLOCK_BYTES = 256 << 20, /* a driver may give no more than a few thousand blocks */
    SENT_AT_ONCE = 16 << 20
};

/* One plane of one value. */
typedef struct piece {
    hx_gpu_plane plane;
    const hx_value *value;
    hx_address *address;
} piece;

typedef struct loader {
    hx_gpu_provider *self;
    const hx_weight_source *source;
    piece *pieces;
    size_t count;
} loader;

static void list_pieces(loader *load) {
    const hx_graph *graph = load->self->graph;
    for (size_t i = 0; i < graph->value_count; i++) {
        hx_gpu_value *value = &load->self->values[i];
        if (!value->read_on_device || hx_value_varies(&graph->values[i]))
            continue;
        hx_gpu_layout layout = hx_gpu_layout_of(&graph->values[i]);
        value->format = layout.format;
        value->matrix = layout.matrix;
        hx_address *addresses[HX_PLANE_COUNT] = {&value->matrix.codes, &value->matrix.scales, &value->matrix.offsets,
                                                 &value->matrix.zeros};
        for (size_t plane = 0; plane < HX_PLANE_COUNT; plane++)
            if (layout.planes[plane].size)
                load->pieces[load->count++] = (piece){layout.planes[plane], &graph->values[i], addresses[plane]};
    }
}

static hearth_error *add_memory(hx_gpu_provider *self, hx_gpu_place place, const void *host, size_t size,
                                hx_gpu_memory *memory) {
    if (!HX_RESERVE(self->weights, self->weight_capacity, self->weight_count + 1))
        return hx_no_memory();
    HX_TRY(hx_gpu_allocate(self->gpu, place, host, size, memory));
    self->weights[self->weight_count++] = *memory;
    return NULL;
}

/* ---- In place ---- */

static uintptr_t start_of(const piece *item) {
    return (uintptr_t)item->plane.bytes;
}

/* Constants are small and scattered over the heap. */
static bool can_be_adopted(const piece *item) {
    return item->plane.bytes && item->value->kind == HX_VALUE_WEIGHT && start_of(item) % item->plane.alignment == 0;
}

static int by_start(const void *a, const void *b) {
    return (start_of(a) > start_of(b)) - (start_of(a) < start_of(b));
}

/* Adopts the pages under the piece and under those that follow it without a gap, and returns the next piece. Some
 * drivers refuse a file's pages, and then nothing changes. */
static piece *adopt_run(const loader *load, piece *first) {
    hx_gpu_provider *self = load->self;
    size_t page = self->gpu->adoption_alignment, size = 0;
    const uint8_t *start = first->plane.bytes - start_of(first) % page;
    piece *end = first;
    for (; end < load->pieces + load->count && start_of(end) - (uintptr_t)start < size + page; end++) {
        size_t reach = hx_round_up(start_of(end) - (uintptr_t)start + end->plane.size, page);
        if (end > first && reach > self->gpu->largest_block)
            break;
        size = HX_MAX(size, reach);
    }
    hx_gpu_memory memory = {0};
    bool is_adopted = hx_error_ignore(add_memory(self, HX_ADOPTED, start, size, &memory));
    for (piece *item = first; is_adopted && item < end; item++)
        if (can_be_adopted(item)) {
            *item->address = memory.address + (start_of(item) - (uintptr_t)start);
            self->weight_bytes_in_place += item->plane.size;
        }
    return end;
}

/* ---- Copied ---- */

typedef struct sending {
    hx_address target;
    const uint8_t *bytes;
    size_t size;
} sending;

static hearth_error *send_bytes(hx_gpu_queue *queue, void *context) {
    const sending *part = context;
    hx_gpu_send(queue, part->target, part->bytes, part->size);
    return NULL;
}

static hearth_error *write_bytes(const loader *load, const hx_gpu_memory *block, size_t offset, const uint8_t *bytes,
                                 size_t size) {
    load->self->weight_bytes_copied += size;
    if (!block->host)
        return hx_gpu_submit(&load->self->queue, send_bytes, &(sending){block->address + offset, bytes, size});
    memcpy(block->host + offset, bytes, size);
    return NULL;
}

static hearth_error *write_as_stored(const loader *load, const piece *item, const hx_gpu_memory *block, size_t offset) {
    for (size_t done = 0, size; done < item->plane.size; done += size) {
        size = HX_MIN(SENT_AT_ONCE, item->plane.size - done);
        HX_TRY(write_bytes(load, block, offset + done, item->plane.bytes + done, size));
        if (item->value->kind == HX_VALUE_WEIGHT && load->source->done_with)
            load->source->done_with(load->source->context, item->plane.bytes + done, size);
    }
    return NULL;
}

static hearth_error *write_converted(const loader *load, const piece *item, const hx_gpu_memory *block, size_t offset) {
    size_t rows = hx_rows(&item->value->tensor), row_bytes = item->plane.size / rows;
    size_t rows_at_once = hx_round_up(SENT_AT_ONCE / row_bytes + 1, 4); /* so that each part starts at a word */
    uint8_t *bytes = hx_alloc(HX_MIN(rows, rows_at_once), row_bytes);
    float *spare = hx_alloc(2 * hx_columns(&item->value->tensor), sizeof *spare);
    hearth_error *error = bytes && spare ? NULL : hx_no_memory();
    for (size_t first = 0; bytes && spare && !error && first < rows; first += rows_at_once) {
        size_t count = HX_MIN(rows_at_once, rows - first);
        hx_gpu_convert_rows(item->value, first, count, spare, bytes);
        error = write_bytes(load, block, offset + first * row_bytes, bytes, count * row_bytes);
    }
    hx_free(bytes);
    hx_free(spare);
    return error;
}

static size_t room_for(const piece *item) {
    return *item->address ? 0 : hx_round_up(item->plane.size, ALIGNMENT);
}

/* Copies the piece at `*next`, and those after it that fit one block. */
static hearth_error *copy_block(const loader *load, size_t *next) {
    hx_gpu_provider *self = load->self;
    size_t end = *next, size = 0, most = (size_t)HX_MIN(BLOCK_BYTES, self->gpu->largest_block);
    for (; end < load->count && (!size || size + room_for(&load->pieces[end]) <= most); end++)
        size += room_for(&load->pieces[end]);
    hx_gpu_memory block = {0};
    if (size)
        HX_TRY(add_memory(self, self->gpu->shares_memory ? HX_MAPPED : HX_ON_DEVICE, NULL, size, &block));
    for (size_t offset = 0; *next < end; ++*next) {
        const piece *item = &load->pieces[*next];
        size_t room = room_for(item);
        if (!room)
            continue;
        HX_TRY((item->plane.bytes ? write_as_stored : write_converted)(load, item, &block, offset));
        *item->address = block.address + offset;
        offset += room;
    }
    return NULL;
}

hearth_error *hx_gpu_load_weights(hx_gpu_provider *self, const hx_weight_source *source) {
    loader load = {self, source, hx_alloc(self->graph->value_count, HX_PLANE_COUNT * sizeof(piece)), 0};
    if (!load.pieces)
        return hx_no_memory();
    list_pieces(&load);
    qsort(load.pieces, load.count, sizeof *load.pieces, by_start);
    bool adopts = source->stays && self->gpu->shares_memory && self->gpu->adoption_alignment;
    for (piece *item = load.pieces; adopts && item < load.pieces + load.count;)
        item = can_be_adopted(item) ? adopt_run(&load, item) : item + 1;
    hearth_error *error = NULL;
    for (size_t next = 0; !error && next < load.count;)
        error = copy_block(&load, &next);
    hx_free(load.pieces);
    hx_gpu_queue_empty(&self->queue);
    self->queue.submissions = self->queue.bytes_copied = 0;
    return error;
}
