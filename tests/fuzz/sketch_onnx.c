/* A graph's statements are:
 *
 *     OUTPUTS = OPERATOR OPERAND... NAME=VALUE...     the outputs, such as a,b, may be left out with the =
 *     input NAME TENSOR, output NAME [TENSOR]         without any output, the last node's are the graph's
 *     constant NAME TENSOR, external NAME TENSOR FILE OFFSET
 *     opset NUMBER, function OPERATOR INPUTS OUTPUTS { STATEMENTS }
 *
 * An operand is a name; . for the node before; - for none; a tensor or numbers, which are constant; or $ and a tensor,
 * which is a new input. Numbers with a comma are a list. An attribute's value is numbers, texts, a tensor, @ and the
 * name of the caller's attribute, or { STATEMENTS }. */
#include <string.h>

#include "base/memory.h"
#include "sketch.h"
#include "support/onnx_builder.h"

enum { MOST_ITEMS = 300, MODEL_OPSET = 8, OPSET_DOMAIN = 1, OPSET_VERSION = 2 };

typedef struct drawing {
    sketch_reader *in;
    int64_t opset;
    hx_buffer functions;
} drawing;

typedef struct graph {
    hx_buffer fields;
    const char *last_outputs;
    bool has_outputs;
} graph;

static hx_buffer draw_graph(drawing *d, bool wants_outputs);

static const char *next_text(const drawing *d) {
    return sketch_text(d->in, sketch_word(d->in)).data;
}

static const char *new_name(const drawing *d) {
    return hx_arena_format(d->in->arena, "_%zu", d->in->name_count++);
}

static size_t count_items(hx_string list) {
    size_t count = 0;
    for (; list.size; count++)
        hx_string_split(&list, ',');
    return count;
}

static bool read_tensor(const drawing *d, hx_string word, sketch_tensor *tensor) {
    if (sketch_is_number(word)) {
        const char *size =
            memchr(word.data, ',', word.size) ? hx_arena_format(d->in->arena, "%zu", count_items(word)) : "";
        word = hx_string_of(
            hx_arena_format(d->in->arena, "%s[%s]:%.*s", sketch_is_whole(word) ? "I64" : "F32", size, HX_QUOTE(word)));
    }
    if (!sketch_read_tensor(d->in, word, tensor) || hx_type_is_quantised(tensor->type))
        return false;
    tensor->data.data = tensor->data.size ? tensor->data.data : NULL;
    return true;
}

static void add_attribute(drawing *d, hx_buffer *attributes, const char *name, hx_string word) {
    int64_t integers[MOST_ITEMS];
    float reals[MOST_ITEMS];
    const char *texts[MOST_ITEMS] = {""};
    size_t count = 0;
    for (hx_string rest = word; rest.size && count < MOST_ITEMS; count++) {
        hx_string item = hx_string_split(&rest, ',');
        integers[count] = sketch_int(item);
        reals[count] = (float)sketch_real(item);
        texts[count] = sketch_text(d->in, item).data;
    }
    bool is_list = memchr(word.data, ',', word.size);
    sketch_tensor tensor;
    if (hx_string_is(word, "{")) {
        hx_buffer body = draw_graph(d, true);
        onnx_subgraph(attributes, name, &body);
    } else if (count && sketch_is_whole(word)) {
        is_list ? onnx_ints(attributes, name, integers, count) : onnx_int(attributes, name, integers[0]);
    } else if (count && sketch_is_number(word)) {
        is_list ? onnx_floats(attributes, name, reals, count) : onnx_float(attributes, name, reals[0]);
    } else if (read_tensor(d, word, &tensor)) {
        onnx_tensor(attributes, name, tensor.type, tensor.shape, tensor.data.data);
    } else if (*texts[0] == '@') {
        onnx_reference(attributes, name, texts[0] + 1);
    } else {
        is_list ? onnx_strings(attributes, name, texts, count) : onnx_string(attributes, name, texts[0]);
    }
}

static hx_string add_operand(const drawing *d, graph *g, hx_string word) {
    sketch_tensor tensor;
    if (hx_string_is(word, "-"))
        return hx_string_of("");
    if (hx_string_is(word, "."))
        return (hx_string){g->last_outputs, strcspn(g->last_outputs, ",")};
    bool is_input = *word.data == '$';
    if (!read_tensor(d, (hx_string){word.data + is_input, word.size - is_input}, &tensor))
        return word;
    const char *name = new_name(d);
    if (is_input)
        onnx_input(&g->fields, name, tensor.type, sketch_text(d->in, tensor.sizes).data);
    else
        onnx_initializer(&g->fields, name, tensor.type, tensor.shape, tensor.data.data);
    return hx_string_of(name);
}

static void add_node(drawing *d, graph *g, const char *first) {
    hx_string before = d->in->rest;
    bool names_outputs = hx_string_is(sketch_word(d->in), "=");
    d->in->rest = names_outputs ? d->in->rest : before;
    const char *op = names_outputs ? next_text(d) : first;
    hx_buffer inputs = {0}, attributes = {0};
    for (hx_string word; (word = sketch_word(d->in)).size;) {
        if (memchr(word.data, '=', word.size)) {
            const char *name = sketch_text(d->in, hx_string_split(&word, '=')).data;
            add_attribute(d, &attributes, name, word);
        } else {
            word = add_operand(d, g, word);
            hx_buffer_format(&inputs, "%.*s,", HX_QUOTE(word));
        }
    }
    g->last_outputs = names_outputs ? first : new_name(d);
    onnx_node(&g->fields, op, hx_buffer_text(&inputs), g->last_outputs, &attributes);
    hx_buffer_free(&inputs);
}

static void add_function(drawing *d) {
    const char *op = next_text(d), *inputs = next_text(d), *outputs = next_text(d);
    sketch_word(d->in);
    hx_buffer body = draw_graph(d, false);
    onnx_function(&d->functions, op, inputs, outputs, &body, NULL);
}

static void add_value(const drawing *d, graph *g, hx_string kind) {
    const char *name = next_text(d), *sizes = NULL;
    sketch_tensor tensor;
    if (read_tensor(d, sketch_word(d->in), &tensor))
        sizes = sketch_text(d->in, tensor.sizes).data;
    else
        tensor = (sketch_tensor){.type = HX_NO_TYPE};
    g->has_outputs |= hx_string_is(kind, "output");
    if (hx_string_is(kind, "external")) {
        const char *file = next_text(d);
        onnx_external(&g->fields, name, tensor.type, tensor.shape, file, (uint64_t)sketch_int(sketch_word(d->in)));
    } else if (hx_string_is(kind, "constant")) {
        onnx_initializer(&g->fields, name, tensor.type, tensor.shape, tensor.data.data);
    } else {
        (hx_string_is(kind, "input") ? onnx_input : onnx_output)(&g->fields, name, tensor.type, sizes);
    }
}

static hx_buffer draw_graph(drawing *d, bool wants_outputs) {
    graph g = {.last_outputs = ""};
    while (d->in->depth < DEEPEST_SKETCH && sketch_has_statement(d->in)) {
        hx_string first = sketch_text(d->in, sketch_word(d->in));
        d->in->depth++;
        if (hx_string_is(first, "opset"))
            d->opset = sketch_int(sketch_word(d->in));
        else if (hx_string_is(first, "function"))
            add_function(d);
        else if (hx_string_is(first, "input") || hx_string_is(first, "output") || hx_string_is(first, "constant") ||
                 hx_string_is(first, "external"))
            add_value(d, &g, first);
        else
            add_node(d, &g, first.data);
        d->in->depth--;
    }
    for (hx_string rest = hx_string_of(g.last_outputs); wants_outputs && !g.has_outputs && rest.size;)
        onnx_output(&g.fields, sketch_text(d->in, hx_string_split(&rest, ',')).data, HX_NO_TYPE, NULL);
    return g.fields;
}

hx_buffer sketch_onnx(sketch_reader *in) {
    drawing d = {in, .opset = 23};
    hx_buffer fields = draw_graph(&d, true), model = onnx_finish(&fields, d.opset), preview = {0};
    proto_text(&preview, OPSET_DOMAIN, "ai.onnx.preview");
    proto_int(&preview, OPSET_VERSION, 1);
    proto_message(&model, MODEL_OPSET, &preview);
    hx_buffer_append(&model, d.functions.data, d.functions.size);
    hx_buffer_free(&d.functions);
    return model;
}
