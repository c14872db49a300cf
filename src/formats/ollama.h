/* A model in Ollama's store: a manifest, at manifests/HOST/OWNER/NAME/TAG, that names its layers in blobs/. */
#ifndef HX_FORMATS_OLLAMA_H
#define HX_FORMATS_OLLAMA_H

#include "base/json.h"

/* What a model lacks is NULL. */
typedef struct hx_ollama_model {
    const char *weights;       /* the path of its GGUF file */
    const char *go_template;   /* its Modelfile's TEMPLATE, */
    const char *system;        /* SYSTEM, */
    const hx_json *messages;   /* MESSAGEs */
    const hx_json *parameters; /* and PARAMETERs */
} hx_ollama_model;

/* By a file's first bytes. */
bool hx_is_ollama_manifest(hx_string start);
hearth_error *hx_ollama_read(hx_arena *arena, const char *manifest, hx_ollama_model *model);

#endif
