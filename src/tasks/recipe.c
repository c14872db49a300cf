#include "tasks/recipe.h"

#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/utf8.h"

hearth_error *hx_recipe_read_file(hx_recipe *recipe, const char *folder, const char *name, const hx_json **json) {
    *json = NULL;
    if (!folder)
        return NULL;
    const char *path = hx_path_join(&recipe->arena, folder, name);
    if (!path)
        return hx_no_memory();
    hx_path_kind kind;
    HX_TRY(hx_path_examine(path, &kind));
    return kind == HX_PATH_FILE ? hx_json_parse_file(&recipe->arena, path, json) : NULL;
}

/* Configurations say "no limit" with a number of 31 digits. */
static bool read_limit(const hx_json *json, const char *key, size_t *limit) {
    int64_t value;
    if (!hx_json_int(hx_json_get(json, key), &value) || value < 1 || value > INT32_MAX)
        return false;
    *limit = HX_MIN(*limit, (size_t)value);
    return true;
}

static hearth_error *read_text_settings(const char *folder, hx_recipe *recipe) {
    const hx_json *json;
    HX_TRY(hx_recipe_read_file(recipe, folder, "sentence_bert_config.json", &json));
    recipe->lower_case = hx_json_bool(hx_json_get(json, "do_lower_case"), false);
    if (read_limit(json, "max_seq_length", &recipe->limit))
        return NULL;
    HX_TRY(hx_recipe_read_file(recipe, folder, "tokenizer_config.json", &json));
    read_limit(json, "model_max_length", &recipe->limit);
    return NULL;
}

static hearth_error *read_embedding_settings(const char *folder, hx_recipe *recipe) {
    static const char *const document_names[] = {"document", "passage", "corpus"};
    const hx_json *json;
    HX_TRY(hx_recipe_read_file(recipe, folder, "config_sentence_transformers.json", &json));
    read_limit(json, "truncate_dim", &recipe->usual_dimensions);
    const hx_json *prompts = hx_json_get(json, "prompts");
    const char *usual = hx_json_text(hx_json_get(json, "default_prompt_name"));
    recipe->prefix = usual ? hx_json_text(hx_json_get(prompts, usual)) : NULL;
    recipe->query_prefix = hx_json_text(hx_json_get(prompts, "query"));
    for (size_t i = 0; i < HX_COUNT(document_names) && !(recipe->document_prefix && *recipe->document_prefix); i++)
        recipe->document_prefix = hx_json_text(hx_json_get(prompts, document_names[i]));
    return NULL;
}

static const hx_pooling gguf_poolings[] = {[1] = HX_POOL_MEAN, HX_POOL_CLS, HX_POOL_LAST};

size_t hx_recipe_gguf_pooling(const hx_recipe *recipe) {
    for (size_t number = 1; recipe->poolings.count == 1 && number < HX_COUNT(gguf_poolings); number++)
        if (gguf_poolings[number] == recipe->poolings.modes[0])
            return number;
    return 0;
}

static void read_gguf_pooling(const hx_gguf *gguf, hx_recipe *recipe) {
    hx_string architecture = hx_string_of("");
    hx_gguf_string(gguf, "general.architecture", &architecture);
    char key[256];
    snprintf(key, sizeof key, "%.*s.pooling_type", HX_QUOTE(architecture));
    int64_t number;
    recipe->names_pooling = hx_gguf_int(gguf, key, &number) && number >= 1 && number < (int64_t)HX_COUNT(gguf_poolings);
    if (recipe->names_pooling)
        recipe->poolings.modes[0] = gguf_poolings[number];
}

/* ImageNet has two classes called "crane". Labels are keys in JSON, so a later one gets its number added. */
static hearth_error *tell_labels_apart(hx_recipe *recipe) {
    hx_map seen = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < recipe->width; i++) {
        const char **label = &recipe->labels[i];
        if (hx_map_get(&seen, hx_string_of(*label)) >= 0)
            *label = hx_arena_format(&recipe->arena, "%s (%zu)", *label, i);
        fits = *label && hx_map_put(&seen, hx_string_of(*label), 0);
    }
    hx_map_free(&seen);
    return fits ? NULL : hx_no_memory();
}

static hearth_error *read_labels(const hx_model_files *files, hx_recipe *recipe) {
    const hx_json *by_id = hx_json_get(files->config, "id2label");
    const hx_gguf_value *listed =
        files->format == HX_FORMAT_GGUF ? hx_gguf_find(&files->gguf, "bert.classifier.output_labels") : NULL;
    hx_gguf_value list = listed ? *listed : (hx_gguf_value){0};
    recipe->labels = hx_arena_alloc(&recipe->arena, recipe->width, sizeof *recipe->labels);
    if (!recipe->labels)
        return hx_no_memory();
    for (size_t i = 0; hx_json_is(by_id, HX_JSON_OBJECT) && i < by_id->count; i++) {
        uint64_t id;
        if (hx_parse_uint(by_id->items[i].key, &id) && id < recipe->width)
            recipe->labels[id] = hx_json_text(&by_id->items[i]);
    }
    for (size_t i = 0; i < recipe->width; i++) {
        const char *text = recipe->labels[i];
        hx_string label = hx_string_of(text ? text : "");
        bool named = text || (listed && hx_gguf_next_string(&list, &label));
        if (!hx_is_utf8(label))
            return hx_error(HEARTH_DAMAGED, "the label \"%.*s\" is not UTF-8; convert the model again",
                            HX_QUOTE(label));
        recipe->labels[i] = named ? hx_arena_strndup(&recipe->arena, label.data, label.size)
                                  : hx_arena_format(&recipe->arena, "LABEL_%zu", i);
        if (!recipe->labels[i])
            return hx_no_memory();
    }
    return tell_labels_apart(recipe);
}

/* As transformers' text-classification pipeline decides. */
static hx_scoring scoring_of(const hx_json *config, size_t classes) {
    const char *problem = hx_json_text(hx_json_get(config, "problem_type"));
    if (problem && strcmp(problem, "regression") == 0)
        return HX_SCORE_RAW;
    return classes == 1 || (problem && strcmp(problem, "multi_label_classification") == 0) ? HX_SCORE_SIGMOID
                                                                                           : HX_SCORE_SOFTMAX;
}

hearth_error *hx_recipe_read(const hx_model_files *files, hx_encoder_output output, size_t width, size_t context,
                             hx_recipe *recipe) {
    *recipe = (hx_recipe){output,
                          width,
                          context ? context : SIZE_MAX,
                          .poolings = {{HX_POOL_MEAN}, 1},
                          .usual_dimensions = SIZE_MAX,
                          .normalize = output == HX_TOKEN_STATES};
    if (files->format == HX_FORMAT_GGUF)
        read_gguf_pooling(&files->gguf, recipe);
    HX_TRY(read_text_settings(files->folder, recipe));
    if (output == HX_TEXT_LOGITS) {
        recipe->scoring = scoring_of(files->config, width);
        return read_labels(files, recipe);
    }
    HX_TRY(read_embedding_settings(files->folder, recipe));
    return output == HX_TOKEN_STATES ? hx_recipe_read_modules(files->folder, recipe) : NULL;
}

size_t hx_recipe_dimensions(const hx_recipe *recipe, const hx_poolings *poolings) {
    if (recipe->dense_count)
        return recipe->dense[recipe->dense_count - 1].outputs;
    return recipe->output == HX_TOKEN_STATES ? poolings->count * recipe->width : recipe->width;
}

void hx_recipe_free(hx_recipe *recipe) {
    hx_arena_free(&recipe->arena);
}
