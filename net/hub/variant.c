#include "hub/variant.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "words.h"

enum { MAX_CHOICES_SHOWN = 40 };

#define SAFETENSORS_TAG "safetensors"

/* ONNX files have no tags, and are ranked as these. */
#define GENAI_FAST_INT4 "cpu int4 acc-level-4"
#define GENAI_INT4 "cpu int4"
#define MAIN_ONNX "main onnx"

/* Tags in order of preference. One that ends in a star stands for all that begin so. */
static const char *const preferred[] = {"Q4_K_M", "Q4_0", GENAI_FAST_INT4, GENAI_INT4, "Q8_0", SAFETENSORS_TAG,
                                        "BF16",   "F16",  "FP16",          "F32",      "FP32", MAIN_ONNX,
                                        "Q4*",    "Q5*",  "Q6*",           "*"};

static bool ends_with(const char *text, const char *suffix) {
    return hx_string_ends_with(hx_string_of(text), suffix);
}

static const hx_hub_file *file_in(hx_hub *hub, const hx_hub_snapshot *snapshot, const char *folder, const char *name) {
    return hx_hub_find_file(&snapshot->files, hx_hub_text(hub, "%s%s", folder, name));
}

static const char *folder_of(hx_hub *hub, hx_string path) {
    while (path.size && path.data[path.size - 1] != '/')
        path.size--;
    return hx_hub_text(hub, "%.*s", (int)path.size, path.data);
}

/* ---- The names of GGUF files ---- */

bool hx_hub_parse_split(const char *path, hx_string *stem, unsigned *number, unsigned *count) {
    size_t size = strlen(path), tail_size = strlen("-00001-of-00002.gguf");
    if (size < tail_size || !ends_with(path, ".gguf"))
        return false;
    const char *tail = path + size - tail_size;
    uint64_t first, second;
    if (tail[0] != '-' || strncmp(tail + 6, "-of-", 4) != 0 || !hx_parse_uint((hx_string){tail + 1, 5}, &first) ||
        !hx_parse_uint((hx_string){tail + 10, 5}, &second) || !first || first > second)
        return false;
    *stem = (hx_string){path, size - tail_size};
    *number = (unsigned)first;
    *count = (unsigned)second;
    return true;
}

const char *hx_hub_split_path(hx_hub *hub, hx_string stem, unsigned number, unsigned count) {
    return hx_hub_text(hub, "%.*s-%05u-of-%05u.gguf", (int)stem.size, stem.data, number, count);
}

/* The path without its suffix and part number. `number` is 1 for a file that is not split. */
static hx_string gguf_stem(const char *path, unsigned *number) {
    hx_string stem = {path, strlen(path) - strlen(".gguf")};
    unsigned count;
    *number = 1;
    hx_hub_parse_split(path, &stem, number, &count);
    return stem;
}

static bool starts_word(hx_string text, size_t at) {
    return at == 0 || strchr("-._/ ", text.data[at - 1]);
}

static bool begins_with_type(hx_string text) {
    static const char *const families[] = {"Q", "IQ", "TQ", "BF", "FP", "F", "MXFP", "NVFP"};
    for (size_t i = 0; i < HX_COUNT(families); i++) {
        hx_string rest = text;
        if (hx_net_drop_prefix(&rest, families[i]) && rest.size && hx_net_is_digit(rest.data[0]))
            return true;
    }
    return false;
}

/* The last word that names a weight type. "UD-" marks a different mix of types, and so belongs to the tag. */
static hx_string tag_of(hx_string stem) {
    hx_string tag = {stem.data, 0};
    for (size_t at = 0; at < stem.size; at++) {
        hx_string rest = hx_net_skip(stem, at);
        hx_net_drop_prefix(&rest, "UD-");
        if (!starts_word(stem, at) || !begins_with_type(rest))
            continue;
        size_t end = stem.size - rest.size;
        while (end < stem.size && !strchr("-./ ", stem.data[end]))
            end++;
        tag = (hx_string){stem.data + at, end - at};
        at = end;
    }
    return tag;
}

static bool has_word(hx_string text, const char *word) {
    for (size_t at = 0; at < text.size; at++)
        if (starts_word(text, at) && hx_net_begins(hx_net_skip(text, at), word))
            return true;
    return false;
}

/* A vision projector, a draft head or calibration data. Whole models have "MTP" and "imatrix" in their names too. */
static bool is_sidecar(const char *path, hx_string tag) {
    hx_string name = hx_string_of(hx_path_name(path));
    return has_word(name, "mmproj") || hx_net_begins(name, "mtp-") || hx_net_begins(hx_string_of(path), "mtp/") ||
           (!tag.size && has_word(name, "imatrix"));
}

/* ---- Variants ---- */

static int rank_of(hx_string tag) {
    int rank = 0;
    for (;; rank++) {
        hx_string pattern = hx_string_of(preferred[rank]), start = tag;
        if (hx_string_ends_with(pattern, "*")) {
            pattern.size--;
            start.size = HX_MIN(start.size, pattern.size);
        }
        if (hx_string_equal_any_case(start, pattern))
            return rank;
    }
}

static hx_hub_variant make_variant(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file,
                                   hx_hub_kind kind) {
    hx_hub_variant variant = {
        snapshot, file, folder_of(hub, hx_string_of(file->path)), kind, hx_string_of(""), HX_COUNT(preferred)};
    if (kind == HX_HUB_SAFETENSORS)
        variant.rank = rank_of(hx_string_of(SAFETENSORS_TAG));
    return variant;
}

bool hx_hub_is_genai(hx_hub *hub, const hx_hub_variant *variant) {
    return variant->kind == HX_HUB_ONNX && file_in(hub, variant->snapshot, variant->folder, "genai_config.json");
}

static bool is_for_accelerator(hx_string path) {
    static const char *const words[] = {"cuda", "gpu", "webgpu", "directml", "dml", "npu", "qnn"};
    for (size_t i = 0; i < HX_COUNT(words); i++)
        if (has_word(path, words[i]))
            return true;
    return false;
}

static int rank_of_onnx(hx_hub *hub, const hx_hub_variant *variant) {
    hx_string path = hx_string_of(variant->file->path);
    bool is_genai = hx_hub_is_genai(hub, variant);
    if (is_for_accelerator(path) || (!is_genai && strcmp(hx_path_name(path.data), "model.onnx") != 0))
        return HX_COUNT(preferred);
    if (!is_genai || !has_word(path, "int4"))
        return rank_of(hx_string_of(MAIN_ONNX));
    return rank_of(hx_string_of(has_word(path, "acc-level-4") ? GENAI_FAST_INT4 : GENAI_INT4));
}

bool hx_hub_is_ranked(const hx_hub_variant *variant) {
    return variant->rank < (int)HX_COUNT(preferred);
}

bool hx_hub_is_in_module(const char *path) {
    return path[0] >= '1' && path[0] <= '9' && path[1] == '_' && path[2] >= 'A' && path[2] <= 'Z' && strchr(path, '/');
}

/* A single file wins over an index, as in transformers: converters leave stale indexes behind. */
static bool leads_safetensors(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file) {
    const char *name = hx_path_name(file->path);
    if (strcmp(name, "model.safetensors") != 0 && strcmp(name, HX_HUB_INDEX) != 0)
        return false;
    const char *folder = folder_of(hub, hx_string_of(file->path));
    const hx_hub_file *single = file_in(hub, snapshot, folder, "model.safetensors");
    return (!single || single == file) && !hx_hub_lacks(hub, snapshot, hx_hub_text(hub, "%sconfig.json", folder));
}

/* False unless the file identifies a variant. */
static bool classify(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file, hx_hub_variant *variant) {
    if (ends_with(file->path, ".gguf")) {
        unsigned number;
        *variant = make_variant(hub, snapshot, file, HX_HUB_GGUF);
        variant->tag = tag_of(gguf_stem(file->path, &number));
        variant->rank = rank_of(variant->tag);
        return number == 1 && !is_sidecar(file->path, variant->tag);
    }
    if (ends_with(file->path, ".onnx")) {
        *variant = make_variant(hub, snapshot, file, HX_HUB_ONNX);
        variant->rank = rank_of_onnx(hub, variant);
        return true;
    }
    if (hx_hub_is_in_module(file->path) || !leads_safetensors(hub, snapshot, file))
        return false;
    *variant = make_variant(hub, snapshot, file, HX_HUB_SAFETENSORS);
    if (!variant->folder[0])
        variant->tag = hx_string_of(SAFETENSORS_TAG);
    return true;
}

static int compare_variants(const void *a, const void *b) {
    const hx_hub_variant *x = a, *y = b;
    if (x->rank != y->rank)
        return x->rank - y->rank;
    bool x_is_nested = x->folder[0], y_is_nested = y->folder[0];
    return x_is_nested != y_is_nested ? x_is_nested - y_is_nested : strcmp(x->file->path, y->file->path);
}

hx_hub_variants hx_hub_all_variants(hx_hub *hub, const hx_hub_snapshot *snapshot) {
    hx_hub_variants all = {hx_hub_array(hub, snapshot->files.count, sizeof *all.items), 0};
    if (!all.items)
        return all;
    for (size_t i = 0; i < snapshot->files.count; i++)
        all.count += classify(hub, snapshot, &snapshot->files.items[i], &all.items[all.count]);
    qsort(all.items, all.count, sizeof *all.items, compare_variants);
    return all;
}

const hx_hub_file *hx_hub_tokenizer_in(hx_hub *hub, const hx_hub_snapshot *snapshot, const char *folder) {
    static const char *const names[] = {"tokenizer.json",          "tokenizer.model", "spiece.model",
                                        "sentencepiece.bpe.model", "vocab.json",      "vocab.txt"};
    const hx_hub_file *file = NULL;
    for (size_t i = 0; i < HX_COUNT(names) && !file; i++)
        file = file_in(hub, snapshot, folder, names[i]);
    return file;
}

const char *hx_hub_outer_folder(hx_hub *hub, const hx_hub_variant *variant) {
    if (variant->kind != HX_HUB_ONNX || !variant->folder[0])
        return variant->folder;
    return folder_of(hub, (hx_string){variant->folder, strlen(variant->folder) - 1});
}

const char *hx_hub_tokenizer_folder(hx_hub *hub, const hx_hub_variant *variant) {
    return hx_hub_tokenizer_in(hub, variant->snapshot, variant->folder) ? variant->folder
                                                                        : hx_hub_outer_folder(hub, variant);
}

/* ---- Choices ---- */

static hx_hub_variants only(hx_hub *hub, hx_hub_variant variant) {
    hx_hub_variant *copy = hx_hub_array(hub, 1, sizeof *copy);
    if (copy)
        *copy = variant;
    return (hx_hub_variants){copy, copy != NULL};
}

/* Any part of split weights stands for all of them. */
static hx_hub_variants match_file(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file) {
    hx_hub_variant variant;
    hx_string stem;
    unsigned number, count;
    const hx_hub_file *first = NULL;
    if (hx_hub_parse_split(file->path, &stem, &number, &count))
        first = hx_hub_find_file(&snapshot->files, hx_hub_split_path(hub, stem, 1, count));
    else if (ends_with(file->path, ".safetensors") && strstr(hx_path_name(file->path), "-of-"))
        first = file_in(hub, snapshot, folder_of(hub, hx_string_of(file->path)), HX_HUB_INDEX);
    if (classify(hub, snapshot, first ? first : file, &variant))
        return only(hub, variant);
    hx_hub_kind kind = ends_with(file->path, ".gguf")          ? HX_HUB_GGUF
                       : ends_with(file->path, ".safetensors") ? HX_HUB_SAFETENSORS
                                                               : HX_HUB_OTHER;
    return only(hub, make_variant(hub, snapshot, first ? first : file, kind));
}

static bool has_tag(const hx_hub_variant *variant, const char *choice) {
    return hx_string_equal_any_case(variant->tag, hx_string_of(choice));
}

static bool is_in_folder(const hx_hub_variant *variant, const char *choice) {
    size_t size = strlen(choice);
    return strncmp(variant->folder, choice, size) == 0 && variant->folder[size] == '/';
}

/* Such as "13b-Q4_0" to tell two models of one type apart, or "Q4_K_XL" for "UD-Q4_K_XL". */
static bool has_name_ending(const hx_hub_variant *variant, const char *choice) {
    if (variant->kind != HX_HUB_GGUF)
        return false;
    unsigned number;
    hx_string stem = gguf_stem(variant->file->path, &number), ending = hx_string_of(choice);
    if (ending.size > stem.size)
        return false;
    size_t at = stem.size - ending.size;
    return starts_word(stem, at) && (at == 0 || stem.data[at - 1] != '_') &&
           hx_string_equal_any_case(hx_net_skip(stem, at), ending);
}

/* Leaves the variants alone when none fits. */
static hx_hub_variants keep(hx_hub_variants all, bool (*fits)(const hx_hub_variant *, const char *),
                            const char *choice) {
    hx_hub_variants kept = {all.items, 0};
    for (size_t i = 0; i < all.count; i++)
        if (fits(&all.items[i], choice))
            kept.items[kept.count++] = all.items[i];
    return kept;
}

hx_hub_variants hx_hub_match(hx_hub *hub, const hx_hub_snapshot *snapshot, const char *choice) {
    const hx_hub_file *file = choice ? hx_hub_find_file(&snapshot->files, choice) : NULL;
    if (file)
        return match_file(hub, snapshot, file);
    hx_hub_variants all = hx_hub_all_variants(hub, snapshot);
    if (!choice)
        return all;
    hx_hub_variants matches = keep(all, has_tag, choice);
    if (!matches.count)
        matches = keep(all, is_in_folder, choice);
    /* Among some files only, a loose match may hide the exact one. */
    return matches.count || !snapshot->exhaustive ? matches : keep(all, has_name_ending, choice);
}

hx_hub_variants hx_hub_match_tokenizer(hx_hub *hub, const hx_hub_snapshot *snapshot, const char *choice) {
    hx_hub_variants matches = hx_hub_match(hub, snapshot, choice);
    const hx_hub_file *file = NULL;
    if (!choice || !matches.count)
        file = hx_hub_tokenizer_in(hub, snapshot, choice ? hx_hub_text(hub, "%s/", choice) : "");
    if (!file && matches.count && matches.items[0].kind != HX_HUB_GGUF) {
        file = hx_hub_tokenizer_in(hub, snapshot, hx_hub_tokenizer_folder(hub, &matches.items[0]));
        matches.count = 0;
    }
    return file ? only(hub, make_variant(hub, snapshot, file, HX_HUB_TOKENIZER)) : matches;
}

hearth_error *hx_hub_pick(hx_hub *hub, hx_hub_variants matches, const char *choice, hx_hub_variant *variant) {
    *variant = (hx_hub_variant){0};
    if (choice && matches.count > 1 && matches.items[0].rank == matches.items[1].rank)
        return hx_error(HEARTH_INVALID_INPUT, "\"%s\" fits several variants of %s; choose one of: %s", choice,
                        matches.items[0].snapshot->repo, hx_hub_list_choices(hub, matches));
    if (matches.count)
        *variant = matches.items[0];
    return NULL;
}

const char *hx_hub_choice_of(hx_hub *hub, const hx_hub_variant *variant) {
    if (!variant->tag.size)
        return variant->file->path;
    const char *tag = hx_hub_text(hub, "%.*s", (int)variant->tag.size, variant->tag.data);
    hx_hub_variants matches = hx_hub_match(hub, variant->snapshot, tag);
    return matches.count == 1 && matches.items[0].file == variant->file ? tag : variant->file->path;
}

const char *hx_hub_list_choices(hx_hub *hub, hx_hub_variants variants) {
    hx_buffer text = {0};
    for (size_t i = 0; i < HX_MIN(variants.count, MAX_CHOICES_SHOWN); i++)
        hx_buffer_format(&text, "%s%s", i ? ", " : "", hx_hub_choice_of(hub, &variants.items[i]));
    if (variants.count > MAX_CHOICES_SHOWN)
        hx_buffer_format(&text, " and %zu more", variants.count - MAX_CHOICES_SHOWN);
    return hx_hub_take(hub, &text);
}
