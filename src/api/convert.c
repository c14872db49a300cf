#include <fenv.h>

#include "api/model.h"
#include "base/arguments.h"
#include "base/memory.h"
#include "base/options.h"
#include "convert/recipe.h"
#include "convert/write.h"
#include "formats/content.h"
#include "models/encoder_family.h"
#include "providers/cpu/provider.h"
#include "text/tokenizer/to_gguf.h"

enum { QUANTIZATION_VERSION = 2 };

/* Only a GGUF file is ever replaced, which spares the source's other files too. */
static hearth_error *check_output(const hx_model_files *files, const char *path) {
    hx_path_kind kind;
    HX_TRY(hx_path_examine(path, &kind));
    if (kind == HX_PATH_MISSING)
        return NULL;
    hx_file_identity identity;
    HX_TRY(hx_file_identify(path, &identity));
    for (size_t i = 0; i < files->mapping_count; i++)
        if (files->mappings[i].identity.device == identity.device &&
            files->mappings[i].identity.inode == identity.inode)
            return hx_error(HEARTH_INVALID_INPUT, "%s is the source, or a part of it; give the new file another name",
                            path);
    hx_file_start start = {0};
    if (kind == HX_PATH_FILE)
        HX_TRY(hx_read_file_start(path, &start));
    if (kind != HX_PATH_FILE || (start.size && hx_content_of((hx_string){start.bytes, start.size}) != HX_CONTENT_GGUF))
        return hx_error(HEARTH_INVALID_INPUT, "%s exists and is no GGUF file; give the new file another name", path);
    return NULL;
}

static bool has_text(const char *text) {
    return text && *text;
}

/* The first part of the recipe that GGUF has no key for, if any. */
static const char *lost_part(const hx_recipe *recipe) {
    if (!hx_recipe_gguf_pooling(recipe))
        return "way of pooling";
    if (recipe->dense_count)
        return "Dense modules";
    if (has_text(recipe->prefix) || has_text(recipe->query_prefix) || has_text(recipe->document_prefix))
        return "prompts";
    if (recipe->lower_case)
        return "lower-casing";
    if (recipe->usual_dimensions < recipe->width)
        return "truncate_dim";
    return recipe->normalize ? NULL : "choice not to normalise";
}

/* Without its pooling, an embedding model's file would pass for a chat model, and give other vectors. */
static hearth_error *plan_pooling(hx_gguf_plan *plan) {
    hx_recipe recipe;
    hearth_error *error = hx_recipe_read(plan->files, HX_TOKEN_STATES, plan->width, 0, &recipe);
    if (!error && (recipe.names_pooling || plan->is_headless)) {
        size_t pooling = hx_recipe_gguf_pooling(&recipe);
        if (pooling)
            hx_gguf_put_number(&plan->writer, "pooling_type", HX_GGUF_U32, (double)pooling);
        if (lost_part(&recipe))
            hx_notice(plan->options,
                      "GGUF has no keys for this model's %s, so the new file may give other vectors; Hearth runs the "
                      "folder as it is",
                      lost_part(&recipe));
        if (plan->is_headless)
            hx_notice(plan->options,
                      "this model was saved without its output layer, so use the new file only to embed");
    }
    hx_recipe_free(&recipe);
    return error;
}

static hearth_error *plan_tensors(hx_gguf_plan *plan) {
    const hx_model_files *files = plan->files;
    if (files->format == HX_FORMAT_ONNX)
        return hx_error(HEARTH_UNSUPPORTED, "cannot convert an ONNX model; use its safetensors, MLX or GGUF form");
    if (files->format == HX_FORMAT_GGUF)
        return hx_plan_from_gguf(plan);
    const hx_encoder_family *encoder = hx_encoder_family_of(files);
    if (encoder)
        return hx_error(HEARTH_UNSUPPORTED,
                        "cannot write the family %s, only those that generate text; Hearth runs the folder as it is",
                        encoder->name);
    HX_TRY(hx_plan_from_folder(plan));
    return plan_pooling(plan);
}

static hearth_error *put_tokenizer(hx_gguf_plan *plan, const hearth_tokenizer *tokenizer) {
    hx_token_set ends = {0};
    hearth_error *error = hx_read_end_tokens(plan->files, plan->vocabulary, &ends);
    hx_tokenizer_export model = {plan->vocabulary, ends.ids, ends.count, plan->options};
    if (!error)
        error = hx_tokenizer_to_gguf(tokenizer->core, model, &plan->writer);
    hx_free(ends.ids);
    return error;
}

static hearth_error *plan_text(hx_gguf_plan *plan) {
    bool is_new = plan->files->format != HX_FORMAT_GGUF || hx_option_text(plan->options, HX_OPTION_TOKENIZER);
    if (!is_new && !hx_option_text(plan->options, HX_OPTION_CHAT_TEMPLATE))
        return NULL;
    hearth_tokenizer *tokenizer;
    HX_TRY(hx_tokenizer_load(plan->files, plan->options, &tokenizer));
    hearth_error *error = hx_check_tokenizer_size(tokenizer, plan->vocabulary);
    if (!error && is_new)
        error = put_tokenizer(plan, tokenizer);
    size_t count;
    const hx_named_text *own = hx_tokenizer_templates(tokenizer->core, &count);
    if (tokenizer->template_override)
        hx_templates_to_gguf(&(hx_named_text){"default", hx_string_of(tokenizer->template_override)}, 1, &plan->writer);
    else
        hx_templates_to_gguf(own, count, &plan->writer);
    hearth_tokenizer_free(tokenizer);
    return error;
}

static hearth_error *fill(hx_gguf_plan *plan, const hx_file_type *type) {
    const hx_model_files *files = plan->files;
    if (files->format == HX_FORMAT_GGUF) {
        /* The names of an unknown family do not tell which tensors may be rounded. */
        hearth_model *model;
        HX_TRY(hx_model_read_headers(files->path, plan->options, &model));
        hearth_model_free(model);
    }
    HX_TRY(hx_error_context(plan_tensors(plan), "%s", files->path));
    HX_TRY(plan_text(plan));
    if (files->ollama.system || files->ollama.messages || files->ollama.parameters)
        hx_notice(plan->options, "the new file leaves out what the Ollama model's Modelfile adds");
    plan->writer.scope = NULL;
    hx_put_search_defaults(files, &plan->writer);
    hx_gguf_put_number(&plan->writer, "general.file_type", HX_GGUF_U32, type->number);
    hx_gguf_put_number(&plan->writer, "general.quantization_version", HX_GGUF_U32, QUANTIZATION_VERSION);
    hx_apply_file_type(type, plan);
    return NULL;
}

hearth_error *hearth_convert(const char *path, const char *output, const char *type, const hearth_options *options,
                             hearth_convert_callback *callback, void *user) {
    HX_REQUIRE(path);
    HX_REQUIRE(output);
    HX_REQUIRE(type);
    if (!*output)
        return hx_error(HEARTH_INVALID_INPUT, "converting needs a name for the new file");
    if (hx_option_is_set(options, HX_OPTION_ADAPTER))
        return hx_error(HEARTH_INVALID_INPUT,
                        "converting does not merge an `adapter`; give it when running the new file");
    const hx_file_type *file_type;
    hx_model_files *files;
    HX_TRY(hx_file_type_named(type, &file_type));
    HX_TRY(hx_model_files_open(path, HX_MAP, &files));
    fenv_t host;
    fegetenv(&host);
    fesetenv(FE_DFL_ENV);
    hx_gguf_plan plan = {.files = files, .options = options};
    hearth_error *error = check_output(files, output);
    if (!error)
        error = fill(&plan, file_type);
    if (!error)
        error = hx_write_plan(&plan, output, hx_cpu_thread_count(options), callback, user);
    fesetenv(&host);
    hx_gguf_plan_free(&plan);
    hx_model_files_free(files);
    return error;
}
