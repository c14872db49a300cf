/* A request's tools and its choice among them, in the one form that the library takes. */
#include "server/openai/transcript.h"

enum { MOST_TOOLS = 1024 };

typedef struct offer {
    hx_tool_form form;
    hx_field tools, choice;
    hx_field allowed_tools; /* what has the "mode" and the list, if the choice is of that type */
    hx_field allowed;       /* that list */
} offer;

static hx_field function_of(const offer *self, const hx_field *tool) {
    return self->form == HX_TOOLS_NESTED ? hx_field_member(tool, "function") : *tool;
}

/* Of a checked tool, or a checked reference to one. */
static hx_string name_of(const offer *self, const hx_field *tool) {
    return hx_json_get(function_of(self, tool).value, "name")->text;
}

static bool lists(const offer *self, const hx_field *list, hx_string name) {
    for (size_t i = 0; i < hx_field_count(list); i++) {
        hx_field tool = hx_field_item(list, i);
        if (hx_string_equal(name_of(self, &tool), name))
            return true;
    }
    return false;
}

static hearth_error *check_tool(const offer *self, const hx_field *tool) {
    HX_TRY(hx_field_expect(tool, HX_JSON_OBJECT));
    if (self->form != HX_TOOLS_LEGACY) {
        HX_TRY(hx_field_required(tool, "type", HX_JSON_STRING, NULL));
        HX_TRY(hx_field_one_of(tool, "type", "function"));
    }
    hx_field function = function_of(self, tool), name;
    HX_TRY(hx_field_expect(&function, HX_JSON_OBJECT));
    HX_TRY(hx_field_required(&function, "name", HX_JSON_STRING, &name));
    if (!name.value->text.data[0])
        return hx_field_refuse(&name, "is empty; name the function");
    HX_TRY(hx_field_optional(&function, "description", HX_JSON_STRING, NULL));
    HX_TRY(hx_field_optional(&function, "parameters", HX_JSON_OBJECT, NULL));
    return hx_field_optional(&function, "strict", HX_JSON_BOOLEAN, NULL);
}

static hearth_error *check_reference(const offer *self, const hx_field *tool) {
    HX_TRY(check_tool(self, tool));
    hx_string name = name_of(self, tool);
    return lists(self, &self->tools, name)
               ? NULL
               : hx_field_refuse(tool, "names \"%.*s\", which is not among the %s", HX_QUOTE(name), self->tools.key);
}

static hearth_error *check_list(const offer *self, const hx_field *list,
                                hearth_error *(*check)(const offer *, const hx_field *)) {
    if (hx_field_count(list) > MOST_TOOLS)
        return hx_field_refuse(list, "has %zu functions; give at most %d", hx_field_count(list), MOST_TOOLS);
    for (size_t i = 0; i < hx_field_count(list); i++) {
        hx_field tool = hx_field_item(list, i);
        HX_TRY(check(self, &tool));
    }
    return NULL;
}

static hearth_error *check_mode(const hx_field *object, const char *key, const char *modes, const hx_field *tools) {
    HX_TRY(hx_field_one_of(object, key, modes));
    hx_field mode = hx_field_member(object, key);
    if (hx_field_says(object, key, "required") && hx_field_count(tools) == 0)
        return hx_field_refuse(&mode, "is \"required\", but there are no tools; give some");
    return NULL;
}

static hearth_error *read_choice(offer *self, const hx_field *body) {
    if (!hx_json_is(self->choice.value, HX_JSON_OBJECT))
        return check_mode(body, self->choice.key, "none, auto, required", &self->tools);
    if (!hx_field_says(&self->choice, "type", "allowed_tools"))
        return check_reference(self, &self->choice);
    self->allowed_tools =
        self->form == HX_TOOLS_NESTED ? hx_field_member(&self->choice, "allowed_tools") : self->choice;
    HX_TRY(hx_field_required(&self->allowed_tools, "mode", HX_JSON_STRING, NULL));
    HX_TRY(hx_field_required(&self->allowed_tools, "tools", HX_JSON_ARRAY, &self->allowed));
    HX_TRY(check_mode(&self->allowed_tools, "mode", "auto, required", &self->allowed));
    return check_list(self, &self->allowed, check_reference);
}

static void put_function(hx_json_writer *out, const char *key, const hx_json *function) {
    hx_json_begin_object(out, key);
    hx_json_put_text(out, "type", "function");
    hx_json_begin_object(out, "function");
    for (size_t i = 0; i < function->count; i++) {
        const hx_json *member = &function->items[i];
        if (member->kind != HX_JSON_NULL &&
            (hx_string_is(member->key, "name") || hx_string_is(member->key, "description") ||
             hx_string_is(member->key, "parameters") || hx_string_is(member->key, "strict")))
            hx_json_put_tree(out, member->key.data, member);
    }
    hx_json_end_object(out);
    hx_json_end_object(out);
}

static void put_offer(const offer *self, hx_json_writer *out) {
    hx_json_begin_array(out, "tools");
    for (size_t i = 0; i < hx_field_count(&self->tools); i++) {
        hx_field tool = hx_field_item(&self->tools, i);
        if (!self->allowed.value || lists(self, &self->allowed, name_of(self, &tool)))
            put_function(out, NULL, function_of(self, &tool).value);
    }
    hx_json_end_array(out);
    if (self->allowed.value)
        hx_json_put_tree(out, "tool_choice", hx_json_get(self->allowed_tools.value, "mode"));
    else if (hx_json_is(self->choice.value, HX_JSON_OBJECT))
        put_function(out, "tool_choice", function_of(self, &self->choice).value);
    else if (self->choice.value)
        hx_json_put_tree(out, "tool_choice", self->choice.value);
}

hearth_error *hx_transcript_add_tools(hx_transcript *transcript, const hx_field *body, hx_tool_form form) {
    bool is_legacy = form == HX_TOOLS_LEGACY, is_parallel = true;
    offer self = {form, .choice = hx_field_member(body, is_legacy ? "function_call" : "tool_choice")};
    HX_TRY(hx_field_flag(body, "parallel_tool_calls", &is_parallel));
    HX_TRY(hx_field_optional(body, is_legacy ? "functions" : "tools", HX_JSON_ARRAY, &self.tools));
    HX_TRY(check_list(&self, &self.tools, check_tool));
    HX_TRY(read_choice(&self, body));
    if (hx_field_count(self.allowed.value ? &self.allowed : &self.tools) == 0)
        return NULL;
    put_offer(&self, &transcript->out);
    if (is_legacy || !is_parallel)
        hx_json_put_bool(&transcript->out, "parallel_tool_calls", false);
    return NULL;
}
