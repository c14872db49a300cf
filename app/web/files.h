/* The chat page's files, which embed.cmake builds into the command. */
#ifndef HX_WEB_FILES_H
#define HX_WEB_FILES_H

#include <stddef.h>

typedef struct hx_web_file {
    const char *name;
    const void *data;
    size_t size;
} hx_web_file;

/* Ends in a row without a name. */
extern const hx_web_file hx_web_files[];

#endif
