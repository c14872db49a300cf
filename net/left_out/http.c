/* In place of http.c, in a build without the network. A request fails as it does offline, so the cache still serves and
 * a route still turns to the local model. */
#include "http.h"

#include "base/memory.h"

struct hx_http {
    char unused;
};

static hearth_error *refuse(hx_http_result *result) {
    *result = (hx_http_result){0};
    return hx_error(HEARTH_NETWORK, "the network was left out of this build of Hearth; use a model that is on this "
                                    "device, or a build with HEARTH_NET on");
}

hearth_error *hx_http_create(const hx_http_settings *settings, hx_http **http) {
    (void)settings;
    *http = hx_alloc(1, sizeof **http);
    return *http ? NULL : hx_no_memory();
}

hearth_error *hx_http_get(hx_http *http, const char *url, hx_http_sink *sink, hx_http_result *result) {
    (void)http, (void)url, (void)sink;
    return refuse(result);
}

hearth_error *hx_http_send(hx_http *http, const hx_http_post *post, hx_http_result *result) {
    (void)http, (void)post;
    return refuse(result);
}

bool hx_http_retry_after(const hx_http *http, double *seconds) {
    (void)http;
    *seconds = 0;
    return false;
}

hx_string hx_http_header(const hx_http *http, const char *name) {
    (void)http, (void)name;
    return hx_string_of("");
}

hearth_error *hx_http_next_page(hx_http *http, hx_buffer *url) {
    (void)http;
    hx_buffer_cut(url, 0);
    return NULL;
}

const char *hx_http_host(const hx_http *http) {
    (void)http;
    return "the server";
}

void hx_http_free(hx_http *http) {
    hx_free(http);
}
