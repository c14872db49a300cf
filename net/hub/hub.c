#include "hub/hub.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/os/machine.h"
#include "base/sized.h"
#include "system.h"
#include "words.h"

enum { DEFAULT_TIMEOUT_SECONDS = 30, MAX_TOKEN_BYTES = 1 << 14 };

/* ---- Settings ---- */

static const char *either_variable(const char *name, const char *older_name) {
    const char *value = hx_net_variable(name);
    return value ? value : hx_net_variable(older_name);
}

static bool is_on(const char *value) {
    static const char *const words[] = {"1", "on", "yes", "true"};
    for (size_t i = 0; value && i < HX_COUNT(words); i++)
        if (hx_string_equal_any_case(hx_string_of(value), hx_string_of(words[i])))
            return true;
    return false;
}

/* Takes NAME or {NAME} off what follows a dollar sign, and gives its value. NULL, with nothing taken, if it is unset.
 */
static const char *take_variable(hx_hub *hub, const char **text) {
    bool has_braces = **text == '{';
    const char *name = *text + has_braces, *end = name;
    while (*end && hx_net_is_word((hx_string){end, 1}, "_"))
        end++;
    if (end == name || (has_braces && *end != '}'))
        return NULL;
    const char *value = hx_net_variable(hx_hub_text(hub, "%.*s", (int)(end - name), name));
    if (value)
        *text = end + has_braces;
    return value;
}

/* The hub's own tools expand the tilde and variables that no shell has seen. Passes NULL through. */
static const char *expand(hx_hub *hub, const char *path) {
    if (!path)
        return NULL;
    const char *home = hx_net_home();
    hx_buffer whole = {0};
    if (home && path[0] == '~' && (!path[1] || hx_is_path_separator(path[1]))) {
        hx_buffer_append_text(&whole, home);
        path++;
    }
    while (*path) {
        char next = *path++;
        const char *value = next == '$' ? take_variable(hub, &path) : NULL;
        if (value)
            hx_buffer_append_text(&whole, value);
        else
            hx_buffer_append_byte(&whole, next);
    }
    return hx_hub_take(hub, &whole);
}

/* NULL if the environment names no home. */
static const char *in_hub_home(hx_hub *hub, const char *name) {
    const char *folder = hx_net_variable("HF_HOME");
    if (folder)
        return hx_hub_text(hub, "%s/%s", expand(hub, folder), name);
    folder = hx_net_variable("XDG_CACHE_HOME");
    if (folder)
        return hx_hub_text(hub, "%s/huggingface/%s", expand(hub, folder), name);
    folder = hx_net_home();
    return folder ? hx_hub_text(hub, "%s/.cache/huggingface/%s", folder, name) : NULL;
}

hearth_error *hx_hub_start(hx_hub *hub, const hearth_hub_settings *settings) {
    *hub = (hx_hub){0};
    return HX_READ_SETTINGS(hearth_hub_settings, user, settings, &hub->settings);
}

hearth_error *hx_hub_find_cache(hx_hub *hub) {
    hub->cache = hub->settings.cache;
    if (!hub->cache)
        hub->cache = expand(hub, either_variable("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"));
    if (!hub->cache)
        hub->cache = in_hub_home(hub, "hub");
    if (!hub->cache || !hub->cache[0])
        return hx_error(HEARTH_SYSTEM, "there is no home folder to keep models in; name a folder in HF_HOME");
    return NULL;
}

bool hx_hub_is_offline(void) {
    return is_on(either_variable("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"));
}

static const char *find_token(hx_hub *hub) {
    if (hub->settings.token)
        return hub->settings.token;
    if (is_on(hx_net_variable("HF_HUB_DISABLE_IMPLICIT_TOKEN")))
        return "";
    const char *token = either_variable("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN");
    if (token)
        return token;
    const char *path = expand(hub, hx_net_variable("HF_TOKEN_PATH"));
    if (!path)
        path = in_hub_home(hub, "token");
    hx_buffer saved = {0};
    if (path && hx_hub_failed(hub, hx_file_read(path, MAX_TOKEN_BYTES, &saved)))
        hx_buffer_cut(&saved, 0);
    return hx_hub_take(hub, &saved);
}

static double find_timeout(void) {
    const char *text = hx_net_variable("HF_HUB_DOWNLOAD_TIMEOUT");
    double seconds;
    return text && hx_parse_double(hx_string_of(text), &seconds) && seconds > 0 ? seconds : DEFAULT_TIMEOUT_SECONDS;
}

static hearth_error *tick(void *hub) {
    return hx_hub_tick(hub);
}

hearth_error *hx_hub_connect(hx_hub *hub) {
    const char *given = hub->settings.endpoint ? hub->settings.endpoint : hx_net_variable("HF_ENDPOINT");
    hx_string endpoint = hx_string_of(given ? given : "https://huggingface.co");
    while (hx_string_ends_with(endpoint, "/"))
        endpoint.size--;
    hub->endpoint = hx_hub_text(hub, "%.*s", (int)endpoint.size, endpoint.data);

    hx_string token = hx_string_trim(hx_string_of(find_token(hub)));
    if (!hx_net_is_word(token, "-._~+/="))
        return hx_error(HEARTH_INVALID_INPUT,
                        "the hub token holds characters that no token has; correct HF_TOKEN, or log in again");
    hub->has_token = token.size > 0;
    hx_http_settings settings = {
        .home = hub->endpoint,
        .token = hub->has_token ? hx_hub_text(hub, "%.*s", (int)token.size, token.data) : NULL,
        .timeout = find_timeout(),
        .tick = tick,
        .user = hub,
    };
    return hx_error_context(hx_http_create(&settings, &hub->http), "HF_ENDPOINT");
}

hearth_error *hx_hub_finish(hx_hub *hub, hearth_error *error, hearth_hub_model **model) {
    if (hub->out_of_memory) {
        hearth_error_free(error);
        error = hx_no_memory();
    }
    if (error && model) {
        hx_free(*model);
        *model = NULL;
    }
    hx_http_free(hub->http);
    hx_arena_free(&hub->arena);
    return error;
}

/* ---- Memory and errors ---- */

void *hx_hub_array(hx_hub *hub, size_t count, size_t size) {
    void *items = hub->out_of_memory ? NULL : hx_arena_alloc(&hub->arena, HX_MAX(count, 1), size);
    hub->out_of_memory = !items;
    return items;
}

const char *hx_hub_text(hx_hub *hub, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    hub->out_of_memory |= size < 0;
    char *text = hx_hub_array(hub, (size_t)size + 1, 1);
    if (!text)
        return "";
    va_start(arguments, format);
    vsnprintf(text, (size_t)size + 1, format, arguments);
    va_end(arguments);
    return text;
}

const char *hx_hub_take(hx_hub *hub, hx_buffer *buffer) {
    hub->out_of_memory |= buffer->failed;
    const char *text = hx_hub_text(hub, "%s", hx_buffer_text(buffer));
    hx_buffer_free(buffer);
    return text;
}

hearth_error *hx_hub_check(const hx_hub *hub) {
    return hub->out_of_memory ? hx_no_memory() : NULL;
}

bool hx_hub_failed(hx_hub *hub, hearth_error *error) {
    if (!error)
        return false;
    hub->out_of_memory |= hearth_error_status(error) == HEARTH_OUT_OF_MEMORY;
    hearth_error_free(error);
    return true;
}

hearth_error *hx_hub_cure(hearth_error *error, const char *cure) {
    if (!error || hearth_error_status(error) != HEARTH_SYSTEM)
        return error;
    hearth_error *cured = hx_error(HEARTH_SYSTEM, "%s; %s", hearth_error_message(error), cure);
    hearth_error_free(error);
    return cured;
}

hearth_error *hx_hub_export(const hearth_hub_model *model, hearth_hub_model **copy) {
    size_t path_size = strlen(model->path) + 1, name_size = model->name ? strlen(model->name) + 1 : 0;
    hearth_hub_model *block = hx_alloc(1, sizeof *block + path_size + name_size);
    if (!block)
        return hx_no_memory();
    char *texts = (char *)(block + 1);
    *block = *model;
    block->path = memcpy(texts, model->path, path_size);
    if (model->name)
        block->name = memcpy(texts + path_size, model->name, name_size);
    *copy = block;
    return NULL;
}

/* ---- The caller's callbacks ---- */

void hx_hub_notice(const hx_hub *hub, const char *message) {
    if (hub->settings.on_notice && !hub->out_of_memory)
        hub->settings.on_notice(message, hub->settings.user);
}

hearth_error *hx_hub_tick(hx_hub *hub) {
    if (hub->settings.on_progress && !hub->settings.on_progress(&hub->progress, hub->settings.user))
        return hx_error(HEARTH_CANCELLED, "the download was interrupted; the next try resumes it");
    return NULL;
}

hearth_error *hx_hub_wait(hx_hub *hub, double seconds) {
    for (double end = hx_seconds() + seconds; hx_seconds() < end; hx_net_sleep(0.05))
        HX_TRY(hx_hub_tick(hub));
    return NULL;
}
