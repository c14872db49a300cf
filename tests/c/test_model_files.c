#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "formats/model_files.h"
#include "support/gguf_builder.h"
#include "support/safetensors_file.h"
#include "support/scratch.h"
#include "support/system.h"
#include "support/test.h"

#define INDEX "model.safetensors.index.json"
#define BYTES(literal) \
    { literal, sizeof(literal) - 1 }

static const char lfs_pointer[] = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n";

static hearth_error *try_open(const char *path) {
    hx_model_files *files;
    hearth_error *error = hx_model_files_open(path, HX_MAP, &files);
    assert_true(!error != !files);
    hx_model_files_free(files);
    return error;
}

/* Returns the fingerprint. */
static uint64_t assert_opens(const char *path, const char *format, size_t file_count, size_t tensor_count) {
    hx_model_files *files;
    assert_ok(hx_model_files_open(path, HX_MAP_HUGE, &files));
    assert_string_equal(files->path, path);
    assert_string_equal(hx_format_name(files->format), format);
    assert_int_equal(files->mapping_count, file_count);
    assert_int_equal(files->tensors.count, tensor_count);
    assert_true(files->config ? hx_json_get(files->config, "model_type") != NULL
                              : hx_gguf_find(&files->gguf, "general.name") != NULL);
    uint64_t fingerprint = files->fingerprint;
    hx_model_files_free(files);
    return fingerprint;
}

static gguf_builder gguf_part(uint16_t index, uint16_t count) {
    gguf_builder builder = {0};
    if (index == 0)
        gguf_add_string(&builder, "general.name", "small");
    gguf_add_scalar(&builder, "split.no", HX_GGUF_U16, &index);
    gguf_add_scalar(&builder, "split.count", HX_GGUF_U16, &count);
    gguf_add_u32(&builder, "split.tensors.count", count);
    gguf_add_tensor(&builder, (char[]){(char)('a' + index), '\0'}, HX_F32, hx_vector(2), NULL);
    return builder;
}

static const char *save_part(const char *folder, const char *name, uint16_t index, uint16_t count) {
    gguf_builder builder = gguf_part(index, count);
    return gguf_save(&builder, folder, name);
}

static const char *save_gguf(const char *folder, const char *name) {
    return save_part(folder, name, 0, 0);
}

static const char *configured_folder(void) {
    const char *folder = scratch_folder();
    scratch_text(folder, "config.json", "\xEF\xBB\xBF{\r\n  \"model_type\": \"llama\"\r\n}\r\n");
    return folder;
}

TEST(content_decides_the_format) {
    const char *folder = scratch_folder();
    assert_opens(save_gguf(folder, "模型 blob"), "gguf", 1, 1);
    assert_opens(folder, "gguf", 1, 1);
    assert_opens(save_gguf(folder, "model.safetensors"), "gguf", 1, 1);
    assert_opens(safetensors_save(configured_folder(), "model.gguf", "a"), "safetensors", 1, 1);

    gguf_builder vocabulary = {0};
    gguf_add_string(&vocabulary, "general.name", "no tensors");
    assert_opens(gguf_save(&vocabulary, folder, "vocabulary.gguf"), "gguf", 1, 0);
}

TEST(a_folder_must_hold_one_gguf_model) {
    const char *folder = configured_folder();
    save_gguf(folder, "small-Q4_0.gguf");
    save_gguf(folder, "mmproj-small.gguf");
    scratch_text(folder, "._small-Q4_0.gguf", "left by macOS");
    scratch_text(folder, INDEX, "{}");
    assert_opens(folder, "gguf", 1, 1);
    save_gguf(folder, "small-Q8_0.gguf");
    assert_fails(try_open(folder), HEARTH_NOT_FOUND,
                 "2 models; give the path of one of them: small-Q4_0.gguf, small-Q8_0.gguf");
}

TEST(any_part_names_a_split_gguf) {
    const char *folder = scratch_folder();
    const char *last = save_part(folder, "m-00003-of-00003.gguf", 2, 3);
    assert_fails(try_open(folder), HEARTH_NOT_FOUND, "m-00001-of-00003.gguf is missing");
    const char *first = save_part(folder, "m-00001-of-00003.gguf", 0, 3);
    assert_fails(try_open(first), HEARTH_NOT_FOUND, "m-00002-of-00003.gguf is missing");
    save_part(folder, "m-00002-of-00003.gguf", 1, 4);
    assert_fails(try_open(first), HEARTH_DAMAGED, "is not part 2 of 3");

    gguf_builder crowded = gguf_part(1, 3);
    gguf_add_tensor(&crowded, "extra", HX_F32, hx_vector(1), NULL);
    gguf_save(&crowded, folder, "m-00002-of-00003.gguf");
    assert_fails(try_open(first), HEARTH_DAMAGED, "4 tensors instead of 3");

    save_part(folder, "m-00002-of-00003.gguf", 1, 3);
    uint64_t fingerprint = assert_opens(first, "gguf", 3, 3);
    assert_int_equal(assert_opens(last, "gguf", 3, 3), fingerprint);
    assert_int_equal(assert_opens(folder, "gguf", 3, 3), fingerprint);
    assert_fails(try_open(save_part(folder, "renamed.gguf", 0, 3)), HEARTH_NOT_FOUND, "NAME-00001-of-00003.gguf");
    assert_opens(save_gguf(folder, "merged-00001-of-00002.gguf"), "gguf", 1, 1);
}

TEST(a_replaced_file_changes_the_fingerprint) {
    const char *folder = scratch_folder(), *path = save_gguf(folder, "a.gguf");
    uint64_t before = assert_opens(path, "gguf", 1, 1);
    move_file(save_gguf(folder, "b.gguf"), path);
    assert_int_not_equal(assert_opens(path, "gguf", 1, 1), before);
}

TEST(shards_are_found_by_the_index_or_by_their_names) {
    const char *folder = configured_folder();
    const char *second = safetensors_save(folder, "model-00002-of-00002.safetensors", "b");
    assert_fails(try_open(folder), HEARTH_NOT_FOUND, "model-00001-of-00002.safetensors is missing");
    safetensors_save(folder, "model-00001-of-00002.safetensors", "a");
    assert_opens(folder, "safetensors", 2, 2);

    safetensors_save(folder, "consolidated.safetensors", "a");
    const char *index = scratch_text(folder, INDEX,
                                     "{\"weight_map\": {\"a\": \"model-00001-of-00002.safetensors\","
                                     "\"b\": \"model-00002-of-00002.safetensors\", \"c\": \"more/c\"}}");
    assert_fails(try_open(folder), HEARTH_NOT_FOUND, "more/c is missing");
    scratch_text(folder, "more/c", lfs_pointer);
    assert_fails(try_open(folder), HEARTH_DAMAGED, "more/c: the file is a Git LFS pointer");
    safetensors_save(folder, "more/c", "d");
    assert_fails(try_open(folder), HEARTH_DAMAGED, "lacks the tensor \"c\"");
    safetensors_save(folder, "more/c", "c");
    uint64_t fingerprint = assert_opens(folder, "safetensors", 3, 3);
    assert_int_equal(assert_opens(second, "safetensors", 3, 3), fingerprint);
    assert_int_equal(assert_opens(index, "safetensors", 3, 3), fingerprint);
}

TEST(an_index_cannot_lead_out_of_the_folder) {
    const char *outer = scratch_folder(), *folder = scratch_path(outer, "model");
    const char *names[] = {"../w", "x/../../w", "..\\\\w", "w\\u0000", "", safetensors_save(outer, "w", "a")};
    scratch_text(folder, "config.json", "{}");
    for (size_t i = 0; i < HX_COUNT(names); i++) {
        hx_buffer index = {0};
        hx_buffer_format(&index, "{\"weight_map\": {\"a\": \"%s\"}}", names[i]);
        scratch_text(folder, INDEX, index.data);
        assert_fails(try_open(folder), HEARTH_DAMAGED, "no file inside that folder");
        hx_buffer_free(&index);
    }
    scratch_text(folder, INDEX, "{\"weight_map\": []}");
    assert_fails(try_open(folder), HEARTH_DAMAGED, "no weight_map");
}

TEST(the_links_of_the_hub_cache_load) {
    const char *cache = scratch_folder(), *weights = scratch_path(cache, "snapshots/abc/model.safetensors");
    scratch_text(cache, "blobs/1", "{\"model_type\": \"llama\"}");
    make_link("../../blobs/1", scratch_path(cache, "snapshots/abc/config.json"));
    make_link("../../blobs/2", weights);
    assert_fails(try_open(scratch_path(cache, "snapshots/abc")), HEARTH_NOT_FOUND, "model.safetensors");
    safetensors_save(cache, "blobs/2", "a");
    assert_opens(weights, "safetensors", 1, 1);
    assert_opens(scratch_path(cache, "snapshots/abc"), "safetensors", 1, 1);
    assert_fails(try_open(cache), HEARTH_NOT_FOUND, "\"snapshots\"");
}

TEST(the_json_files_must_be_sound) {
    const char *folder = scratch_folder();
    safetensors_save(folder, "model.safetensors", "a");
    assert_fails(try_open(folder), HEARTH_NOT_FOUND, "no config.json");
    scratch_text(folder, "config.json", lfs_pointer);
    assert_fails(try_open(folder), HEARTH_DAMAGED, "config.json: the file is a Git LFS pointer");
    scratch_text(folder, "config.json", "[]");
    assert_fails(try_open(folder), HEARTH_DAMAGED, "not a JSON object");
    scratch_text(folder, "config.json", "{}");
    scratch_text(folder, "generation_config.json", "{\"top_k\": 5,}");
    assert_fails(try_open(folder), HEARTH_DAMAGED, "generation_config.json: invalid JSON at line 1");

    hx_model_files *files;
    scratch_text(folder, "generation_config.json", "{\"top_k\": 5}");
    assert_ok(hx_model_files_open(folder, HX_MAP_COPY, &files));
    assert_string_equal(files->folder, folder);
    assert_non_null(hx_json_get(files->generation_config, "top_k"));
    hx_model_files_free(files);
}

TEST(a_foreign_file_is_named_for_what_it_is) {
    static const char zeros[100];
    static const struct {
        hx_string content;
        hearth_status status;
        const char *words;
    } cases[] = {
        {BYTES(""), HEARTH_DAMAGED, "empty"},
        {BYTES(lfs_pointer), HEARTH_DAMAGED, "git lfs pull"},
        {BYTES(zeros), HEARTH_DAMAGED, "unfinished download"},
        {BYTES("\r\n<!DOCTYPE html><html>"), HEARTH_DAMAGED, "HTML"},
        {BYTES("PK\3\4\0\0archive/data.pkl"), HEARTH_UNSUPPORTED, "PyTorch"},
        {BYTES("\x80\2\x8A\x0Al\xFC\x9C\x46\xF9"), HEARTH_UNSUPPORTED, "PyTorch"},
        {BYTES("PK\3\4\0\0model.gguf"), HEARTH_DAMAGED, "unpack"},
        {BYTES("tjgg\3\0\0\0"), HEARTH_UNSUPPORTED, "GGML"},
        {BYTES("\x08\x07\x12\x07pytorch"), HEARTH_DAMAGED, "no graph"},
        {BYTES("{\"error\": \"denied\"}"), HEARTH_DAMAGED, "holds JSON"},
        {BYTES("Entry not found"), HEARTH_DAMAGED, "model.gguf: the file is not a GGUF, safetensors or ONNX model"},
    };
    const char *folder = scratch_folder();
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        const char *path = scratch_file(folder, "model.gguf", cases[i].content.data, cases[i].content.size);
        assert_fails(try_open(path), cases[i].status, cases[i].words);
        assert_fails(try_open(folder), cases[i].status, cases[i].words);
    }
}

TEST(a_folder_without_weights_says_what_it_holds) {
    static const char *const cases[][2] = {{"pytorch_model.bin", "PyTorch"}, {"adapter_config.json", "adapter"}};
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        const char *folder = configured_folder();
        assert_fails(try_open(folder), HEARTH_NOT_FOUND, "no weights");
        scratch_text(folder, cases[i][0], "");
        assert_fails(try_open(folder), HEARTH_UNSUPPORTED, cases[i][1]);
    }
    assert_fails(try_open(scratch_path(scratch_folder(), "absent")), HEARTH_NOT_FOUND, "absent");
}

TEST(a_pipe_is_refused_wherever_it_stands) {
    static const char *const names[] = {"model.safetensors", "config.json", INDEX, "generation_config.json"};
    for (size_t i = 0; i < HX_COUNT(names); i++) {
        const char *folder = configured_folder(), *pipe = scratch_path(folder, names[i]);
        safetensors_save(folder, "model.safetensors", "a");
        make_pipe(pipe);
        assert_fails(try_open(pipe), HEARTH_DAMAGED, "a pipe");
        assert_fails(try_open(folder), HEARTH_DAMAGED, "a pipe");
    }
}

TEST(memory_holds_one_whole_gguf) {
    gguf_builder builder = gguf_part(0, 0), split = gguf_part(0, 2);
    hx_buffer whole = gguf_finish(&builder), part = gguf_finish(&split), other = safetensors_file("{}", 0);
    hx_model_files *files;
    assert_ok(hx_model_files_open_memory(whole.data, whole.size, &files));
    assert_ptr_equal(hx_tensor_index_find(&files->tensors, "a")->data, whole.data + whole.size - 8);
    assert_int_equal(files->fingerprint, 0);
    hx_model_files_free(files);
    assert_fails(hx_model_files_open_memory(whole.data, whole.size - 1, &files), HEARTH_DAMAGED, "cut short");
    assert_fails(hx_model_files_open_memory(part.data, part.size, &files), HEARTH_UNSUPPORTED, "split");
    assert_fails(hx_model_files_open_memory(other.data, other.size, &files), HEARTH_UNSUPPORTED, "folder");
    assert_fails(hx_model_files_open_memory(NULL, 0, &files), HEARTH_DAMAGED, "empty");
    hx_buffer_free(&whole);
    hx_buffer_free(&part);
    hx_buffer_free(&other);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(content_decides_the_format),
        cmocka_unit_test(a_folder_must_hold_one_gguf_model),
        cmocka_unit_test(any_part_names_a_split_gguf),
        cmocka_unit_test(a_replaced_file_changes_the_fingerprint),
        cmocka_unit_test(shards_are_found_by_the_index_or_by_their_names),
        cmocka_unit_test(an_index_cannot_lead_out_of_the_folder),
        cmocka_unit_test(the_links_of_the_hub_cache_load),
        cmocka_unit_test(the_json_files_must_be_sound),
        cmocka_unit_test(a_foreign_file_is_named_for_what_it_is),
        cmocka_unit_test(a_folder_without_weights_says_what_it_holds),
        cmocka_unit_test(a_pipe_is_refused_wherever_it_stands),
        cmocka_unit_test(memory_holds_one_whole_gguf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
