/* The words of a sketch. */
#include "sketch.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "support/random_weights.h"
#include "support/test.h"
#include "tensor/half.h"

enum { MOST_DATA = 1 << 20 };

static hx_string take(sketch_reader *in, size_t size) {
    hx_string taken = {in->rest.data, size};
    in->rest = (hx_string){taken.data + size, in->rest.size - size};
    return taken;
}

static size_t span(hx_string text, const char *bytes, bool are_wanted) {
    size_t size = 0;
    while (size < text.size && (text.data[size] && strchr(bytes, text.data[size])) == are_wanted)
        size++;
    return size;
}

hx_string sketch_word(sketch_reader *in) {
    take(in, span(in->rest, " ", true));
    return take(in, span(in->rest, " \n;}", false));
}

bool sketch_has_statement(sketch_reader *in) {
    take(in, span(in->rest, " \n;", true));
    bool is_closed = hx_string_starts_with(in->rest, "}");
    take(in, is_closed);
    return in->rest.size && !is_closed;
}

hx_string sketch_text(sketch_reader *in, hx_string word) {
    char *text = hx_arena_strndup(in->arena, word.data, word.size);
    size_t size = 0;
    for (const char *at = text; at < text + word.size; at++, size++) {
        bool is_escape = *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        text[size] = (char)(is_escape ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at);
        at += is_escape ? 2 : 0;
    }
    text[size] = 0;
    return (hx_string){text, size};
}

int64_t sketch_int(hx_string word) {
    int64_t value;
    uint64_t large;
    return hx_parse_int(word, &value) ? value : hx_parse_uint(word, &large) ? (int64_t)large : 0;
}

double sketch_real(hx_string word) {
    double value;
    if (hx_parse_double(word, &value))
        return value;
    return hx_string_is(word, "NaN") ? NAN : hx_string_is(word, "Infinity") ? INFINITY : 0;
}

bool sketch_is_number(hx_string word) {
    return span(word, "-0123456789", true) || hx_string_starts_with(word, "NaN") ||
           hx_string_starts_with(word, "Infinity");
}

bool sketch_is_whole(hx_string word) {
    return word.size && span(word, "-0123456789,", true) == word.size;
}

static void store(sketch_reader *in, hx_type type, hx_string word, char *element) {
    double real = sketch_real(word);
    float single = (float)real;
    int64_t bits = type == HX_F16    ? hx_float_to_f16(single)
                   : type == HX_BF16 ? hx_float_bits(single) >> 16
                   : type == HX_F32  ? hx_float_bits(single)
                                     : sketch_int(word);
    if (type == HX_STRING)
        *(const char **)element = sketch_text(in, word).data;
    else
        memcpy(element, type == HX_F64 ? (void *)&real : &bits, hx_type_bytes(type, 1));
}

static void fill(sketch_reader *in, hx_type type, size_t count, hx_string values, char *data) {
    if (hx_type_is_quantised(type) || (!values.size && hx_type_is_float(type))) {
        void *weights = random_weights(&in->random, type, count, 0.5F);
        memcpy(data, weights, hx_type_bytes(type, count));
        hx_free(weights);
        return;
    }
    size_t size = type == HX_STRING ? sizeof(char *) : hx_type_bytes(type, 1), filled = 0;
    for (values = values.size ? values : hx_string_of("1,0,1"); values.size && filled < count; filled++)
        store(in, type, hx_string_split(&values, ','), data + filled * size);
    for (size_t i = filled * size; i < count * size; i++)
        data[i] = data[i - filled * size];
}

static hx_type type_named(hx_string name) {
    for (hx_type type = HX_F32; type < HX_TYPE_COUNT; type++)
        if (hx_string_equal_any_case(name, hx_string_of(hx_type_name(type))))
            return type;
    return HX_NO_TYPE;
}

bool sketch_read_tensor(sketch_reader *in, hx_string word, sketch_tensor *tensor) {
    hx_string name = hx_string_split(&word, '[');
    *tensor = (sketch_tensor){word.size ? type_named(name) : HX_NO_TYPE, .data = {"", 0}};
    if (!tensor->type)
        return false;
    tensor->sizes = hx_string_split(&word, ']');
    for (hx_string rest = tensor->sizes; rest.size && tensor->shape.rank < HX_MAX_RANK;)
        tensor->shape.dims[tensor->shape.rank++] = (size_t)sketch_int(hx_string_split(&rest, ','));
    size_t size;
    if (!hx_shape_bytes(&tensor->shape, tensor->type, &size) || size > MOST_DATA - in->data_size || !size)
        return true;
    char *data = hx_arena_alloc(in->arena, size, 1);
    hx_string_split(&word, ':');
    fill(in, tensor->type, hx_shape_count(&tensor->shape), word, data);
    in->data_size += size;
    tensor->data = (hx_string){data, size};
    return true;
}
