/* The models being served. Each is loaded on first use and stays until another needs its memory. A request borrows
 * one, and waits in its queue while `parallel` others have it. */
#ifndef HX_SERVER_SHELF_H
#define HX_SERVER_SHELF_H

#include "server/exchange.h"

typedef enum hx_job { HX_JOB_GENERATE, HX_JOB_EMBED, HX_JOB_RERANK, HX_JOB_CLASSIFY, HX_JOB_TOKENIZE } hx_job;

/* What is known of a model without loading it. It never changes. */
typedef struct hx_served_model {
    const char *id;
    const char *path;           /* never shown to a client. NULL for a model that only the remote has */
    const hx_json *description; /* hearth_inspect's, with "task", "context_length" and so on; NULL with `path` */
    hearth_options *options;    /* to open it with */
    int64_t created;            /* when its file was last changed, in seconds since 1970 */
} hx_served_model;

typedef struct hx_shelf hx_shelf;

/* In the order given: NULL once `index` is past the last. */
const hx_served_model *hx_model_at(const hx_exchange *exchange, size_t index);
/* The model of this id, or failing that as Ollama reads it: in any case, and with or without ":latest". Else NULL. */
const hx_served_model *hx_model_named(const hx_exchange *exchange, const char *name);
/* A verb, such as "embed". */
const char *hx_job_name(hx_job job);
bool hx_model_can(const hx_served_model *model, hx_job job);
/* The model that the body's "model" names, if it can do the job. Otherwise the only one that was made for the job, or
 * else the only one that can do it. Failing that, a refusal that lists the choices. */
hearth_error *hx_model_choose(hx_exchange *exchange, hx_job job, const hx_served_model **model);
/* 404, with the ids of the models that can do the job. */
HX_NEVER_NULL hearth_error *hx_refuse_unknown_model(hx_exchange *exchange, const char *name, hx_job job);

/* Waits for a turn, and loads the model if need be. A full queue is refused with 429, and a client that leaves ends
 * the wait. An exchange borrows one model, which goes back by itself when the route returns. */
hearth_error *hx_model_borrow(hx_exchange *exchange, const hx_served_model *model, hearth_model **loaded);
/* Takes no turn and loads no weights. The tokenizer is the shelf's, and lasts as long as the server. */
hearth_error *hx_model_borrow_tokenizer(hx_exchange *exchange, const hx_served_model *model,
                                        hearth_tokenizer **tokenizer);
/* Unloads the model, unless a request has it or waits for it. Any borrowed model goes back first. */
void hx_model_unload(hx_exchange *exchange, const hx_served_model *model);

typedef struct hx_model_state {
    bool is_loaded;
    size_t running, waiting;
    uint64_t loads;
    uint64_t share;     /* the bytes that it counts for while loaded */
    uint64_t gpu_bytes; /* of its weights, when it was last loaded */
} hx_model_state;

hx_model_state hx_model_state_of(const hx_exchange *exchange, const hx_served_model *model);

/* ---- For the server itself ---- */

typedef struct hx_shelf_settings {
    const hx_served_model *models; /* they must outlast the shelf, as must the options */
    size_t count;
    const hearth_options *options;
    size_t parallel, queue; /* for each model */
} hx_shelf_settings;

hearth_error *hx_shelf_create(hx_shelf_settings settings, hx_shelf **shelf);
/* Does nothing if the exchange has no model. */
void hx_model_give_back(hx_exchange *exchange);
void hx_shelf_free(hx_shelf *shelf);

#endif
