#include "server/page.h"

#include <string.h>

#include "base/memory.h"
#include "web/files.h"

/* Nothing inline, nothing from elsewhere, and no string that the browser would parse as HTML. */
static const char policy[] = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                             "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                             "require-trusted-types-for 'script'; trusted-types 'none'";

static const char *type_of(const char *name) {
    static const char *const types[][2] = {
        {".css", "text/css; charset=utf-8"}, {".js", "text/javascript; charset=utf-8"}, {".svg", "image/svg+xml"}};
    for (size_t i = 0; i < HX_COUNT(types); i++)
        if (hx_string_ends_with(hx_string_of(name), types[i][0]))
            return types[i][1];
    return "text/html; charset=utf-8";
}

static hearth_error *send_file(hx_exchange *exchange, const char *name) {
    const hx_web_file *file = hx_web_files;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    if (!file->name)
        return hx_refuse(exchange, 404, NULL, "the chat page has no such file");
    hx_exchange_header(exchange, "Content-Security-Policy", policy);
    hx_exchange_header(exchange, "Referrer-Policy", "no-referrer");
    hx_exchange_header(exchange, "Cache-Control", "no-cache");
    return hx_exchange_reply(exchange, type_of(name), (hx_string){file->data, file->size});
}

hearth_error *hx_route_page(hx_exchange *exchange) {
    return send_file(exchange, "index.html");
}

hearth_error *hx_route_page_file(hx_exchange *exchange) {
    return send_file(exchange, exchange->path_rest);
}
