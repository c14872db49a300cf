/* Classifies the user's image files. */
#ifndef HX_CLI_IMAGE_FILE_H
#define HX_CLI_IMAGE_FILE_H

#include "hearth.h"

/* Gives one row, which did not fail. A `path` of "-" is stdin. Errors that are the file's fault name it. */
hearth_error *hx_classify_image_file(hearth_model *model, const char *path, const hearth_options *options,
                                     hearth_rows **results);

#endif
