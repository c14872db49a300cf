#include "text/reply/reply_grammar.h"

#include "text/grammar/regex.h"
#include "text/grammar/schema.h"
#include "text/tokenizer/pipeline.h"

typedef struct speller {
    hx_grammar *grammar;
    const hx_tokenizer *tokenizer;
    bool binds_only_strict;
} speller;

/* The text, with the marker that may start it as a control token if the model has that. */
static hx_term marked(const speller *spell, const char *text) {
    hx_string all = hx_string_of(text), marker = {text, hx_reply_marker_size(all)};
    int32_t token = marker.size ? hx_tokenizer_find(spell->tokenizer, marker) : HEARTH_NO_TOKEN;
    if (!hx_tokenizer_is_control(spell->tokenizer, token))
        return hx_term_string(spell->grammar, all);
    hx_term control = hx_term_control(spell->grammar, hx_tokenizer_piece(spell->tokenizer, token).data);
    return hx_term_then(spell->grammar, control, hx_term_text(spell->grammar, text + marker.size));
}

static hx_term regex(const speller *spell, const char *pattern) {
    return hx_term_regex(spell->grammar, hx_string_of(pattern), HX_SPELL_PLAIN);
}

static hx_term arguments_of(const speller *spell, const hx_json *tool) {
    static const hx_json anything = {.kind = HX_JSON_OBJECT};
    const hx_json *schema =
        spell->binds_only_strict && !hx_tool_is_strict(tool) ? &anything : hx_tool_member(tool, "parameters");
    return schema ? hx_term_schema(spell->grammar, schema, true) : hx_term_text(spell->grammar, "{}");
}

/* Every form takes its arguments as JSON here, which the reader accepts in Gemma's and Qwen3-Coder's too. */
static hx_term one_call(const speller *spell, hx_call_form form, const hx_json *tool) {
    hx_grammar *grammar = spell->grammar;
    const hx_json *name = hx_tool_member(tool, "name");
    hx_term arguments = arguments_of(spell, tool);
    hx_grammar_add_context(grammar, "the tool", name->text);
    if (form == HX_CALL_GEMMA)
        return HX_SEQUENCE(grammar, hx_term_text(grammar, "call:"), hx_term_string(grammar, name->text), arguments);
    if (form == HX_CALL_NAMED) {
        hx_term id = hx_term_then(grammar, marked(spell, "[CALL_ID]"), regex(spell, "[a-zA-Z0-9]{9}"));
        return HX_SEQUENCE(grammar, hx_term_string(grammar, name->text), hx_term_optional(grammar, id),
                           marked(spell, "[ARGS]"), arguments);
    }
    return HX_SEQUENCE(grammar, regex(spell, "\\{\"name\": ?"), hx_term_json(grammar, name),
                       regex(spell, form == HX_CALL_BARE ? ", ?\"parameters\": ?" : ", ?\"arguments\": ?"), arguments,
                       hx_term_text(grammar, "}"));
}

static hx_term one_or_more(const speller *spell, hx_term item, const char *separator, bool only_one) {
    hx_term next = hx_term_then(spell->grammar, regex(spell, separator), item);
    return hx_term_then(spell->grammar, item, hx_term_repeat(spell->grammar, next, 0, only_one ? 0 : HX_UNBOUNDED));
}

static hx_term calls(const speller *spell, const hx_call_style *style, const hx_tools *tools) {
    hx_grammar *grammar = spell->grammar;
    size_t mark = hx_choice_begin(grammar);
    for (size_t i = 0; i < tools->count && !hx_grammar_failed(grammar); i++)
        hx_choice_add(grammar, one_call(spell, style->form, &tools->items[i]));
    hx_term call = hx_choice_end(grammar, mark), open = marked(spell, style->open), close = marked(spell, style->close);
    if (style->form == HX_CALL_BARE)
        return hx_term_then(grammar, hx_term_optional(grammar, open), one_or_more(spell, call, "; ?", tools->one_call));
    if (style->form == HX_CALL_LIST)
        return HX_SEQUENCE(grammar, open, regex(spell, " ?\\["), one_or_more(spell, call, ", ?", tools->one_call),
                           hx_term_text(grammar, "]"), close);
    const char *gap = style->form == HX_CALL_OBJECT ? "\n?" : "";
    hx_term block = HX_SEQUENCE(grammar, open, regex(spell, gap), call, regex(spell, gap), close);
    return one_or_more(spell, block, gap, tools->one_call);
}

static hx_term reasoning(const speller *spell, const hx_reply_rules *rules) {
    hx_grammar *grammar = spell->grammar;
    if (rules->thinking == HX_THINKING_NEVER)
        return HX_EMPTY_TEXT;
    hx_term any = hx_term_any_text(grammar, 0, HX_UNBOUNDED, HX_SPELL_PLAIN);
    hx_term closed = HX_SEQUENCE(grammar, any, hx_term_text(grammar, rules->style.think_close), any);
    hx_term rest = HX_SEQUENCE(grammar, hx_term_except(grammar, any, closed), marked(spell, rules->style.think_close),
                               regex(spell, "\n{0,2}"));
    if (rules->thinking == HX_THINKING_BEGUN)
        return rest;
    return hx_term_optional(grammar, hx_term_then(grammar, marked(spell, rules->style.think_open), rest));
}

hx_term hx_term_reply(hx_grammar *grammar, const hx_tokenizer *tokenizer, const hx_reply_rules *rules, hx_term text) {
    speller spell = {grammar, tokenizer, false};
    hx_term body = rules->tools.must_call ? HX_NO_TEXT : text;
    if (rules->tools.count > 0 && !hx_grammar_failed(grammar))
        body = hx_term_or(grammar, body, calls(&spell, &rules->style.call, &rules->tools));
    return hx_term_then(grammar, reasoning(&spell, rules), body);
}

hx_term hx_term_free_reply(hx_grammar *grammar, const hx_tokenizer *tokenizer, const hx_reply_rules *rules) {
    speller spell = {grammar, tokenizer, true};
    const hx_call_style *style = &rules->style.call;
    bool is_bare = style->form == HX_CALL_BARE;
    hx_term any = hx_term_any_text(grammar, 0, HX_UNBOUNDED, HX_SPELL_PLAIN);
    hx_term like_a_call = HX_SEQUENCE(grammar, any, hx_term_text(grammar, style->open), any);
    if (is_bare)
        like_a_call = hx_term_or(grammar, like_a_call, hx_term_then(grammar, regex(&spell, "[ \n\t\r]*\\{"), any));
    hx_term text = hx_term_except(grammar, any, like_a_call);
    /* A bare call is one only where no text precedes it. */
    hx_term calling =
        hx_term_then(grammar, is_bare ? regex(&spell, "[ \n]{0,2}") : text, calls(&spell, style, &rules->tools));
    return hx_term_then(grammar, reasoning(&spell, rules), hx_term_or(grammar, text, calling));
}
