/* Tells what a file is from its first bytes, and words what is wrong with it. */
#ifndef HX_FORMATS_CONTENT_H
#define HX_FORMATS_CONTENT_H

#include "base/text.h"

/* Ends the message about a damaged file. */
#define HX_GET_IT_AGAIN "; download or convert the model again"
#define HX_NO_PICKLES \
    "a PyTorch checkpoint, which can hold code and so is never loaded; use the model's safetensors or GGUF form"
#define HX_LONE_ADAPTER "an adapter; name its base model, and give this with `adapter` as NAME=PATH"

enum { HX_LARGEST_SAFETENSORS_HEADER = 100000000, HX_FILE_START_SIZE = 512 };

typedef enum hx_content { HX_CONTENT_OTHER, HX_CONTENT_GGUF, HX_CONTENT_SAFETENSORS, HX_CONTENT_ONNX } hx_content;

/* As much of a file as it takes to tell. */
typedef struct hx_file_start {
    char bytes[HX_FILE_START_SIZE];
    size_t size;
} hx_file_start;

/* Refuses a folder, a pipe or a device. */
hearth_error *hx_read_file_start(const char *path, hx_file_start *start);
hx_content hx_content_of(hx_string start);
/* An error that says what this well-known kind of file is and what to do; NULL for any other. */
hearth_error *hx_explain_foreign(hx_string start);
/* Likewise for anything found in place of `wanted`, such as "a GGUF file". */
HX_NEVER_NULL hearth_error *hx_refuse_content(hx_string start, const char *wanted);
/* `is_exact` is false when the expected size is only a lower bound. */
HX_NEVER_NULL hearth_error *hx_cut_file_error(uint64_t expected, bool is_exact, size_t actual);

#endif
