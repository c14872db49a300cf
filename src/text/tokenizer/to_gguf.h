/* Writes a decoder's tokenizer as GGUF keys. */
#ifndef HX_TEXT_TO_GGUF_H
#define HX_TEXT_TO_GGUF_H

#include "formats/gguf_writer.h"
#include "text/tokenizer/tokenizer.h"

typedef struct hx_tokenizer_export {
    size_t rows;         /* the vocabulary is cut or padded to the model's */
    const int32_t *ends; /* the end tokens that the model's settings name */
    size_t end_count;
    const hearth_options *options; /* they hear of what GGUF cannot hold exactly */
} hx_tokenizer_export;

/* All but the chat templates. `writer` has the architecture and no tensors yet, for it is read back as a check: a
 * tokenizer that would then encode plain text differently is refused. */
hearth_error *hx_tokenizer_to_gguf(const hx_tokenizer *tokenizer, hx_tokenizer_export model, hx_gguf_writer *writer);
void hx_templates_to_gguf(const hx_named_text *templates, size_t count, hx_gguf_writer *writer);

#endif
