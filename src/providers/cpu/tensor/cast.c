/* Casts. Lanes convert between numbers, which leaves strings for here. */
#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "providers/cpu/tensor/operators.h"

static bool parse_real(hx_string text, double *value) {
    static const struct {
        const char *name;
        double value;
    } words[] = {{"nan", NAN}, {"inf", INFINITY}, {"+inf", INFINITY}, {"-inf", -INFINITY}};
    for (size_t i = 0; i < HX_COUNT(words); i++) {
        *value = words[i].value;
        if (hx_string_equal_any_case(text, hx_string_of(words[i].name)))
            return true;
    }
    return hx_parse_double(text, value);
}

static hearth_error *parse_number(hx_string text, hx_lane number) {
    bool whole = hx_type_is_integer(number.type);
    int64_t integer;
    uint64_t natural;
    double real;
    text = hx_string_trim(text);
    if (whole && hx_parse_int(text, &integer))
        hx_lane_write(number, 1, HX_I64, &integer);
    else if (whole && hx_parse_uint(text, &natural))
        hx_lane_write(number, 1, HX_U64, &natural);
    else if (parse_real(text, &real))
        hx_lane_write(number, 1, HX_F64, &real);
    else
        return hx_error(HEARTH_INVALID_INPUT, "\"%.*s\" cannot be cast to %s: it is no number", HX_QUOTE(text),
                        hx_type_name(number.type));
    return NULL;
}

/* The shortest text that reads back the same; a whole number has no ".0". */
static char *format_real(hx_arena *arena, double value, bool is_double) {
    if (!isfinite(value))
        return hx_arena_format(arena, "%s", isnan(value) ? "NaN" : value < 0 ? "-INF" : "INF");
    hx_number_text number = is_double ? hx_format_double(value) : hx_format_float((float)value);
    hx_string text = hx_string_of(number.text);
    return hx_arena_strndup(arena, text.data, text.size - (hx_string_ends_with(text, ".0") ? 2 : 0));
}

static hearth_error *format_number(hx_arena *arena, hx_lane number, hx_string *string) {
    double real;
    int64_t integer;
    char *text;
    if (hx_type_is_real(number.type))
        text = format_real(arena, *(const double *)hx_lane_read(number, 1, HX_F64, &real), number.type == HX_F64);
    else if (number.type == HX_U64)
        text = hx_arena_format(arena, "%" PRIu64, *(const uint64_t *)number.data);
    else
        text = hx_arena_format(arena, "%" PRId64, *(const int64_t *)hx_lane_read(number, 1, HX_I64, &integer));
    if (!text)
        return hx_no_memory();
    *string = hx_string_of(text);
    return NULL;
}

hearth_error *hx_cpu_cast(const hx_cpu_call *call) {
    const hx_tensor *from = hx_cpu_input(call, 0), *to = hx_cpu_output(call, 0);
    if ((from->type == HX_STRING) == (to->type == HX_STRING)) {
        hx_copy_tensor(call->cpu, to, from);
        return NULL;
    }
    for (size_t i = 0, count = hx_shape_count(&to->shape); i < count; i++)
        HX_TRY(from->type == HX_STRING
                   ? parse_number(((const hx_string *)from->data)[i], hx_elements(to, i))
                   : format_number(call->run->strings, hx_elements(from, i), (hx_string *)to->data + i));
    return NULL;
}
