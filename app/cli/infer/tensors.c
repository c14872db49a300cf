/* `infer --input`: one run, on tensors from files. */
#include <inttypes.h>
#include <string.h>

#include "base/os/file.h"
#include "cli/elements.h"
#include "cli/infer/infer.h"
#include "cli/infer/tensor_file.h"
#include "cli/npy.h"
#include "cli/output.h"
#include "cli/output_path.h"

/* Without --json, a larger output is only described. */
enum { MOST_ELEMENTS_SHOWN = 1000 };

typedef struct feed {
    hearth_tensor *tensors, **blocks;
    const char **paths;
    size_t count;
} feed;

/* A name may itself hold "=". The only input that a model needs may go unnamed. */
static hearth_error *find_port(const hx_inference *inference, const char *given, const hearth_port **port,
                               const char **path) {
    size_t needed = 0;
    const hearth_port *other, *only = NULL;
    hx_buffer names = {0};
    *port = NULL;
    for (size_t i = 0; (other = hearth_session_input(inference->session, i)); i++) {
        size_t size = strlen(other->name);
        if (strncmp(given, other->name, size) == 0 && given[size] == '=' && (!*port || given + size >= *path)) {
            *port = other;
            *path = given + size + 1;
        }
        if (!other->optional && !needed++)
            only = other;
        hx_buffer_format(&names, "%s%s", i ? ", " : "", other->name);
    }
    if (!*port && needed == 1 && !strchr(given, '=')) {
        *port = only;
        *path = given;
    }
    hearth_error *error = *port ? NULL
                                : hx_error(HEARTH_INVALID_INPUT,
                                           "%.*s: the model has no such input; it has %.400s; write --input NAME=FILE",
                                           (int)strcspn(given, "="), given, names.size ? names.data : "none");
    hx_buffer_free(&names);
    return error;
}

static hearth_error *read_inputs(const hx_inference *inference, feed *inputs) {
    hx_call *call = inference->call;
    inputs->tensors = hx_arena_alloc(&call->arena, call->flag_count, sizeof *inputs->tensors);
    inputs->blocks = hx_arena_alloc(&call->arena, call->flag_count, sizeof *inputs->blocks);
    inputs->paths = hx_arena_alloc(&call->arena, call->flag_count, sizeof *inputs->paths);
    if (!inputs->tensors || !inputs->blocks || !inputs->paths)
        return hx_no_memory();
    for (const hx_given_flag *flag = call->flags; flag < call->flags + call->flag_count; flag++) {
        if (strcmp(flag->name, "input") != 0)
            continue;
        const hearth_port *port;
        size_t i = inputs->count++;
        HX_TRY(find_port(inference, flag->value, &port, &inputs->paths[i]));
        HX_TRY(hx_read_tensor_file(&call->arena, inputs->paths[i], port, &inputs->tensors[i], &inputs->blocks[i]));
    }
    return NULL;
}

static hearth_error *prepare_folder(const hx_inference *inference, const feed *inputs, const char *folder,
                                    const char **paths) {
    hx_arena *arena = &inference->call->arena;
    hx_path_kind kind = hx_path_kind_of(folder);
    if (!*folder || kind == HX_PATH_FILE || kind == HX_PATH_OTHER)
        return hx_error(HEARTH_INVALID_INPUT, "--output-dir needs a folder's name, not '%s'", folder);
    for (size_t i = 0; i < inference->output_count; i++) {
        const char *name = hx_arena_format(arena, "%zu.npy", i);
        if (!name || !(paths[i] = hx_path_join(arena, folder, name)))
            return hx_no_memory();
        for (size_t input = 0; input < inputs->count; input++)
            if (hx_is_same_file(paths[i], inputs->paths[input]))
                return hx_error(HEARTH_INVALID_INPUT, "--output-dir would overwrite the input %s; name another folder",
                                paths[i]);
    }
    return NULL;
}

/* `path` is NULL for one that was not saved. */
static hearth_error *show(const hearth_tensor *output, const char *const *labels, const char *path) {
    hx_print("%s: %s [", output->name, hearth_type_name(output->type));
    for (size_t i = 0; i < output->rank; i++)
        hx_print("%s%" PRId64, i ? ", " : "", output->shape[i]);
    if (path || hx_element_count(output) > MOST_ELEMENTS_SHOWN) {
        hx_print("] %s%s\n", path ? "in " : "(--json or --output-dir gives its values)", path ? path : "");
        return NULL;
    }
    hx_json_writer json = {0};
    hx_elements_put_json(&json, NULL, output, 0, 0, labels);
    hx_print("] = %s\n", hx_buffer_text(&json.buffer));
    hearth_error *error = hx_buffer_check(&json.buffer);
    hx_buffer_free(&json.buffer);
    return error;
}

static hearth_error *report(const hx_inference *inference, const hearth_tensor *outputs, const char **paths) {
    hx_call *call = inference->call;
    for (size_t i = 0; i < inference->output_count; i++) {
        if (paths[i])
            HX_TRY(hx_npy_save(paths[i], &outputs[i]));
        if (!call->json)
            HX_TRY(show(&outputs[i], hx_output_labels(inference, i, &outputs[i]), paths[i]));
    }
    if (!call->json)
        return NULL;
    hx_json_begin_object(&call->result, NULL);
    hx_json_begin_object(&call->result, "outputs");
    for (size_t i = 0; i < inference->output_count; i++)
        hx_elements_put_json(&call->result, outputs[i].name, &outputs[i], 0, 0,
                             hx_output_labels(inference, i, &outputs[i]));
    hx_json_end_object(&call->result);
    hx_json_end_object(&call->result);
    return NULL;
}

static hearth_error *run(const hx_inference *inference, const feed *inputs) {
    const char *folder = hx_flag_text(inference->call, "output-dir");
    const char **paths = hx_arena_alloc(&inference->call->arena, inference->output_count, sizeof *paths);
    if (!paths)
        return hx_no_memory();
    if (folder)
        HX_TRY(prepare_folder(inference, inputs, folder, paths));
    hearth_tensor *outputs;
    HX_TRY(hearth_session_run(inference->session, inputs->tensors, inputs->count, NULL, inference->output_count,
                              &outputs));
    hearth_error *error = folder ? hx_folder_create(folder) : NULL;
    if (!error)
        error = report(inference, outputs, paths);
    hearth_free(outputs);
    return error;
}

hearth_error *hx_infer_tensors(const hx_inference *inference) {
    feed inputs = {0};
    hearth_error *error = read_inputs(inference, &inputs);
    if (!error)
        error = run(inference, &inputs);
    for (size_t i = 0; i < inputs.count; i++)
        hearth_free(inputs.blocks[i]);
    return error;
}
