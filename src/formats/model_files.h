/* Finds out what a path holds, by content, and opens it: the files mapped, their headers read, their tensors indexed.
 * It knows containers, not architectures. */
#ifndef HX_FORMATS_MODEL_FILES_H
#define HX_FORMATS_MODEL_FILES_H

#include "base/json.h"
#include "base/os/mapping.h"
#include "formats/gguf.h"

typedef enum hx_format { HX_FORMAT_GGUF, HX_FORMAT_SAFETENSORS } hx_format;

typedef struct hx_model_files {
    hx_format format;
    const char *path;   /* as given; "memory" for a model in memory */
    const char *folder; /* that holds config.json and the tokenizer; NULL for GGUF */
    hx_mapping *mappings;
    size_t mapping_count;
    hx_tensor_index tensors;
    hx_gguf gguf;                     /* GGUF: of the first part */
    const hx_json *config;            /* safetensors */
    const hx_json *generation_config; /* safetensors; may be NULL */
    uint64_t fingerprint;             /* of every weight file's identity and header; 0 for a model in memory */
    hx_arena arena;
} hx_model_files;

/* `path` is a GGUF file or any of its parts, a folder that holds one GGUF model, a Hugging Face folder, or a weight
 * file inside one. */
hearth_error *hx_model_files_open(const char *path, hx_mapping_mode mode, hx_model_files **files);
/* Borrows the bytes of a GGUF file. */
hearth_error *hx_model_files_open_memory(const void *data, size_t size, hx_model_files **files);
/* "gguf" or "safetensors". */
const char *hx_format_name(hx_format format);
/* Lets go of the resident pages that hold this range of a tensor's data. */
void hx_model_files_release(const hx_model_files *files, const void *start, size_t size);
void hx_model_files_free(hx_model_files *files);

#endif
