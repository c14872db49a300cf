/* A model's folder, or its one file in memory, is opened and then does whatever it can. The file "options" may choose
 * among some, and the files in "adapter/" are a LoRA. */
#include <string.h>

#include "base/options.h"
#include "base/os/file.h"
#include "fuzzer.h"
#include "sketch.h"

enum { MOST_INPUTS = 16, MOST_ELEMENTS = 1 << 12 };

static hearth_options *options_of(const fuzz_input *input) {
    static const hx_option open_to_input[] = {HX_OPTION_QUANTIZE, HX_OPTION_ACTIVATIONS, HX_OPTION_KV_TYPE,
                                              HX_OPTION_KERNELS,  HX_OPTION_TIER,        HX_OPTION_PREFILL_CHUNK,
                                              HX_OPTION_MMAP,     HX_OPTION_PROFILE};
    hearth_options *options;
    CHECK(succeeds(hearth_options_create(&options)));
    CHECK(succeeds(hearth_options_set_json(
        options, "{\"threads\": 1, \"provider\": \"cpu\", \"memory\": \"16MiB\", \"max_tokens\": 3, \"seed\": 1}")));
    CHECK(succeeds(hearth_options_set(options, "kernels", input->files[0].content.size % 3 ? "c" : "auto")));
    const hx_json *given = input_has(input, "options") ? parsed(input, input_bytes(input, "options")) : NULL;
    for (size_t i = 0; given && i < HX_COUNT(open_to_input); i++) {
        const hx_json *value = hx_json_get(given, hx_option_name(open_to_input[i]));
        if (value)
            succeeds(hx_option_set_json(options, open_to_input[i], value));
    }
    for (size_t i = 0; i < input->count && !hx_option_is_set(options, HX_OPTION_ADAPTER); i++)
        if (hx_string_starts_with(hx_string_of(input->files[i].name), "adapter/"))
            CHECK(succeeds(hearth_options_set(options, "use_adapter", "a")) &&
                  succeeds(hearth_options_set(options, "adapter",
                                              hx_arena_format(input->arena, "a=%s", input_path(input, "adapter")))));
    return options;
}

static bool generate(hearth_model *model) {
    hearth_generator *generator;
    bool is_sound = succeeds(hearth_generator_create(model, NULL, &generator)) &&
                    succeeds(hearth_generator_append(generator, (int32_t[]){1, 0, 3, 1, 0}, 5));
    while (is_sound && !hearth_generator_is_done(generator)) {
        is_sound = succeeds(hearth_generator_next(generator, NULL));
        hx_string text = {hearth_generator_text(generator, &text.size), text.size};
        CHECK(hx_is_utf8(text));
    }
    hearth_generator_free(generator);
    return is_sound;
}

static bool run_task(hearth_model *model, const char *task) {
    static const hearth_string texts[] = {{"a b", 3}, {"", 0}, {"ba", 2}};
    static const uint8_t pixels[5][7][3] = {{{1, 200, 30}}};
    hearth_rows *rows;
    bool is_sound =
        succeeds(strcmp(task, "embed") == 0    ? hearth_embed(model, texts, HX_COUNT(texts), NULL, &rows)
                 : strcmp(task, "rerank") == 0 ? hearth_rerank(model, texts[0], texts, HX_COUNT(texts), NULL, &rows)
                                               : hearth_classify(model, texts, HX_COUNT(texts), NULL, &rows)) ||
        succeeds(hearth_classify_images(model, &(hearth_image){**pixels, 7, 5, 3, 0}, 1, NULL, &rows));
    for (size_t i = 0; is_sound && rows->labels && i < rows->width; i++)
        CHECK(hx_is_utf8(hx_string_of(rows->labels[i])));
    is_sound = is_sound && !rows->errors[0];
    hearth_free(rows);
    return is_sound;
}

/* Small numbers, which serve as indices too. False if it would be large. */
static bool make_input(hx_arena *arena, const hearth_port *port, hearth_tensor *tensor) {
    static const hearth_string words[] = {{"a", 1}, {"A b, a b", 8}, {"", 0}};
    size_t rank = port->has_shape ? port->rank : 2, count = 1, size = hearth_type_size(port->type);
    int64_t *shape = hx_arena_alloc(arena, rank, sizeof *shape);
    for (size_t i = 0; i < rank; i++) {
        shape[i] = port->has_shape && port->shape[i] >= 0 ? port->shape[i] : 2;
        if (!hx_multiply(count, (size_t)shape[i], &count) || count > MOST_ELEMENTS)
            return false;
    }
    char *data = hx_arena_alloc(arena, count, size);
    for (size_t i = 0; i < count; i++) {
        const void *element = port->type == HEARTH_STRING    ? (const void *)&words[i % HX_COUNT(words)]
                              : port->type == HEARTH_FLOAT32 ? (const void *)&(float){(float)(i % 7) / 2 - 1}
                                                             : &(int64_t){(int64_t)(i + 1) % 2};
        memcpy(data + i * size, element, size);
    }
    *tensor = (hearth_tensor){port->name, port->type, rank, shape, data};
    return true;
}

static void check_port(const hearth_port *port) {
    CHECK(hx_is_utf8(hx_string_of(port->name)));
    for (size_t i = 0; i < port->rank; i++)
        CHECK(hx_is_utf8(hx_string_of(port->symbols[i])));
    for (int64_t i = 0; port->labels && port->labels->type == HEARTH_STRING && i < port->labels->shape[0]; i++) {
        hearth_string label = ((const hearth_string *)port->labels->data)[i];
        CHECK(hx_is_utf8((hx_string){label.data, label.size}));
    }
}

static bool run_session(hx_arena *arena, hearth_session *session) {
    hearth_tensor inputs[MOST_INPUTS], *outputs;
    size_t input_count = 0, output_count = 0;
    const hearth_port *port;
    for (size_t i = 0; (port = hearth_session_input(session, i)); i++) {
        check_port(port);
        if (!port->optional && (input_count == MOST_INPUTS || !make_input(arena, port, &inputs[input_count++])))
            return false;
    }
    for (; (port = hearth_session_output(session, output_count)); output_count++)
        check_port(port);
    bool is_sound = succeeds(hearth_session_run(session, inputs, input_count, NULL, output_count, &outputs));
    hearth_free(outputs);
    return is_sound;
}

static bool infer(hx_arena *arena, hearth_model *model) {
    hearth_session *session;
    bool is_sound = succeeds(hearth_session_create(model, NULL, &session)) && run_session(arena, session);
    hearth_session_free(session);
    return is_sound;
}

static bool use(const fuzz_input *input, hearth_model *model) {
    char *json;
    CHECK(succeeds(hearth_model_describe(model, &json)));
    const hx_json *description = parsed(input, hx_string_of(json));
    hearth_free(json);
    CHECK(description);
    const char *task = hx_json_text(hx_json_get(description, "task"));
    bool is_onnx = hx_string_is(hx_json_get(description, "format")->text, "onnx");
    bool has_inferred = is_onnx && infer(input->arena, model);
    if (!task || strcmp(task, "infer") == 0)
        return has_inferred;
    return strcmp(task, "run") == 0 ? generate(model) : run_task(model, task);
}

static bool convert(const fuzz_input *input, const char *folder) {
    return succeeds(
        hearth_convert(folder, input_path(input, "converted"), input_text(input, "convert"), NULL, NULL, NULL));
}

static bool draw(const char *folder, const hearth_options *options) {
    char *dot;
    bool is_sound = succeeds(hearth_inspect(folder, options, "dot", &dot));
    hearth_free(dot);
    return is_sound;
}

static bool run(const fuzz_input *input) {
    hearth_options *options = options_of(input);
    hearth_model *model;
    hx_string only = input->files[0].content;
    const char *folder = input->count == 1 ? NULL : input_save(input);
    bool is_sound = succeeds(folder ? hearth_model_open(folder, options, &model)
                                    : hearth_model_open_memory(only.data, only.size, options, &model)) &&
                    use(input, model);
    hearth_model_free(model);
    if (folder && input_has(input, "inspect"))
        is_sound &= draw(folder, options);
    if (folder && input_has(input, "convert"))
        is_sound &= convert(input, folder);
    hearth_options_free(options);
    return is_sound;
}

/* The GGUF form of each seed that asks to be converted. */
static void add_converted(fuzz_seeds *seeds) {
    for (size_t i = 0, count = seeds->count; i < count; i++) {
        hx_arena arena = {0};
        fuzz_input input = input_open(&arena, seeds->items[i]);
        hx_buffer file = {0}, seed = {0};
        if (input_has(&input, "convert") && convert(&input, input_save(&input))) {
            CHECK(succeeds(hx_file_read(input_path(&input, "converted"), SIZE_MAX / 2, &file)));
            hx_buffer_append_text(&seed, "--- model.gguf" SKETCH_SUFFIX "\n");
            sketch_of_gguf((hx_string){file.data, file.size}, &seed);
            seeds_add(seeds, &seed);
        }
        hx_buffer_free(&file);
        input_close(&input);
    }
}

const fuzzer model_fuzzer = {"model", run, 60, add_converted}, onnx_fuzzer = {"onnx", run, 60, NULL};
