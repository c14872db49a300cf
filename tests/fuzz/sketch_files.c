/* .safetensors has a statement "NAME TENSOR" for each tensor. In a name, a(b|c) makes both ab and ac.
 * .gguf has those too, "KEY VALUE", and "KEY [ VALUE...". A value is a number, true, false, or a 'string.
 * .pb and .model have "FIELD VALUE" and "FIELD { STATEMENTS }".
 * Any other file is one word. */
#include <inttypes.h>
#include <string.h>

#include "base/json_writer.h"
#include "base/number.h"
#include "formats/protobuf.h"
#include "fuzzer.h"
#include "sketch.h"
#include "support/gguf_builder.h"
#include "support/onnx_builder.h"

enum { MOST_TENSORS = 200, MOST_ITEMS = 600 };

typedef void tensor_adder(void *file, const char *name, const sketch_tensor *tensor);

static void add_tensors(sketch_reader *in, const char *name, const sketch_tensor *tensor, tensor_adder *add,
                        void *file) {
    hx_string after = hx_string_of(name), before = hx_string_split(&after, '('), choices = hx_string_split(&after, ')');
    if (!choices.size && in->name_count++ < MOST_TENSORS)
        add(file, name, tensor);
    while (choices.size && in->name_count < MOST_TENSORS && strlen(name) < 200) {
        hx_string choice = hx_string_split(&choices, '|');
        add_tensors(in, hx_arena_format(in->arena, "%.*s%.*s%.*s", HX_QUOTE(before), HX_QUOTE(choice), HX_QUOTE(after)),
                    tensor, add, file);
    }
}

static hx_string unquoted(sketch_reader *in, hx_string word) {
    size_t quote = hx_string_starts_with(word, "'");
    return sketch_text(in, (hx_string){word.data + quote, word.size - quote});
}

/* ---- safetensors ---- */

typedef struct safetensors {
    hx_json_writer header;
    hx_buffer data;
} safetensors;

static void add_to_safetensors(void *pointer, const char *name, const sketch_tensor *tensor) {
    safetensors *file = pointer;
    hx_json_begin_object(&file->header, name);
    hx_json_put_text(&file->header, "dtype", hx_type_name(tensor->type));
    hx_json_begin_array(&file->header, "shape");
    for (size_t i = 0; i < tensor->shape.rank; i++)
        hx_json_put_uint(&file->header, NULL, tensor->shape.dims[i]);
    hx_json_end_array(&file->header);
    hx_json_begin_array(&file->header, "data_offsets");
    hx_json_put_uint(&file->header, NULL, file->data.size);
    hx_buffer_append(&file->data, tensor->data.data, tensor->data.size);
    hx_json_put_uint(&file->header, NULL, file->data.size);
    hx_json_end_array(&file->header);
    hx_json_end_object(&file->header);
}

static hx_buffer draw_safetensors(sketch_reader *in) {
    safetensors file = {0};
    sketch_tensor tensor;
    hx_json_begin_object(&file.header, NULL);
    while (sketch_has_statement(in)) {
        const char *name = sketch_text(in, sketch_word(in)).data;
        if (sketch_read_tensor(in, sketch_word(in), &tensor))
            add_tensors(in, name, &tensor, add_to_safetensors, &file);
    }
    hx_json_end_object(&file.header);
    hx_buffer bytes = {0};
    hx_buffer_append(&bytes, &(uint64_t){file.header.buffer.size}, sizeof(uint64_t));
    hx_buffer_append(&bytes, file.header.buffer.data, file.header.buffer.size);
    hx_buffer_append(&bytes, file.data.data, file.data.size);
    hx_buffer_free(&file.header.buffer);
    hx_buffer_free(&file.data);
    return bytes;
}

/* ---- GGUF ---- */

static void add_to_gguf(void *builder, const char *name, const sketch_tensor *tensor) {
    gguf_add_raw_tensor(builder, name, hx_gguf_type_number(tensor->type), tensor->shape, tensor->data.data,
                        tensor->data.size);
}

static void add_list(sketch_reader *in, gguf_builder *builder, const char *key) {
    const char *texts[MOST_ITEMS];
    int64_t integers[MOST_ITEMS];
    float reals[MOST_ITEMS];
    size_t count = 0;
    hx_string first = sketch_word(in);
    for (hx_string word = first; word.size && count < MOST_ITEMS; word = sketch_word(in), count++) {
        texts[count] = unquoted(in, word).data;
        integers[count] = sketch_int(word);
        reals[count] = (float)sketch_real(word);
    }
    if (sketch_is_whole(first))
        gguf_add_array(builder, key, HX_GGUF_I64, integers, count);
    else if (sketch_is_number(first))
        gguf_add_array(builder, key, HX_GGUF_F32, reals, count);
    else
        gguf_add_strings(builder, key, texts, count);
}

static hx_buffer draw_gguf(sketch_reader *in) {
    gguf_builder builder = {0};
    sketch_tensor tensor;
    while (sketch_has_statement(in)) {
        const char *key = sketch_text(in, sketch_word(in)).data;
        hx_string word = sketch_word(in);
        if (sketch_read_tensor(in, word, &tensor))
            add_tensors(in, key, &tensor, add_to_gguf, &builder);
        else if (hx_string_is(word, "["))
            add_list(in, &builder, key);
        else if (hx_string_is(word, "true") || hx_string_is(word, "false"))
            gguf_add_bool(&builder, key, hx_string_is(word, "true"));
        else if (sketch_is_whole(word))
            gguf_add_scalar(&builder, key, HX_GGUF_I64, &(int64_t){sketch_int(word)});
        else if (sketch_is_number(word))
            gguf_add_f32(&builder, key, (float)sketch_real(word));
        else
            gguf_add_string(&builder, key, unquoted(in, word).data);
    }
    return gguf_finish(&builder);
}

static void sketch_value(hx_gguf_value value, hx_buffer *sketch) {
    hx_string text;
    int64_t integer;
    double real;
    hx_buffer_format(sketch, "%.*s%s", HX_QUOTE(value.key), value.is_array ? " [" : "");
    while (hx_gguf_next_int(&value, &integer))
        hx_buffer_format(sketch, " %" PRId64, integer);
    while (hx_gguf_next_number(&value, &real))
        hx_buffer_format(sketch, " %s", hx_format_float((float)real).text);
    while (hx_gguf_next_string(&value, &text)) {
        hx_buffer_append_text(sketch, " '");
        for (size_t i = 0; i < text.size; i++)
            hx_buffer_format(sketch, strchr(" \n;}%", text.data[i]) ? "%%%02X" : "%c", text.data[i]);
    }
    hx_buffer_append_byte(sketch, '\n');
}

void sketch_of_gguf(hx_string file, hx_buffer *sketch) {
    hx_gguf gguf = {0};
    hx_tensor_index index = {0};
    CHECK(succeeds(hx_gguf_read((const uint8_t *)file.data, file.size, &gguf, &index)));
    for (size_t i = 0; i < gguf.value_count; i++)
        sketch_value(gguf.values[i], sketch);
    for (const hx_stored_tensor *tensor = index.tensors; tensor < index.tensors + index.count; tensor++) {
        hx_buffer_format(sketch, "%s %s", tensor->name, hx_type_name(tensor->type));
        for (size_t i = 0; i < tensor->shape.rank; i++)
            hx_buffer_format(sketch, "%c%zu", i ? ',' : '[', tensor->shape.dims[i]);
        hx_buffer_append_text(sketch, strncmp(tensor->name, "rope_", 5) == 0 ? "]:1,2\n" : "]\n");
    }
    hx_gguf_free(&gguf);
    hx_tensor_index_free(&index);
}

/* ---- Protocol buffers ---- */

static hx_buffer draw_message(sketch_reader *in) {
    hx_buffer message = {0};
    while (sketch_has_statement(in)) {
        uint32_t field = (uint32_t)sketch_int(sketch_word(in)) % 16;
        hx_string word = sketch_word(in), text = unquoted(in, word);
        if (hx_string_is(word, "{") && in->depth++ < DEEPEST_SKETCH) {
            hx_buffer part = draw_message(in);
            proto_message(&message, field, &part);
        } else if (sketch_is_whole(word)) {
            proto_int(&message, field, sketch_int(word));
        } else if (sketch_is_number(word)) {
            hx_buffer_append_byte(&message, (char)(field << 3 | HX_WIRE_32_BITS));
            hx_buffer_append(&message, &(float){(float)sketch_real(word)}, sizeof(float));
        } else {
            proto_bytes(&message, field, text.data, text.size);
        }
    }
    return message;
}

hx_buffer sketch_draw(hx_arena *arena, hx_string file_name, hx_string sketch) {
    sketch_reader in = {.arena = arena, .rest = sketch};
    if (hx_string_ends_with(file_name, ".onnx"))
        return sketch_onnx(&in);
    if (hx_string_ends_with(file_name, ".safetensors"))
        return draw_safetensors(&in);
    if (hx_string_ends_with(file_name, ".gguf"))
        return draw_gguf(&in);
    if (hx_string_ends_with(file_name, ".pb") || hx_string_ends_with(file_name, ".model"))
        return draw_message(&in);
    hx_buffer bytes = {0};
    hx_string text = sketch_text(&in, sketch);
    hx_buffer_append(&bytes, text.data, text.size);
    return bytes;
}
