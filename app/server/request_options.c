/* The library's options in a request, which may carry those of a call only. */
#include "base/option_table.h"
#include "server/exchange.h"

static bool find_option(const hx_json *member, hearth_option_scope scope, hx_option *option) {
    for (*option = 0; member->kind != HX_JSON_NULL && *option < HX_OPTION_COUNT; ++*option)
        if (hx_string_is(member->key, hx_option_name(*option)))
            return hx_option_table[*option].info.scope == scope;
    return false;
}

hearth_error *hx_exchange_refuse_model_options(hx_exchange *exchange, const hx_json *object) {
    hx_option option;
    for (size_t i = 0; hx_json_is(object, HX_JSON_OBJECT) && i < object->count; i++)
        if (find_option(&object->items[i], HEARTH_SCOPE_MODEL, &option))
            return hx_refuse(exchange, 400, hx_option_name(option),
                             "`%s` is an option of the model, which a request cannot change; give it to hearth serve",
                             hx_option_name(option));
    return NULL;
}

hearth_error *hx_exchange_set_option(hx_exchange *exchange, const char *name, const hx_json *value, const char *field) {
    hx_option option;
    if (!value)
        return NULL;
    HX_TRY(hx_option_find(hx_string_of(name), &option));
    hearth_error *error = hx_option_set_json(exchange->options, option, value);
    if (field && !hx_string_is(hx_string_of(name), field))
        error = hx_error_context(error, "%s", field);
    return hx_blame(exchange, field ? field : name, error);
}

static bool is_listed(hx_string name, const char *const *names) {
    for (; names && *names; names++)
        if (hx_string_is(name, *names))
            return true;
    return false;
}

hearth_error *hx_exchange_take_options(hx_exchange *exchange, const hx_json *object, const char *const *except) {
    HX_TRY(hx_exchange_refuse_model_options(exchange, object));
    for (size_t i = 0; hx_json_is(object, HX_JSON_OBJECT) && i < object->count; i++) {
        const hx_json *member = &object->items[i];
        hx_option option;
        if (find_option(member, HEARTH_SCOPE_CALL, &option) && !is_listed(member->key, except))
            HX_TRY(hx_exchange_set_option(exchange, member->key.data, member, NULL));
    }
    return NULL;
}
