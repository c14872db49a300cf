/* What the POSIX files share. */
#ifndef HX_BASE_OS_POSIX_H
#define HX_BASE_OS_POSIX_H

#include <sys/stat.h>

#include "base/os/file.h"

/* "cannot ACTION SUBJECT: REASON", for an errno value. */
HX_NEVER_NULL hearth_error *hx_system_error(int code, const char *action, const char *subject);
hx_file_identity hx_identity_from(const struct stat *status);

#endif
