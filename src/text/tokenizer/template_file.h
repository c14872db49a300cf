#ifndef HX_TEXT_TEMPLATE_FILE_H
#define HX_TEXT_TEMPLATE_FILE_H

#include "base/error.h"

/* Reads a chat template for hx_free. A file that is too large or no text is HEARTH_DAMAGED. */
hearth_error *hx_template_file_read(const char *path, char **text);

#endif
