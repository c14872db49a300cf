#include "tasks/texts.h"

#include "base/options.h"
#include "base/utf8.h"
#include "graph/ml_text.h"

typedef struct runner {
    const hx_text_job *job;
    hx_batch *batch;
    hx_buffer spelled[2];
    hx_encoded_pair encoded;
    bool cut_any;

    /* The step being gathered. */
    hx_text_input *inputs;
    size_t *rows; /* of the batch, by input */
    size_t count, tokens, wanted;
    hx_arena arena; /* its tokens */
    float *results;
    size_t results_capacity;
} runner;

hearth_error *hx_check_text(hearth_string text) {
    if (!text.data && text.size)
        return hx_error(HEARTH_INVALID_INPUT, "the text is NULL");
    size_t valid = hx_utf8_valid_size(text.data, text.size);
    if (valid < text.size)
        return hx_error(HEARTH_INVALID_INPUT, "the text is not UTF-8 at byte %zu; convert it", valid);
    return NULL;
}

hearth_error *hx_refuse_long_text(const char *what, size_t tokens, size_t limit) {
    return hx_error(HEARTH_CONTEXT_EXCEEDED,
                    "%s %zu tokens, but the model takes %zu; shorten the text, or set `truncate` to drop its end", what,
                    tokens, limit);
}

void hx_notice_cut_texts(const hearth_options *options, size_t limit) {
    hx_notice(options, "dropped the end of each text that is over the model's limit of %zu tokens", limit);
}

static hearth_error *spell(const runner *run, const char *prefix, hearth_string text, hx_buffer *buffer,
                           hx_string *spelled) {
    const hx_string parts[] = {hx_string_of(prefix ? prefix : ""), {text.size ? text.data : "", text.size}};
    HX_TRY(hx_check_text(text));
    hx_buffer_cut(buffer, 0);
    for (size_t i = 0; i < HX_COUNT(parts); i++)
        if (run->job->model->recipe->lower_case)
            hx_append_in_case(buffer, parts[i], HX_CASE_LOWER);
        else
            hx_buffer_append(buffer, parts[i].data, parts[i].size);
    *spelled = (hx_string){hx_buffer_text(buffer), buffer->size};
    return hx_buffer_check(buffer);
}

hearth_error *hx_check_text_tokens(const hx_tokens *tokens, size_t vocabulary) {
    if (!tokens->count)
        return hx_error(HEARTH_INVALID_INPUT, "the text has no tokens");
    for (size_t i = 0; vocabulary && i < tokens->count; i++)
        if ((size_t)tokens->ids[i] >= vocabulary)
            return hx_error(HEARTH_INVALID_INPUT,
                            "the text has token %ld, but the model knows only %zu; use the model's own tokenizer",
                            (long)tokens->ids[i], vocabulary);
    return NULL;
}

static hearth_error *encode(runner *run, size_t row) {
    const hx_text_job *job = run->job;
    size_t limit = job->model->recipe->limit, count = job->query ? 2 : 1;
    hx_string texts[2];
    if (job->query)
        HX_TRY(spell(run, NULL, *job->query, &run->spelled[0], &texts[0]));
    HX_TRY(spell(run, job->prefix, job->texts[row], &run->spelled[1], &texts[count - 1]));
    HX_TRY(hx_tokenizer_encode_pair(job->model->tokenizer, texts, count, HEARTH_PARSE_SPECIAL, limit, &run->encoded));
    bool is_cut = run->encoded.full_count > limit;
    if (run->encoded.tokens.count > limit || (is_cut && !hx_option_bool(job->options, HX_OPTION_TRUNCATE)))
        return hx_refuse_long_text(job->query ? "the query and the text have" : "the text has", run->encoded.full_count,
                                   limit);
    run->cut_any |= is_cut;
    return hx_check_text_tokens(&run->encoded.tokens, job->model->backbone->vocabulary);
}

/* A graph may refuse one text, or lack the memory for all at once. Then each runs alone, and fails only its own row. */
static hearth_error *run_inputs(runner *run, size_t first, size_t end) {
    const hx_text_job *job = run->job;
    hx_backbone *backbone = job->model->backbone;
    hearth_error *error = backbone->run(backbone, run->inputs + first, end - first, run->results);
    const float *rows = run->results;
    for (size_t i = first; !error && i < end; rows += run->inputs[i++].wanted * job->model->recipe->width) {
        job->finish(job->context, &run->inputs[i], rows, hx_batch_row(run->batch, run->rows[i]));
        run->batch->tokens[run->rows[i]] = run->inputs[i].count;
    }
    if (end - first == 1)
        return hx_batch_blame(run->batch, run->rows[first], error);
    if (hearth_error_status(error) != HEARTH_INVALID_INPUT && hearth_error_status(error) != HEARTH_OUT_OF_MEMORY)
        return error;
    hearth_error_free(error);
    for (size_t i = first; i < end; i++)
        HX_TRY(run_inputs(run, i, i + 1));
    return NULL;
}

static hearth_error *run_step(runner *run) {
    if (!run->count)
        return NULL;
    if (!HX_RESERVE(run->results, run->results_capacity, run->wanted * run->job->model->recipe->width))
        return hx_no_memory();
    hearth_error *error = run_inputs(run, 0, run->count);
    run->count = run->tokens = run->wanted = 0;
    hx_arena_free(&run->arena);
    return error;
}

static hearth_error *add_to_step(runner *run, size_t row) {
    const hx_backbone *backbone = run->job->model->backbone;
    size_t count = run->encoded.tokens.count;
    if (run->count == backbone->step_texts || run->tokens + count > backbone->step_tokens)
        HX_TRY(run_step(run));
    hx_text_input input = {
        .tokens = hx_arena_copy(&run->arena, run->encoded.tokens.ids, count, sizeof(int32_t)),
        .types = hx_arena_copy(&run->arena, run->encoded.types.ids, count, sizeof(int32_t)),
        .count = count,
        .first_wanted = run->job->wanted == HX_LAST_TOKEN ? count - 1 : 0,
        .wanted = run->job->wanted == HX_ALL_TOKENS ? count : 1,
        .adapter = run->job->model->adapter,
    };
    if (!input.tokens || !input.types)
        return hx_no_memory();
    run->inputs[run->count] = input;
    run->rows[run->count++] = row;
    run->tokens += count;
    run->wanted += input.wanted;
    return NULL;
}

static hearth_error *run_all(runner *run) {
    hx_batch *batch = run->batch;
    if (!run->inputs || !run->rows)
        return hx_no_memory();
    for (size_t row = 0; row < batch->count; row++) {
        HX_TRY(hx_batch_blame(batch, row, encode(run, row)));
        if (!batch->errors[row])
            HX_TRY(add_to_step(run, row));
    }
    HX_TRY(run_step(run));
    if (run->cut_any)
        hx_notice_cut_texts(run->job->options, run->job->model->recipe->limit);
    return NULL;
}

hearth_error *hx_run_texts(const hx_text_job *job, hx_batch *batch) {
    size_t most = HX_MIN(batch->count, job->model->backbone->step_texts);
    runner run = {job, batch, .inputs = hx_alloc(most, sizeof *run.inputs), .rows = hx_alloc(most, sizeof *run.rows)};
    hearth_error *error = run_all(&run);
    hx_buffer_free(&run.spelled[0]);
    hx_buffer_free(&run.spelled[1]);
    hx_encoded_pair_free(&run.encoded);
    hx_arena_free(&run.arena);
    hx_free(run.inputs);
    hx_free(run.rows);
    hx_free(run.results);
    return error;
}
