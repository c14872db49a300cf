#include "generate/answer_form.h"

#include <string.h>

#include "base/memory.h"
#include "base/options.h"
#include "text/chat/chat.h"
#include "text/chat/conversation.h"
#include "text/grammar/regex.h"
#include "text/grammar/schema.h"
#include "text/reply/instructions.h"
#include "text/reply/reply_grammar.h"
#include "text/tokenizer/detokenizer.h"

enum { TAIL_TOKENS = 32 }; /* enough to spell any marker byte by byte */

static size_t count_constraints(const hearth_options *options) {
    size_t choices;
    hx_option_list(options, HX_OPTION_CHOICE, &choices);
    return (size_t)(choices > 0) + hx_option_is_set(options, HX_OPTION_REGEX) +
           hx_option_is_set(options, HX_OPTION_JSON_SCHEMA);
}

static hearth_error *read_schema(hx_answer_form *form, const char *text) {
    HX_TRY(hx_json_parse(&form->arena, text, strlen(text), &form->schema));
    /* As a schema, OpenAI's wrapper would allow any JSON. */
    if (hx_json_is(hx_json_get(form->schema, "schema"), HX_JSON_OBJECT) && !hx_json_get(form->schema, "type"))
        return hx_error(HEARTH_INVALID_INPUT, "this only wraps a schema; give what its \"schema\" holds");
    return NULL;
}

hearth_error *hx_answer_form_create(const hx_language *language, const hearth_options *options, hx_answer_form **form) {
    hx_answer_form *made = *form = hx_alloc(1, sizeof *made);
    if (!made)
        return hx_no_memory();
    *made = (hx_answer_form){.language = language, .options = options};
    if (count_constraints(options) > 1)
        return hx_error(HEARTH_INVALID_INPUT, "an answer has one constraint; give only one of `json_schema`, `regex` "
                                              "and `choice`");
    const char *schema = hx_option_text(options, HX_OPTION_JSON_SCHEMA);
    return schema ? hx_error_context(read_schema(made, schema), "`json_schema`") : NULL;
}

static void free_constraint(hx_answer_form *form) {
    hx_free(form->allowed);
    hx_masks_free(form->masks);
    hx_grammar_free(form->grammar);
}

void hx_answer_form_free(hx_answer_form *form) {
    if (!form)
        return;
    free_constraint(form);
    hx_arena_free(&form->arena);
    hx_free(form);
}

hearth_error *hx_answer_form_read_chat(hx_answer_form *form, const char *jinja, const char *chat, char **instructed) {
    const hx_json *tree;
    *instructed = NULL;
    HX_TRY(hx_chat_parse(&form->arena, chat, &tree));
    HX_TRY(hx_chat_require_text(tree));
    HX_TRY(hx_tools_read(tree, &form->rules.tools));
    const hx_json *offered = hx_json_get(tree, "tools");
    const hx_string *own = hx_chat_template(form->language->tokenizer, form->rules.tools.count > 0);
    form->rules.style = hx_reply_style_of(jinja || !own ? hx_string_of(jinja ? jinja : "") : *own);
    bool shows_schema =
        form->schema && hx_option_bool(form->options, HX_OPTION_SHOW_SCHEMA) && !form->rules.tools.must_call;
    if (!shows_schema && !(offered && offered->count))
        return NULL;
    return hx_chat_instruct(tree, &form->rules, shows_schema ? form->schema : NULL, instructed);
}

/* A template may open the reasoning for the model, or open and close it to turn it off. */
static hearth_error *see_thinking(hx_answer_form *form, hx_token_span prompt, bool is_constrained) {
    const hx_reply_style *style = &form->rules.style;
    hx_detokenizer detokenizer = hx_detokenizer_start(form->language->tokenizer, true, true);
    hx_buffer text = {0};
    for (size_t i = prompt.count - HX_MIN(prompt.count, TAIL_TOKENS); i < prompt.count; i++)
        hx_detokenizer_push(&detokenizer, prompt.ids[i], &text);
    hx_string tail = hx_string_trim((hx_string){hx_buffer_text(&text), text.size});
    bool is_off = hx_string_ends_with(tail, style->think_close) || (is_constrained && !style->thinks);
    form->rules.thinking = hx_string_ends_with(tail, style->think_open) ? HX_THINKING_BEGUN
                           : is_off                                     ? HX_THINKING_NEVER
                                                                        : HX_THINKING_MAYBE;
    hearth_error *error = hx_buffer_check(&text);
    hx_buffer_free(&text);
    hx_detokenizer_free(&detokenizer);
    return error;
}

static hx_term constraint_term(const hx_answer_form *form) {
    hx_grammar *grammar = form->grammar;
    const char *regex = hx_option_text(form->options, HX_OPTION_REGEX);
    if (form->schema)
        return hx_term_schema(grammar, form->schema, false);
    if (regex)
        return hx_term_regex(grammar, hx_string_of(regex), HX_SPELL_PLAIN);
    size_t count, mark = hx_choice_begin(grammar);
    const hx_string *choices = hx_option_list(form->options, HX_OPTION_CHOICE, &count);
    for (size_t i = 0; i < count; i++)
        hx_choice_add(grammar, hx_term_string(grammar, choices[i]));
    return hx_choice_end(grammar, mark);
}

static bool binds_whole_answer(const hx_answer_form *form) {
    return count_constraints(form->options) > 0 || form->rules.tools.must_call;
}

static hearth_error *compile(hx_answer_form *form) {
    const hx_token_trie *trie = form->trie;
    const hx_tokenizer *tokenizer = form->language->tokenizer;
    HX_TRY(hx_grammar_create(&trie->alphabet, &form->grammar));
    form->start = binds_whole_answer(form)
                      ? hx_term_reply(form->grammar, tokenizer, &form->rules, constraint_term(form))
                      : hx_term_free_reply(form->grammar, tokenizer, &form->rules);
    form->start_after_space = hx_term_after_dropped_space(form->grammar, form->start);
    HX_TRY(hx_masks_create(form->grammar, trie, &form->masks));
    if (!hx_term_is_possible(form->grammar, form->start))
        return hx_error(HEARTH_INVALID_INPUT,
                        "the model can write nothing that satisfies %s; look for rules that "
                        "contradict each other",
                        form->rules.tools.must_call ? "the tools' parameters" : "the constraint");
    form->allowed = hx_alloc(HX_MAX(trie->words, hx_divide_up(form->language->vocabulary, 64)), sizeof *form->allowed);
    return form->allowed ? NULL : hx_no_memory();
}

hearth_error *hx_answer_form_finish(hx_answer_form *form, hx_token_span chat, _Atomic(hx_token_trie *) *trie) {
    const hx_tokenizer *tokenizer = form->language->tokenizer;
    bool is_constrained = binds_whole_answer(form);
    form->rules.calls_come_first = is_constrained;
    form->chat_length = chat.count;
    if (chat.count)
        HX_TRY(see_thinking(form, chat, is_constrained));
    if (!is_constrained && !form->rules.tools.has_strict)
        return NULL;
    size_t stops;
    hx_option_list(form->options, HX_OPTION_STOP, &stops);
    if (is_constrained && stops > 0)
        return hx_error(HEARTH_INVALID_INPUT, "`stop` could cut a constrained answer or a required tool call short; "
                                              "drop it, as such an answer ends by itself");
    if (!tokenizer || !hx_detokenizer_joins_plainly(tokenizer))
        return hx_error(HEARTH_UNSUPPORTED, "a constraint needs a tokenizer that puts nothing between its tokens; name "
                                            "one with `tokenizer`");
    HX_TRY(hx_token_trie_share(tokenizer, trie, &form->trie));
    return compile(form);
}

hearth_error *hx_answer_form_renew(hx_answer_form *form) {
    hx_answer_form renewed = *form;
    renewed.grammar = NULL;
    renewed.masks = NULL;
    renewed.allowed = NULL;
    hearth_error *error = compile(&renewed);
    free_constraint(error ? &renewed : form);
    if (!error)
        *form = renewed;
    return error;
}

hearth_error *hx_answer_form_mask(hx_answer_form *form, hx_term state, const uint64_t **allowed) {
    const uint64_t *tokens;
    HX_TRY(hx_masks_get(form->masks, state, &tokens));
    memcpy(form->allowed, tokens, form->trie->words * sizeof *tokens);
    uint64_t may_end = hx_term_may_end(form->grammar, state) && !hx_option_bool(form->options, HX_OPTION_IGNORE_EOS);
    for (size_t i = 0; i < form->language->ends.count; i++) {
        int32_t end = form->language->ends.ids[i];
        form->allowed[end / 64] = (form->allowed[end / 64] & ~((uint64_t)1 << end % 64)) | may_end << end % 64;
    }
    *allowed = form->allowed;
    return NULL;
}
