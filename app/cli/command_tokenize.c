#include "cli/input.h"
#include "cli/locate.h"
#include "cli/output.h"
#include "cli/token_list.h"

static hearth_error *print_tokens(const int32_t *tokens, size_t count) {
    hx_buffer line = {0};
    for (size_t i = 0; i < count; i++)
        hx_buffer_format(&line, "%s%d", i ? "," : "", (int)tokens[i]);
    hearth_error *error = hx_buffer_check(&line);
    if (!error)
        hx_print("%s\n", hx_buffer_text(&line));
    hx_buffer_free(&line);
    return error;
}

static hearth_error *encode(hx_call *call, const hearth_tokenizer *tokenizer) {
    hx_string text;
    if (call->operands[1])
        text = hx_string_of(call->operands[1]);
    else
        HX_TRY(hx_read_stdin_bytes(&call->arena, &text));
    uint32_t flags = hx_flag_text(call, "no-special") ? 0 : HEARTH_ADD_SPECIAL | HEARTH_PARSE_SPECIAL;
    int32_t *tokens;
    size_t count;
    HX_TRY(hearth_tokenizer_encode(tokenizer, text.data, text.size, flags, &tokens, &count));
    hearth_error *error = call->json ? hx_token_list_put_result(&call->result, tokenizer, tokens, count, NULL)
                                     : print_tokens(tokens, count);
    hearth_free(tokens);
    return error;
}

static hearth_error *decode(hx_call *call, const hearth_tokenizer *tokenizer) {
    hx_string list = {.data = call->operands[1]};
    if (!list.data)
        HX_TRY(hx_read_text(&call->arena, "-", &list));
    int32_t *tokens;
    size_t count;
    HX_TRY(hx_token_list_parse(&call->arena, list.data, &tokens, &count));
    uint32_t flags = hx_flag_text(call, "no-special") ? 0 : HEARTH_KEEP_SPECIAL;
    char *decoded;
    size_t size;
    HX_TRY(hearth_tokenizer_decode(tokenizer, tokens, count, flags, &decoded, &size));
    hx_string text = {decoded, size};
    hearth_error *error = NULL;
    if (call->json)
        error = hx_token_list_put_result(&call->result, tokenizer, tokens, count, &text);
    else
        hx_print_exactly(text);
    hearth_free(decoded);
    return error;
}

static hearth_error *tokenize(hx_call *call) {
    hearth_tokenizer *tokenizer;
    HX_TRY(hx_open_tokenizer(call, &tokenizer));
    hearth_error *error = hx_flag_text(call, "decode") ? decode(call, tokenizer) : encode(call, tokenizer);
    hearth_tokenizer_free(tokenizer);
    return error;
}

static const hx_flag flags[] = {
    {"decode", NULL, "Turn ids, given as 1,2,3 in place of TEXT, back into text"},
    {"no-special", NULL, "Add no BOS and read control tokens as plain text; with --decode, leave them out"},
    {0}};

const hx_command hx_command_tokenize = {
    .name = "tokenize",
    .usage = "MODEL [TEXT]",
    .summary = "Turn text into token ids, or back",
    .details = "Without TEXT it reads stdin, byte for byte. MODEL may hold a tokenizer alone.\n",
    .min_operands = 1,
    .max_operands = 2,
    .flags = flags,
    .run = tokenize};
