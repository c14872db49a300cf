/* What an Ollama model's Modelfile adds to the tokenizer in its GGUF file. */
#ifndef HX_TEXT_CHAT_MODELFILE_H
#define HX_TEXT_CHAT_MODELFILE_H

#include "formats/ollama.h"
#include "text/tokenizer/tokenizer.h"

/* Gives a tokenizer that is not yet shared the template, the system prompt, the messages and the control tokens to stop
 * at. `options` hear of a template that cannot be used. */
hearth_error *hx_apply_modelfile(hx_tokenizer *tokenizer, const hx_ollama_model *model, const hearth_options *options);

#endif
