#include "cli/image_file.h"

#include "base/os/file.h"
#include "cli/input.h"
#include "images/picture.h"

enum { MOST_FILE_BYTES = 1 << 30 };

static hearth_error *read_image(const char *path, hearth_image *image) {
    hx_arena arena = {0};
    hx_buffer content = {0};
    hx_string file = {0};
    size_t limit = hx_path_kind_of(path) == HX_PATH_FILE ? MOST_FILE_BYTES : HX_MOST_INPUT_BYTES;
    hearth_error *error =
        hx_names_stdin(path) ? hx_read_stdin_bytes(&arena, &file) : hx_file_read(path, limit, &content);
    if (!file.data)
        file = (hx_string){hx_buffer_text(&content), content.size};
    if (!error)
        error = hx_error_context(hx_picture_decode(file, image), "%s", hx_input_name(path));
    hx_buffer_free(&content);
    hx_arena_free(&arena);
    return hx_error_as(error, HEARTH_INVALID_INPUT);
}

hearth_error *hx_classify_image_file(hearth_model *model, const char *path, const hearth_options *options,
                                     hearth_rows **results) {
    hearth_image image = {0};
    HX_TRY(read_image(path, &image));
    hearth_error *error = hearth_classify_images(model, &image, 1, options, results);
    hx_picture_free(&image);
    if (error || !(*results)->errors[0])
        return error;
    error = hx_error((*results)->statuses[0], "%s: %s", hx_input_name(path), (*results)->errors[0]);
    hearth_free(*results);
    return error;
}
