#include "mock_hub.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>

#include "base/json_writer.h"
#include "fuzzer.h"
#include "hub/hub.h"
#include "sketch.h"
#include "words.h"
#include "wrap.h"

#define COMMIT "1111111111111111111111111111111111111111"

enum { MOST_REQUESTS = 100 };

typedef struct mock_hub {
    const fuzz_input *input;
    int request_count;
    const char *url, *range;
    bool has_token;
    curl_write_callback on_header, on_body;
    void *user;
    long status;
    CURLMsg end;
} mock_hub;

static mock_hub hub;

void mock_hub_start(const fuzz_input *input) {
    hub = (mock_hub){.input = input};
}

/* ---- Sound replies ---- */

static hx_string content_of(hx_string path) {
    const char *name = hx_arena_strndup(hub.input->arena, path.data, path.size);
    return input_has(hub.input, name) ? input_bytes(hub.input, name) : hx_string_of("{}");
}

static void put_entry(hx_json_writer *listing, hx_string path) {
    hx_string content = content_of(path);
    unsigned char digest[32];
    char digits[2 * sizeof digest + 1];
    CHECK(EVP_Digest(content.data, content.size, digest, NULL, EVP_sha256(), NULL));
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(digits + 2 * i, 3, "%02x", digest[i]);
    hx_json_begin_object(listing, NULL);
    hx_json_put_text(listing, "type", "file");
    hx_json_put_string(listing, "path", path);
    hx_json_put_uint(listing, "size", content.size);
    hx_json_put_text(listing, "oid", digits);
    hx_json_end_object(listing);
}

static void write_listing(hx_buffer *reply) {
    hx_json_writer listing = {*reply, false};
    hx_buffer_append_text(&listing.buffer, "HTTP/2 200\n\n");
    hx_json_begin_array(&listing, NULL);
    for (hx_string rest = input_bytes(hub.input, "files"); rest.size;)
        for (hx_string line = hx_string_split(&rest, '\n'); line.size;)
            put_entry(&listing, hx_string_split(&line, ' '));
    hx_json_end_array(&listing);
    *reply = listing.buffer;
}

static void write_file(hx_string escaped_path, hx_buffer *reply) {
    hx_buffer path = {0};
    hx_net_append_unescaped(&path, escaped_path);
    hx_string content = content_of(hx_string_of(hx_buffer_text(&path))), range = hx_string_of(hub.range);
    hx_buffer_free(&path);
    size_t asked = (size_t)sketch_int(hx_string_split(&range, '-')), start = HX_MIN(asked, content.size);
    hx_buffer_format(reply, "HTTP/2 %d\nContent-Range: bytes %zu-\n\n", hub.range[0] ? 206 : 200, start);
    hx_buffer_append(reply, content.data + start, content.size - start);
}

static void write_reply(hx_buffer *reply) {
    const char *number = hx_arena_format(hub.input->arena, "%d", hub.request_count);
    const char *resolve = strstr(hub.url, "/resolve/");
    if (input_has(hub.input, number)) {
        hx_string given = input_bytes(hub.input, number);
        hx_buffer_append(reply, given.data, given.size);
    } else if (resolve) {
        hx_string path = hx_string_of(resolve + strlen("/resolve/"));
        hx_string_split(&path, '/');
        write_file(path, reply);
    } else if (strstr(hub.url, "/tree/")) {
        write_listing(reply);
    } else {
        hx_buffer_append_text(reply, "HTTP/2 200\n\n{\"sha\": \"" COMMIT "\"}");
    }
}

/* ---- In libcurl's place ---- */

static bool hand_over(curl_write_callback callback, hx_string data) {
    return callback(hx_arena_copy(hub.input->arena, data.data, data.size, 1), 1, data.size, hub.user) == data.size;
}

/* A reply without a status, or without the empty line after its headers, is a lost connection. */
static CURLcode play(hx_string reply) {
    hx_string words = reply, first_line = hx_string_split(&words, '\n');
    hx_string_split(&first_line, ' ');
    int64_t status = sketch_int(hx_string_split(&first_line, ' '));
    if (status < 200 || status > 999)
        return CURLE_WEIRD_SERVER_REPLY;
    hub.status = (long)status;
    for (size_t size = 0; size != 1; reply = hx_net_skip(reply, size)) {
        size = hx_string_find(reply, hx_string_of("\n")) + 1;
        if (!size)
            return CURLE_RECV_ERROR;
        if (!hand_over(hub.on_header, (hx_string){reply.data, size}))
            return CURLE_WRITE_ERROR;
    }
    for (size_t size = 0; reply.size; reply = hx_net_skip(reply, size)) {
        size = HX_MIN(4 * size + 7, reply.size);
        if (!hand_over(hub.on_body, (hx_string){reply.data, size}))
            return CURLE_WRITE_ERROR;
    }
    return CURLE_OK;
}

static const char *copy_of(const char *text) {
    return hx_arena_format(hub.input->arena, "%s", text ? text : "");
}

/* libcurl never learns an address. */
WRAP(CURLcode, curl_easy_setopt, (CURL * easy, CURLoption option, ...)) {
    (void)easy;
    va_list value;
    va_start(value, option);
    if (option == CURLOPT_URL)
        hub.url = copy_of(va_arg(value, const char *));
    if (option == CURLOPT_RANGE)
        hub.range = copy_of(va_arg(value, const char *));
    if (option == CURLOPT_XOAUTH2_BEARER)
        hub.has_token = va_arg(value, const char *) != NULL;
    if (option == CURLOPT_HEADERFUNCTION)
        hub.on_header = va_arg(value, curl_write_callback);
    if (option == CURLOPT_WRITEFUNCTION)
        hub.on_body = va_arg(value, curl_write_callback);
    if (option == CURLOPT_WRITEDATA)
        hub.user = va_arg(value, void *);
    va_end(value);
    return CURLE_OK;
}

static bool is_at_home(const char *url) {
    hx_string rest = hx_string_of(url);
    if (!hx_net_drop_prefix(&rest, "https://"))
        return false;
    hx_string host = hx_string_split(&rest, '/');
    while (memchr(host.data, '@', host.size))
        hx_string_split(&host, '@');
    return hx_string_equal_any_case(hx_string_split(&host, ':'), hx_string_of(strrchr(MOCK_HUB, '/') + 1));
}

WRAP(CURLMcode, curl_multi_perform, (CURLM * multi, int *running)) {
    (void)multi;
    CHECK(hx_net_begins(hx_string_of(hub.url), "https://") && (!hub.has_token || is_at_home(hub.url)));
    hx_buffer reply = {0};
    if (++hub.request_count <= MOST_REQUESTS)
        write_reply(&reply);
    hub.status = 0;
    hub.end.data.result = play((hx_string){hx_buffer_text(&reply), reply.size});
    hx_buffer_free(&reply);
    *running = 0;
    return CURLM_OK;
}

WRAP(CURLMsg *, curl_multi_info_read, (CURLM * multi, int *left)) {
    (void)multi;
    *left = 0;
    return &hub.end;
}

WRAP(CURLcode, curl_easy_getinfo, (CURL * easy, CURLINFO info, ...)) {
    (void)easy;
    CHECK(info == CURLINFO_RESPONSE_CODE);
    va_list place;
    va_start(place, info);
    *va_arg(place, long *) = hub.status;
    va_end(place);
    return CURLE_OK;
}

WRAP(hearth_error *, hx_hub_wait, (hx_hub * waiter, double seconds)) {
    CHECK(seconds > 0 && seconds <= 300);
    return hx_hub_tick(waiter);
}
