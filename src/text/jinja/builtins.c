#include "text/jinja/builtins.h"

#include <string.h>

#include "text/jinja/strings.h"

const jinja_builtin *hx_jinja_find_builtin(const jinja_builtin *table, size_t count, hx_string name) {
    for (size_t i = 0; i < count && name.size > 0; i++)
        if (table[i].name[0] == name.data[0] && hx_string_is(name, table[i].name))
            return &table[i];
    return NULL;
}

jinja_value hx_jinja_bind(hx_jinja *jinja, const jinja_builtin *builtin, jinja_value subject) {
    jinja_value function = hx_jinja_with_slots(jinja, JINJA_FUNCTION, &subject, 1);
    function.builtin = builtin;
    return function;
}

static void match_parameters(hx_jinja *jinja, const jinja_builtin *builtin, jinja_call *call) {
    jinja_value positional = call->all->positional, keywords = call->all->keywords;
    size_t index = 0, keywords_used = 0;
    for (const char *rest = builtin->parameters; *rest; index++) {
        bool is_optional = *rest == '?';
        hx_string name = {rest + is_optional, strcspn(rest + is_optional, " ")};
        rest = name.data + name.size + (name.data[name.size] == ' ');
        const jinja_value *keyword = hx_jinja_find_name(jinja, keywords, name);
        if (index < positional.size) {
            call->arguments[index] = jinja_item(positional, index);
        } else if (keyword) {
            call->arguments[index] = *keyword;
            keywords_used++;
        } else if (!is_optional) {
            JINJA_FAIL(jinja, "'%s' needs the argument '%.*s'", builtin->name, HX_QUOTE(name));
        }
    }
    if (positional.size > index || keywords.size > 2 * keywords_used)
        JINJA_FAIL(jinja, "'%s' is given an argument that it does not take", builtin->name);
}

jinja_value hx_jinja_run_builtin(hx_jinja *jinja, const jinja_builtin *builtin, jinja_value subject,
                                 const jinja_arguments *arguments) {
    jinja_call call = {.subject = subject, .all = arguments, .variant = builtin->variant};
    for (size_t i = 0; i < JINJA_MAX_PARAMETERS; i++)
        call.arguments[i].flavour = JINJA_OMITTED;
    if (builtin->parameters[0] != '*')
        match_parameters(jinja, builtin, &call);
    return jinja_spend(jinja, 4) && jinja_descend(jinja) ? builtin->run(jinja, &call) : jinja_undefined();
}

jinja_value hx_jinja_unknown(hx_jinja *jinja, const char *sort, jinja_value name) {
    return JINJA_FAIL(jinja, "Hearth has no %s named '%.*s'", sort, HX_QUOTE(jinja_bytes(name)));
}

int64_t hx_jinja_integer_argument(hx_jinja *jinja, jinja_value argument, int64_t otherwise) {
    return jinja_is_given(argument) ? hx_jinja_require_integer(jinja, argument) : otherwise;
}

jinja_value hx_jinja_indentation(hx_jinja *jinja, jinja_value width) {
    if (width.kind == JINJA_STRING)
        return width;
    jinja_value spaces = jinja_empty(JINJA_STRING);
    hx_jinja_append_repeated(jinja, &spaces, hx_jinja_literal(jinja, " "), hx_jinja_require_integer(jinja, width));
    return spaces;
}
