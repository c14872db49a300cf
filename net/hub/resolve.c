/* From a name to a path: a local file, else the cache, else the hub. */
#include <string.h>

#include "base/arguments.h"
#include "base/memory.h"
#include "base/number.h"
#include "hub/cached.h"
#include "hub/headers.h"
#include "hub/ollama.h"
#include "hub/pull.h"
#include "hub/remote.h"

enum { KNOWN_FLAGS = HEARTH_HUB_NO_DOWNLOAD | HEARTH_HUB_UPDATE | HEARTH_HUB_TOKENIZER_ONLY, HEADERS_ONLY = 1 << 30 };

typedef struct search {
    const char *text;
    hx_hub_name name;
    bool update, tokenizer_only, headers_only;
    hx_hub_cached cached;
    hx_hub_variant found; /* the best that is whole in the cache, perhaps of an older revision */
} search;

/* ---- Paths ---- */

static hearth_error *missing_path(const char *text) {
    return hx_error(HEARTH_NOT_FOUND, "%s: no such file or folder; check the path, or name a hub model as owner/repo",
                    text);
}

/* "models/x.gguf" has the form of a hub name, but a mistyped path must not be sent to a server. */
static hearth_error *refuse_likely_path(hx_hub *hub, const search *s) {
    static const char *const suffixes[] = {".gguf", ".onnx", ".safetensors", ".json", ".bin"};
    hx_string repo = hx_string_of(s->text), owner = hx_string_split(&repo, '/');
    bool likely = hx_string_is(owner, "models") ||
                  (!s->update && hx_path_kind_of(hx_hub_text(hub, "%.*s", HX_QUOTE(owner))) == HX_PATH_FOLDER);
    const char *dot = strrchr(repo.data, '.');
    for (size_t i = 0; dot && i < HX_COUNT(suffixes); i++)
        likely |= hx_string_equal_any_case(hx_string_of(dot), hx_string_of(suffixes[i]));
    if (!likely)
        return NULL;
    return hx_error(HEARTH_NOT_FOUND, "%s: no such file or folder; check the path, or for a hub model write hf.co/%s",
                    s->text, s->text);
}

/* ---- The cache ---- */

/* A whole model serves for its tokenizer too, so that every command sees the same one. */
static hearth_error *find_cached(hx_hub *hub, search *s) {
    const char *choice = s->name.choice;
    for (size_t i = 0; i < s->cached.candidate_count && !s->found.file; i++) {
        const hx_hub_snapshot *snapshot = s->cached.candidates[i];
        hx_hub_variants whole = hx_hub_keep_whole(hub, hx_hub_match(hub, snapshot, choice));
        if (s->tokenizer_only &&
            (!whole.count || (whole.items[0].kind != HX_HUB_GGUF && whole.items[0].kind != HX_HUB_SAFETENSORS)))
            whole = hx_hub_keep_whole(hub, hx_hub_match_tokenizer(hub, snapshot, choice));
        HX_TRY(hx_hub_pick(hub, whole, choice, &s->found));
    }
    return NULL;
}

static hearth_error *not_cached(hx_hub *hub, const search *s, bool by_variable) {
    const char *others = hx_hub_cached_names(hub, &s->cached);
    return hx_error(HEARTH_NOT_FOUND, "%s is %s the cache at %s, and %s%s%s", s->text,
                    s->cached.count && !others[0] ? "only partly in" : "not in", hub->cache,
                    by_variable ? "HF_HUB_OFFLINE is set; unset it to download the model"
                                : "downloading is off; pull the model first",
                    others[0] ? ", or take " : "", others);
}

/* Without the hub, what the cache has is the best there is. */
static hearth_error *settle(hx_hub *hub, const search *s, const char *reason, hearth_hub_model *model) {
    *model = hx_hub_describe(hub, &s->found);
    if (s->update || s->found.snapshot != s->cached.current)
        hx_hub_notice(
            hub, hx_hub_text(hub, "using %s from the cache, which may not be the newest: %s", model->name, reason));
    return NULL;
}

/* ---- The hub ---- */

static hearth_error *nothing_matches(hx_hub *hub, const search *s, const hx_hub_snapshot *snapshot) {
    const char *repo = s->name.repo, *choice = s->name.choice;
    hx_hub_variants all = hx_hub_all_variants(hub, snapshot);
    if (s->tokenizer_only && (!choice || hx_hub_match(hub, snapshot, choice).count))
        return hx_error(HEARTH_NOT_FOUND, "%s has no tokenizer; name a model that has one", s->text);
    if (!all.count && choice)
        return hx_error(HEARTH_NOT_FOUND,
                        "%s has no file \"%s\", and no GGUF, safetensors or ONNX model; check the name", repo, choice);
    if (!all.count)
        return hx_error(HEARTH_UNSUPPORTED,
                        "%s holds no GGUF, safetensors or ONNX model; look for a copy in one of those formats", repo);
    if (choice)
        return hx_error(HEARTH_NOT_FOUND, "%s has no variant \"%s\"; choose one of: %s", repo, choice,
                        hx_hub_list_choices(hub, all));
    return hx_error(HEARTH_INVALID_INPUT,
                    "%s holds several ONNX files, and none is plainly the model; add a colon and one of: %s", repo,
                    hx_hub_list_choices(hub, all));
}

/* The variant that the cache has goes before any other. */
static hearth_error *choose(hx_hub *hub, const search *s, const hx_hub_snapshot *snapshot, hx_hub_variant *variant) {
    hx_hub_variants (*match)(hx_hub *, const hx_hub_snapshot *, const char *) =
        s->tokenizer_only ? hx_hub_match_tokenizer : hx_hub_match;
    hx_hub_variants matches = match(hub, snapshot, s->name.choice);
    for (size_t i = 0; s->found.file && i < matches.count; i++)
        if (!strcmp(matches.items[i].file->path, s->found.file->path))
            matches = (hx_hub_variants){&matches.items[i], 1};
    HX_TRY(hx_hub_pick(hub, matches, s->name.choice, variant));
    bool is_guess = !s->name.choice && matches.count > 1 && !hx_hub_is_ranked(variant);
    return variant->file && !is_guess ? NULL : nothing_matches(hub, s, snapshot);
}

static hearth_error *fetch(hx_hub *hub, const search *s, hearth_hub_model *model) {
    hub->progress.name = hx_hub_spell_name(hub, s->name.repo, s->name.revision, s->name.choice);
    hx_hub_snapshot snapshot;
    hearth_error *error = hx_hub_ask_snapshot(hub, &s->name, &snapshot);
    if (error && hearth_error_status(error) == HEARTH_NETWORK) {
        if (!s->found.file)
            return hx_error_context(error, "%s is not in the cache", hub->progress.name);
        const char *reason = hx_hub_text(hub, "%s", hearth_error_message(error));
        hearth_error_free(error);
        return settle(hub, s, reason, model);
    }
    HX_TRY(error);
    hx_hub_variant variant;
    HX_TRY(choose(hub, s, &snapshot, &variant));
    HX_TRY(s->headers_only ? hx_hub_fetch_headers(hub, &variant) : hx_hub_pull(hub, &variant, s->cached.current));
    *model = hx_hub_describe(hub, &variant);
    if (s->headers_only)
        hx_hub_notice(hub, hx_hub_text(hub, "read only the headers of %s; the whole download is %s", model->name,
                                       hx_format_bytes(model->bytes).text));
    return NULL;
}

/* Says which variant a name without a choice came to mean, where there were others. */
static void tell_choice(hx_hub *hub, const search *s, const hearth_hub_model *model) {
    if (!s->name.choice && strchr(model->name, ':') && s->found.kind != HX_HUB_TOKENIZER &&
        hx_hub_match(hub, s->found.snapshot, NULL).count > 1)
        hx_hub_notice(hub, hx_hub_text(hub, "using %s, which is in the cache", model->name));
}

static hearth_error *resolve(hx_hub *hub, const char *text, uint32_t flags, hearth_hub_model *model) {
    if (text && hx_path_kind_of(text) != HX_PATH_MISSING) {
        model->path = text;
        return NULL;
    }
    if (hx_is_ollama_name(text))
        return hx_ollama_find(hub, text, model);
    search s = {.text = text,
                .update = flags & HEARTH_HUB_UPDATE,
                .tokenizer_only = flags & HEARTH_HUB_TOKENIZER_ONLY,
                .headers_only = flags & HEADERS_ONLY};
    HX_TRY(hx_hub_parse_name(hub, text, &s.name));
    if (!s.name.repo)
        return missing_path(text);
    HX_TRY(hx_hub_find_cache(hub));
    s.cached = hx_hub_read_cached(hub, &s.name);
    HX_TRY(find_cached(hub, &s));
    s.update |= s.found.file && !s.tokenizer_only && hx_hub_may_lack_modules(hub, &s.found);
    if (s.found.file && s.found.snapshot == s.cached.current && !s.update) {
        *model = hx_hub_describe(hub, &s.found);
        tell_choice(hub, &s, model);
        return NULL;
    }
    if (s.name.may_be_path && !s.cached.count)
        HX_TRY(refuse_likely_path(hub, &s));
    bool by_variable = hx_hub_is_offline();
    if (!by_variable && !(flags & HEARTH_HUB_NO_DOWNLOAD))
        return fetch(hub, &s, model);
    if (!s.found.file)
        return not_cached(hub, &s, by_variable);
    return settle(hub, &s, by_variable ? "HF_HUB_OFFLINE is set" : "downloading is off", model);
}

hearth_error *hearth_hub_resolve(const char *name, uint32_t flags, const hearth_hub_settings *settings,
                                 hearth_hub_model **model) {
    HX_OUTPUT(model);
    if (flags & ~(uint32_t)KNOWN_FLAGS)
        return hx_error(HEARTH_INVALID_INPUT, "this release does not know the flags %#x", (unsigned)flags);
    hx_hub hub;
    hearth_hub_model found = {0};
    hearth_error *error = hx_hub_start(&hub, settings);
    if (!error)
        error = resolve(&hub, name, flags, &found);
    if (!error)
        error = hx_hub_export(&found, model);
    return hx_hub_finish(&hub, error, model);
}

hearth_error *hearth_hub_inspect(const char *name, const hearth_hub_settings *settings, const hearth_options *options,
                                 const char *format, char **text) {
    HX_OUTPUT(text);
    HX_REQUIRE(format);
    hx_hub hub;
    hearth_hub_model found = {0};
    hearth_error *error = hx_hub_start(&hub, settings);
    if (!error)
        error = resolve(&hub, name, HEADERS_ONLY, &found);
    if (!error)
        error = hx_hub_check(&hub);
    if (!error)
        error = hearth_inspect(found.path, options, format, text);
    return hx_hub_finish(&hub, hx_hub_drop_headers(&hub, &found, error), NULL);
}
