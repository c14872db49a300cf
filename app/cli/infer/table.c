/* `infer --csv`: the columns of each row fill the model's inputs, one after another. */
#include <math.h>

#include "base/memory.h"
#include "cli/elements.h"
#include "cli/infer/infer.h"
#include "cli/rows/rows.h"

/* An output with more elements in a row gets one column, with a JSON list. */
enum { BATCH_ROWS = 1024, MOST_OUTPUT_COLUMNS = 1024 };

typedef struct table_run {
    const hx_inference *inference;
    hx_rows *rows;
    /* For each input that the model needs. */
    hearth_tensor *inputs;
    int64_t (*shapes)[HX_MOST_DIMENSIONS];
    void **data;
    size_t *widths;
    size_t count;
    int64_t *open_size; /* the one dimension that follows the number of columns, or NULL */
    bool is_batched;    /* the first dimension of every input counts rows */
    hx_row_field *fields;
    bool has_run;
} table_run;

/* ---- From the ports ---- */

static void add_input(table_run *t, const hearth_port *port) {
    size_t i = t->count++, rank = port->has_shape ? port->rank : 2;
    int64_t *shape = t->shapes[i];
    t->inputs[i] = (hearth_tensor){port->name, port->type, rank, shape, NULL};
    t->is_batched &= !port->has_shape || (rank && port->shape[0] < 0);
    t->widths[i] = 1;
    for (size_t axis = 0; axis < rank; axis++) {
        bool is_open = !port->has_shape || port->shape[axis] < 0;
        shape[axis] = is_open ? 1 : port->shape[axis];
        if (is_open && axis)
            t->open_size = &shape[axis];
        if (!hx_multiply(t->widths[i], (size_t)shape[axis], &t->widths[i]) || t->widths[i] > INT32_MAX)
            t->widths[i] = INT32_MAX;
    }
}

static hearth_error *plan_inputs(table_run *t, hx_rows_need *need) {
    hx_arena *arena = &t->inference->call->arena;
    size_t room = t->inference->input_count;
    const char **names = hx_arena_alloc(arena, room, sizeof *names);
    t->inputs = hx_arena_alloc(arena, room, sizeof *t->inputs);
    t->shapes = hx_arena_alloc(arena, room, sizeof *t->shapes);
    t->data = hx_arena_alloc(arena, room, sizeof *t->data);
    t->widths = hx_arena_alloc(arena, room, sizeof *t->widths);
    if (!names || !t->inputs || !t->shapes || !t->data || !t->widths)
        return hx_no_memory();
    *need = (hx_rows_need){names, .numbers_only = true};
    for (size_t i = 0; i < room; i++) {
        const hearth_port *port = hearth_session_input(t->inference->session, i);
        if (port->optional)
            continue;
        names[t->count] = port->name;
        add_input(t, port);
        need->count += t->widths[t->count - 1];
        need->numbers_only &= port->type != HEARTH_STRING;
        if (t->widths[t->count - 1] != 1)
            need->names = NULL;
    }
    if (!need->count)
        return hx_error(HEARTH_INVALID_INPUT, "the model has no input for a table to fill; run it without --csv");
    if (t->count > 1 || need->count > 1)
        t->open_size = NULL;
    if (t->open_size)
        *need = (hx_rows_need){.numbers_only = need->numbers_only};
    return NULL;
}

/* Until a run shows the outputs' real shapes, the ports' will do. */
static hearth_error *describe_output(table_run *t, size_t index, const hearth_tensor *output, size_t axis) {
    hx_arena *arena = &t->inference->call->arena;
    hx_row_field *field = &t->fields[index];
    int64_t width = output->rank == axis + 1 ? output->shape[axis] : 0;
    *field = (hx_row_field){hearth_session_output(t->inference->session, index)->name,
                            hx_output_labels(t->inference, index, output), 0};
    if (width > MOST_OUTPUT_COLUMNS || width < (field->parts ? 1 : 2))
        return NULL;
    field->part_count = (size_t)width;
    if (field->parts)
        return NULL;
    const char **numbers = hx_arena_alloc(arena, field->part_count, sizeof *numbers);
    if (!(field->parts = numbers))
        return hx_no_memory();
    for (size_t i = 0; i < field->part_count; i++)
        if (!(numbers[i] = hx_arena_format(arena, "%zu", i)))
            return hx_no_memory();
    return NULL;
}

/* ---- One batch ---- */

static hearth_error *store_row(const table_run *t, hx_row *row, size_t place) {
    for (size_t input = 0, column = 0; input < t->count; input++) {
        hearth_type type = t->inputs[input].type;
        for (size_t i = 0; i < t->widths[input]; i++, column++) {
            hx_string text = row->cells[column];
            if (type != HEARTH_STRING)
                HX_TRY(hx_rows_number(t->rows, row, column, &text));
            if (!hx_element_parse(type, text, t->data[input], place * t->widths[input] + i))
                return hx_error(HEARTH_INVALID_INPUT, "column %s: expected %s, got '%.*s'",
                                hx_rows_column_name(t->rows, column), hearth_type_name(type),
                                HX_QUOTE(row->cells[column]));
        }
    }
    return NULL;
}

/* The place of the first NaN among a row's `width` elements, or `width`. */
static size_t find_nan(const hearth_tensor *tensor, size_t place, size_t width) {
    for (size_t i = 0; hx_type_is_real(tensor->type) && i < width; i++)
        if (isnan(hx_element_real(tensor, place * width + i)))
            return i;
    return width;
}

/* A model that does not take missing values still gives a label, beside scores that are NaN. */
static hearth_error *check_missing(const table_run *t, const hearth_tensor *outputs, size_t place, size_t count) {
    bool has_nan = false;
    for (size_t i = 0; i < t->inference->output_count; i++) {
        size_t width = hx_element_count(&outputs[i]) / count;
        has_nan |= find_nan(&outputs[i], place, width) < width;
    }
    for (size_t input = 0, column = 0; has_nan && input < t->count; column += t->widths[input++]) {
        size_t at = find_nan(&t->inputs[input], place, t->widths[input]);
        if (at < t->widths[input])
            return hx_error(HEARTH_INVALID_INPUT, "column %s: the value is missing, and the model needs it",
                            hx_rows_column_name(t->rows, column + at));
    }
    return NULL;
}

static bool has_row_axis(const hearth_tensor *output, size_t count) {
    return output->rank && output->shape[0] == (int64_t)count;
}

static hearth_error *put_results(table_run *t, const hearth_tensor *outputs, hx_row *const *batch, size_t count) {
    size_t output_count = t->inference->output_count;
    for (size_t i = 0; i < output_count; i++) {
        if (count > 1 && !has_row_axis(&outputs[i], count))
            return hx_error(HEARTH_INVALID_INPUT, "%s mixes rows, so each must run alone", outputs[i].name);
        if (!t->has_run)
            HX_TRY(describe_output(t, i, &outputs[i], has_row_axis(&outputs[i], count)));
    }
    t->has_run = true;
    for (size_t place = 0; place < count; place++) {
        batch[place]->error = check_missing(t, outputs, place, count);
        for (size_t i = 0; i < output_count; i++) {
            const char *const *labels = hx_output_labels(t->inference, i, &outputs[i]);
            /* A regressor's one value is no list. */
            bool is_single = !labels && hx_element_count(&outputs[i]) == count;
            size_t axis = is_single ? outputs[i].rank : has_row_axis(&outputs[i], count);
            hx_elements_put_json(&batch[place]->result, NULL, &outputs[i], axis, place, labels);
        }
    }
    return NULL;
}

static hearth_error *run_batch(hx_row *const *batch, size_t count, void *user) {
    table_run *t = user;
    hx_row *stored[BATCH_ROWS];
    size_t stored_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!(batch[i]->error = store_row(t, batch[i], stored_count)))
            stored[stored_count++] = batch[i];
    if (!stored_count)
        return NULL;
    for (size_t input = 0; t->is_batched && input < t->count; input++)
        t->shapes[input][0] = (int64_t)stored_count;
    hearth_tensor *outputs;
    HX_TRY(hearth_session_run(t->inference->session, t->inputs, t->count, NULL, t->inference->output_count, &outputs));
    hearth_error *error = put_results(t, outputs, stored, stored_count);
    hearth_free(outputs);
    return error;
}

static hearth_error *run_rows(table_run *t) {
    enum { MOST_BATCH_CELLS = 1 << 18 };
    const hx_inference *inference = t->inference;
    hx_arena *arena = &inference->call->arena;
    size_t columns = hx_rows_column_count(t->rows);
    size_t batch_size = t->is_batched ? HX_MIN(BATCH_ROWS, hx_divide_up(MOST_BATCH_CELLS, columns)) : 1;
    if (t->open_size)
        *t->open_size = (int64_t)(t->widths[0] = columns);
    for (size_t i = 0; i < t->count; i++) {
        t->data[i] = hx_arena_alloc(arena, batch_size * t->widths[i], hearth_type_size(t->inputs[i].type));
        if (!(t->inputs[i].data = t->data[i]))
            return hx_no_memory();
    }
    if (!(t->fields = hx_arena_alloc(arena, inference->output_count, sizeof *t->fields)))
        return hx_no_memory();
    for (size_t i = 0; i < inference->output_count; i++) {
        const hearth_port *port = hearth_session_output(inference->session, i);
        HX_TRY(describe_output(t, i, &(hearth_tensor){.rank = port->rank, .shape = port->shape}, 1));
    }
    hx_rows_job job = {t->fields, inference->output_count, .json = HX_ROWS_OUTPUTS};
    return hx_rows_process(t->rows, &job, batch_size, run_batch, t);
}

hearth_error *hx_infer_table(const hx_inference *inference) {
    table_run t = {inference, .is_batched = true};
    hx_rows_need need;
    HX_TRY(plan_inputs(&t, &need));
    HX_TRY(hx_rows_open_table(inference->call, hx_flag_text(inference->call, "csv"), &need, &t.rows));
    return hx_rows_close(t.rows, run_rows(&t));
}
