#include "cli/sequences.h"

#include "cli/token_list.h"

const hearth_answer *hx_ranked_answer(const hearth_generator *generator, size_t rank) {
    const hearth_answer *answer, *other;
    for (size_t i = 0; (answer = hearth_generator_answer(generator, i)); i++) {
        size_t better = 0;
        for (size_t j = 0; (other = hearth_generator_answer(generator, j)); j++)
            better += other->score > answer->score || (other->score == answer->score && j < i);
        if (better == rank)
            break;
    }
    return answer;
}

static void begin_logprob(hx_json_writer *json, hearth_logprob entry) {
    hx_json_begin_object(json, NULL);
    hx_json_put_int(json, "token", entry.token);
    hx_json_put_double(json, "logprob", entry.logprob);
}

static void put_logprobs(hx_json_writer *json, const hearth_answer *answer) {
    hx_json_begin_array(json, "logprobs");
    for (size_t i = 0; i < answer->token_count; i++) {
        const hearth_logprob *row = answer->logprobs + i * answer->logprobs_per_token;
        begin_logprob(json, row[0]);
        hx_json_begin_array(json, "top_logprobs");
        for (size_t j = 1; j < answer->logprobs_per_token && row[j].token != HEARTH_NO_TOKEN; j++) {
            begin_logprob(json, row[j]);
            hx_json_end_object(json);
        }
        hx_json_end_array(json);
        hx_json_end_object(json);
    }
    hx_json_end_array(json);
}

void hx_sequence_put_json(hx_json_writer *json, const hearth_answer *answer) {
    hx_json_put_string(json, "text", (hx_string){answer->text.data, answer->text.size});
    hx_token_list_put_json(json, "tokens", answer->tokens, answer->token_count);
    hx_json_put_text(json, "finish_reason", answer->finish_reason);
    if (answer->logprobs_per_token)
        put_logprobs(json, answer);
}
