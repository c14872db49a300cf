/* Hearth over the network: models from a Hugging Face hub, and one text service over a local model and a remote one.
 * Link with hearth_net and hearth.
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

/* ---- The hub ---- */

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
    const char *format; /* "gguf", "safetensors", "mlx", "onnx", "genai" or "other"; NULL for a local path */
    uint64_t bytes;     /* of the variant's files; 0 for a local path */
} hearth_hub_model;

/* Flags for hearth_hub_resolve. */
enum {
    HEARTH_HUB_NO_DOWNLOAD = 1,   /* never use the network, as under HF_HUB_OFFLINE */
    HEARTH_HUB_UPDATE = 2,        /* ask the hub for a newer revision even when the model is in the cache */
    HEARTH_HUB_TOKENIZER_ONLY = 4 /* leave the weights out, unless they hold the tokenizer, as a GGUF file does */
};

/* Turns a path or a hub name into a path. A path that exists wins. A model that is whole in the cache, at the revision
 * that the name last meant, is as a rule found without the network; only HEARTH_HUB_NO_DOWNLOAD makes sure of that.
 * Any other is downloaded. Pass the result to hearth_free. */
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

/* ---- The text service ---- */

/* A service says where answers come from, and may be shared by threads. A request asks it, for one thread at a time. */
typedef struct hearth_service hearth_service;
typedef struct hearth_request hearth_request;

/* Zero it and set `size` to sizeof(hearth_service_settings): later releases may add fields at the end. */
typedef struct hearth_service_settings {
    size_t size;
    /* "local", the default, opens no connection whatever fails. "remote" opens no model. "local-first" and
     * "remote-first" turn to the other side when the first cannot answer, but never after its first token. */
    const char *route;
    const char *model;             /* a path, opened when first needed and then kept; NULL if requests bring theirs */
    const hearth_options *options; /* to open it with; the call options among them are defaults for both sides */
    const char *remote;            /* an OpenAI-compatible base address, such as "https://example.com/v1" */
    const char *remote_model;      /* the name that the remote knows its model by */
    const char *remote_key;        /* "" for none; else HEARTH_REMOTE_KEY */
    double remote_timeout;         /* seconds of silence after which the remote has failed; 0 for 60 */
} hearth_service_settings;

/* Copies the settings, and opens neither side. */
HEARTH_API hearth_error *hearth_service_create(const hearth_service_settings *settings, hearth_service **service);
/* The seconds that are left of the pause that the remote has asked for, as by Retry-After; 0 if none. */
HEARTH_API double hearth_service_retry_after(const hearth_service *service);
HEARTH_API void hearth_service_free(hearth_service *service);

/* Lends the local model, whenever that side is needed and has none, until the request is freed or a call of it turns to
 * the remote. The library takes its error over, as a failure of the local side. Giving neither a model nor an
 * error is such a failure too, with HEARTH_NOT_FOUND. */
typedef hearth_error *hearth_model_callback(hearth_model **model, void *user);
/* Hears that a call has turned to the remote, and so is done with the model that was lent.
 * hearth_request_free ends a loan without calling this. */
typedef void hearth_return_callback(hearth_model *model, void *user);
/* Hears "local" or "remote", once, before any answer, as soon as the other side can no longer take over. */
typedef void hearth_source_callback(const char *source, void *user);
/* Receives an answer, which lasts until it returns, each time it has grown or finished. `index` is 0 unless there are
 * several. Returns false to end all the answers there, which is no error. */
typedef bool hearth_answer_callback(size_t index, const hearth_answer *answer, void *user);

/* Zero it and set `size` to sizeof(hearth_request_settings). Any other field may stay NULL. */
typedef struct hearth_request_settings {
    size_t size;
    const hearth_options *options;    /* call options; their notice callback hears why a side was passed over */
    hearth_model_callback *get_model; /* in place of the service's `model` */
    hearth_return_callback *return_model;
    hearth_source_callback *on_source;
    hearth_answer_callback *on_answer;
    void *user; /* for the callbacks, which run on the calling thread */
} hearth_request_settings;

HEARTH_API hearth_error *hearth_request_create(hearth_service *service, const hearth_request_settings *settings,
                                               hearth_request **request);
/* These three return when the answers are done, and may be called again, as for the next turn. A chat is as for
 * hearth_generator_set_chat. */
HEARTH_API hearth_error *hearth_request_chat(hearth_request *request, const char *chat);
/* Continues a text, without the chat template. Locally it gets BOS, and may spell control tokens. */
HEARTH_API hearth_error *hearth_request_complete(hearth_request *request, const char *text, size_t size);
/* Continues tokens of the local model, which therefore the remote cannot take. */
HEARTH_API hearth_error *hearth_request_complete_tokens(hearth_request *request, const int32_t *tokens, size_t count);
/* Safe from any thread and from a signal handler. The running call and all later ones fail with HEARTH_CANCELLED. A
 * model that is being opened is opened first. */
HEARTH_API void hearth_request_cancel(hearth_request *request);

/* The rest tell of the last call, as far as it got, and work in its callbacks too. */

/* "local" or "remote"; NULL if neither side began to answer. */
HEARTH_API const char *hearth_request_source(const hearth_request *request);
/* NULL past the last answer (0 is the first). It lasts until the next of the three calls. A remote answer has tokens
 * only with `logprobs`, and their numbers mean something only to hearth_request_piece. */
HEARTH_API const hearth_answer *hearth_request_answer(const hearth_request *request, size_t index);
/* The bytes of a token of an answer or its logprobs, from either side. They last as the answer does. */
HEARTH_API hearth_error *hearth_request_piece(const hearth_request *request, int32_t token, const char **bytes,
                                              size_t *size);
/* Here `new_tokens` counts all the answers. Of a remote, `provider` is "remote", what it does not tell is 0, and a
 * `finish_reason` may also be "content_filter". */
HEARTH_API void hearth_request_result(const hearth_request *request, hearth_result *result);
HEARTH_API void hearth_request_free(hearth_request *request);

#ifdef __cplusplus
}
#endif

#endif
