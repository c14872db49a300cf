/* Packs a graph's weights into panels: found in the pack cache, written to it, or else kept in private memory. */
#include <string.h>

#include "base/hash.h"
#include "base/number.h"
#include "base/options.h"
#include "base/os/machine.h"
#include "providers/cpu/cpu.h"
#include "tensor/encoding.h"

enum {
    ALIGNMENT = 64,
    BATCH_BYTES = 8 << 20 /* packed at a time, so that little of the source is resident at once */
};

static size_t panel_bytes_of(const hx_value *weight) {
    return hx_panel_bytes(weight->tensor.type, hx_columns(&weight->tensor));
}

static size_t packed_bytes_of(const hx_value *weight) {
    return hx_round_up(hx_panel_count(hx_rows(&weight->tensor)) * panel_bytes_of(weight), ALIGNMENT);
}

typedef enum weight_use { UNUSED, LOOKED_UP, MULTIPLIED } weight_use;

static void find_uses(const hx_graph *graph, const hx_node *nodes, size_t count, uint8_t *uses) {
    for (const hx_node *node = nodes; node < nodes + count; node++) {
        if (node->op == HX_OP_IF || node->op == HX_OP_LOOP || node->op == HX_OP_SCAN) {
            const hx_control *control = node->attributes.control;
            find_uses(graph, control->body.nodes, control->body.node_count, uses);
            find_uses(graph, control->otherwise.nodes, control->otherwise.node_count, uses);
            continue;
        }
        for (const hx_value_id *input = node->inputs; input < node->inputs + node->input_count; input++)
            if (*input != HX_NO_VALUE && graph->values[*input].kind == HX_VALUE_WEIGHT)
                uses[*input] = HX_MAX(uses[*input], node->op == HX_OP_EMBED ? LOOKED_UP : MULTIPLIED);
    }
}

/* A table that is only looked up need not be packed, nor ever read whole, if its rows can be read where they lie. */
static void leave_tables_in_place(const hx_graph *graph, uint8_t *uses) {
    for (size_t i = 0; i < graph->value_count; i++) {
        const hx_value *table = &graph->values[i];
        if (uses[i] == LOOKED_UP && table->stored->type == table->tensor.type && !table->stored->transposed)
            uses[i] = UNUSED;
    }
}

/* Gives each weight in use its offset, which is never 0, and returns the key of the whole. */
static uint64_t lay_out(const hx_graph *graph, const uint8_t *uses, uint64_t fingerprint, hx_packed_weights *packed) {
    uint64_t key = hx_mix(fingerprint + HX_PANEL_LAYOUT_VERSION);
    packed->size = HX_PACK_HEADER_SIZE;
    for (size_t i = 0; i < graph->value_count; i++) {
        const hx_value *weight = &graph->values[i];
        if (uses[i] == UNUSED)
            continue;
        const char *type = hx_type_name(weight->tensor.type);
        key = hx_hash(weight->name, strlen(weight->name), hx_hash(type, strlen(type), key));
        key = hx_hash(weight->tensor.shape.dims, 2 * sizeof(size_t),
                      key + weight->stored->transposed + 2 * weight->stored->taps);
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

/* A thread's scratch: one row of floats, then a panel's rows as stored, then the same quantised. */
static size_t row_floats_bytes(const hx_value *weight) {
    return hx_columns(&weight->tensor) * sizeof(float);
}

static void pack_one_panel(const void *context, size_t index, size_t thread) {
    const batch *job = context;
    const hx_value *weight = job->weight;
    size_t columns = hx_columns(&weight->tensor), first_row = (job->first_panel + index) * HX_PANEL_ROWS;
    size_t row_count = HX_MIN(HX_PANEL_ROWS, hx_rows(&weight->tensor) - first_row);
    hx_type type = weight->tensor.type, stored_type = hx_stored_matrix_type(weight->stored, columns);
    const hx_stored_matrix *stored = weight->stored;
    if (stored->transposed && stored_type == type) {
        hx_pack_columns(type, stored->data + hx_type_bytes(type, stored->rows_before + first_row),
                        stored->rows_before + hx_rows(&weight->tensor) + stored->rows_after, row_count, columns,
                        job->packed + index * panel_bytes_of(weight));
        return;
    }
    if (stored->taps && stored->type == HX_F32 && type == HX_F32) {
        hx_pack_taps(stored->data + first_row * row_floats_bytes(weight), row_count, columns, stored->taps,
                     job->packed + index * panel_bytes_of(weight));
        return;
    }
    float *values = hx_cpu_thread_scratch(job->cpu, thread);
    const uint8_t *rows = hx_stored_rows(weight->stored, weight->tensor.shape, first_row, row_count, values + columns);
    if (stored_type != type) {
        uint8_t *quantised = (uint8_t *)(values + (1 + HX_PANEL_ROWS) * columns);
        for (size_t row = 0; row < row_count; row++) {
            hx_dequantize(stored_type, rows + row * hx_type_bytes(stored_type, columns), columns, values);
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
    return hx_divide_up(BATCH_BYTES, HX_MAX(1, panel_bytes_of(weight)));
}

static hearth_error *pack_weight(hx_cpu *cpu, const hx_value *weight, const hx_weight_source *source, sink *out) {
    size_t rows = hx_rows(&weight->tensor), panels = hx_panel_count(rows), panel_bytes = panel_bytes_of(weight);
    HX_TRY(hx_cpu_grow_scratch(cpu, 0, (1 + HX_PANEL_ROWS) * row_floats_bytes(weight) + panel_bytes));
    for (size_t first = 0, count; first < panels; first += count) {
        count = HX_MIN(batch_panels_of(weight), panels - first);
        hx_pool_run_shares(cpu->pool, pack_one_panel, &(batch){cpu, weight, first, out->buffer + out->filled}, count);
        size_t first_row = first * HX_PANEL_ROWS;
        hx_string done[HX_STORED_RANGES];
        hx_stored_ranges(weight->stored, weight->tensor.shape, first_row,
                         HX_MIN(count * HX_PANEL_ROWS, rows - first_row), done);
        for (size_t i = 0; source && source->done_with && i < HX_COUNT(done); i++)
            source->done_with(source->context, done[i].data, done[i].size);
        out->filled += count * panel_bytes;
        HX_TRY(drain(out, HX_PACK_WRITE_STEP));
    }
    size_t padding = packed_bytes_of(weight) - panels * panel_bytes;
    memset(out->buffer + out->filled, 0, padding);
    out->filled += padding;
    return NULL;
}

static hearth_error *pack_all(hx_cpu *cpu, const hx_weight_source *source, sink *out) {
    out->filled = HX_PACK_HEADER_SIZE;
    for (size_t i = 0; i < cpu->graph->value_count; i++)
        if (cpu->weights.offsets[i])
            HX_TRY(pack_weight(cpu, &cpu->graph->values[i], source, out));
    return drain(out, 1);
}

static hearth_error *pack_into_cache(hx_cpu *cpu, const hx_weight_source *source, const hx_pack *pack) {
    size_t widest_panel = 0;
    for (size_t i = 0; i < cpu->graph->value_count; i++)
        if (cpu->weights.offsets[i])
            widest_panel = HX_MAX(widest_panel, panel_bytes_of(&cpu->graph->values[i]));
    size_t buffer_size = HX_PACK_WRITE_STEP + ALIGNMENT + BATCH_BYTES + widest_panel;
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

/* Few rows of a table that is only looked up are ever read; on huge pages each would bring megabytes in. */
static void mark_sparse_tables(const hx_cpu *cpu, const uint8_t *uses) {
    for (size_t i = 0; i < cpu->graph->value_count; i++)
        if (uses[i] == LOOKED_UP)
            hx_mapping_expect_sparse(&cpu->weights.file, cpu->weights.data + cpu->weights.offsets[i],
                                     packed_bytes_of(&cpu->graph->values[i]));
}

static void report_cache_failure(const hx_cpu *cpu, hearth_error *error) {
    if (error)
        hx_notice(cpu->options,
                  "cannot write the pack cache (%s), so each start is slower; set `pack_cache` to another folder",
                  hearth_error_message(error));
    hearth_error_free(error);
}

/* The quickest first start. For a while the weights are in memory twice, in ours and in the system's file cache. */
static hearth_error *pack_now_and_save_later(hx_cpu *cpu, const hx_weight_source *source, const hx_pack *pack) {
    HX_TRY(pack_into_memory(cpu, source));
    hx_new_file *file;
    hearth_error *error = hx_pack_create(pack, (uint8_t *)cpu->weights.data, &file);
    if (!error)
        hx_pack_start_saving(&cpu->weights.saver, file, cpu->weights.data, pack->size);
    report_cache_failure(cpu, error);
    return NULL;
}

static hearth_error *pack_weights(hx_cpu *cpu, const hx_weight_source *source, uint8_t *uses) {
    hx_packed_weights *packed = &cpu->weights;
    find_uses(cpu->graph, cpu->graph->nodes, cpu->graph->node_count, uses);
    if (source->stays)
        leave_tables_in_place(cpu->graph, uses);
    uint64_t key = lay_out(cpu->graph, uses, source->fingerprint, packed);
    if (packed->size == HX_PACK_HEADER_SIZE)
        return NULL;
    hx_pack pack = {hx_option_text(cpu->options, HX_OPTION_PACK_CACHE), key, packed->size};
    if (!pack.folder || !source->fingerprint)
        return pack_into_memory(cpu, source);

    if (!hx_pack_open(&pack, &packed->file)) {
        if (!hx_option_is_set(cpu->options, HX_OPTION_MEMORY) && pack.size < hx_available_memory() / 2)
            return pack_now_and_save_later(cpu, source, &pack);
        hearth_error *error = pack_into_cache(cpu, source, &pack);
        if (error) {
            report_cache_failure(cpu, error);
            return pack_into_memory(cpu, source);
        }
    }
    packed->data = packed->file.data;
    mark_sparse_tables(cpu, uses);
    return NULL;
}

static hearth_error *find_panels(hx_packed_weights *packed, size_t value_count) {
    packed->panels = (const uint8_t **)hx_alloc(value_count, sizeof *packed->panels);
    if (!packed->panels)
        return hx_no_memory();
    for (size_t i = 0; i < value_count; i++)
        if (packed->offsets[i])
            packed->panels[i] = packed->data + packed->offsets[i];
    return NULL;
}

hearth_error *hx_cpu_pack_weights(hx_cpu *cpu, const hx_weight_source *source) {
    cpu->weights.offsets = hx_alloc(cpu->graph->value_count, sizeof *cpu->weights.offsets);
    if (!cpu->weights.offsets)
        return hx_no_memory();
    uint8_t *uses = hx_alloc(cpu->graph->value_count, sizeof *uses);
    hearth_error *error = uses ? pack_weights(cpu, source, uses) : hx_no_memory();
    hx_free(uses);
    return error ? error : find_panels(&cpu->weights, cpu->graph->value_count);
}

hearth_error *hx_cpu_pack_alone(hx_cpu *cpu, const hx_value *weight, void **pages, size_t *size) {
    *size = packed_bytes_of(weight);
    sink out = {.buffer = hx_pages_alloc(*size, *size >= HX_HUGE_PAGE)};
    if (!out.buffer)
        return hx_no_memory();
    hearth_error *error = pack_weight(cpu, weight, NULL, &out);
    if (error)
        hx_pages_free(out.buffer, *size);
    else
        *pages = out.buffer;
    return error;
}

void hx_cpu_free_weights(hx_cpu *cpu) {
    hx_packed_weights *weights = &cpu->weights;
    report_cache_failure(cpu, hx_pack_finish_saving(&weights->saver));
    if (weights->data && !weights->file.data)
        hx_pages_free((void *)weights->data, weights->size);
    hx_mapping_close(&weights->file);
    hx_free(weights->offsets);
    hx_free((void *)weights->panels);
    *weights = (hx_packed_weights){0};
}
