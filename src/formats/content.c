#include "formats/content.h"

#include <inttypes.h>
#include <string.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "base/os/file.h"

hearth_error *hx_read_file_start(const char *path, hx_file_start *start) {
    start->size = 0;
    hx_path_kind kind = hx_path_kind_of(path);
    if (kind == HX_PATH_FOLDER || kind == HX_PATH_OTHER)
        return hx_error(HEARTH_DAMAGED, "%s is %s; a model's files must be regular files", path,
                        kind == HX_PATH_FOLDER ? "a folder" : "a pipe or a device");
    return hx_file_read_start(path, start->bytes, sizeof start->bytes, &start->size);
}

/* Protobuf: field 1 is a small IR version, and one of the next fields of a ModelProto follows. */
static bool is_onnx(hx_string start) {
    static const char next_tags[] = {0x12, 0x1A, 0x22, 0x28, 0x32, 0x3A, 0x42};
    return start.size >= 3 && start.data[0] == 0x08 && start.data[1] > 0 && start.data[1] < 32 &&
           memchr(next_tags, start.data[2], sizeof next_tags);
}

hx_content hx_content_of(hx_string start) {
    if (hx_string_starts_with(start, "GGUF"))
        return HX_CONTENT_GGUF;
    hx_cursor cursor = hx_cursor_over(start.data, start.size);
    bool is_safetensors = hx_cursor_u64(&cursor) <= HX_LARGEST_SAFETENSORS_HEADER && hx_cursor_u8(&cursor) == '{';
    return is_safetensors ? HX_CONTENT_SAFETENSORS : is_onnx(start) ? HX_CONTENT_ONNX : HX_CONTENT_OTHER;
}

static hx_string as_text(hx_string start) {
    if (hx_string_starts_with(start, "\xEF\xBB\xBF"))
        start = (hx_string){start.data + 3, start.size - 3};
    return hx_string_trim(start);
}

static bool is_pickle(hx_string start) {
    if (hx_string_starts_with(start, "PK\x03\x04"))
        return hx_string_find(start, hx_string_of("data.pkl")) != SIZE_MAX;
    return start.size >= 2 && (uint8_t)start.data[0] == 0x80 && start.data[1] >= 2 && start.data[1] <= 5;
}

static bool is_web_page(hx_string start) {
    static const char *const openings[] = {"<!doctype", "<html", "<head", "<?xml", "<!--"};
    hx_string text = as_text(start);
    for (size_t i = 0; i < HX_COUNT(openings); i++) {
        hx_string opening = hx_string_of(openings[i]);
        if (hx_string_equal_any_case((hx_string){text.data, HX_MIN(text.size, opening.size)}, opening))
            return true;
    }
    return false;
}

static bool is_blank(hx_string start) {
    static const char zeros[64] = {0};
    return start.size >= sizeof zeros && memcmp(start.data, zeros, sizeof zeros) == 0;
}

hearth_error *hx_explain_foreign(hx_string start) {
    static const char archive[] = "a compressed archive; unpack it and open what is inside";
    static const char legacy[] = "in a GGML format from before GGUF; download the model's GGUF form";
    static const struct {
        const char *magic;
        hearth_status status;
        const char *what;
    } kinds[] = {
        {"version https://git-lfs", HEARTH_DAMAGED,
         "a Git LFS pointer, not the content; run `git lfs pull` in its repository"},
        {"PK\x03\x04", HEARTH_DAMAGED, archive},
        {"\x1F\x8B", HEARTH_DAMAGED, archive},
        {"lmgg", HEARTH_UNSUPPORTED, legacy},
        {"fmgg", HEARTH_UNSUPPORTED, legacy},
        {"tjgg", HEARTH_UNSUPPORTED, legacy},
        {"\x89HDF", HEARTH_UNSUPPORTED, "a Keras or TensorFlow model; use the model's safetensors or GGUF form"},
    };
    start.size = HX_MIN(start.size, HX_FILE_START_SIZE);
    if (start.size == 0)
        return hx_error(HEARTH_DAMAGED, "the file is empty; download it again");
    if (is_blank(start))
        return hx_error(HEARTH_DAMAGED,
                        "the file starts with zeros, as an unfinished download does; download it again");
    if (is_web_page(start))
        return hx_error(HEARTH_DAMAGED,
                        "the file is an HTML page, saved in place of the download; use the direct link");
    if (is_pickle(start))
        return hx_error(HEARTH_UNSUPPORTED, "the file is " HX_NO_PICKLES);
    for (size_t i = 0; i < HX_COUNT(kinds); i++)
        if (hx_string_starts_with(as_text(start), kinds[i].magic))
            return hx_error(kinds[i].status, "the file is %s", kinds[i].what);
    return NULL;
}

hearth_error *hx_refuse_content(hx_string start, const char *wanted) {
    HX_TRY(hx_explain_foreign(start));
    if (hx_string_starts_with(as_text(start), "{"))
        return hx_error(HEARTH_DAMAGED, "the file holds JSON, and is not %s; if it is part of a model, open its folder",
                        wanted);
    hx_cursor cursor = hx_cursor_over(start.data, start.size);
    if (hx_cursor_u64(&cursor) > HX_LARGEST_SAFETENSORS_HEADER && hx_cursor_u8(&cursor) == '{' &&
        hx_cursor_u8(&cursor) == '"')
        return hx_error(HEARTH_DAMAGED, "the file claims a safetensors header of over 100 MB" HX_GET_IT_AGAIN);
    return hx_error(HEARTH_DAMAGED, "the file is not %s; check the path, or download it again", wanted);
}

hearth_error *hx_cut_file_error(uint64_t expected, bool is_exact, size_t actual) {
    return hx_error(HEARTH_DAMAGED,
                    "the file is cut short: it should have %s%" PRIu64 " bytes but has %zu; download it again",
                    is_exact ? "" : "at least ", expected, actual);
}
