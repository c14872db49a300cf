#include "cli/elements.h"
#include "cli/infer/infer.h"
#include "cli/locate.h"
#include "cli/rows/rows.h"

static hearth_error *check_flags(const hx_call *call) {
    static const char *const for_tables[] = {"column", "no-header", "decimal", "output", NULL};
    static const char *const for_tensors[] = {"input", "output-dir", NULL};
    bool has_table = hx_flag_text(call, "csv") != NULL;
    for (const char *const *name = has_table ? for_tensors : for_tables; *name; name++)
        if (hx_flag_text(call, *name))
            return hx_error(HEARTH_INVALID_INPUT,
                            "--%s %s --csv; use either --input with --output-dir, or --csv with --output", *name,
                            has_table ? "does not go with" : "needs");
    return NULL;
}

static hearth_error *spell_labels(hx_arena *arena, const hearth_tensor *labels, const char *const **spelled) {
    size_t count = hx_element_count(labels);
    const char **texts = hx_arena_alloc(arena, count, sizeof *texts);
    if (!(*spelled = texts))
        return hx_no_memory();
    for (size_t i = 0; i < count; i++)
        if (!(texts[i] = hx_element_label(arena, labels, i)))
            return hx_no_memory();
    return NULL;
}

const char *const *hx_output_labels(const hx_inference *inference, size_t index, const hearth_tensor *output) {
    const hearth_tensor *labels = hearth_session_output(inference->session, index)->labels;
    bool fits = labels && output->rank && output->shape[output->rank - 1] == (int64_t)hx_element_count(labels);
    return fits ? inference->labels[index] : NULL;
}

static hearth_error *infer_with(hx_inference *inference) {
    hx_arena *arena = &inference->call->arena;
    while (hearth_session_input(inference->session, inference->input_count))
        inference->input_count++;
    while (hearth_session_output(inference->session, inference->output_count))
        inference->output_count++;
    if (!(inference->labels = hx_arena_alloc(arena, inference->output_count, sizeof *inference->labels)))
        return hx_no_memory();
    for (size_t i = 0; i < inference->output_count; i++) {
        const hearth_tensor *labels = hearth_session_output(inference->session, i)->labels;
        if (labels)
            HX_TRY(spell_labels(arena, labels, &inference->labels[i]));
    }
    return hx_flag_text(inference->call, "csv") ? hx_infer_table(inference) : hx_infer_tensors(inference);
}

static hearth_error *infer(hx_call *call) {
    HX_TRY(check_flags(call));
    hearth_model *model;
    HX_TRY(hx_open_model(call, &model, NULL));
    hx_inference inference = {.call = call};
    hearth_error *error = hearth_session_create(model, call->options, &inference.session);
    if (!error)
        error = infer_with(&inference);
    hearth_session_free(inference.session);
    return hx_close_model(call, model, error);
}

static const hx_flag flags[] = {
    {"input", "NAME=FILE", "An input, from a .npy, ONNX .pb or JSON file; repeat it for each"},
    {"output-dir", "DIR", "Save the outputs there, as 0.npy, 1.npy and so on"},
    {"csv", "FILE", "Run every row of a table; columns match inputs by name, else by position"},
    HX_ROWS_TABLE_FLAGS,
    {"decimal", "MARK", "The table's decimal mark, '.' or ',', where its numbers leave that open"},
    HX_TRACE_FLAG,
    {0}};

const hx_command hx_command_infer = {.name = "infer",
                                     .usage = "MODEL",
                                     .summary = "Run an ONNX graph on tensors, or on the rows of a CSV file",
                                     .min_operands = 1,
                                     .max_operands = 1,
                                     .flags = flags,
                                     .lists_model_options = true,
                                     .run = infer};
