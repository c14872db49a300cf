#include <stdio.h>
#include <string.h>
#ifndef _WIN32
#include <sys/resource.h>
#endif

#include "base/memory.h"
#include "base/os/file.h"
#include "support/scratch.h"
#include "support/system.h"
#include "support/test.h"
#include "support/tiny_model.h"

static const int32_t tokens[] = {5, 200, 17};
static hx_arena arena;
static hx_buffer notices;

/* A file that has only just changed is not cached. */
static const char *settled(const char *path) {
    pause_for(40);
    return path;
}

static float *logits_of(const char *path, const char *cache, const char *options_json) {
    hearth_options *options = options_with_notices(options_json, &notices);
    hearth_model *model;
    hx_buffer_cut(&notices, 0);
    assert_ok(hearth_options_set(options, "pack_cache", cache));
    assert_ok(hearth_model_open(path, options, &model));
    float *logits = all_logits(model, tokens, HX_COUNT(tokens));
    hearth_model_free(model);
    hearth_options_free(options);
    return logits;
}

static void assert_right_with_cache(const char *path, const char *cache, const char *options) {
    float *expected = logits_of(path, NULL, options), *actual = logits_of(path, cache, options);
    assert_memory_equal(actual, expected, HX_COUNT(tokens) * TINY_VOCABULARY * sizeof *actual);
    hx_free(expected);
    hx_free(actual);
}

/* Returns the path of the first. */
static const char *assert_files(const char *folder, size_t expected) {
    const char **names;
    size_t count;
    assert_ok(hx_folder_list(&arena, folder, &names, &count));
    assert_int_equal(count, expected);
    return count ? hx_path_join(&arena, folder, names[0]) : NULL;
}

static hx_file_identity identity_of(const char *path) {
    hx_file_identity identity;
    assert_ok(hx_file_identify(path, &identity));
    return identity;
}

TEST(a_pack_is_written_once_for_each_form_of_the_weights) {
    const char *path = settled(tiny_file((tiny_spec){.type = HX_F16})),
               *cache = scratch_path(scratch_folder(), "packs");
    assert_right_with_cache(path, cache, "{}");
    const char *pack = assert_files(cache, 1);
    uint64_t inode = identity_of(pack).inode;
    assert_right_with_cache(path, cache, "{\"kernels\": \"c\", \"threads\": 3}");
    assert_int_equal(identity_of(assert_files(cache, 1)).inode, inode);
    assert_right_with_cache(path, cache, "{\"quantize\": \"Q8_0\"}");
    assert_right_with_cache(path, cache, "{\"quantize\": \"Q4_0\"}");
    assert_files(cache, 3);
    assert_int_equal(notices.size, 0);
}

TEST(a_model_rewritten_in_place_never_meets_its_old_pack) {
    const char *folder = scratch_folder(), *cache = scratch_folder();
    for (uint64_t seed = 0; seed < 6; seed++) {
        gguf_builder builder = tiny_builder((tiny_spec){HX_Q4_0, .seed = seed});
        const char *path = gguf_save(&builder, folder, "same-name.gguf");
        set_modified(path, 1000);
        assert_right_with_cache(seed < 2 ? settled(path) : path, cache, "{}");
    }
}

TEST(a_deleted_cut_or_overwritten_pack_is_made_anew) {
    const char *path = settled(tiny_file((tiny_spec){.type = HX_Q8_0})), *cache = scratch_folder();
    assert_right_with_cache(path, cache, "{}");
    const char *pack = assert_files(cache, 1);
    uint64_t size = identity_of(pack).size;

    assert_ok(hx_file_remove(pack));
    assert_right_with_cache(path, cache, "{}");
    resize_file(pack, size / 2);
    assert_right_with_cache(path, cache, "{}");
    FILE *file = open_file(pack, "r+b");
    assert_true(fseek(file, (long)size / 2, SEEK_SET) == 0 && fputs("damage in the middle", file) >= 0);
    fclose(file);
    assert_right_with_cache(path, cache, "{}");
    assert_int_equal(identity_of(assert_files(cache, 1)).size, size);
}

/* With a budget a pack is written while loading, and without one behind the first calls. */
static const char *const ways_to_write[] = {"{}", "{\"memory\": \"1GiB\"}"};

TEST(a_pack_written_either_way_serves_the_other) {
    const char *path = settled(tiny_file((tiny_spec){.type = HX_Q4_0}));
    for (size_t way = 0; way < 2; way++) {
        const char *cache = scratch_folder();
        assert_right_with_cache(path, cache, ways_to_write[way]);
        uint64_t inode = identity_of(assert_files(cache, 1)).inode;
        assert_right_with_cache(path, cache, ways_to_write[!way]);
        assert_int_equal(identity_of(assert_files(cache, 1)).inode, inode);
    }
}

TEST(a_cache_that_cannot_be_written_only_costs_speed) {
    const char *path = settled(tiny_file((tiny_spec){.type = HX_Q8_0}));
    for (size_t way = 0; way < 2; way++) {
        assert_right_with_cache(path, path, ways_to_write[way]);
        assert_non_null(strstr(hx_buffer_text(&notices), "cannot write the pack cache"));
#ifndef _WIN32 /* which has no limit on a file's size */
        const char *cache = scratch_folder();
        struct rlimit before;
        getrlimit(RLIMIT_FSIZE, &before);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){20000, before.rlim_max});
        float *logits = logits_of(path, cache, ways_to_write[way]);
        setrlimit(RLIMIT_FSIZE, &before);
        assert_non_null(strstr(hx_buffer_text(&notices), "cannot write the pack cache"));
        assert_files(cache, 0);
        float *expected = logits_of(path, NULL, "{}");
        assert_memory_equal(logits, expected, TINY_VOCABULARY * sizeof *logits);
        hx_free(logits);
        hx_free(expected);
#endif
    }
}

/* The files are sparse, and take no room. */
TEST(the_least_recently_used_packs_make_room_and_other_files_stay) {
    const char *cache = scratch_folder(), *names[] = {"notes.pack", "000000000000000a.pack", "000000000000000b.pack"};
    const char *paths[HX_COUNT(names)];
    for (size_t i = 0; i < HX_COUNT(names); i++) {
        paths[i] = scratch_text(cache, names[i], "");
        resize_file(settled(paths[i]), (uint64_t)9 << 30);
    }
    hx_file_touch(settled(paths[1]));
    assert_right_with_cache(settled(tiny_file((tiny_spec){.type = HX_Q8_0})), cache, "{}");
    assert_files(cache, 3);
    assert_int_equal(hx_path_kind_of(paths[2]), HX_PATH_MISSING);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pack_is_written_once_for_each_form_of_the_weights),
        cmocka_unit_test(a_model_rewritten_in_place_never_meets_its_old_pack),
        cmocka_unit_test(a_deleted_cut_or_overwritten_pack_is_made_anew),
        cmocka_unit_test(a_pack_written_either_way_serves_the_other),
        cmocka_unit_test(a_cache_that_cannot_be_written_only_costs_speed),
        cmocka_unit_test(the_least_recently_used_packs_make_room_and_other_files_stay),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    hx_arena_free(&arena);
    hx_buffer_free(&notices);
    return failures;
}
