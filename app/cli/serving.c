#include "cli/serving.h"

#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/options.h"
#include "base/os/file.h"
#include "base/os/machine.h"
#include "base/utf8.h"
#include "cli/locate.h"
#include "cli/output.h"
#include "cli/service_flags.h"
#include "cli/system.h"
#include "server/budget.h"
#include "server/server.h"

static const int64_t second_ns = 1000000000;

static const char *flag_or(const hx_call *call, const char *name, const char *otherwise) {
    const char *value = hx_flag_text(call, name);
    return value ? value : otherwise;
}

static const char *host_of(const hx_call *call) {
    return flag_or(call, "host", "127.0.0.1");
}

static bool is_one_line(hx_string text) {
    for (size_t i = 0; i < text.size; i++)
        if ((unsigned char)text.data[i] < ' ')
            return false;
    return text.size && hx_is_utf8(text);
}

static hearth_error *locate(hx_call *call, const char *name, hx_served_model *model) {
    hearth_hub_model *found;
    HX_TRY(hx_locate(name, 0, &found));
    model->path = hx_arena_format(&call->arena, "%s", found->path);
    hearth_free(found);
    if (!model->path)
        return hx_no_memory();
    hx_file_identity file;
    if (hx_error_ignore(hx_file_identify(model->path, &file)))
        model->created = file.modified_ns / second_ns;
    return NULL;
}

static hearth_error *inspect(hx_call *call, hx_served_model *model) {
    char *json;
    HX_TRY(hearth_inspect(model->path, model->options, "json", &json));
    hearth_error *error = hx_json_parse(&call->arena, json, strlen(json), &model->description);
    hearth_free(json);
    return error;
}

/* Among several models, the options that name a chat model's files are only for those that generate. */
static hearth_error *describe(hx_call *call, hx_served_model *model) {
    static const hx_option for_chat[] = {HX_OPTION_TOKENIZER, HX_OPTION_CHAT_TEMPLATE, HX_OPTION_DRAFT,
                                         HX_OPTION_ADAPTER, HX_OPTION_USE_ADAPTER};
    HX_TRY(hx_options_copy(call->options, &model->options));
    bool is_withheld = false;
    for (size_t i = 0; i < HX_COUNT(for_chat) && call->operand_count > 1; i++) {
        is_withheld |= hx_option_is_set(model->options, for_chat[i]);
        HX_TRY(hx_option_set_json(model->options, for_chat[i], NULL));
    }
    HX_TRY(inspect(call, model));
    if (!is_withheld || !hx_model_can(model, HX_JOB_GENERATE))
        return NULL;
    HX_TRY(hx_options_overlay(model->options, call->options));
    return inspect(call, model);
}

static hearth_error *check_servable(const hx_call *call, const hx_served_model *model) {
    if (!hx_model_can(model, HX_JOB_TOKENIZE))
        return hx_error(HEARTH_UNSUPPORTED, "%s is no model for text; run it with hearth infer", model->id);
    uint64_t budget = hx_option_uint(call->options, HX_OPTION_MEMORY), least = hx_budget_least(model);
    if (hx_option_is_set(call->options, HX_OPTION_MEMORY) && least > budget)
        return hx_error(HEARTH_OUT_OF_MEMORY, "%s needs at least %s, over the memory budget of %s; raise `memory`",
                        model->id, hx_format_bytes(least).text, hx_format_bytes(budget).text);
    return NULL;
}

/* A path that exists is taken whole, even with a '=' in it. */
static hearth_error *add_model(hx_call *call, const char *operand, hx_served_model *models, size_t index) {
    const char *equals = hx_path_kind_of(operand) == HX_PATH_MISSING ? strchr(operand, '=') : NULL;
    hx_string id = {operand, equals ? (size_t)(equals - operand) : strlen(operand)};
    if (!is_one_line(id) || (equals && !equals[1]))
        return hx_error(HEARTH_INVALID_INPUT, "'%s' is not ID=MODEL, with an ID of one line of UTF-8", operand);
    for (size_t i = 0; i < index; i++)
        if (hx_string_is(id, models[i].id))
            return hx_error(HEARTH_INVALID_INPUT, "two models have the id '%s'; tell them apart with ID=MODEL",
                            models[i].id);
    if (!(models[index].id = hx_arena_strndup(&call->arena, id.data, id.size)))
        return hx_no_memory();
    HX_TRY(locate(call, equals ? equals + 1 : operand, &models[index]));
    HX_TRY(describe(call, &models[index]));
    return check_servable(call, &models[index]);
}

static hearth_error *gather_models(hx_call *call, const char *route, hx_served_model *models,
                                   hx_shelf_settings *shelf) {
    HX_TRY(hx_locate_draft(call->options));
    shelf->models = models;
    bool one_generates = false;
    for (; shelf->count < call->operand_count; shelf->count++) {
        HX_TRY(add_model(call, call->operands[shelf->count], models, shelf->count));
        one_generates |= hx_model_can(&models[shelf->count], HX_JOB_GENERATE);
    }
    if (!one_generates && strcmp(route, "remote") == 0)
        models[shelf->count++] =
            (hx_served_model){.id = hx_flag_text(call, "remote-model"), .created = hx_wall_clock_ns() / second_ns};
    else if (!shelf->count)
        return hx_error(HEARTH_INVALID_INPUT, "too few arguments; usage: hearth serve %s", call->command->usage);
    else if (!one_generates && strcmp(route, "local") != 0)
        return hx_error(HEARTH_INVALID_INPUT, "--route %s needs a MODEL that generates text; add one", route);
    return NULL;
}

static hearth_error *gather_names(hx_call *call, const char *flag, hx_names *names) {
    if (!(names->items = (const char **)hx_arena_alloc(&call->arena, call->flag_count + 1, sizeof *names->items)))
        return hx_no_memory();
    for (size_t i = 0; i < call->flag_count; i++)
        if (strcmp(call->flags[i].name, flag) == 0)
            names->items[names->count++] = call->flags[i].value;
    return NULL;
}

static hearth_error *read_access(hx_call *call, hx_server_settings *settings) {
    const char *key = flag_or(call, "api-key", hx_system_variable("HEARTH_API_KEY"));
    settings->key = key;
    settings->host = host_of(call);
    if (key && (!is_one_line(hx_string_of(key)) || hx_string_trim(hx_string_of(key)).size != strlen(key)))
        return hx_error(HEARTH_INVALID_INPUT,
                        "the API key must be one line that is not empty, with no space around it");
    HX_TRY(gather_names(call, "allow-host", &settings->allowed_hosts));
    HX_TRY(gather_names(call, "allow-origin", &settings->allowed_origins));
    for (size_t i = 0; i < settings->allowed_hosts.count; i++)
        if (strpbrk(settings->allowed_hosts.items[i], "/:*"))
            return hx_error(HEARTH_INVALID_INPUT, "--allow-host takes a name alone, such as chat.example.com");
    for (size_t i = 0; i < settings->allowed_origins.count; i++) {
        const char *scheme_end = strstr(settings->allowed_origins.items[i], "://");
        if (!scheme_end || strpbrk(scheme_end + 3, "/*"))
            return hx_error(HEARTH_INVALID_INPUT,
                            "--allow-origin takes one exact origin without a path, such as http://localhost:3000");
    }
    return NULL;
}

static void announce(unsigned port, void *user) {
    hx_call *call = user;
    const char *host = host_of(call);
    const char *url = hx_arena_format(&call->arena, strchr(host, ':') ? "http://[%s]:%u" : "http://%s:%u", host, port);
    if (call->json)
        hx_put_text_result(call, "url", url);
    (call->json ? hx_say : hx_print)("listening on %s\n", url ? url : host);
}

hearth_error *hx_run_server(hx_call *call) {
    const char *route = flag_or(call, "route", "local");
    hx_server_settings settings = {.port = 8484,
                                   .timeout = 30,
                                   .shelf = {.options = call->options, .parallel = 8, .queue = 128},
                                   .only_source = strchr(route, '-') ? NULL : route,
                                   .on_listening = announce,
                                   .user = call};
    HX_TRY(hx_flag_count(call, "port", 0, 65535, &settings.port));
    HX_TRY(hx_flag_count(call, "parallel", 1, 256, &settings.shelf.parallel));
    HX_TRY(hx_flag_count(call, "queue", 0, 1000, &settings.shelf.queue));
    HX_TRY(hx_flag_count(call, "client-timeout", 1, 3600, &settings.timeout));
    HX_TRY(read_access(call, &settings));
    if (hx_option_bool(call->options, HX_OPTION_PROFILE))
        return hx_error(HEARTH_INVALID_INPUT, "serve shows no profile; give `profile` to hearth run or hearth bench");
    hx_served_model *models = hx_arena_alloc(&call->arena, call->operand_count + 1, sizeof *models);
    if (!models)
        return hx_no_memory();
    HX_TRY(hx_open_service(call, &settings.service));
    hearth_error *error = gather_models(call, route, models, &settings.shelf);
    if (!error)
        error = hx_serve(&settings);
    for (size_t i = 0; i < call->operand_count; i++)
        hearth_options_free(models[i].options);
    hearth_service_free(settings.service);
    return error;
}
