#include "base/memory.h"
#include "base/number.h"
#include "cli/command.h"
#include "cli/hub_model.h"
#include "cli/output.h"

enum { COLUMNS = 3 };

typedef struct listing {
    hx_call *call;
    bool shows_all;
    const char **cells; /* row by row; with --all there is one more column */
    size_t cell_count, cell_capacity;
    size_t hidden;
    bool out_of_memory;
} listing;

static void add_cell(listing *list, const char *text) {
    const char *copy = hx_arena_format(&list->call->arena, "%s", text);
    if (copy && HX_RESERVE(list->cells, list->cell_capacity, list->cell_count + 1))
        list->cells[list->cell_count++] = copy;
    else
        list->out_of_memory = true;
}

static void add_row(listing *list, const char *name, const char *format, const char *size, const char *runs) {
    add_cell(list, name);
    add_cell(list, format);
    add_cell(list, size);
    if (list->shows_all)
        add_cell(list, runs);
}

static void add_model(listing *list, const hearth_hub_model *model, const char *problem) {
    if (!list->call->json) {
        add_row(list, model->name, model->format, hx_format_bytes(model->bytes).text, problem ? problem : "yes");
        return;
    }
    hx_begin_hub_model(&list->call->result, model);
    if (problem)
        hx_json_put_text(&list->call->result, "error", problem);
    hx_json_end_object(&list->call->result);
}

static bool visit(const hearth_hub_model *model, void *user) {
    listing *list = user;
    char *description = NULL;
    hearth_error *problem = hearth_inspect(model->path, NULL, "json", &description);
    if (problem && !list->shows_all)
        list->hidden++;
    else
        add_model(list, model, problem ? hearth_error_message(problem) : NULL);
    hearth_error_free(problem);
    hearth_free(description);
    return !list->out_of_memory;
}

static void print_listing(const listing *list) {
    size_t columns = COLUMNS + list->shows_all, rows = list->cell_count / columns;
    if (rows > 1)
        hx_print_table(list->cells, rows, columns);
    if (list->hidden)
        hx_note("%zu %s in the cache cannot run; 'hearth list --all' says why", list->hidden,
                list->hidden == 1 ? "model" : "models");
    else if (rows == 1 && !list->call->json)
        hx_note("no models are downloaded; get one with 'hearth pull owner/repo'");
}

static hearth_error *list_models(hx_call *call) {
    listing list = {.call = call, .shows_all = hx_flag_text(call, "all") != NULL};
    add_row(&list, "NAME", "FORMAT", "SIZE", "RUNS");
    if (call->json)
        hx_json_begin_array(&call->result, NULL);
    hearth_error *error = hearth_hub_list(NULL, visit, &list);
    if (call->json)
        hx_json_end_array(&call->result);
    if (!error && list.out_of_memory)
        error = hx_no_memory();
    if (!error)
        print_listing(&list);
    hx_free(list.cells);
    return error;
}

static const hx_flag flags[] = {{"all", NULL, "Also show the models that cannot run, and why"}, {0}};

const hx_command hx_command_list = {.name = "list",
                                    .usage = "",
                                    .summary = "Show the models that can run, in the hub cache and Ollama's store",
                                    .flags = flags,
                                    .run = list_models};
