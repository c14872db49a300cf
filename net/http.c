#include "http.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/os/machine.h"
#include "system.h"
#include "words.h"

enum { MAX_REDIRECTS = 10, MAX_HEADER_BYTES = 1 << 18, MAX_IGNORED_BYTES = 1 << 16, TICK_MS = 100 };

struct hx_http {
    hx_http_settings settings;
    CURLM *multi;
    CURL *easy;
    CURLU *url;            /* of the current request */
    hx_buffer origin;      /* its "scheme://host:port" */
    hx_buffer home_origin; /* the token's */
    hx_buffer headers;     /* of the current answer */
    char reason[CURL_ERROR_SIZE];

    hx_http_sink *sink;
    const hx_http_post *post; /* in place of a sink */
    hearth_error *error;      /* from a callback */
    double last_heard;
    size_t ignored; /* bytes of a body that is not for the sink */
    bool body_started;
    bool has_enough; /* the server sends more than the sink asked for */
};

static long status_of(const hx_http *http) {
    long status = 0;
    curl_easy_getinfo(http->easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

/* What follows the scheme. An address itself is never shown: it may hold a password or a signature. */
const char *hx_http_host(const hx_http *http) {
    const char *slashes = strstr(hx_buffer_text(&http->origin), "://");
    return slashes ? slashes + 3 : "the server";
}

/* ---- Addresses ---- */

static hearth_error *read_origin(CURLU *url, hx_buffer *origin) {
    char *scheme = NULL, *host = NULL, *port = NULL;
    hx_buffer_cut(origin, 0);
    if (curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) == CURLUE_OK)
        hx_buffer_format(origin, "%s://%s:%s", scheme, host, port);
    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    return hx_buffer_check(origin);
}

static bool has_scheme(const hx_buffer *origin, const char *scheme) {
    return hx_net_begins(hx_string_of(hx_buffer_text(origin)), scheme);
}

/* Moves to an address, which may be relative to the current one. It may not be less secure than home. */
static hearth_error *go_to(hx_http *http, hx_string address) {
    char *text = hx_strndup(address.data, address.size);
    if (!text)
        return hx_no_memory();
    CURLUcode code = curl_url_set(http->url, CURLUPART_URL, text, 0);
    hx_free(text);
    if (code == CURLUE_OUT_OF_MEMORY)
        return hx_no_memory();
    if (code == CURLUE_OK) {
        HX_TRY(read_origin(http->url, &http->origin));
        if (has_scheme(&http->origin, "https:") ||
            (has_scheme(&http->origin, "http:") && !has_scheme(&http->home_origin, "https:")))
            return NULL;
    }
    return hx_error(HEARTH_NETWORK, "the server points to an address that is malformed or insecure; try again later, "
                                    "or from another network");
}

/* ---- One request ---- */

hx_string hx_http_header(const hx_http *http, const char *name) {
    for (hx_string rest = hx_string_of(hx_buffer_text(&http->headers)); rest.size;) {
        hx_string line = hx_string_split(&rest, '\n');
        if (hx_string_equal_any_case(hx_string_split(&line, ':'), hx_string_of(name)))
            return hx_string_trim(line);
    }
    return hx_string_of("");
}

static size_t on_header(char *data, size_t one, size_t size, void *user) {
    (void)one;
    hx_http *http = user;
    http->last_heard = hx_seconds();
    if (hx_string_starts_with((hx_string){data, size}, "HTTP/"))
        hx_buffer_cut(&http->headers, 0);
    hx_buffer_append(&http->headers, data, size);
    http->error = hx_buffer_check(&http->headers);
    if (!http->error && http->headers.size > MAX_HEADER_BYTES)
        http->error = hx_error(HEARTH_NETWORK, "%s sent over %d KiB of headers; check the address", hx_http_host(http),
                               MAX_HEADER_BYTES >> 10);
    return http->error ? 0 : size;
}

/* Makes the sink agree with where the body starts. */
static hearth_error *start_body(hx_http *http) {
    http->body_started = true;
    uint64_t start = 0;
    if (status_of(http) == 206) {
        hx_string range = hx_http_header(http, "content-range");
        if (!hx_net_drop_prefix(&range, "bytes ") || !hx_parse_uint(hx_string_split(&range, '-'), &start))
            start = UINT64_MAX;
    }
    if (start == http->sink->size)
        return NULL;
    HX_TRY(http->sink->restart(http->sink));
    http->sink->size = 0;
    return start ? hx_error(HEARTH_NETWORK, "%s sent the wrong part of the file; try again", hx_http_host(http)) : NULL;
}

static hearth_error *deliver(hx_http *http, const char *data, size_t size) {
    if (!http->body_started)
        HX_TRY(start_body(http));
    http->has_enough = http->sink->end && size > http->sink->end - http->sink->size;
    if (http->has_enough)
        size = (size_t)(http->sink->end - http->sink->size);
    HX_TRY(http->sink->write(http->sink, data, size));
    http->sink->size += size;
    return NULL;
}

static bool stops_early(const hx_http *http) {
    return http->has_enough || http->ignored > MAX_IGNORED_BYTES;
}

static size_t on_body(char *data, size_t one, size_t size, void *user) {
    (void)one;
    hx_http *http = user;
    long status = status_of(http);
    if (http->post)
        http->error = http->post->receive(status, (hx_string){data, size}, http->post->user);
    else if (status == 200 || status == 206)
        http->error = deliver(http, data, size);
    else
        http->ignored += size;
    http->last_heard = hx_seconds();
    return http->error || stops_early(http) ? 0 : size;
}

static hearth_error *explain(hx_http *http, CURLcode code, hx_http_result *result) {
    const char *reason = http->reason[0] ? http->reason : curl_easy_strerror(code);
    if (code == CURLE_OUT_OF_MEMORY)
        return hx_no_memory();
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        return hx_error(HEARTH_NETWORK,
                        "cannot verify the certificate of %s (%s); install the system's CA certificates, or name "
                        "yours in SSL_CERT_FILE",
                        hx_http_host(http), reason);
    result->transient = true;
    result->timed_out = code == CURLE_OPERATION_TIMEDOUT;
    return hx_error(HEARTH_NETWORK, "%s %s (%s); check the network and any proxy, then try again",
                    result->status ? "lost the connection to" : "cannot reach", hx_http_host(http), reason);
}

/* Drives the transfer, so that ticks and the timeout do not depend on the server's pace. */
static hearth_error *await(hx_http *http, CURLcode *code) {
    for (int running;;) {
        if (curl_multi_perform(http->multi, &running) != CURLM_OK)
            return hx_no_memory();
        if (!running)
            break;
        if (hx_seconds() - http->last_heard > http->settings.timeout) {
            *code = CURLE_OPERATION_TIMEDOUT;
            http->reason[0] = '\0';
            return NULL;
        }
        HX_TRY(http->post ? http->post->tick(http->post->user) : http->settings.tick(http->settings.user));
        if (curl_multi_poll(http->multi, NULL, 0, TICK_MS, NULL) != CURLM_OK)
            return hx_no_memory();
    }
    int left;
    const CURLMsg *message = curl_multi_info_read(http->multi, &left);
    *code = message ? message->data.result : CURLE_GOT_NOTHING;
    return NULL;
}

static hearth_error *transfer(hx_http *http, hx_http_result *result) {
    hx_buffer_cut(&http->headers, 0);
    http->reason[0] = '\0';
    http->ignored = 0;
    http->body_started = http->has_enough = false;
    http->last_heard = hx_seconds();
    if (curl_multi_add_handle(http->multi, http->easy) != CURLM_OK)
        return hx_no_memory();
    CURLcode code = CURLE_OK;
    bool is_muted = hx_net_mute_broken_pipes();
    hearth_error *error = await(http, &code);
    result->status = status_of(http);
    curl_multi_remove_handle(http->multi, http->easy);
    hx_net_unmute_broken_pipes(is_muted);
    if (http->error) {
        hearth_error_free(error);
        error = http->error;
        http->error = NULL;
    }
    return error || code == CURLE_OK || stops_early(http) ? error : explain(http, code, result);
}

static hearth_error *request(hx_http *http, hx_http_result *result) {
    *result = (hx_http_result){
        .from_home = hx_string_equal_any_case(hx_string_of(http->origin.data), hx_string_of(http->home_origin.data))};
    hx_buffer range = {0};
    if (http->sink->size || http->sink->end)
        hx_buffer_format(&range, "%" PRIu64 "-", http->sink->size);
    if (http->sink->end)
        hx_buffer_format(&range, "%" PRIu64, http->sink->end - 1);
    char *url = NULL;
    bool ready = !range.failed && curl_url_get(http->url, CURLUPART_URL, &url, 0) == CURLUE_OK &&
                 !curl_easy_setopt(http->easy, CURLOPT_URL, url) &&
                 !curl_easy_setopt(http->easy, CURLOPT_RANGE, range.data) &&
                 !curl_easy_setopt(http->easy, CURLOPT_XOAUTH2_BEARER, result->from_home ? http->settings.token : NULL);
    curl_free(url);
    hx_buffer_free(&range);
    return ready ? transfer(http, result) : hx_no_memory();
}

hearth_error *hx_http_get(hx_http *http, const char *url, hx_http_sink *sink, hx_http_result *result) {
    *result = (hx_http_result){0};
    http->sink = sink;
    hx_string address = hx_string_of(url);
    for (int hop = 0; hop <= MAX_REDIRECTS; hop++) {
        HX_TRY(go_to(http, address));
        HX_TRY(request(http, result));
        address = hx_http_header(http, "location");
        if (result->status / 100 != 3 || !address.size)
            return NULL;
    }
    return hx_error(HEARTH_NETWORK, "%s redirects without end; try again later, or from another network",
                    hx_http_host(http));
}

hearth_error *hx_http_send(hx_http *http, const hx_http_post *post, hx_http_result *result) {
    enum { CONNECT_SECONDS = 10, BUFFER_BYTES = 16 << 10 };
    *result = (hx_http_result){.from_home = true};
    HX_TRY(hx_buffer_copy(&http->origin, &http->home_origin));
    CURL *easy = http->easy;
    /* The empty Expect spares a round trip before a large body. */
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    bool ready = headers && curl_slist_append(headers, "Expect:") && !curl_easy_setopt(easy, CURLOPT_URL, post->url) &&
                 !curl_easy_setopt(easy, CURLOPT_XOAUTH2_BEARER, http->settings.token) &&
                 !curl_easy_setopt(easy, CURLOPT_PROXY, has_scheme(&http->origin, "https:") ? NULL : "");
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)post->body.size);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, post->body.data);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)BUFFER_BYTES);
    http->post = post;
    hearth_error *error = ready ? transfer(http, result) : hx_no_memory();
    http->post = NULL;
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, NULL);
    curl_slist_free_all(headers);
    return error;
}

static time_t date_in(const hx_http *http, const char *header) {
    char text[64] = "";
    hx_string value = hx_http_header(http, header);
    memcpy(text, value.data, HX_MIN(value.size, sizeof text - 1));
    return curl_getdate(text, NULL);
}

bool hx_http_retry_after(const hx_http *http, double *seconds) {
    if (hx_parse_double(hx_http_header(http, "retry-after"), seconds))
        return *seconds >= 0;
    /* The server's own clock, where it tells it, is the one that its date is meant by. */
    time_t then = date_in(http, "retry-after"), now = date_in(http, "date");
    *seconds = HX_MAX(difftime(then, now < 0 ? time(NULL) : now), 0);
    return then >= 0;
}

hearth_error *hx_http_next_page(hx_http *http, hx_buffer *url) {
    hx_buffer_cut(url, 0);
    hx_string rest = hx_http_header(http, "link");
    for (hx_string_split(&rest, '<'); rest.size;) {
        hx_string address = hx_string_split(&rest, '>');
        if (hx_string_find(hx_string_split(&rest, '<'), hx_string_of("next")) == SIZE_MAX)
            continue;
        /* Mirrors pass on links to the host that they stand in for, and the query alone tells the page. */
        size_t query = hx_string_find(address, hx_string_of("?"));
        HX_TRY(go_to(http, query == SIZE_MAX ? address : hx_net_skip(address, query)));
        char *whole;
        if (curl_url_get(http->url, CURLUPART_URL, &whole, 0) != CURLUE_OK)
            return hx_no_memory();
        hx_buffer_append_text(url, whole);
        curl_free(whole);
        break;
    }
    return hx_buffer_check(url);
}

/* ---- The client ---- */

/* libcurl reads the proxy variables itself, but not these. */
static bool trust_certificates(CURL *easy) {
    static const char *const bundles[] = {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"};
    const char *bundle = NULL, *folder = hx_net_variable("SSL_CERT_DIR");
    for (size_t i = 0; i < HX_COUNT(bundles) && !bundle; i++)
        bundle = hx_net_variable(bundles[i]);
    if (bundle && hx_path_kind_of(bundle) == HX_PATH_FOLDER) {
        folder = bundle;
        bundle = NULL;
    }
    /* Some TLS libraries take no folder, which is no reason to fail. */
    return !(folder && curl_easy_setopt(easy, CURLOPT_CAPATH, folder) == CURLE_OUT_OF_MEMORY) &&
           !(bundle &&
             (curl_easy_setopt(easy, CURLOPT_CAINFO, bundle) || curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, bundle)));
}

static hearth_error *configure(hx_http *http) {
    CURL *easy = http->easy = curl_easy_init();
    http->multi = curl_multi_init();
    http->url = curl_url();
    if (!easy || !http->multi || !http->url)
        return hx_no_memory();
    if (curl_url_set(http->url, CURLUPART_URL, http->settings.home, 0) == CURLUE_OK)
        HX_TRY(read_origin(http->url, &http->home_origin));
    if (!has_scheme(&http->home_origin, "http:") && !has_scheme(&http->home_origin, "https:"))
        return hx_error(HEARTH_INVALID_INPUT, "\"%s\" is no web address; it must start with https:// or http://",
                        http->settings.home);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 512L << 10);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, http->reason);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, http);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, http);
    bool ready = !curl_easy_setopt(easy, CURLOPT_USERAGENT, "hearth") &&
                 !curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "identity") && trust_certificates(easy);
    return ready ? NULL : hx_no_memory();
}

/* Before 7.84, libcurl counts its users without a lock. */
static bool count_user(bool arrives) {
    static atomic_flag is_busy = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_busy))
        hx_net_sleep(0.001);
    bool is_counted = !arrives || curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
    if (!arrives)
        curl_global_cleanup();
    atomic_flag_clear(&is_busy);
    return is_counted;
}

hearth_error *hx_http_create(const hx_http_settings *settings, hx_http **http) {
    *http = NULL;
    if (!count_user(true))
        return hx_error(HEARTH_NETWORK, "libcurl cannot start; check its installation");
    hx_http *created = hx_alloc(1, sizeof *created);
    if (!created) {
        count_user(false);
        return hx_no_memory();
    }
    created->settings = *settings;
    hearth_error *error = configure(created);
    if (error)
        hx_http_free(created);
    else
        *http = created;
    return error;
}

void hx_http_free(hx_http *http) {
    if (!http)
        return;
    bool is_muted = hx_net_mute_broken_pipes();
    curl_easy_cleanup(http->easy);
    curl_multi_cleanup(http->multi);
    hx_net_unmute_broken_pipes(is_muted);
    curl_url_cleanup(http->url);
    count_user(false);
    hx_buffer_free(&http->origin);
    hx_buffer_free(&http->home_origin);
    hx_buffer_free(&http->headers);
    hx_free(http);
}
