/* What the decoders of each format share. */
#ifndef HX_IMAGES_DECODERS_H
#define HX_IMAGES_DECODERS_H

#include "base/error.h"
#include "base/text.h"

/* An image as it is stored, with its rows packed. */
typedef struct hx_picture {
    uint8_t *pixels; /* for hx_free, after a failure too */
    size_t width, height, channels;
    unsigned orientation; /* as EXIF numbers them; 0 if the file does not say */
} hx_picture;

/* Each fills a zeroed picture. */
hearth_error *hx_decode_jpeg(hx_string file, hx_picture *picture);
hearth_error *hx_decode_png(hx_string file, hx_picture *picture);

/* Refuses a size that only a damaged or hostile file would have. */
hearth_error *hx_picture_allocate(hx_picture *picture, size_t width, size_t height, size_t channels);
HX_NEVER_NULL hearth_error *hx_refuse_picture(const char *format, const char *reason);
/* From EXIF data that begin with their TIFF header. 0 if they do not say, or are damaged. */
unsigned hx_exif_orientation(const uint8_t *data, size_t size);

#endif
