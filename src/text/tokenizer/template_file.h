#ifndef HX_TEXT_TEMPLATE_FILE_H
#define HX_TEXT_TEMPLATE_FILE_H

#include "base/error.h"

/* Reads a chat template for hx_free. A file that cannot be read as text fails with `unreadable`. */
hearth_error *hx_template_file_read(const char *path, hearth_status unreadable, char **text);

#endif
