/* HTTP through libcurl. Redirects are followed here, so that the token goes to its own host only. */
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
    bool timed_out;
} hx_http_result;

/* JSON to send, and who takes the answer. */
typedef struct hx_http_post {
    const char *url; /* at home */
    hx_string body;
    /* Takes the body of an answer of any status as it comes. */
    hearth_error *(*receive)(long status, hx_string data, void *user);
    hearth_error *(*tick)(void *user); /* in place of the settings' */
    void *user;
} hx_http_post;

hearth_error *hx_http_create(const hx_http_settings *settings, hx_http **http);
/* Any status is a success here; only the bodies of 200 and 206 reach the sink. */
hearth_error *hx_http_get(hx_http *http, const char *url, hx_http_sink *sink, hx_http_result *result);
/* The body is for home alone: no redirect is followed, and no proxy used that could read it. A client that posts
 * does nothing else. */
hearth_error *hx_http_send(hx_http *http, const hx_http_post *post, hx_http_result *result);
/* The wait that the last answer's Retry-After asks for, as seconds or a date. False if there is none. */
bool hx_http_retry_after(const hx_http *http, double *seconds);
/* Of the last answer, by its name in lower case; empty if absent. It lasts until the next request. */
hx_string hx_http_header(const hx_http *http, const char *name);
/* The whole address that the last answer gives as its next page, in place of `url`'s content; empty if none. */
hearth_error *hx_http_next_page(hx_http *http, hx_buffer *url);
/* "host:port" of the last request, which unlike its address is safe to show. */
const char *hx_http_host(const hx_http *http);
void hx_http_free(hx_http *http);

#endif
