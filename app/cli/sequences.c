#include "cli/sequences.h"

#include "cli/output.h"
#include "cli/token_list.h"

/* Of equal scores the lower index comes first. */
const hearth_answer *hx_next_best(const hearth_request *request, const hearth_answer *previous) {
    const hearth_answer *answer, *best = NULL;
    bool has_passed = false;
    for (size_t i = 0; (answer = hearth_request_answer(request, i)); i++) {
        bool is_left = !previous || answer->score < previous->score || (has_passed && answer->score == previous->score);
        if (is_left && (!best || answer->score > best->score))
            best = answer;
        has_passed |= answer == previous;
    }
    return best;
}

bool hx_is_remote(const hearth_request *request) {
    const char *source = hearth_request_source(request);
    return source && hx_string_is(hx_string_of(source), "remote");
}

/* A remote spells its tokens, and gives no ids. */
static void begin_logprob(hx_json_writer *json, const hearth_request *request, hearth_logprob entry) {
    hx_json_begin_object(json, NULL);
    hx_string piece;
    if (!hx_is_remote(request))
        hx_json_put_int(json, "token", entry.token);
    else if (hx_error_ignore(hearth_request_piece(request, entry.token, &piece.data, &piece.size)))
        hx_json_put_string(json, "piece", piece);
    hx_json_put_double(json, "logprob", entry.logprob);
}

void hx_logprobs_put_json(hx_json_writer *json, const char *key, const hearth_request *request,
                          const hearth_answer *answer) {
    hx_json_begin_array(json, key);
    for (size_t i = 0; i < answer->token_count; i++) {
        const hearth_logprob *row = answer->logprobs + i * answer->logprobs_per_token;
        begin_logprob(json, request, row[0]);
        hx_json_begin_array(json, "top_logprobs");
        for (size_t j = 1; j < answer->logprobs_per_token && row[j].token != HEARTH_NO_TOKEN; j++) {
            begin_logprob(json, request, row[j]);
            hx_json_end_object(json);
        }
        hx_json_end_array(json);
        hx_json_end_object(json);
    }
    hx_json_end_array(json);
}

void hx_tool_calls_put_json(hx_json_writer *json, const char *key, const hearth_answer *answer) {
    hx_json_begin_array(json, key);
    for (size_t i = 0; i < answer->tool_call_count; i++) {
        hx_json_begin_object(json, NULL);
        hx_json_put_text(json, "id", answer->tool_calls[i].id);
        hx_json_put_text(json, "type", "function");
        hx_json_begin_object(json, "function");
        hx_json_put_text(json, "name", answer->tool_calls[i].name);
        hx_json_put_text(json, "arguments", answer->tool_calls[i].arguments);
        hx_json_end_object(json);
        hx_json_end_object(json);
    }
    hx_json_end_array(json);
}

void hx_tool_calls_print(const hearth_answer *answer) {
    for (size_t i = 0; i < answer->tool_call_count; i++) {
        hx_buffer name = {0};
        hx_json_append_quoted(&name, hx_string_of(answer->tool_calls[i].name));
        hx_print("%s{\"name\":%s,\"arguments\":%s}", i || answer->text.size ? "\n" : "", hx_buffer_text(&name),
                 answer->tool_calls[i].arguments);
        hx_buffer_free(&name);
    }
}

void hx_sequence_put_json(hx_json_writer *json, const hearth_request *request, const hearth_answer *answer) {
    hx_json_put_string(json, "text", (hx_string){answer->text.data, answer->text.size});
    hx_token_list_put_json(json, "tokens", answer->tokens, hx_is_remote(request) ? 0 : answer->token_count);
    hx_json_put_text(json, "finish_reason", answer->finish_reason);
    hx_tool_calls_put_json(json, "tool_calls", answer);
    if (answer->reasoning.size)
        hx_json_put_string(json, "reasoning", (hx_string){answer->reasoning.data, answer->reasoning.size});
    if (answer->logprobs_per_token)
        hx_logprobs_put_json(json, "logprobs", request, answer);
}

void hx_sequences_put_json(hx_json_writer *json, const char *key, const hearth_request *request) {
    hx_json_begin_array(json, key);
    for (const hearth_answer *answer = NULL; (answer = hx_next_best(request, answer));) {
        hx_json_begin_object(json, NULL);
        hx_sequence_put_json(json, request, answer);
        if (answer->score != 0)
            hx_json_put_double(json, "score", answer->score);
        hx_json_end_object(json);
    }
    hx_json_end_array(json);
}
