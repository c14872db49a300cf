/* In place of images/jpeg.c and images/png.c, in a build without them. */
#include "images/decoders.h"

static hearth_error *refuse(const char *format) {
    return hx_error(HEARTH_INVALID_INPUT,
                    "the %s decoder was left out of this build of Hearth; use a build with HEARTH_IMAGES on", format);
}

hearth_error *hx_decode_jpeg(hx_string file, hx_picture *picture) {
    (void)file, (void)picture;
    return refuse("JPEG");
}

hearth_error *hx_decode_png(hx_string file, hx_picture *picture) {
    (void)file, (void)picture;
    return refuse("PNG");
}
