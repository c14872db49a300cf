#include "hub/name.h"

#include <string.h>

#include "base/os/file.h"
#include "base/utf8.h"
#include "words.h"

enum { MAX_WORD = 96, MAX_PATH_PART = 255, MAX_PATH = 1024 };

static bool contains(hx_string text, const char *part) {
    return hx_string_find(text, hx_string_of(part)) != SIZE_MAX;
}

/* The hub's rule. Without "--", a cache folder's name reads back one way only. */
static bool is_repo_word(hx_string word) {
    return word.size && word.size <= MAX_WORD && hx_net_is_word(word, "-_.") && !strchr("-.", word.data[0]) &&
           !contains(word, "--") && !contains(word, "..") && !hx_string_ends_with(word, ".");
}

bool hx_hub_is_repo(hx_string text) {
    hx_string owner = hx_string_split(&text, '/');
    return is_repo_word(owner) && !hx_string_ends_with(owner, "-") && is_repo_word(text);
}

bool hx_hub_is_safe_path(hx_string text) {
    if (!text.size || text.size > MAX_PATH || hx_string_ends_with(text, "/") || !hx_is_utf8(text))
        return false;
    for (size_t i = 0; i < text.size; i++)
        if ((unsigned char)text.data[i] < ' ' || text.data[i] == '\x7f' || text.data[i] == '\\')
            return false;
    while (text.size) {
        hx_string part = hx_string_split(&text, '/');
        if (part.size > MAX_PATH_PART || !hx_is_file_name(part))
            return false;
    }
    return true;
}

static bool is_hex(hx_string text, size_t size) {
    for (size_t i = 0; i < text.size; i++)
        if (!hx_net_is_digit(text.data[i]) && (text.data[i] < 'a' || text.data[i] > 'f'))
            return false;
    return text.size == size;
}

bool hx_hub_is_commit(hx_string text) {
    return is_hex(text, 40);
}

bool hx_hub_is_digest(hx_string text) {
    return is_hex(text, 40) || is_hex(text, 64);
}

static hearth_error *keep_part(hx_hub *hub, hx_string text, const char *what, const char **part) {
    while (hx_string_ends_with(text, "/"))
        text.size--;
    if (!hx_hub_is_safe_path(text))
        return hx_error(HEARTH_INVALID_INPUT, "\"%.*s\" is no %s; write owner/repo[@revision][:choice]", HX_QUOTE(text),
                        what);
    *part = hx_hub_text(hub, "%.*s", (int)text.size, text.data);
    return NULL;
}

static hearth_error *keep_escaped_part(hx_hub *hub, hx_string text, const char *what, const char **part) {
    hx_buffer plain = {0};
    hx_net_append_unescaped(&plain, text);
    hearth_error *error = hx_buffer_check(&plain);
    if (!error)
        error = keep_part(hub, (hx_string){hx_buffer_text(&plain), plain.size}, what, part);
    hx_buffer_free(&plain);
    return error;
}

/* owner/repo[@revision][:choice] */
static hearth_error *parse_plain(hx_hub *hub, hx_string text, hx_hub_name *name) {
    hx_string choice = text, revision = hx_string_split(&choice, ':');
    bool has_choice = revision.size < text.size, has_revision = contains(revision, "@");
    hx_string repo = hx_string_split(&revision, '@');
    if (!hx_hub_is_repo(repo))
        return NULL;
    name->repo = hx_hub_text(hub, "%.*s", (int)repo.size, repo.data);
    name->may_be_path = !has_revision && !has_choice;
    if (has_revision)
        HX_TRY(keep_part(hub, revision, "revision", &name->revision));
    return has_choice ? keep_part(hub, choice, "tag, file or folder", &name->choice) : NULL;
}

/* Takes `count` parts off a path, and returns them with the slashes between. */
static hx_string split_parts(hx_string *path, size_t count) {
    hx_string parts = {path->data, 0};
    while (count-- && path->size) {
        hx_string part = hx_string_split(path, '/');
        parts.size = (size_t)(part.data - parts.data) + part.size;
    }
    return parts;
}

/* What follows the host: owner/repo[/blob/REVISION/PATH], or a plain name. */
static hearth_error *parse_address(hx_hub *hub, hx_string address, hx_hub_name *name) {
    address = hx_string_split(&address, '#');
    address = hx_string_split(&address, '?');
    if (hx_net_begins(address, "datasets/") || hx_net_begins(address, "spaces/"))
        return NULL;
    hx_string rest = address, repo = split_parts(&rest, 2), view = hx_string_split(&rest, '/');
    HX_TRY(parse_plain(hub, hx_hub_is_repo(repo) ? repo : address, name));
    name->may_be_path = false;
    if (!hx_hub_is_repo(repo) || !view.size)
        return NULL;
    if (!hx_string_is(view, "blob") && !hx_string_is(view, "resolve") && !hx_string_is(view, "tree") &&
        !hx_string_is(view, "raw")) {
        name->repo = NULL;
        return NULL;
    }
    hx_string revision = split_parts(&rest, hx_string_starts_with(rest, "refs/") ? 3 : 1);
    HX_TRY(keep_escaped_part(hub, revision, "revision", &name->revision));
    return rest.size ? keep_escaped_part(hub, rest, "file or folder", &name->choice) : NULL;
}

hearth_error *hx_hub_parse_name(hx_hub *hub, const char *text, hx_hub_name *name) {
    *name = (hx_hub_name){0};
    if (!text || !text[0])
        return hx_error(HEARTH_INVALID_INPUT, "the model's name is empty; give a path or owner/repo");
    hx_string whole = hx_string_of(text), rest = whole;
    bool has_scheme = hx_net_drop_prefix(&rest, "https://") || hx_net_drop_prefix(&rest, "http://");
    hx_net_drop_prefix(&rest, "www.");
    if (hx_net_drop_prefix(&rest, "huggingface.co/") || hx_net_drop_prefix(&rest, "hf.co/"))
        HX_TRY(parse_address(hub, rest, name));
    else if (!has_scheme)
        return parse_plain(hub, whole, name);
    if (!name->repo)
        return hx_error(HEARTH_INVALID_INPUT,
                        "%s is not the address of a model on huggingface.co; give one, or owner/repo, or a path", text);
    return NULL;
}

const char *hx_hub_spell_name(hx_hub *hub, const char *repo, const char *revision, const char *choice) {
    bool shows_revision = revision && strcmp(revision, HX_HUB_MAIN) != 0;
    return hx_hub_text(hub, "%s%s%s%s%s", repo, shows_revision ? "@" : "", shows_revision ? revision : "",
                       choice ? ":" : "", choice ? choice : "");
}
