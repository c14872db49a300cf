/* A wrong input is told by its name, what was expected and what came. */
#include <string.h>

#include "api/session.h"
#include "api/tensors.h"
#include "base/arguments.h"

enum { MOST_NAMES_LISTED = 8 };

static hearth_error *refuse_name(const hx_session_ports *ports, const char *name) {
    hx_buffer names = {0};
    for (size_t i = 0; i < HX_MIN(ports->count, MOST_NAMES_LISTED); i++)
        hx_buffer_format(&names, "%s%s", i ? ", " : "", ports->items[i].name);
    if (ports->count > MOST_NAMES_LISTED)
        hx_buffer_format(&names, " and %zu more", ports->count - MOST_NAMES_LISTED);
    hearth_error *error = hx_error(HEARTH_INVALID_INPUT, "%.200s: the model has no such %s; it has %s", name,
                                   ports->kind, ports->count ? hx_buffer_text(&names) : "none");
    hx_buffer_free(&names);
    return error;
}

hearth_error *hx_session_find_port(const hx_session_ports *ports, const char *name, size_t guess, size_t *index) {
    *index = guess;
    if (!name)
        return hx_error(HEARTH_INVALID_INPUT, "the name of %s %zu is NULL", ports->kind, guess);
    if (guess < ports->count && strcmp(name, ports->items[guess].name) == 0)
        return NULL;
    int32_t found = hx_map_get(&ports->by_name, hx_string_of(name));
    *index = (size_t)found;
    return found < 0 ? refuse_name(ports, name) : NULL;
}

/* Some converters write these for any size that they do not know. */
static bool is_placeholder(const char *symbol) {
    return !*symbol || strcmp(symbol, "?") == 0 || strcmp(symbol, "None") == 0 || strcmp(symbol, "-1") == 0;
}

/* Exports often give a decoder's mask the symbol of its new tokens, though it covers the past too. */
static bool is_mask_length(const hearth_model *model, size_t input, size_t axis) {
    return hx_model_has_roles(model) && input == model->roles.attention_mask && axis == 1;
}

hearth_error *hx_session_link_symbols(hearth_session *session) {
    hx_map places = {0};
    session->same_symbol = hx_arena_alloc(&session->arena, session->inputs.count, HX_MAX_RANK * sizeof(int32_t));
    bool has_memory = session->same_symbol != NULL;
    for (size_t place = 0; has_memory && place < session->inputs.count * HX_MAX_RANK; place++) {
        size_t input = place / HX_MAX_RANK, axis = place % HX_MAX_RANK;
        const hearth_port *port = &session->inputs.items[input];
        session->same_symbol[place] = -1;
        if (axis >= port->rank || is_placeholder(port->symbols[axis]) || is_mask_length(session->model, input, axis))
            continue;
        session->same_symbol[place] = hx_map_get(&places, hx_string_of(port->symbols[axis]));
        has_memory = hx_map_put(&places, hx_string_of(port->symbols[axis]), (int32_t)place);
    }
    hx_map_free(&places);
    return has_memory ? NULL : hx_no_memory();
}

/* Such as "int64 [batch, 12]". */
static void write_form(hx_buffer *text, hearth_type type, size_t rank, const int64_t *shape,
                       const char *const *symbols) {
    if (hearth_type_name(type))
        hx_buffer_format(text, "%s [", hearth_type_name(type));
    else
        hx_buffer_format(text, "type %d [", (int)type);
    for (size_t i = 0; i < rank; i++) {
        hx_buffer_append_text(text, i ? ", " : "");
        if (symbols && shape[i] < 0)
            hx_buffer_append_text(text, *symbols[i] ? symbols[i] : "?");
        else
            hx_buffer_format(text, "%lld", (long long)shape[i]);
    }
    hx_buffer_append_byte(text, ']');
}

/* `given` is NULL for an input that is missing. */
HX_PRINTF(3, 4)
static hearth_error *refuse(const hearth_port *port, const hearth_tensor *given, const char *cure, ...) {
    hx_buffer text = {0};
    if (port->has_shape)
        write_form(&text, port->type, port->rank, port->shape, port->symbols);
    else
        hx_buffer_format(&text, "%s of any shape", hearth_type_name(port->type));
    hx_buffer_append_text(&text, given ? ", got " : ", got nothing");
    if (given)
        write_form(&text, given->type, given->rank, given->shape, NULL);
    hx_buffer_append_text(&text, "; ");
    va_list arguments;
    va_start(arguments, cure);
    hx_buffer_vformat(&text, cure, arguments);
    va_end(arguments);
    hearth_error *error =
        text.failed ? hx_no_memory() : hx_error(HEARTH_INVALID_INPUT, "%s: expected %s", port->name, text.data);
    hx_buffer_free(&text);
    return error;
}

/* The first axis at which a size does not fit, or `rank`. */
static size_t first_misfit(const int64_t *expected, const int64_t *sizes, size_t rank) {
    size_t axis = 0;
    while (axis < rank && (expected[axis] < 0 || expected[axis] == sizes[axis]))
        axis++;
    return axis;
}

static hearth_error *check_form(const hearth_port *port, const hearth_tensor *given) {
    if (port->has_shape && given->rank != port->rank) {
        bool lacks_batch = given->rank + 1 == port->rank && port->shape[0] <= 1 &&
                           first_misfit(port->shape + 1, given->shape, given->rank) == given->rank;
        return lacks_batch ? refuse(port, given, "add a batch dimension")
                           : refuse(port, given, "give it %zu dimension%s", port->rank, port->rank == 1 ? "" : "s");
    }
    if (given->type != port->type)
        return refuse(port, given, "convert it to %s", hearth_type_name(port->type));
    size_t axis = first_misfit(port->shape, given->shape, port->rank);
    if (axis < port->rank)
        return refuse(port, given, "make dimension %zu of size %lld", axis, (long long)port->shape[axis]);
    return NULL;
}

static hearth_error *check_data(const hearth_port *port, const hearth_tensor *given, const hx_tensor *tensor) {
    size_t bytes;
    if (!hx_tensor_size(tensor, &bytes))
        return refuse(port, given, "no tensor can have these sizes");
    if (bytes && !given->data)
        return refuse(port, given, "its data is NULL");
    size_t alignment = tensor->type == HX_STRING ? _Alignof(hearth_string) : hx_type_bytes(tensor->type, 1);
    if (bytes && (uintptr_t)given->data & (alignment - 1))
        return refuse(port, given, "align its data to %zu bytes", alignment);
    const hearth_string *strings = given->data;
    for (size_t i = 0; tensor->type == HX_STRING && i < bytes / sizeof *strings; i++)
        if (!strings[i].data)
            return refuse(port, given, "string %zu is NULL; use \"\" for an empty one", i);
    const uint8_t *truths = given->data;
    for (size_t i = 0; tensor->type == HX_BOOL && i < bytes; i++)
        if (truths[i] > 1)
            return refuse(port, given, "element %zu is neither 0 nor 1", i);
    return NULL;
}

static hearth_error *bind_one(const hearth_port *port, const hearth_tensor *given, hx_tensor *tensor) {
    static const max_align_t nothing;
    if (tensor->data)
        return hx_error(HEARTH_INVALID_INPUT, "%s: given twice; give each input once", port->name);
    if (given->rank > HX_MAX_RANK)
        return hx_error(HEARTH_INVALID_INPUT, "%s: it has %zu dimensions, but a tensor can have at most %d", port->name,
                        given->rank, HX_MAX_RANK);
    if (given->rank && !given->shape)
        return hx_error(HEARTH_INVALID_INPUT, "%s: its shape is NULL", port->name);
    HX_TRY(check_form(port, given));
    tensor->type = hx_private_type(given->type);
    tensor->shape.rank = given->rank;
    for (size_t i = 0; i < given->rank; i++)
        tensor->shape.dims[i] = (size_t)HX_MIN((uint64_t)given->shape[i], SIZE_MAX);
    HX_TRY(check_data(port, given, tensor));
    tensor->data = (void *)(hx_shape_count(&tensor->shape) ? given->data : &nothing);
    return NULL;
}

static hearth_error *refuse_symbol(const hearth_port *port, const hx_tensor *tensor, size_t axis, const char *other,
                                   size_t size) {
    int64_t shape[HX_MAX_RANK] = {0};
    for (size_t i = 0; i < port->rank; i++)
        shape[i] = (int64_t)tensor->shape.dims[i];
    hearth_tensor given = {.type = port->type, .rank = port->rank, .shape = shape};
    return refuse(port, &given, "%s is %zu in %s, so make it that here too", port->symbols[axis], size, other);
}

static hearth_error *check_symbols(const hearth_session *session, size_t input, const hx_tensor *tensors,
                                   const hx_value_id *values) {
    const hearth_port *ports = session->inputs.items;
    const hx_tensor *tensor = &tensors[values[input]];
    for (size_t axis = 0; axis < ports[input].rank; axis++) {
        int32_t place = session->same_symbol[input * HX_MAX_RANK + axis];
        while (place >= 0 && !tensors[values[place / HX_MAX_RANK]].data)
            place = session->same_symbol[place];
        if (place < 0)
            continue;
        size_t size = tensors[values[place / HX_MAX_RANK]].shape.dims[place % HX_MAX_RANK];
        if (size != tensor->shape.dims[axis])
            return refuse_symbol(&ports[input], tensor, axis, ports[place / HX_MAX_RANK].name, size);
    }
    return NULL;
}

static hearth_error *check_pasts(const hearth_session *session, const hx_tensor *tensors, const hx_value_id *values) {
    const hx_exported_decoder *roles = &session->model->roles;
    for (size_t i = 1; hx_model_has_roles(session->model) && i < roles->past_count; i++) {
        size_t first = roles->pasts[0].past, other = roles->pasts[i].past;
        bool lacks_first = !tensors[values[first]].data;
        if (lacks_first != !tensors[values[other]].data)
            return refuse(&session->inputs.items[lacks_first ? first : other], NULL, "give all of the past or none");
    }
    return NULL;
}

hearth_error *hx_session_bind(const hearth_session *session, const hearth_tensor *inputs, size_t count,
                              hx_tensor *tensors, const hx_value_id *values) {
    const hearth_port *ports = session->inputs.items;
    HX_REQUIRE_ARRAY(inputs, count);
    for (size_t i = 0, input; i < count; i++) {
        HX_TRY(hx_session_find_port(&session->inputs, inputs[i].name, i, &input));
        HX_TRY(bind_one(&ports[input], &inputs[i], &tensors[values[input]]));
    }
    for (size_t input = 0; input < session->inputs.count; input++)
        if (tensors[values[input]].data)
            HX_TRY(check_symbols(session, input, tensors, values));
        else if (!ports[input].optional)
            return refuse(&ports[input], NULL, "give this input too");
    return check_pasts(session, tensors, values);
}
