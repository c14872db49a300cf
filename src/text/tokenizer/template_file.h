#ifndef HX_TEXT_TEMPLATE_FILE_H
#define HX_TEXT_TEMPLATE_FILE_H

#include "base/error.h"

/* Reads a chat template, without its byte-order mark, for hx_free. A file that is not text fails with `not_text`. */
hearth_error *hx_template_file_read(const char *path, hearth_status not_text, char **text);

#endif
