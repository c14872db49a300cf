#include "text/jinja/jinja.h"

#include "base/memory.h"
#include "text/jinja/evaluator.h"
#include "text/jinja/parser.h"

void hx_jinja_start(hx_jinja *jinja, size_t data_size) {
    /* Some real templates scan the whole chat for each message, so a long chat needs very many steps. Still an endless
     * template fails within a second. */
    uint64_t steps = 20000000 + (uint64_t)5000 * HX_MIN(data_size, 12000) + (uint64_t)8 * data_size;
    *jinja = (hx_jinja){
        .step_limit = steps, .memory_limit = (size_t)512 << 20, .stack_start = (uintptr_t)__builtin_frame_address(0)};
}

void hx_jinja_finish(hx_jinja *jinja) {
    hx_jinja_free_since(jinja, NULL);
    hx_arena_free(&jinja->nodes);
}

static hearth_error *take_failure(hx_jinja *jinja, const char *event, const char *cure) {
    jinja_failure failure = jinja->failure;
    jinja->failure = JINJA_NO_FAILURE;
    switch (failure) {
    case JINJA_NO_FAILURE:
        return NULL;
    case JINJA_NO_MEMORY:
        return hx_no_memory();
    case JINJA_RAISED:
        return hx_error(HEARTH_INVALID_INPUT, "the chat template refuses this chat: %s", jinja->reason);
    case JINJA_OVER_LIMIT:
        return hx_error(HEARTH_INVALID_INPUT,
                        "the chat template %s at line %u: %s; use a shorter chat or a simpler template", event,
                        jinja->failed_line, jinja->reason);
    default:
        return hx_error(HEARTH_INVALID_INPUT, "the chat template %s at line %u: %s; %s", event, jinja->failed_line,
                        jinja->reason, cure);
    }
}

hearth_error *hx_jinja_parse(hx_jinja *jinja, hx_string source, const jinja_node **tree) {
    jinja_token *tokens = hx_jinja_lex(jinja, source);
    *tree = tokens ? hx_jinja_parse_template(jinja, tokens) : NULL;
    hx_free(tokens);
    jinja->line = 1;
    return take_failure(jinja, "cannot be parsed", "correct it, or name another with the chat_template option");
}

hearth_error *hx_jinja_render(hx_jinja *jinja, const jinja_node *tree, jinja_value variables, jinja_value *text) {
    jinja_value globals = hx_jinja_new_scope(jinja, jinja_none());
    if (jinja_ok(jinja))
        jinja_slots(globals)[JINJA_SLOT_CONTENT] = variables;
    *text = hx_jinja_capture(jinja, tree, hx_jinja_new_scope(jinja, globals));
    return take_failure(jinja, "fails", "check that the chat has the form that this template expects");
}
