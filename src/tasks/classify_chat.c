/* A chat model as a classifier: it is asked about the text, its answer is begun for it, and each label gets the
 * probability of its tokens as the next ones. */
#include <math.h>
#include <string.h>

#include "base/json_writer.h"
#include "base/options.h"
#include "base/utf8.h"
#include "generate/sampler.h"
#include "tasks/tasks.h"
#include "text/chat/chat.h"

typedef struct judge {
    const hx_chat_model *model;
    const hearth_options *options;
    hx_batch *batch;
    const char *jinja;
    hx_buffer question;
    hx_tokens opening;  /* of the answer, as far as every label leaves its tokens alone */
    hx_tokens *answers; /* by label: the opening, then the label */
    size_t longest;     /* of the answers */
    double *logs;       /* by label: of its probability */
    float *logits;      /* [longest - opening][vocabulary] */
    hx_tokens tokens;
    hx_sequence sequence; /* keeps the start of the chat from one text to the next */
    bool cut_any;
} judge;

static void write_question(judge *j, const char *aspect, const hx_labels *labels) {
    hx_buffer_append_text(&j->question, "\n\n");
    size_t start = j->question.size;
    for (size_t i = 0; i < labels->count; i++)
        if (labels->descriptions[i].size)
            hx_buffer_format(&j->question, "%s: %.*s\n", labels->names[i], (int)labels->descriptions[i].size,
                             labels->descriptions[i].data);
    hx_buffer_format(&j->question, "%sWhat is the %s of this text?", j->question.size > start ? "\n" : "", aspect);
}

static size_t common_start(const hx_tokens *a, const hx_tokens *b) {
    return hx_common_tokens(a->ids, b->ids, HX_MIN(a->count, b->count));
}

static hearth_error *encode_answer(judge *j, const char *aspect, const char *label, hx_tokens *tokens) {
    const char *text = hx_arena_format(&j->batch->arena, "The %s of the text is%s%s", aspect, *label ? " " : "", label);
    return text ? hx_tokenizer_encode(j->model->tokenizer, hx_string_of(text), 0, NULL, 0, tokens) : hx_no_memory();
}

/* A base model has no template, and reads the question and its answer as two lines. */
static hearth_error *choose_template(judge *j) {
    j->jinja = j->model->jinja;
    if (j->jinja || hx_chat_template(j->model->tokenizer, false))
        return NULL;
    HX_TRY(hx_tokenizer_encode(j->model->tokenizer, hx_string_of(""), HEARTH_ADD_SPECIAL, NULL, 0, &j->tokens));
    j->jinja = j->tokens.count ? "{{ bos_token + messages[0].content + '\\n' }}" : "{{ messages[0].content + '\\n' }}";
    return NULL;
}

static hearth_error *prepare(judge *j, const hx_labels *labels) {
    const char *aspect = hx_option_text(j->options, HX_OPTION_ASPECT);
    HX_TRY(choose_template(j));
    write_question(j, aspect, labels);
    HX_TRY(hx_buffer_check(&j->question));
    HX_TRY(encode_answer(j, aspect, "", &j->opening));
    j->answers = hx_arena_alloc(&j->batch->arena, labels->count, sizeof *j->answers);
    j->logs = hx_arena_alloc(&j->batch->arena, labels->count, sizeof *j->logs);
    if (!j->answers || !j->logs)
        return hx_no_memory();
    for (size_t i = 0; i < labels->count; i++) {
        hx_tokens *answer = &j->answers[i];
        HX_TRY(encode_answer(j, aspect, labels->names[i], answer));
        HX_TRY(hx_check_text_tokens(answer, j->model->decoder->vocabulary));
        j->opening.count = HX_MIN(common_start(&j->opening, answer), answer->count - 1);
        j->longest = HX_MAX(j->longest, answer->count);
    }
    if (j->longest >= j->model->decoder->context)
        return hx_refuse_long_text("a `label` makes an answer of", j->longest, j->model->decoder->context);
    j->logits = hx_alloc(j->longest - j->opening.count, j->model->decoder->vocabulary * sizeof *j->logits);
    return j->logits ? NULL : hx_no_memory();
}

static hearth_error *encode_chat(judge *j, hearth_string text) {
    hx_buffer content = {0};
    hx_json_writer chat = {0};
    size_t dropped;
    hx_buffer_append(&content, text.size ? text.data : "", text.size);
    hx_buffer_append(&content, j->question.data, j->question.size);
    hx_json_begin_object(&chat, NULL);
    hx_json_begin_array(&chat, "messages");
    hx_json_begin_object(&chat, NULL);
    hx_json_put_text(&chat, "role", "user");
    hx_json_put_string(&chat, "content", (hx_string){hx_buffer_text(&content), content.size});
    hx_json_end_object(&chat);
    hx_json_end_array(&chat);
    hx_json_put_bool(&chat, "enable_thinking", false);
    hx_json_end_object(&chat);
    hearth_error *error = content.failed || chat.buffer.failed
                              ? hx_no_memory()
                              : hx_chat_encode(j->model->tokenizer, j->jinja, chat.buffer.data, HX_FORMS_AS_GIVEN,
                                               SIZE_MAX, &j->tokens, &dropped);
    hx_buffer_free(&content);
    hx_buffer_free(&chat.buffer);
    return error;
}

/* With `truncate`, the text loses the share of its bytes by which the tokens are over, until they fit. */
static hearth_error *encode_prompt(judge *j, hearth_string text) {
    size_t context = j->model->decoder->context;
    HX_TRY(hx_check_text(text));
    HX_TRY(encode_chat(j, text));
    while (j->tokens.count + j->longest > context) {
        size_t total = j->tokens.count + j->longest;
        if (!text.size || !hx_option_bool(j->options, HX_OPTION_TRUNCATE))
            return hx_refuse_long_text("the text and the question about it have", total, context);
        size_t kept = (size_t)((double)text.size * (double)context / (double)total);
        text.size = hx_utf8_valid_size(text.data, HX_MIN(kept, text.size - 1));
        j->cut_any = true;
        HX_TRY(encode_chat(j, text));
    }
    HX_TRY(hx_check_text_tokens(&j->tokens, j->model->decoder->vocabulary));
    return HX_RESERVE(j->tokens.ids, j->tokens.capacity, j->tokens.count + j->longest) ? NULL : hx_no_memory();
}

/* Puts an answer after the prompt, and gets the logits that follow positions `first` to before `end`. */
static hearth_error *compute(judge *j, const hx_tokens *answer, size_t first, size_t end) {
    memcpy(j->tokens.ids + j->tokens.count, answer->ids, answer->count * sizeof *answer->ids);
    return hx_tier_compute(j->model->tier, (hx_request){.sequence = &j->sequence,
                                                        .tokens = j->tokens.ids,
                                                        .count = end,
                                                        .whole_length = end,
                                                        .first_wanted = first,
                                                        .logits = j->logits,
                                                        .adapter = j->model->adapter});
}

static hearth_error *score_labels(judge *j) {
    size_t vocabulary = j->model->decoder->vocabulary, first = j->opening.count, shared = j->tokens.count + first;
    float normaliser;
    HX_TRY(compute(j, &j->answers[0], shared - 1, shared));
    HX_TRY(hx_log_normaliser(j->logits, vocabulary, &normaliser));
    for (size_t i = 0; i < j->batch->width; i++)
        j->logs[i] = (double)j->logits[j->answers[i].ids[first]] - normaliser;
    for (size_t i = 0; i < j->batch->width; i++) {
        size_t more = j->answers[i].count - first - 1;
        if (more)
            HX_TRY(compute(j, &j->answers[i], shared, shared + more));
        for (size_t row = 0; row < more; row++) {
            const float *logits = j->logits + row * vocabulary;
            HX_TRY(hx_log_normaliser(logits, vocabulary, &normaliser));
            j->logs[i] += (double)logits[j->answers[i].ids[first + 1 + row]] - normaliser;
        }
    }
    return NULL;
}

/* The longest other answer that this one continues; the number of labels if there is none. */
static size_t continued_answer(const judge *j, size_t label) {
    size_t found = j->batch->width, longest = 0;
    for (size_t i = 0; i < j->batch->width; i++) {
        size_t count = j->answers[i].count;
        if (count > longest && count < j->answers[label].count &&
            common_start(&j->answers[i], &j->answers[label]) == count) {
            found = i;
            longest = count;
        }
    }
    return found;
}

/* The probability of "bug" includes that of "bug report", which could otherwise never win. */
static void share_out(const judge *j, float *values) {
    size_t count = j->batch->width;
    double largest = j->logs[0], sum = 0;
    for (size_t i = 1; i < count; i++)
        largest = HX_MAX(largest, j->logs[i]);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)exp(j->logs[i] - largest);
    for (size_t i = 0; i < count; i++) {
        size_t shorter = continued_answer(j, i);
        if (shorter < count)
            values[shorter] = fmaxf(0, values[shorter] - (float)exp(j->logs[i] - largest));
    }
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(values[i] / sum);
}

static hearth_error *judge_text(judge *j, hearth_string text, size_t row) {
    HX_TRY(encode_prompt(j, text));
    HX_TRY(score_labels(j));
    share_out(j, hx_batch_row(j->batch, row));
    j->batch->tokens[row] = j->tokens.count + j->opening.count;
    return NULL;
}

static hearth_error *judge_all(judge *j, hx_task_input input) {
    hx_labels labels;
    HX_TRY(hx_start_labelled_batch(input, &labels, j->batch));
    HX_TRY(prepare(j, &labels));
    /* What fails without a text is no row's fault. */
    HX_TRY(encode_prompt(j, (hearth_string){"", 0}));
    for (size_t row = 0; row < input.count; row++)
        HX_TRY(hx_batch_blame(j->batch, row, judge_text(j, input.texts[row], row)));
    if (j->cut_any)
        hx_notice_cut_texts(j->options, j->model->decoder->context);
    return NULL;
}

hearth_error *hx_classify_by_chat(const hx_chat_model *model, hx_task_input input, hx_batch *batch) {
    judge j = {model, input.options, .batch = batch};
    hearth_error *error = judge_all(&j, input);
    hx_tier_release(model->tier, &j.sequence);
    for (size_t i = 0; j.answers && i < batch->width; i++)
        hx_free(j.answers[i].ids);
    hx_buffer_free(&j.question);
    hx_free(j.opening.ids);
    hx_free(j.tokens.ids);
    hx_free(j.logits);
    return error;
}
