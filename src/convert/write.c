#include "convert/write.h"

#include <math.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/options.h"
#include "convert/encode.h"
#include "convert/fit.h"
#include "providers/cpu/pool.h"
#include "tensor/encoding.h"

enum { TASK_VALUES = 1 << 14, BATCH_VALUES = 1 << 21, SCRATCH_ROWS = 3, SAMPLED_ROWS = 2048 };

typedef struct output {
    const hx_gguf_plan *plan;
    hx_new_file *file;
    hx_pool *pool;
    float *scratch;    /* [threads][SCRATCH_ROWS][widest] */
    float *importance; /* [widest] */
    size_t widest;
    uint8_t *encoded;
    uint64_t done, total;
    hearth_convert_callback *callback;
    void *user;
} output;

typedef struct batch {
    const output *out;
    const hx_planned_tensor *tensor;
    hx_shape part; /* the shape of each */
    size_t first, count, task_rows, row_bytes;
    atomic_bool *failed;
} batch;

static bool keeps_bytes(const hx_planned_tensor *tensor, hx_type source) {
    return source == tensor->type && tensor->change == HX_VALUES_KEPT && !tensor->column_order;
}

static void change_values(const hx_planned_tensor *tensor, float *values, size_t count) {
    for (size_t i = 0; tensor->change != HX_VALUES_KEPT && i < count; i++)
        values[i] =
            tensor->change == HX_VALUES_SCALED ? (values[i] + tensor->addend) * tensor->factor : -expf(values[i]);
}

static const void *stored_row(const batch *b, size_t row, float *scratch, hx_type *type) {
    row = b->tensor->row_order ? b->tensor->row_order[row] : row;
    const hx_stored_matrix *part = &b->tensor->parts[row / b->part.dims[0]];
    *type = hx_stored_matrix_type(part, b->part.dims[1]);
    return hx_stored_rows(part, b->part, row % b->part.dims[0], 1, scratch);
}

static const float *values_of(const hx_planned_tensor *tensor, hx_type type, const void *stored, float *scratch) {
    size_t columns = hx_planned_columns(tensor);
    float *values = scratch + columns, *ordered = values + columns;
    hx_dequantize(type, stored, columns, values);
    change_values(tensor, values, columns);
    for (size_t i = 0; tensor->column_order && i < columns; i++)
        ordered[i] = values[tensor->column_order[i]];
    return tensor->column_order ? ordered : values;
}

/* Of the part that the batch starts. */
static void weigh_columns(const batch *b) {
    size_t rows = b->part.dims[0], columns = b->part.dims[1];
    float *squares = memset(b->out->importance, 0, columns * sizeof(float));
    for (size_t row = 0; row < rows; row += hx_divide_up(rows, SAMPLED_ROWS)) {
        hx_type type;
        const void *stored = stored_row(b, b->first + row, b->out->scratch, &type);
        hx_tally_columns(values_of(b->tensor, type, stored, b->out->scratch), columns, squares);
    }
    hx_weigh_columns(squares, columns);
}

static bool encode_row(const batch *b, size_t row, float *scratch, uint8_t *target) {
    hx_type type;
    const void *stored = stored_row(b, row, scratch, &type);
    if (!keeps_bytes(b->tensor, type))
        return hx_encode(b->tensor->type, values_of(b->tensor, type, stored, scratch), b->out->importance,
                         b->part.dims[1], target);
    memcpy(target, stored, b->row_bytes);
    return true;
}

static void encode_rows(const void *job, size_t index, size_t thread) {
    const batch *b = job;
    float *scratch = b->out->scratch + thread * SCRATCH_ROWS * b->out->widest;
    for (size_t i = index * b->task_rows; i < HX_MIN((index + 1) * b->task_rows, b->count); i++)
        if (!encode_row(b, b->first + i, scratch, b->out->encoded + i * b->row_bytes))
            atomic_store(b->failed, true);
}

static void release_source(const batch *b) {
    hx_string ranges[HX_STORED_RANGES];
    size_t rows = b->part.dims[0];
    hx_stored_ranges(&b->tensor->parts[b->first / rows], b->part, b->first % rows, b->count, ranges);
    for (size_t i = 0; i < HX_STORED_RANGES; i++)
        hx_model_files_release(b->out->plan->files, ranges[i].data, ranges[i].size);
}

/* Pads with zeros to `padded` bytes. */
static hearth_error *emit(output *out, const void *data, size_t size, size_t padded) {
    static const uint8_t zeros[HX_GGUF_ALIGNMENT] = {0};
    HX_TRY(hx_new_file_write(out->file, data, size));
    HX_TRY(hx_new_file_write(out->file, zeros, padded - size));
    out->done += padded;
    if (out->callback && !out->callback(out->done, out->total, out->user))
        return hx_error(HEARTH_CANCELLED, "the conversion was interrupted, and no file was made");
    return NULL;
}

static hearth_error *write_tensor(output *out, const hx_planned_tensor *tensor) {
    size_t columns = hx_planned_columns(tensor), rows = hx_shape_count(&tensor->shape) / columns;
    atomic_bool failed = false;
    batch b = {out,
               tensor,
               hx_matrix(rows / tensor->part_count, columns),
               .task_rows = hx_divide_up(TASK_VALUES, columns),
               .row_bytes = hx_type_bytes(tensor->type, columns),
               .failed = &failed};
    size_t padding = hx_round_up(rows * b.row_bytes, HX_GGUF_ALIGNMENT) - rows * b.row_bytes;
    for (; b.first < rows; b.first += b.count) {
        b.count = HX_MIN(HX_MAX(BATCH_VALUES / columns, 1), b.part.dims[0] - b.first % b.part.dims[0]);
        if (b.first % b.part.dims[0] == 0 && hx_type_is_quantised(tensor->type))
            weigh_columns(&b);
        hx_pool_run(out->pool, encode_rows, &b, hx_divide_up(b.count, b.task_rows));
        if (atomic_load(&failed))
            return hx_error(
                HEARTH_UNSUPPORTED,
                "%s has a value that is not finite, or too large for %s; try BF16, or download the model again",
                tensor->name, hx_type_name(tensor->type));
        release_source(&b);
        size_t size = b.count * b.row_bytes;
        HX_TRY(emit(out, out->encoded, size, b.first + b.count == rows ? size + padding : size));
    }
    return NULL;
}

static void warn_of_requantising(const hx_gguf_plan *plan) {
    for (const hx_planned_tensor *tensor = plan->tensors; tensor < plan->tensors + plan->count; tensor++) {
        hx_type source = tensor->parts->type;
        if (!hx_type_is_float(source) && hx_type_is_quantised(tensor->type) && !keeps_bytes(tensor, source)) {
            hx_notice(plan->options, "requantising weights that are quantised already, so the errors add up; for a "
                                     "better file, convert the model's float weights");
            return;
        }
    }
}

static hearth_error *start(output *out, const char *path, size_t threads) {
    hx_arena arena = {0};
    const char *folder = hx_path_parent(&arena, path);
    uint64_t room = folder ? hx_folder_free_space(folder) : UINT64_MAX;
    hx_arena_free(&arena);
    if (out->total > room)
        return hx_error(HEARTH_SYSTEM, "%s needs %s, and its disk has %s free; make room, or write it elsewhere", path,
                        hx_format_bytes(out->total).text, hx_format_bytes(room).text);
    out->scratch = hx_alloc(threads, SCRATCH_ROWS * out->widest * sizeof(float));
    out->encoded = hx_alloc(HX_MAX(BATCH_VALUES, out->widest), sizeof(float));
    out->importance = hx_alloc(out->widest, sizeof(float));
    if (!out->scratch || !out->importance || !out->encoded)
        return hx_no_memory();
    HX_TRY(hx_pool_create(threads, &out->pool));
    return hx_new_file_create(path, &out->file);
}

hearth_error *hx_write_plan(hx_gguf_plan *plan, const char *path, size_t threads, hearth_convert_callback *callback,
                            void *user) {
    output out = {.plan = plan, .callback = callback, .user = user};
    for (const hx_planned_tensor *tensor = plan->tensors; tensor < plan->tensors + plan->count; tensor++) {
        hx_gguf_put_tensor(&plan->writer, tensor->name, tensor->type, &tensor->shape);
        out.widest = HX_MAX(out.widest, hx_planned_columns(tensor));
    }
    warn_of_requantising(plan);
    hx_buffer header = {0};
    hearth_error *error = hx_gguf_write_header(&plan->writer, &header);
    out.total = header.size + plan->writer.data_size;
    if (!error)
        error = start(&out, path, threads);
    if (!error)
        error = emit(&out, header.data, header.size, header.size);
    hx_buffer_free(&header);
    for (size_t i = 0; !error && i < plan->count; i++)
        error = write_tensor(&out, &plan->tensors[i]);
    if (error)
        hx_new_file_discard(out.file);
    else
        error = hx_new_file_commit(out.file);
    hx_pool_free(out.pool);
    hx_free(out.scratch);
    hx_free(out.importance);
    hx_free(out.encoded);
    return error;
}
