/* Packs a graph's weights into panels: found in the pack cache, written to it, or else kept in private memory. */
#include <string.h>

#include "base/hash.h"
#include "base/number.h"
#include "base/options.h"
#include "base/os/machine.h"
#include "providers/cpu/cpu.h"
#include "providers/cpu/pack_cache.h"
#include "tensor/encoding.h"

enum {
    ALIGNMENT = 64,
    BATCH_BYTES = 4 << 20, /* packed between two writes, so that little of the source is resident at once */
    HUGE_PAGE = 2 << 20    /* a file that was written in such steps can be mapped on huge pages */
};

static size_t panel_bytes_of(const hx_value *weight) {
    return hx_panel_bytes(weight->tensor.type, hx_columns(&weight->tensor));
}

static size_t packed_bytes_of(const hx_value *weight) {
    return hx_round_up(hx_panel_count(hx_rows(&weight->tensor)) * panel_bytes_of(weight), ALIGNMENT);
}

/* Gives each weight its offset, and returns the key of the whole. */
static uint64_t lay_out(const hx_graph *graph, uint64_t fingerprint, hx_packed_weights *packed) {
    uint64_t key = hx_mix(fingerprint + HX_PANEL_LAYOUT_VERSION);
    packed->size = HX_PACK_HEADER_SIZE;
    for (size_t i = 0; i < graph->value_count; i++) {
        const hx_value *weight = &graph->values[i];
        if (weight->kind != HX_VALUE_WEIGHT)
            continue;
        const char *type = hx_type_name(weight->tensor.type);
        key = hx_hash(weight->name, strlen(weight->name), hx_hash(type, strlen(type), key));
        key = hx_hash(weight->tensor.shape.dims, 2 * sizeof(size_t), key);
        packed->offsets[i] = packed->size;
        packed->size += packed_bytes_of(weight);
    }
    return key;
}

/* Some panels of one weight. */
typedef struct batch {
    const hx_cpu *cpu;
    const hx_value *weight;
    size_t first_panel;
    uint8_t *packed;
} batch;

static const uint8_t *stored_row(const hx_value *weight, size_t row) {
    return weight->stored->data + row * hx_type_bytes(weight->stored->type, hx_columns(&weight->tensor));
}

static void pack_one_panel(const void *context, size_t index, size_t thread) {
    const batch *job = context;
    const hx_value *weight = job->weight;
    hx_type type = weight->tensor.type;
    size_t columns = hx_columns(&weight->tensor), first_row = (job->first_panel + index) * HX_PANEL_ROWS;
    size_t row_count = HX_MIN(HX_PANEL_ROWS, hx_rows(&weight->tensor) - first_row);
    const uint8_t *rows = stored_row(weight, first_row);
    if (weight->stored->type != type) {
        float *values = hx_cpu_thread_scratch(job->cpu, thread);
        uint8_t *quantised = (uint8_t *)(values + columns);
        for (size_t row = 0; row < row_count; row++) {
            hx_dequantize(weight->stored->type, stored_row(weight, first_row + row), columns, values);
            hx_quantize(type, values, columns, quantised + row * hx_type_bytes(type, columns));
        }
        rows = quantised;
    }
    hx_pack_panel(type, rows, row_count, columns, job->packed + index * panel_bytes_of(weight));
}

/* Where packed bytes go: all into `buffer`, or through it into a file. */
typedef struct sink {
    uint8_t *buffer;
    size_t filled;
    hx_new_file *file;
} sink;

static hearth_error *drain(sink *out, size_t step) {
    size_t size = out->filled - out->filled % step;
    if (!out->file || !size)
        return NULL;
    HX_TRY(hx_new_file_write(out->file, out->buffer, size));
    out->filled -= size;
    memmove(out->buffer, out->buffer + size, out->filled);
    return NULL;
}

static size_t batch_panels_of(const hx_value *weight) {
    return hx_divide_up(BATCH_BYTES, panel_bytes_of(weight));
}

static hearth_error *pack_weight(hx_cpu *cpu, const hx_value *weight, const hx_weight_source *source, sink *out) {
    size_t rows = hx_rows(&weight->tensor), panels = hx_panel_count(rows), panel_bytes = panel_bytes_of(weight);
    if (weight->stored->type != weight->tensor.type)
        HX_TRY(hx_cpu_reserve_scratch(cpu, 0, hx_columns(&weight->tensor) * sizeof(float) + panel_bytes));
    for (size_t first = 0, count; first < panels; first += count) {
        count = HX_MIN(batch_panels_of(weight), panels - first);
        hx_pool_run(cpu->pool, pack_one_panel, &(batch){cpu, weight, first, out->buffer + out->filled}, count);
        const uint8_t *start = stored_row(weight, first * HX_PANEL_ROWS);
        const uint8_t *end = stored_row(weight, HX_MIN(rows, (first + count) * HX_PANEL_ROWS));
        source->done_with(source->context, start, (size_t)(end - start));
        out->filled += count * panel_bytes;
        HX_TRY(drain(out, HUGE_PAGE));
    }
    size_t padding = packed_bytes_of(weight) - panels * panel_bytes;
    memset(out->buffer + out->filled, 0, padding);
    out->filled += padding;
    return NULL;
}

static hearth_error *pack_all(hx_cpu *cpu, const hx_weight_source *source, sink *out) {
    out->filled = HX_PACK_HEADER_SIZE;
    for (size_t i = 0; i < cpu->graph->value_count; i++)
        if (cpu->graph->values[i].kind == HX_VALUE_WEIGHT)
            HX_TRY(pack_weight(cpu, &cpu->graph->values[i], source, out));
    return drain(out, 1);
}

static hearth_error *pack_into_cache(hx_cpu *cpu, const hx_weight_source *source, const hx_pack *pack) {
    size_t widest_panel = 0;
    for (size_t i = 0; i < cpu->graph->value_count; i++)
        if (cpu->graph->values[i].kind == HX_VALUE_WEIGHT)
            widest_panel = HX_MAX(widest_panel, panel_bytes_of(&cpu->graph->values[i]));
    size_t buffer_size = HUGE_PAGE + ALIGNMENT + BATCH_BYTES + widest_panel;
    sink out = {.buffer = hx_pages_alloc(buffer_size, true)};
    if (!out.buffer)
        return hx_no_memory();
    hearth_error *error = hx_pack_create(pack, out.buffer, &out.file);
    if (!error)
        error = pack_all(cpu, source, &out);
    hx_pages_free(out.buffer, buffer_size);
    if (error) {
        hx_new_file_discard(out.file);
        return error;
    }
    HX_TRY(hx_new_file_commit(out.file));
    return hx_pack_open(pack, &cpu->weights.file) ? NULL
                                                  : hx_error(HEARTH_SYSTEM, "%s did not keep the file", pack->folder);
}

static hearth_error *pack_into_memory(hx_cpu *cpu, const hx_weight_source *source) {
    size_t size = cpu->weights.size;
    uint64_t available = hx_available_memory();
    if (size > available)
        return hx_error(HEARTH_OUT_OF_MEMORY,
                        "the weights need %s of memory, but only %s is available; use a smaller or quantised model, or "
                        "a `pack_cache` folder, from which they are paged in",
                        hx_format_bytes(size).text, hx_format_bytes(available).text);
    sink out = {.buffer = hx_pages_alloc(size, true)};
    cpu->weights.data = out.buffer;
    return out.buffer ? pack_all(cpu, source, &out) : hx_no_memory();
}

hearth_error *hx_cpu_pack_weights(hx_cpu *cpu, const hx_weight_source *source) {
    hx_packed_weights *packed = &cpu->weights;
    packed->offsets = hx_alloc(cpu->graph->value_count, sizeof *packed->offsets);
    if (!packed->offsets)
        return hx_no_memory();
    uint64_t key = lay_out(cpu->graph, source->fingerprint, packed);
    hx_pack pack = {hx_option_text(cpu->options, HX_OPTION_PACK_CACHE), key, packed->size};
    if (!pack.folder || !source->fingerprint)
        return pack_into_memory(cpu, source);

    hearth_error *error = hx_pack_open(&pack, &packed->file) ? NULL : pack_into_cache(cpu, source, &pack);
    if (!error) {
        packed->data = packed->file.data;
        return NULL;
    }
    hx_notice(cpu->options,
              "cannot write the pack cache (%s), so each start is slower; set `pack_cache` to another folder",
              hearth_error_message(error));
    hearth_error_free(error);
    return pack_into_memory(cpu, source);
}

void hx_packed_weights_free(hx_packed_weights *weights) {
    if (weights->data && !weights->file.data)
        hx_pages_free((void *)weights->data, weights->size);
    hx_mapping_close(&weights->file);
    hx_free(weights->offsets);
    *weights = (hx_packed_weights){0};
}
