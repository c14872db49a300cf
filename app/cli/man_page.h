/* The man page, made from the tables of commands and options. */
#ifndef HX_CLI_MAN_PAGE_H
#define HX_CLI_MAN_PAGE_H

#include "base/text.h"

void hx_append_man_page(hx_buffer *page);

#endif
