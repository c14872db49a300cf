/* HTTP GET through libcurl. Redirects are followed here, so that the token goes to its own host only. */
#ifndef HX_NET_HTTP_H
#define HX_NET_HTTP_H

#include "base/text.h"

/* Keeps its connections open between requests. */
typedef struct hx_http hx_http;

/* Its texts are borrowed. */
typedef struct hx_http_settings {
    const char *home;  /* an address; only its scheme, host and port get the token */
    const char *token; /* may be NULL */
    double timeout;    /* seconds of silence after which a request fails */
    /* Runs several times a second during a request, which its error ends. */
    hearth_error *(*tick)(void *user);
    void *user;
} hx_http_settings;

/* Where a successful body goes. */
typedef struct hx_http_sink {
    uint64_t size; /* bytes held, which hx_http_get counts: it asks only for the rest */
    uint64_t end;  /* where to stop; 0 for the end of the body */
    hearth_error *(*write)(struct hx_http_sink *sink, const char *data, size_t size);
    /* Forgets what is held, because the server sends the body from its start. */
    hearth_error *(*restart)(struct hx_http_sink *sink);
} hx_http_sink;

typedef struct hx_http_result {
    long status;    /* of the last answer; 0 if none came */
    bool from_home; /* the last request went to the token's own host */
    bool transient; /* the connection failed, so another try may work */
} hx_http_result;

hearth_error *hx_http_create(const hx_http_settings *settings, hx_http **http);
/* Any status is a success here; only the bodies of 200 and 206 reach the sink. */
hearth_error *hx_http_get(hx_http *http, const char *url, hx_http_sink *sink, hx_http_result *result);
/* Of the last answer, by its name in lower case; empty if absent. It lasts until the next request. */
hx_string hx_http_header(const hx_http *http, const char *name);
/* The whole address that the last answer gives as its next page, in place of `url`'s content; empty if none. */
hearth_error *hx_http_next_page(hx_http *http, hx_buffer *url);
void hx_http_free(hx_http *http);

#endif
