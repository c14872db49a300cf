#include "images/picture.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "images/decoders.h"

/* Above the 200 million of the largest cameras. */
enum { MOST_PIXELS = 1 << 28 };
enum { ORIENTATION_TAG = 0x112, SHORT_TYPE = 3, UPRIGHT = 1, FIRST_TRANSPOSED = 5, LAST_ORIENTATION = 8 };

hearth_error *hx_picture_allocate(hx_picture *picture, size_t width, size_t height, size_t channels) {
    if ((uint64_t)width * height > MOST_PIXELS)
        return hx_error(HEARTH_INVALID_INPUT, "the image is %zu x %zu, over the limit of %d million pixels; shrink it",
                        width, height, MOST_PIXELS / 1000000);
    *picture = (hx_picture){hx_alloc(width * height, channels), width, height, channels, picture->orientation};
    return picture->pixels ? NULL : hx_no_memory();
}

hearth_error *hx_refuse_picture(const char *format, const char *reason) {
    return hx_error(HEARTH_INVALID_INPUT, "the %s file cannot be decoded (%s); copy or save it again", format, reason);
}

/* ---- Orientation ---- */

static uint32_t read_number(hx_cursor *cursor, size_t size, bool is_big_endian) {
    uint32_t number = 0;
    for (size_t i = 0; i < size; i++)
        number |= (uint32_t)hx_cursor_u8(cursor) << 8 * (is_big_endian ? size - 1 - i : i);
    return number;
}

unsigned hx_exif_orientation(const uint8_t *data, size_t size) {
    hx_cursor header = hx_cursor_over(data, size), entries = header;
    bool is_big_endian = (hx_cursor_u32(&header) & 0xFF) == 'M';
    hx_cursor_take(&entries, read_number(&header, 4, is_big_endian), 1);
    for (uint32_t left = read_number(&entries, 2, is_big_endian); left && !entries.failed; left--) {
        uint32_t tag = read_number(&entries, 2, is_big_endian), type = read_number(&entries, 2, is_big_endian);
        hx_cursor_take(&entries, 4, 1); /* the count */
        uint32_t value = read_number(&entries, 4, is_big_endian);
        if (type == SHORT_TYPE)
            value = is_big_endian ? value >> 16 : value & 0xFFFF;
        if (tag == ORIENTATION_TAG)
            return value <= LAST_ORIENTATION && !entries.failed ? value : 0;
    }
    return 0;
}

/* Orientations 1 to 4 put the first stored pixel in each corner in turn, clockwise from the top left. So do 5 to 8,
 * which also swap rows with columns. */
static hearth_error *turn_upright(hx_picture *stored) {
    bool transposes = stored->orientation >= FIRST_TRANSPOSED;
    unsigned corner = (stored->orientation - UPRIGHT) % 4;
    bool from_right = corner == 1 || corner == 2, from_bottom = corner >= 2;
    hx_picture upright = {0};
    size_t channels = stored->channels;
    hearth_error *error = hx_picture_allocate(&upright, transposes ? stored->height : stored->width,
                                              transposes ? stored->width : stored->height, channels);
    if (!upright.pixels)
        return error;
    const uint8_t *from = stored->pixels;
    for (size_t row = 0; row < stored->height; row++)
        for (size_t column = 0; column < stored->width; column++, from += channels) {
            size_t x = transposes ? row : column, y = transposes ? column : row;
            x = from_right ? upright.width - 1 - x : x;
            y = from_bottom ? upright.height - 1 - y : y;
            memcpy(upright.pixels + (y * upright.width + x) * channels, from, channels);
        }
    hx_free(stored->pixels);
    *stored = upright;
    return NULL;
}

/* ---- Formats ---- */

static hearth_error *refuse_format(hx_string file) {
    static const struct {
        size_t offset;
        const char *mark, *name;
    } others[] = {{0, "GIF8", "GIF"},     {8, "WEBP", "WebP"}, {4, "ftyphei", "HEIC"}, {4, "ftypmif", "HEIF"},
                  {4, "ftypavi", "AVIF"}, {0, "II*", "TIFF"},  {0, "BM", "BMP"},       {0, "%PDF", "PDF"}};
    for (size_t i = 0; i < HX_COUNT(others); i++) {
        size_t offset = HX_MIN(others[i].offset, file.size);
        if (hx_string_starts_with((hx_string){file.data + offset, file.size - offset}, others[i].mark))
            return hx_error(HEARTH_INVALID_INPUT, "%s files are not supported; convert it to JPEG or PNG",
                            others[i].name);
    }
    return hx_error(HEARTH_INVALID_INPUT, "the file is %s; give a JPEG or PNG image", file.size ? "no image" : "empty");
}

hearth_error *hx_picture_decode(hx_string file, hearth_image *image) {
    hx_picture picture = {0};
    hearth_error *error = hx_string_starts_with(file, "\xFF\xD8\xFF") ? hx_decode_jpeg(file, &picture)
                          : hx_string_starts_with(file, "\x89PNG")    ? hx_decode_png(file, &picture)
                                                                      : refuse_format(file);
    if (!error && picture.orientation > UPRIGHT)
        error = turn_upright(&picture);
    *image = (hearth_image){picture.pixels, picture.width, picture.height, picture.channels, 0};
    if (error)
        hx_picture_free(image);
    return error;
}

void hx_picture_free(hearth_image *image) {
    hx_free((void *)image->pixels);
    *image = (hearth_image){0};
}
