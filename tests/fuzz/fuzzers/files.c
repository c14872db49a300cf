/* The command's files. One whose name starts with "tensor" is an input of `infer`, and "exif" is an image's. Any other
 * holds rows: numbers if it starts with "table", or else texts, which are in the columns that "columns" names. */
#include <string.h>

#include "base/os/file.h"
#include "cli/arguments.h"
#include "cli/elements.h"
#include "cli/infer/tensor_file.h"
#include "cli/rows/rows.h"
#include "fuzzer.h"
#include "images/decoders.h"

static bool read_tensor(const fuzz_input *input, const char *path) {
    static const hearth_type types[] = {HEARTH_FLOAT32, HEARTH_BFLOAT16, HEARTH_INT8, HEARTH_UINT64, HEARTH_STRING};
    bool is_sound = false;
    for (size_t i = 0; i < HX_COUNT(types); i++) {
        hearth_port port = {"x", types[i], true, 2, .shape = (int64_t[]){-1, 2}};
        hearth_tensor tensor, *block;
        hx_json_writer json = {0};
        bool is_read = succeeds(hx_read_tensor_file(input->arena, path, &port, &tensor, &block));
        if (is_read && hx_element_count(&tensor)) {
            hx_elements_put_json(&json, NULL, &tensor, 0, 0, NULL);
            CHECK(parsed(input, (hx_string){json.buffer.data, json.buffer.size}));
        }
        is_sound |= is_read;
        hx_buffer_free(&json.buffer);
        hearth_free(block);
    }
    return is_sound;
}

static hearth_error *echo_texts(hx_row *const *batch, size_t count, void *rows) {
    (void)rows;
    for (size_t i = 0; i < count; i++) {
        CHECK(hx_is_utf8(batch[i]->text));
        hx_json_put_string(&batch[i]->result, NULL, batch[i]->text);
    }
    return NULL;
}

static hearth_error *add_numbers(hx_row *const *batch, size_t count, void *rows) {
    for (size_t i = 0; i < count; i++) {
        double sum = 0, number;
        for (size_t column = 0; column < hx_rows_column_count(rows) && !batch[i]->error; column++) {
            hx_string plain;
            batch[i]->error = hx_rows_number(rows, batch[i], column, &plain);
            sum += !batch[i]->error && hx_element_parse(HEARTH_FLOAT64, plain, &number, 0) ? number : 0;
        }
        hx_json_put_double(&batch[i]->result, NULL, sum);
    }
    return NULL;
}

static bool read_rows(const fuzz_input *input, const char *path, bool is_table) {
    const char *output = input_path(input, "output");
    const char *words[12] = {"embed", "model", "--file", path, "--output", output};
    size_t count = 6;
    for (hx_string rest = input_bytes(input, "columns"); rest.size && count < HX_COUNT(words);) {
        hx_string name = hx_string_split(&rest, ',');
        words[count++] =
            hx_string_is(name, "-") ? "--no-header" : hx_arena_format(input->arena, "--column=%.*s", HX_QUOTE(name));
    }
    hx_call call = {0};
    hx_rows *rows;
    hx_rows_need need = {.count = 2, .numbers_only = true};
    hx_rows_job job = {&(hx_row_field){.name = "result"}, 1, .json = HX_ROWS_LIST};
    bool is_sound =
        succeeds(hx_arguments_parse((char **)words, count, &call)) &&
        succeeds(is_table ? hx_rows_open_table(&call, path, &need, &rows) : hx_rows_open(&call, &rows)) &&
        succeeds(hx_rows_close(rows, hx_rows_process(rows, &job, 3, is_table ? add_numbers : echo_texts, rows)));
    hx_buffer written = {0};
    CHECK(!is_sound || (succeeds(hx_file_read(output, SIZE_MAX / 2, &written)) &&
                        hx_is_utf8((hx_string){hx_buffer_text(&written), written.size})));
    hx_buffer_free(&written);
    hearth_options_free(call.options);
    hx_buffer_free(&call.result.buffer);
    hx_arena_free(&call.arena);
    return is_sound;
}

static bool run(const fuzz_input *input) {
    if (!input->count || strchr(input->files[0].name, '/'))
        return false;
    hx_string name = hx_string_of(input->files[0].name);
    if (hx_string_starts_with(name, "exif"))
        return hx_exif_orientation((const uint8_t *)input->files[0].content.data, input->files[0].content.size);
    input_save(input);
    const char *path = input_path(input, name.data);
    return hx_string_starts_with(name, "tensor") ? read_tensor(input, path)
                                                 : read_rows(input, path, hx_string_starts_with(name, "table"));
}

const fuzzer files_fuzzer = {"files", run, 100, NULL};
