/* Hearth over the network: models from a Hugging Face hub. Link with hearth_net and hearth.
 *
 * The conventions of hearth.h hold, except that this library opens sockets, writes to the hub cache, and reads the
 * environment for what its settings leave out. Any number of threads and processes may share one cache.
 *
 * A hub name is "owner/repo[@revision][:choice]" or a huggingface.co address. The choice is a GGUF tag, such as
 * "Q4_K_M", or a file or folder of the repository. "ollama:name[:tag]" is a model in Ollama's store (OLLAMA_MODELS),
 * which is only ever read.
 */
#ifndef HEARTH_NET_H
#define HEARTH_NET_H

#include "hearth.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Owned by the library. Later releases may add fields at the end. */
typedef struct hearth_progress {
    const char *name;     /* of the model */
    uint64_t done, total; /* bytes, over all the files to download; both 0 until those are known */
} hearth_progress;

/* Runs on the calling thread, several times a second while the call downloads or waits, and never when the cache
 * suffices. Returns false to fail the call with HEARTH_CANCELLED; the next call resumes the download. */
typedef bool hearth_progress_callback(const hearth_progress *progress, void *user);

/* Zero it and set `size` to sizeof(hearth_hub_settings): later releases may add fields at the end. A NULL text takes
 * the value that the hub's own tools would use, and NULL settings take all of those. */
typedef struct hearth_hub_settings {
    size_t size;
    const char *cache;    /* a folder; else HF_HUB_CACHE, or "hub" in HF_HOME */
    const char *endpoint; /* else HF_ENDPOINT, or https://huggingface.co */
    const char *token;    /* "" for none; else HF_TOKEN, or the one saved at login */
    hearth_progress_callback *on_progress;
    hearth_notice_callback *on_notice;
    void *user; /* for both callbacks */
} hearth_hub_settings;

/* One variant of a model. The library allocates it, texts included, and later releases may add fields at the end. */
typedef struct hearth_hub_model {
    const char *name;   /* the hub name of exactly this variant; NULL for a local path */
    const char *path;   /* to open */
    const char *format; /* by the files' names: "gguf", "safetensors", "onnx" or "other"; NULL for a local path */
    uint64_t bytes;     /* of the variant's files; 0 for a local path */
} hearth_hub_model;

/* Flags for hearth_hub_resolve. */
enum {
    HEARTH_HUB_NO_DOWNLOAD = 1,   /* never use the network, as under HF_HUB_OFFLINE */
    HEARTH_HUB_UPDATE = 2,        /* ask the hub for a newer revision even when the model is in the cache */
    HEARTH_HUB_TOKENIZER_ONLY = 4 /* leave the weights out, unless they hold the tokenizer, as a GGUF file does */
};

/* Turns a path or a hub name into a path. A path that exists wins. A model that is whole in the cache is found
 * without the network, and any other is downloaded. Pass the result to hearth_free. */
HEARTH_API hearth_error *hearth_hub_resolve(const char *name, uint32_t flags, const hearth_hub_settings *settings,
                                            hearth_hub_model **model);

/* hearth_inspect for a path or a name. Of a hub model that is not in the cache, it fetches only the headers, and keeps
 * nothing. */
HEARTH_API hearth_error *hearth_hub_inspect(const char *name, const hearth_hub_settings *settings,
                                            const hearth_options *options, const char *format, char **text);

/* Receives a model, which lasts until it returns. Returns false to end the list there, which is no error. */
typedef bool hearth_hub_model_callback(const hearth_hub_model *model, void *user);

/* Hands over each variant that is whole in the cache, ordered by repository, and then Ollama's models. */
HEARTH_API hearth_error *hearth_hub_list(const hearth_hub_settings *settings, hearth_hub_model_callback *callback,
                                         void *user);

/* Deletes one variant from the cache, and keeps the files that others use. It takes a hub name only, never a path.
 * `removed`, which may be NULL, tells the bytes freed; pass it to hearth_free. */
HEARTH_API hearth_error *hearth_hub_remove(const char *name, const hearth_hub_settings *settings,
                                           hearth_hub_model **removed);

#ifdef __cplusplus
}
#endif

#endif
