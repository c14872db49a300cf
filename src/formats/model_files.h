/* Finds out what a path holds, by content, and opens it: the files mapped, their headers read, their tensors indexed.
 * It knows containers, not architectures. */
#ifndef HX_FORMATS_MODEL_FILES_H
#define HX_FORMATS_MODEL_FILES_H

#include "base/json.h"
#include "base/os/mapping.h"
#include "formats/gguf.h"
#include "formats/ollama.h"
#include "formats/onnx.h"

typedef enum hx_format { HX_FORMAT_GGUF, HX_FORMAT_SAFETENSORS, HX_FORMAT_ONNX } hx_format;

typedef struct hx_model_files {
    hx_format format;
    const char *path;   /* as given; "memory" for a model in memory */
    const char *folder; /* that holds config.json and the tokenizer; NULL for GGUF and in memory */
    hx_mapping *mappings;
    size_t mapping_count;
    hx_string borrowed; /* the bytes of a model in memory */
    hx_tensor_index tensors;
    hx_gguf gguf;                     /* GGUF: of the first part */
    hx_ollama_model ollama;           /* GGUF: zeroed unless it was opened by its manifest */
    hx_onnx_model onnx;               /* ONNX: with its external data mapped; `tensors` stays empty */
    const hx_json *config;            /* safetensors; ONNX, where it may be NULL */
    const hx_json *generation_config; /* likewise; may be NULL */
    const hx_json *genai_config;      /* ONNX: NULL unless the file is the decoder of a GenAI folder */
    uint64_t fingerprint;             /* of every weight file's identity and header; 0 for a model in memory */
    hx_arena arena;
} hx_model_files;

/* `path` is a GGUF file or any of its parts, a folder that holds one GGUF model, a Hugging Face or GenAI folder, a
 * weight file inside one, an ONNX file, or an Ollama manifest. */
hearth_error *hx_model_files_open(const char *path, hx_mapping_mode mode, hx_model_files **files);
/* Borrows the bytes of a GGUF file, or of an ONNX file without external data. */
hearth_error *hx_model_files_open_memory(const void *data, size_t size, hx_model_files **files);
/* `path` is a GGUF file, a folder with one, or a PEFT folder or its weight file. `config` is adapter_config.json. */
hearth_error *hx_adapter_files_open(const char *path, hx_model_files **files);
/* "gguf", "safetensors" or "onnx". */
const char *hx_format_name(hx_format format);
/* Lets go of the resident pages that hold this range of a tensor's data. */
void hx_model_files_release(const hx_model_files *files, const void *start, size_t size);
void hx_model_files_free(hx_model_files *files);

#endif
