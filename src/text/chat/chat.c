#include "text/chat/chat.h"

#include <string.h>

#include "base/memory.h"
#include "text/chat/conversation.h"
#include "text/jinja/strings.h"

typedef struct prompter {
    const hx_tokenizer *tokenizer;
    hx_arena arena;
    const hx_json *chat, *messages;
    size_t system_count;    /* the leading messages that are never dropped */
    unsigned first_repairs; /* made even if the template would not fail without them */
    hx_jinja engine;
    const jinja_node *tree;
    const jinja_block *last_of_tree;
} prompter;

static const hx_string *find_template(const hx_tokenizer *tokenizer, const char *name) {
    size_t count;
    const hx_named_text *templates = hx_tokenizer_templates(tokenizer, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(templates[i].name, name) == 0)
            return &templates[i].text;
    return NULL;
}

const hx_string *hx_chat_template(const hx_tokenizer *tokenizer, bool has_tools) {
    const hx_string *source = has_tools ? find_template(tokenizer, "tool_use") : NULL;
    return source ? source : find_template(tokenizer, "default");
}

static hearth_error *parse_own_template(prompter *prompt) {
    const hx_string *source = hx_chat_template(prompt->tokenizer, hx_json_get(prompt->chat, "tools"));
    if (!source)
        return hx_error(HEARTH_UNSUPPORTED, "the model has no default chat template; name a file that holds one with "
                                            "the chat_template option, or give the prompt as raw text");
    return hx_error_as(hx_jinja_parse(&prompt->engine, *source, &prompt->tree), HEARTH_UNSUPPORTED);
}

static bool has_role(const prompter *prompt, size_t index, const char *role) {
    return hx_string_is(hx_json_get(&prompt->messages->items[index], "role")->text, role);
}

/* Puts the model's own messages after the chat's system messages, which replace the model's. */
static hearth_error *add_opening(prompter *prompt, const hx_json *opening) {
    const hx_json *given = prompt->messages;
    bool has_system = opening->count && hx_string_is(hx_json_get(&opening->items[0], "role")->text, "system");
    size_t skipped = has_system && prompt->system_count, added = opening->count - skipped;
    hx_json *all = hx_arena_alloc(&prompt->arena, 1 + given->count + added, sizeof *all);
    if (!all)
        return hx_no_memory();
    hx_json *items = all + 1;
    *all = (hx_json){.kind = HX_JSON_ARRAY, .count = given->count + added, .items = items};
    for (size_t i = 0; i < given->count; i++)
        items[i < prompt->system_count ? i : i + added] = given->items[i];
    for (size_t i = 0; i < added; i++)
        items[prompt->system_count + i] = opening->items[skipped + i];
    prompt->messages = all;
    prompt->system_count += has_system && !skipped;
    return NULL;
}

/* Call finish after this, on failure too. */
static hearth_error *start(prompter *prompt, const hx_tokenizer *tokenizer, const char *jinja, const char *chat) {
    *prompt = (prompter){.tokenizer = tokenizer};
    hx_jinja_start(&prompt->engine, strlen(chat));
    HX_TRY(hx_chat_parse(&prompt->arena, chat, &prompt->chat));
    prompt->messages = hx_json_get(prompt->chat, "messages");
    while (prompt->system_count < prompt->messages->count &&
           (has_role(prompt, prompt->system_count, "system") || has_role(prompt, prompt->system_count, "developer")))
        prompt->system_count++;
    if (tokenizer && hx_tokenizer_opening(tokenizer))
        HX_TRY(add_opening(prompt, hx_tokenizer_opening(tokenizer)));
    HX_TRY(jinja ? hx_jinja_parse(&prompt->engine, hx_string_of(jinja), &prompt->tree) : parse_own_template(prompt));
    prompt->last_of_tree = prompt->engine.newest;
    return NULL;
}

static void finish(prompter *prompt) {
    hx_jinja_finish(&prompt->engine);
    hx_arena_free(&prompt->arena);
}

/* Frees the values of the last attempt. `repaired` tells which repairs changed something. */
static jinja_value make_variables(prompter *prompt, size_t dropped, unsigned repairs, unsigned *repaired) {
    hx_jinja *engine = &prompt->engine;
    hx_jinja_free_since(engine, prompt->last_of_tree);
    *repaired = 0;
    jinja_value messages = jinja_empty(JINJA_LIST);
    for (size_t i = 0; i < prompt->messages->count && jinja_ok(engine); i++)
        if (i < prompt->system_count || i >= prompt->system_count + dropped)
            hx_jinja_push(engine, &messages, hx_chat_message(engine, &prompt->messages->items[i], repairs, repaired));
    jinja_value variables = hx_chat_variables(engine, prompt->tokenizer, prompt->chat);
    hx_jinja_put(engine, &variables, hx_jinja_literal(engine, "messages"), messages);
    return variables;
}

static hearth_error *render_with(prompter *prompt, size_t dropped, unsigned repairs, unsigned *repaired,
                                 jinja_value *text) {
    return hx_jinja_render(&prompt->engine, prompt->tree, make_variables(prompt, dropped, repairs, repaired), text);
}

static bool might_be_repaired(const prompter *prompt, const hearth_error *error) {
    return error && hearth_error_status(error) == HEARTH_INVALID_INPUT &&
           prompt->engine.steps <= prompt->engine.step_limit;
}

/* The first repairs are given up one by one, until the chat goes to the template as it is, as in transformers. If that
 * fails it is repaired: first wholly, and then in each way alone, for a template that wants one of OpenAI's forms. */
static hearth_error *render(prompter *prompt, size_t dropped, jinja_value *text) {
    const unsigned both = HX_CHAT_REPAIR_CONTENT | HX_CHAT_REPAIR_ARGUMENTS;
    unsigned repaired;
    prompt->engine.steps = 0;
    hearth_error *error = render_with(prompt, dropped, prompt->first_repairs, &repaired, text);
    while (repaired && might_be_repaired(prompt, error)) {
        hearth_error_free(error);
        unsigned fewer = repaired & HX_CHAT_REPAIR_ARGUMENTS ? repaired & HX_CHAT_REPAIR_PARTS : 0;
        error = render_with(prompt, dropped, fewer, &repaired, text);
    }
    if (!might_be_repaired(prompt, error))
        return error;
    hearth_error_free(error);
    error = render_with(prompt, dropped, both, &repaired, text);
    if (repaired != both)
        return error;
    for (unsigned repair = 1; repair < both && might_be_repaired(prompt, error); repair++) {
        hearth_error *other = render_with(prompt, dropped, repair, &repaired, text);
        bool is_final = !other || hearth_error_status(other) == HEARTH_OUT_OF_MEMORY;
        hearth_error_free(is_final ? error : other);
        error = is_final ? other : error;
    }
    return error;
}

hearth_error *hx_chat_render(const hx_tokenizer *tokenizer, const char *jinja, const char *chat, hx_buffer *text) {
    prompter prompt;
    jinja_value rendered;
    hearth_error *error = start(&prompt, tokenizer, jinja, chat);
    if (!error)
        error = render(&prompt, 0, &rendered);
    if (!error) {
        hx_buffer_append(text, jinja_bytes(rendered).data, rendered.size);
        error = hx_buffer_check(text);
    }
    finish(&prompt);
    return error;
}

/* Counts the stretches of the text that came from the chat's data, and stores them unless `spans` is NULL. */
static size_t find_data(jinja_value text, hx_span *spans) {
    size_t count = 0;
    for (size_t at = 0; at < text.size; at++) {
        size_t first = at;
        while (at < text.size && jinja_origin_at(text, at) == JINJA_FROM_DATA)
            at++;
        if (at > first && spans)
            spans[count] = (hx_span){first, at};
        count += at > first;
    }
    return count;
}

static hearth_error *encode(prompter *prompt, size_t dropped, hx_tokens *tokens) {
    jinja_value text;
    tokens->count = 0;
    HX_TRY(render(prompt, dropped, &text));
    hx_span *plain = hx_alloc(find_data(text, NULL), sizeof *plain);
    if (!plain)
        return hx_no_memory();
    size_t count = find_data(text, plain);
    /* The template prints BOS where the model wants one, so none is added. */
    hearth_error *error =
        hx_tokenizer_encode(prompt->tokenizer, jinja_bytes(text), HEARTH_PARSE_SPECIAL, plain, count, tokens);
    hx_free(plain);
    return error;
}

/* A turn starts at a user's message. Bisects for the first one from which the prompt fits, or else takes the last. */
static hearth_error *drop_turns(prompter *prompt, size_t limit, hx_tokens *tokens, size_t *dropped) {
    size_t *choices = hx_arena_alloc(&prompt->arena, prompt->messages->count, sizeof *choices), count = 0;
    if (!choices)
        return hx_no_memory();
    for (size_t i = prompt->system_count + 1; i < prompt->messages->count; i++)
        if (has_role(prompt, i, "user"))
            choices[count++] = i - prompt->system_count;
    if (count == 0)
        return NULL;
    size_t low = 0, high = count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        HX_TRY(encode(prompt, choices[middle], tokens));
        if (tokens->count <= limit)
            high = middle;
        else
            low = middle + 1;
    }
    HX_TRY(encode(prompt, choices[low], tokens));
    *dropped = choices[low];
    return NULL;
}

hearth_error *hx_chat_encode(const hx_tokenizer *tokenizer, const char *jinja, const char *chat, hx_chat_forms forms,
                             size_t limit, hx_tokens *tokens, size_t *dropped) {
    prompter prompt;
    *dropped = 0;
    hearth_error *error = start(&prompt, tokenizer, jinja, chat);
    prompt.first_repairs = forms == HX_PLAIN_FORMS ? HX_CHAT_REPAIR_PARTS | HX_CHAT_REPAIR_ARGUMENTS : 0;
    if (!error)
        error = encode(&prompt, 0, tokens);
    if (!error && tokens->count > limit)
        error = drop_turns(&prompt, limit, tokens, dropped);
    if (error)
        tokens->count = 0;
    finish(&prompt);
    return error;
}
