/* The chat page: "/" and the files under "/web/". */
#ifndef HX_SERVER_PAGE_H
#define HX_SERVER_PAGE_H

#include "server/exchange.h"

hearth_error *hx_route_page(hx_exchange *exchange);
hearth_error *hx_route_page_file(hx_exchange *exchange);

#endif
