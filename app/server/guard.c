#include "server/guard.h"

#include <string.h>

#include "server/server.h"
#include "server/system.h"

static bool is_listed(hx_string name, hx_names names) {
    for (size_t i = 0; i < names.count; i++)
        if (hx_string_equal_any_case(name, hx_string_of(names.items[i])))
            return true;
    return false;
}

static hx_string without_port(const char *host) {
    return *host == '[' ? (hx_string){host + 1, strcspn(host + 1, "]")} : (hx_string){host, strcspn(host, ":")};
}

hearth_error *hx_check_host(hx_exchange *exchange, const char *host) {
    const hx_server_settings *settings = &exchange->server->settings;
    /* Off loopback the machine's names are unknown to us, and the key does this job. A browser always sends a Host. */
    if (!host || (!exchange->server->is_on_loopback && !settings->allowed_hosts.count))
        return NULL;
    hx_string name = without_port(host);
    const char *address = hx_arena_strndup(&exchange->arena, name.data, name.size);
    if (hx_string_equal_any_case(name, hx_string_of("localhost")) || (address && hx_is_loopback_address(address)) ||
        hx_string_equal_any_case(name, hx_string_of(settings->host)) || is_listed(name, settings->allowed_hosts))
        return NULL;
    return hx_refuse(exchange, 403, NULL, "the Host '%.*s' is not a name of this server; see --allow-host",
                     HX_QUOTE(name));
}

static bool is_same_origin(const char *origin, const char *host) {
    const char *scheme_end = strstr(origin, "://");
    return host && scheme_end && hx_string_equal_any_case(hx_string_of(scheme_end + 3), hx_string_of(host));
}

hearth_error *hx_check_origin(hx_exchange *exchange, const char *origin, const char *host) {
    if (!origin || is_same_origin(origin, host))
        return NULL;
    if (!is_listed(hx_string_of(origin), exchange->server->settings.allowed_origins))
        return hx_refuse(exchange, 403, NULL, "pages of the Origin '%.*s' may not use this server; see --allow-origin",
                         HX_QUOTE(hx_string_of(origin)));
    hx_exchange_header(exchange, "Access-Control-Allow-Origin", origin);
    hx_exchange_header(exchange, "Access-Control-Expose-Headers", "Retry-After, X-Hearth-Notice, " HX_SOURCE_HEADER);
    hx_exchange_header(exchange, "Vary", "Origin");
    return NULL;
}

/* Its time tells nothing of where the two differ. */
static bool is_the_key(hx_string given, hx_string key) {
    volatile size_t difference = given.size ^ key.size;
    for (size_t i = 0; i < given.size; i++)
        difference |= (unsigned char)(given.data[i] ^ key.data[i % key.size]);
    return !difference;
}

hearth_error *hx_check_key(hx_exchange *exchange, const char *authorization) {
    const char *key = exchange->server->settings.key;
    hx_string rest = hx_string_of(authorization ? authorization : ""), scheme = hx_string_split(&rest, ' ');
    if (!key || (hx_string_equal_any_case(scheme, hx_string_of("Bearer")) &&
                 is_the_key(hx_string_trim(rest), hx_string_of(key))))
        return NULL;
    hx_exchange_header(exchange, "WWW-Authenticate", "Bearer");
    return hx_refuse(exchange, 401, NULL, "the API key is %s; send the server's as 'Authorization: Bearer KEY'",
                     authorization ? "wrong" : "missing");
}
