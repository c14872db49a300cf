/* Decodes JPEG and PNG files to upright pixels. */
#ifndef HX_IMAGES_PICTURE_H
#define HX_IMAGES_PICTURE_H

#include "base/text.h"

/* The content decides the format. A file that cannot be shown is HEARTH_INVALID_INPUT. */
hearth_error *hx_picture_decode(hx_string file, hearth_image *image);
/* Takes a zeroed image too. */
void hx_picture_free(hearth_image *image);

#endif
