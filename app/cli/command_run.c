#include "cli/answer_rows.h"
#include "cli/chat.h"
#include "cli/input.h"
#include "cli/profile.h"
#include "cli/service_flags.h"
#include "cli/system.h"

static hearth_error *check_flags(const hx_call *call) {
    static const char *const chat_flags[] = {"system", "messages", "tools", "var", NULL};
    for (const char *const *name = chat_flags; *name && hx_flag_text(call, "raw"); name++)
        if (hx_flag_text(call, *name))
            return hx_error(HEARTH_INVALID_INPUT, "--%s needs the chat template that --raw turns off; drop one of them",
                            *name);
    static const char *const row_flags[] = {"output", "parallel", NULL};
    for (const char *const *name = row_flags; *name && !hx_flag_text(call, "file"); name++)
        if (hx_flag_text(call, *name))
            return hx_error(HEARTH_INVALID_INPUT, "--%s is for many rows; add --file FILE, or drop it", *name);
    return NULL;
}

/* PROMPT, then after a blank line what is piped in. */
static hearth_error *gather_prompt(hx_call *call, hx_string *prompt) {
    const char *operand = call->operands[1];
    bool asks_for_stdin = hx_names_stdin(operand);
    *prompt = hx_string_of(operand && !asks_for_stdin ? operand : "");
    if (!asks_for_stdin && (hx_stdin_is_claimed() || hx_system_is_terminal(HX_STDIN)))
        return NULL;
    hx_string piped;
    HX_TRY(hx_read_text(&call->arena, "-", &piped));
    const char *joined =
        hx_arena_format(&call->arena, "%s%s%s", prompt->data, prompt->size && piped.size ? "\n\n" : "", piped.data);
    if (!joined)
        return hx_no_memory();
    *prompt = hx_string_of(joined);
    return NULL;
}

static bool wants_chat(const hx_call *call) {
    return !call->operands[1] && !hx_flag_text(call, "messages") && !call->json && !hx_stdin_is_claimed() &&
           hx_system_is_terminal(HX_STDIN);
}

static hearth_error *answer_once(hx_answerer *answerer) {
    hx_call *call = answerer->call;
    hx_string prompt;
    HX_TRY(gather_prompt(call, &prompt));
    bool is_blank = !prompt.size || (hx_string_is(prompt, "\n") && !hx_flag_text(call, "raw"));
    if (is_blank && !hx_flag_text(call, "messages"))
        return hx_error(HEARTH_INVALID_INPUT,
                        "there is no prompt; give one as in 'hearth run MODEL PROMPT' or on stdin (a chat needs a "
                        "terminal, and no --json)");
    HX_TRY(hx_answerer_open(answerer));
    HX_TRY(hx_answer(answerer, prompt));
    if (call->json)
        hx_answer_put_json(answerer);
    return NULL;
}

static hearth_error *run(hx_call *call) {
    HX_TRY(check_flags(call));
    hx_answerer answerer = {.call = call};
    HX_TRY(hx_conversation_start(call, &answerer.conversation));
    hx_rows *rows;
    HX_TRY(hx_rows_open(call, &rows));
    hearth_error *error = rows               ? hx_answer_rows(&answerer, rows)
                          : wants_chat(call) ? hx_chat_in_terminal(&answerer)
                                             : answer_once(&answerer);
    return hx_answerer_close(&answerer, hx_rows_close(rows, error));
}

static const hx_flag flags[] = {
    {"system", "TEXT", "The system message; it replaces the one in --messages"},
    {"messages", "FILE", "A conversation to answer, as OpenAI's JSON array; a prompt becomes its last message"},
    {"tools", "FILE", "Tools to offer the model, as OpenAI's JSON array"},
    {"tool-choice", "NAME", "Whether the model must call a tool: auto (the default), none, required, or a tool's name"},
    {"var", "NAME=JSON", "Set a variable of the template, such as enable_thinking=false; repeatable"},
    {"raw", NULL, "Continue the prompt as plain text, without the chat template"},
    {"stats", NULL, "Show token counts and speeds on stderr"},
    HX_ROWS_FLAGS,
    {"parallel", "N", "Rows of --file to answer at once (default: 8)"},
    HX_SERVICE_FLAGS,
    HX_TRACE_FLAG,
    {0}};

const hx_command hx_command_run = {
    .name = "run",
    .usage = "MODEL [PROMPT]",
    .summary = "Answer a prompt, or chat",
    .details = "Piped text is the prompt, or follows PROMPT after a blank line. With neither, a chat starts.\n"
               "With --file, each row takes the place of piped text.\n",
    .min_operands = 1,
    .max_operands = 2,
    .flags = flags,
    .lists_model_options = true,
    .lists_call_options = true,
    .run = run};
