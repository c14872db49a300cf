/* PNG, through libpng. Samples are taken as they are stored, with no gamma or colour profile applied. */
#include <png.h>

#include "base/cursor.h"
#include "images/decoders.h"

typedef struct decoder {
    png_structp png;
    png_infop info;
    hx_cursor file;
    hearth_error *error;
} decoder;

static void on_error(png_structp png, const char *reason) {
    ((decoder *)png_get_error_ptr(png))->error = hx_refuse_picture("PNG", reason);
    png_longjmp(png, 1);
}

static void on_warning(__attribute__((unused)) png_structp png, __attribute__((unused)) const char *message) {}

static void read_bytes(png_structp png, png_bytep bytes, size_t size) {
    const uint8_t *from = hx_cursor_take(png_get_io_ptr(png), size, 1);
    if (!from)
        png_error(png, "it is cut short");
    memcpy(bytes, from, size);
}

static hearth_error *read_image(png_structp png, png_infop info, hx_picture *picture) {
    /* libpng would unpack and keep these, up to 8 GB from a file of 8 MB. */
    static const png_byte unused[] = "zTXt\0iTXt\0iCCP";
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, unused, sizeof unused / sizeof "zTXt");
    png_read_info(png, info);
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_strip_alpha(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    HX_TRY(hx_picture_allocate(picture, png_get_image_width(png, info), png_get_image_height(png, info),
                               png_get_channels(png, info)));
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < picture->height; y++)
            png_read_row(png, picture->pixels + y * picture->width * picture->channels, NULL);
    png_read_end(png, info);
    png_uint_32 size;
    png_bytep exif;
    if (png_get_eXIf_1(png, info, &size, &exif))
        picture->orientation = hx_exif_orientation(exif, size);
    return NULL;
}

static hearth_error *read_or_escape(decoder *self, hx_picture *picture) {
    if (setjmp(png_jmpbuf(self->png)))
        return self->error;
    png_set_error_fn(self->png, self, on_error, on_warning);
    png_set_read_fn(self->png, &self->file, read_bytes);
    return read_image(self->png, self->info, picture);
}

hearth_error *hx_decode_png(hx_string file, hx_picture *picture) {
    decoder self = {.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL),
                    .file = hx_cursor_over(file.data, file.size)};
    self.info = png_create_info_struct(self.png);
    hearth_error *error = self.info ? read_or_escape(&self, picture) : hx_no_memory();
    png_destroy_read_struct(&self.png, &self.info, NULL);
    return error;
}
