/* Which model a request means. */
#include <string.h>

#include "server/server.h"

/* How well a model suits a job. */
typedef enum fitness { UNABLE, ABLE, MADE_FOR_IT } fitness;

const char *hx_job_name(hx_job job) {
    static const char *const names[] = {"generate", "embed", "rerank", "classify", "tokenize"};
    return names[job];
}

static fitness fitness_of(const hx_served_model *model, hx_job job) {
    static const struct {
        const char *task; /* as hearth_inspect has it */
        fitness jobs[HX_JOB_TOKENIZE + 1];
    } tasks[] = {
        {"run", {MADE_FOR_IT, ABLE, UNABLE, ABLE, MADE_FOR_IT}},
        {"embed", {UNABLE, MADE_FOR_IT, ABLE, ABLE, ABLE}},
        {"rerank", {UNABLE, UNABLE, MADE_FOR_IT, UNABLE, ABLE}},
        {"classify", {UNABLE, UNABLE, UNABLE, MADE_FOR_IT, ABLE}},
    };
    if (!model->path)
        return job == HX_JOB_GENERATE ? MADE_FOR_IT : UNABLE;
    const char *task = hx_json_text(hx_json_get(model->description, "task"));
    for (size_t i = 0; task && i < sizeof tasks / sizeof *tasks; i++)
        if (strcmp(task, tasks[i].task) == 0)
            return tasks[i].jobs[job];
    return UNABLE;
}

bool hx_model_can(const hx_served_model *model, hx_job job) {
    return fitness_of(model, job) != UNABLE;
}

const hx_served_model *hx_model_at(const hx_exchange *exchange, size_t index) {
    const hx_shelf_settings *shelf = &exchange->server->settings.shelf;
    return index < shelf->count ? &shelf->models[index] : NULL;
}

static hx_string without_latest(const char *name) {
    hx_string bare = hx_string_of(name);
    if (hx_string_ends_with(bare, ":latest"))
        bare.size -= strlen(":latest");
    return bare;
}

const hx_served_model *hx_model_named(const hx_exchange *exchange, const char *name) {
    const hx_served_model *model, *near = NULL;
    for (size_t i = 0; (model = hx_model_at(exchange, i)); i++) {
        if (strcmp(model->id, name) == 0)
            return model;
        if (hx_string_equal_any_case(without_latest(model->id), without_latest(name)))
            near = model;
    }
    return near;
}

/* As the end of a message. */
static const char *list_choices(hx_exchange *exchange, hx_job job) {
    const char *list = NULL;
    const hx_served_model *model;
    for (size_t i = 0; (model = hx_model_at(exchange, i)); i++)
        if (hx_model_can(model, job))
            list = hx_arena_format(&exchange->arena, "%s '%s'", list ? list : "choose one of", model->id);
    return list ? list : "give hearth serve a model for this";
}

hearth_error *hx_refuse_unknown_model(hx_exchange *exchange, const char *name, hx_job job) {
    hearth_error *error = hx_refuse(exchange, 404, "model", "model '%.*s' not found; %s", HX_QUOTE(hx_string_of(name)),
                                    list_choices(exchange, job));
    exchange->refusal.code = "model_not_found";
    return error;
}

/* Counts the models that suit the job best, and gives one of them. */
static size_t find_best(const hx_exchange *exchange, hx_job job, const hx_served_model **best) {
    fitness highest = ABLE;
    size_t count = 0;
    const hx_served_model *model;
    for (size_t i = 0; (model = hx_model_at(exchange, i)); i++) {
        fitness own = fitness_of(model, job);
        if (own < highest)
            continue;
        count = own > highest ? 1 : count + 1;
        highest = own;
        *best = model;
    }
    return count;
}

hearth_error *hx_model_choose(hx_exchange *exchange, hx_job job, const hx_served_model **model) {
    const hx_json *member = hx_json_get(exchange->body, "model");
    const char *name = hx_json_text(member);
    *model = NULL;
    if (member && !name)
        return hx_refuse(exchange, 400, "model", "`model` must be a string");
    const hx_served_model *named = name ? hx_model_named(exchange, name) : NULL, *best = NULL;
    size_t count = find_best(exchange, job, &best);
    *model = named && hx_model_can(named, job) ? named : count == 1 ? best : NULL;
    if (*model)
        return NULL;
    if (named || !count)
        return hx_refuse(exchange, 400, "model", "%s %s; %s", named ? "this model cannot" : "no model here can",
                         hx_job_name(job), list_choices(exchange, job));
    if (name)
        return hx_refuse_unknown_model(exchange, name, job);
    return hx_refuse(exchange, 400, "model", "`model` is missing; %s", list_choices(exchange, job));
}
