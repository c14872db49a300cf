/* The calls that classify, embed and rerank: each picks the way that its model can do the job. */
#include "tasks/tasks.h"
#include "base/arguments.h"

#include "api/model.h"
#include "base/options.h"

typedef struct task_call {
    hearth_model *model;
    hearth_string query;
    hx_task_input input;
    uint32_t adapter;
    const hearth_image *images; /* instead of the texts */
} task_call;

typedef hearth_error *task(const task_call *call, hx_batch *batch);

static hearth_error *create_backbone(hearth_model *model) {
    if (model->is_packed)
        return hx_packed_backbone_create(&model->encoder, hx_model_provider(model), model->step_tokens,
                                         &model->backbone);
    if (model->is_encoder) {
        hx_backbone *backbone;
        HX_TRY(hx_exported_backbone_create(&model->encoder, &model->encoder_roles, model->as_exported.executor,
                                           model->step_tokens, &backbone));
        if (model->delegate)
            backbone->step_texts = 1;
        model->backbone = backbone;
        return NULL;
    }
    return hx_decoder_backbone_create(&model->decoder, &model->page_layout, hx_model_provider(model), model->scheduling,
                                      &model->backbone);
}

static hearth_error *get_text_model(const task_call *call, hx_text_model *text_model) {
    hearth_model *model = call->model;
    if (model->no_recipe)
        return hx_error(hearth_error_status(model->no_recipe), "%s", hearth_error_message(model->no_recipe));
    HX_TRY(hx_model_require_tokenizer(model));
    hx_lock_acquire(model->lock);
    hearth_error *error = model->backbone ? NULL : create_backbone(model);
    *text_model = (hx_text_model){&model->recipe, model->tokenizer->core, model->backbone, call->adapter};
    hx_lock_release(model->lock);
    return error;
}

static bool is_chat_model(const hearth_model *model) {
    return !model->not_decoder && !model->recipe.names_pooling && !model->is_headless;
}

static hearth_error *classify(const task_call *call, hx_batch *batch) {
    hearth_model *model = call->model;
    if (is_chat_model(model)) {
        HX_TRY(hx_model_require_tokenizer(model));
        hx_chat_model chat = {model->tier, &model->decoder, model->tokenizer->core, model->tokenizer->template_override,
                              call->adapter};
        return hx_classify_by_chat(&chat, call->input, batch);
    }
    hx_text_model text_model;
    HX_TRY(get_text_model(call, &text_model));
    return hx_classify(&text_model, call->input, batch);
}

static hearth_error *classify_images(const task_call *call, hx_batch *batch) {
    const hearth_model *model = call->model;
    const hearth_options *options = call->input.options;
    if (!model->classifies_images && model->images.input)
        return hx_error(hearth_error_status(model->no_recipe), "%s", hearth_error_message(model->no_recipe));
    if (!model->classifies_images)
        return hx_error(HEARTH_UNSUPPORTED, "this model takes no images; name an ONNX image classifier");
    if (hx_option_is_set(options, HX_OPTION_LABEL) || hx_option_is_set(options, HX_OPTION_ASPECT))
        return hx_error(HEARTH_INVALID_INPUT, "an image model has its own labels; leave `label` and `aspect` out");
    return hx_classify_images(&model->images, model->as_exported.executor, call->images, call->input.count, batch);
}

static hearth_error *embed(const task_call *call, hx_batch *batch) {
    hx_text_model text_model;
    HX_TRY(get_text_model(call, &text_model));
    return hx_embed(&text_model, call->input, NULL, batch);
}

static hearth_error *rerank(const task_call *call, hx_batch *batch) {
    if (is_chat_model(call->model))
        return hx_error(HEARTH_UNSUPPORTED,
                        "this model generates text, and was not trained to rank it; name a cross-encoder or an "
                        "embedding model");
    hx_text_model text_model;
    HX_TRY(get_text_model(call, &text_model));
    return hx_rerank(&text_model, call->query, call->input, batch);
}

static hearth_error *perform(task *run, task_call call, hearth_rows **rows) {
    const void *inputs = call.images ? (const void *)call.images : call.input.texts;
    const hearth_model *model = call.model;
    HX_OUTPUT(rows);
    HX_REQUIRE(model);
    HX_REQUIRE_ARRAY(inputs, call.input.count);
    hearth_options *options = NULL;
    hx_batch batch = {0};
    hearth_error *error = hx_options_copy(model->options, &options);
    if (!error)
        error = hx_options_overlay(options, call.input.options);
    call.input.options = options;
    if (!error)
        error = hx_model_choose_adapter(model, options, &call.adapter);
    if (!error)
        error = run(&call, &batch);
    if (!error)
        error = hx_batch_publish(&batch, rows);
    hx_batch_free(&batch);
    hearth_options_free(options);
    return error;
}

hearth_error *hearth_classify(hearth_model *model, const hearth_string *texts, size_t count,
                              const hearth_options *options, hearth_rows **rows) {
    return perform(classify, (task_call){model, .input = {texts, count, options}}, rows);
}

hearth_error *hearth_classify_images(hearth_model *model, const hearth_image *images, size_t count,
                                     const hearth_options *options, hearth_rows **rows) {
    return perform(classify_images, (task_call){model, .input = {NULL, count, options}, .images = images}, rows);
}

hearth_error *hearth_embed(hearth_model *model, const hearth_string *texts, size_t count, const hearth_options *options,
                           hearth_rows **rows) {
    return perform(embed, (task_call){model, .input = {texts, count, options}}, rows);
}

hearth_error *hearth_rerank(hearth_model *model, hearth_string query, const hearth_string *texts, size_t count,
                            const hearth_options *options, hearth_rows **rows) {
    return perform(rerank, (task_call){model, query, .input = {texts, count, options}}, rows);
}
