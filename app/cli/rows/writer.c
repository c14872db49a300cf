#include "cli/rows/writer.h"

#include <math.h>

#include "base/memory.h"
#include "cli/npy.h"
#include "cli/output.h"
#include "cli/rows/format.h"
#include "cli/spelling.h"

static hx_string content_of(const hx_buffer *buffer) {
    return (hx_string){hx_buffer_text(buffer), buffer->size};
}

static void end_line(hx_rows_writer *writer) {
    hx_buffer_append(&writer->pending, writer->layout->line_end.data, writer->layout->line_end.size);
}

/* ---- Rows as they came ---- */

static hearth_error *write_header(hx_rows_writer *writer) {
    const hx_layout *layout = writer->layout;
    hx_arena *arena = &writer->call->arena;
    /* Without the mark, Excel reads UTF-8 as Windows-1252. */
    if (writer->marks_encoding && writer->path && layout->format == HX_FORMAT_CSV)
        hx_buffer_append_text(&writer->pending, "\uFEFF");
    hx_buffer_append(&writer->pending, hx_buffer_text(&writer->opening), writer->opening.size);
    if (!layout->has_header)
        return NULL;
    for (const hx_row_field *field = writer->fields; field <= writer->fields + writer->field_count; field++)
        for (size_t i = 0; i < HX_MAX(field->part_count, 1); i++) {
            const char *name =
                field->part_count ? hx_arena_format(arena, "%s_%s", field->name, field->parts[i]) : field->name;
            if (!name || !(name = hx_format_free_name(arena, layout, NULL, name)))
                return hx_no_memory();
            hx_format_text_cell(&writer->pending, layout, hx_string_of(name));
        }
    end_line(writer);
    return NULL;
}

/* `values` has one for each field, then the error; those that the row lacks are NULL. */
static void add_cells(hx_rows_writer *writer, const hx_row *row, const hx_json *const *values) {
    hx_format_own_cells(&writer->pending, writer->layout, &row->record);
    size_t count = writer->field_count + (row->error || writer->layout->format == HX_FORMAT_CSV);
    for (size_t i = 0; i < count; i++)
        hx_format_field_cells(&writer->pending, writer->layout, &writer->fields[i], values[i]);
    end_line(writer);
}

static void add_json_line(hx_rows_writer *writer, hx_row *row, const hx_json *const *values) {
    hx_json_writer added = {0};
    hx_json_begin_object(&added, NULL);
    for (size_t i = 0; i <= writer->field_count; i++) {
        const char *name = hx_format_free_name(&row->arena, writer->layout, row->object, writer->fields[i].name);
        added.buffer.failed |= !name;
        if (values[i])
            hx_json_put_tree(&added, name, values[i]);
    }
    hx_json_end_object(&added);
    writer->pending.failed |= added.buffer.failed;
    if (!added.buffer.failed)
        hx_format_json_line(&writer->pending, row, content_of(&added.buffer));
    hx_buffer_free(&added.buffer);
    end_line(writer);
}

/* ---- A matrix ---- */

/* A row without a result is NaNs, which can be written only once a vector has shown the width. */
static hearth_error *add_to_matrix(hx_rows_writer *writer, const hx_row *row) {
    if (row->error)
        return NULL;
    writer->matrix_columns = row->vector_size;
    for (; writer->matrix_rows < writer->count; writer->matrix_rows++)
        for (size_t i = 0; i < writer->matrix_columns; i++)
            hx_buffer_append(&writer->pending, &(float){NAN}, sizeof(float));
    if (row->vector) {
        hx_buffer_append(&writer->pending, row->vector, row->vector_size * sizeof(float));
        writer->matrix_rows++;
    }
    return hx_buffer_check(&writer->pending);
}

/* ---- The result of --json ---- */

static void add_to_result(hx_rows_writer *writer, const hx_json *const *values) {
    size_t count = writer->field_count;
    bool is_list = writer->json == HX_ROWS_LIST;
    for (size_t i = 0; !is_list && i < count; i++)
        hx_json_put_tree(&writer->lists[i], NULL, values[i]);
    if (!is_list && !values[count])
        return;
    hx_json_writer *objects = &writer->lists[count];
    hx_json_begin_object(objects, NULL);
    hx_json_put_uint(objects, "index", writer->count);
    for (size_t i = 0; i <= count; i++)
        if (values[i])
            hx_json_put_tree(objects, writer->fields[i].name, values[i]);
    hx_json_end_object(objects);
}

static void put_list(hx_json_writer *json, const char *key, const hx_json_writer *items) {
    hx_json_begin_array(json, key);
    hx_buffer_append(&json->buffer, hx_buffer_text(&items->buffer), items->buffer.size);
    json->buffer.failed |= items->buffer.failed;
    hx_json_end_array(json);
}

static void put_result(const hx_rows_writer *writer, hx_json_writer *json) {
    const hx_json_writer *objects = &writer->lists[writer->field_count];
    if (writer->json == HX_ROWS_LIST) {
        put_list(json, NULL, objects);
        return;
    }
    hx_json_begin_object(json, NULL);
    if (writer->json == HX_ROWS_EMBEDDINGS) {
        put_list(json, "embeddings", writer->lists);
    } else {
        hx_json_begin_object(json, "outputs");
        for (size_t i = 0; i < writer->field_count; i++)
            put_list(json, writer->fields[i].name, &writer->lists[i]);
        hx_json_end_object(json);
    }
    put_list(json, "errors", objects);
    hx_json_end_object(json);
}

static void put_summary(const hx_rows_writer *writer, size_t failed, hx_json_writer *json) {
    hx_json_begin_object(json, NULL);
    hx_json_put_text(json, "path", writer->path);
    hx_json_put_uint(json, "rows", writer->count);
    hx_json_put_uint(json, "failed", failed);
    hx_json_end_object(json);
}

/* ---- Any of them ---- */

hearth_error *hx_rows_writer_begin(hx_rows_writer *writer, const hx_rows_job *job) {
    writer->fields = hx_arena_alloc(&writer->call->arena, job->field_count + 1, sizeof *writer->fields);
    writer->lists = hx_arena_alloc(&writer->call->arena, job->field_count + 1, sizeof *writer->lists);
    if (!writer->fields || !writer->lists)
        return hx_no_memory();
    writer->json = job->json;
    writer->field_count = job->field_count;
    writer->fields[job->field_count].name = "error";
    for (size_t i = 0; i < job->field_count; i++) {
        writer->fields[i] = job->fields[i];
        if (hx_string_is(hx_string_of(job->fields[i].name), "error"))
            writer->fields[job->field_count].name = "row_error";
    }
    if (writer->path && job->json == HX_ROWS_EMBEDDINGS && hx_string_ends_with(hx_string_of(writer->path), ".npy")) {
        writer->mode = HX_WRITE_MATRIX;
        return hx_npy_write_header(writer->file, 0, 0);
    }
    writer->mode = writer->call->json && !writer->path ? HX_WRITE_RESULT : HX_WRITE_ROWS;
    return writer->mode == HX_WRITE_ROWS ? write_header(writer) : NULL;
}

/* The row's result as a JSON array, with its error, or null, after the fields. */
static hearth_error *gather_values(const hx_rows_writer *writer, hx_row *row, const hx_json **values) {
    hx_json_writer json = {0};
    hx_json_begin_array(&json, NULL);
    if (row->error) {
        hx_buffer spelled = {0};
        hx_json_put_text(&json, NULL, hx_spell_flags(hearth_error_message(row->error), &spelled));
        hx_buffer_free(&spelled);
        values += writer->field_count;
    } else if (row->vector) {
        hx_json_begin_array(&json, NULL);
        for (size_t i = 0; i < row->vector_size; i++)
            hx_json_put_float(&json, NULL, row->vector[i]);
        hx_json_end_array(&json);
    } else {
        hx_buffer_append(&json.buffer, hx_buffer_text(&row->result.buffer), row->result.buffer.size);
    }
    hx_json_end_array(&json);
    const hx_json *array = NULL;
    hearth_error *error = json.buffer.failed || row->result.buffer.failed
                              ? hx_no_memory()
                              : hx_json_parse(&row->arena, json.buffer.data, json.buffer.size, &array);
    hx_buffer_free(&json.buffer);
    for (size_t i = 0; array && i < HX_MIN(array->count, row->error ? 1 : writer->field_count); i++)
        values[i] = &array->items[i];
    return error;
}

static hearth_error *add_values(hx_rows_writer *writer, hx_row *row) {
    const hx_json **values = hx_arena_alloc(&row->arena, writer->field_count + 1, sizeof *values);
    if (!values)
        return hx_no_memory();
    HX_TRY(gather_values(writer, row, values));
    if (writer->mode == HX_WRITE_RESULT)
        add_to_result(writer, values);
    else if (writer->layout->format == HX_FORMAT_JSON_LINES)
        add_json_line(writer, row, values);
    else
        add_cells(writer, row, values);
    return hx_buffer_check(&writer->pending);
}

hearth_error *hx_rows_writer_add(hx_rows_writer *writer, hx_row *row) {
    HX_TRY(writer->mode == HX_WRITE_MATRIX ? add_to_matrix(writer, row) : add_values(writer, row));
    writer->count++;
    return NULL;
}

hearth_error *hx_rows_writer_flush(hx_rows_writer *writer) {
    hx_string text = content_of(&writer->pending);
    HX_TRY(hx_buffer_check(&writer->pending));
    if (writer->file)
        HX_TRY(hx_new_file_write(writer->file, text.data, text.size));
    else if (text.size)
        hx_print_string(text);
    hx_buffer_cut(&writer->pending, 0);
    return NULL;
}

hearth_error *hx_rows_writer_finish(hx_rows_writer *writer, size_t failed) {
    hx_json_writer *result = &writer->call->result;
    if (writer->mode == HX_WRITE_MATRIX) {
        HX_TRY(add_to_matrix(writer, &(hx_row){.vector_size = writer->matrix_columns}));
        HX_TRY(hx_npy_rewrite_header(writer->file, writer->count, writer->matrix_columns));
    }
    HX_TRY(hx_rows_writer_flush(writer));
    hx_new_file *file = writer->file;
    writer->file = NULL;
    if (file)
        HX_TRY(hx_new_file_commit(file));
    if (writer->mode == HX_WRITE_RESULT)
        put_result(writer, result);
    else if (writer->call->json)
        put_summary(writer, failed, result);
    return hx_buffer_check(&result->buffer);
}

void hx_rows_writer_free(hx_rows_writer *writer) {
    for (size_t i = 0; writer->lists && i <= writer->field_count; i++)
        hx_buffer_free(&writer->lists[i].buffer);
    hx_new_file_discard(writer->file);
    hx_buffer_free(&writer->opening);
    hx_buffer_free(&writer->pending);
}
