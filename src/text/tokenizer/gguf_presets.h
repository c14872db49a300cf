/* A GGUF file gives only a name for the steps before its byte-level model. */
#ifndef HX_TEXT_GGUF_PRESETS_H
#define HX_TEXT_GGUF_PRESETS_H

#include "text/tokenizer/pipeline.h"

/* Sets up the steps that `name` stands for. `adds_bos` is the default for a file that does not say. */
hearth_error *hx_apply_gguf_preset(hx_tokenizer *tokenizer, hx_string name, bool *adds_bos);
/* A name of each different preset; empty past the last. */
hx_string hx_gguf_preset_at(size_t index);

#endif
