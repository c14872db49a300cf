/* A finished request's answers, best first. */
#ifndef HX_CLI_SEQUENCES_H
#define HX_CLI_SEQUENCES_H

#include "base/json_writer.h"
#include "hearth_net.h"

bool hx_is_remote(const hearth_request *request);
/* The best answer after `previous`, or of all if that is NULL; NULL past the last. */
const hearth_answer *hx_next_best(const hearth_request *request, const hearth_answer *previous);
/* The members of one answer: text, tokens, finish_reason, tool_calls, and any reasoning and logprobs. */
void hx_sequence_put_json(hx_json_writer *json, const hearth_request *request, const hearth_answer *answer);
/* An array of those, each with its score. */
void hx_sequences_put_json(hx_json_writer *json, const char *key, const hearth_request *request);
void hx_logprobs_put_json(hx_json_writer *json, const char *key, const hearth_request *request,
                          const hearth_answer *answer);
/* As OpenAI's array, which a message takes back. */
void hx_tool_calls_put_json(hx_json_writer *json, const char *key, const hearth_answer *answer);
/* After the answer's text, a line of JSON for each. The last has no line end. */
void hx_tool_calls_print(const hearth_answer *answer);

#endif
