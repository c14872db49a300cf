/* A backbone runs a model on whole texts, and gives the rows that graph/encoder.h describes. Any number of threads may
 * call one. All that it is given must outlive it. */
#ifndef HX_TASKS_BACKBONE_H
#define HX_TASKS_BACKBONE_H

#include "exec/executor.h"
#include "generate/scheduler.h"
#include "graph/encoder.h"

/* It has at least one token, and they are in range. */
typedef struct hx_text_input {
    const int32_t *tokens, *types;
    size_t count;
    size_t first_wanted, wanted; /* the tokens whose rows are wanted */
    uint32_t adapter;            /* of a decoder */
} hx_text_input;

typedef struct hx_backbone {
    /* `rows` gets the wanted rows of one text after another. */
    hearth_error *(*run)(struct hx_backbone *backbone, const hx_text_input *texts, size_t count, float *rows);
    void (*destroy)(struct hx_backbone *backbone);
    size_t step_tokens, step_texts; /* the most in one run; a longer text runs alone */
    size_t vocabulary;              /* 0 if it checks the tokens itself */
} hx_backbone;

hearth_error *hx_packed_backbone_create(const hx_encoder *encoder, hx_provider *provider, size_t step_tokens,
                                        hx_backbone **backbone);
/* The activations of a packed step. */
hearth_error *hx_packed_step_bytes(const hx_encoder *encoder, size_t tokens, size_t *bytes);

hearth_error *hx_exported_backbone_create(const hx_encoder *encoder, const hx_exported_encoder *roles,
                                          hx_executor *executor, size_t step_tokens, hx_backbone **backbone);

/* The width of a paged decoder's last hidden state; 0 if its graph does not end in an output layer. */
size_t hx_decoder_state_width(const hx_decoder *decoder);
/* Runs such a decoder up to that state, on a cache of its own. */
hearth_error *hx_decoder_backbone_create(const hx_decoder *decoder, const hx_page_layout *layout, hx_provider *provider,
                                         hx_scheduler_settings settings, hx_backbone **backbone);

static inline int32_t hx_token_type(const hx_encoder *encoder, int32_t type) {
    return encoder->types && (size_t)type >= encoder->types ? 0 : type;
}

/* The position of a text's next token, after `*counted` others. RoBERTa gives its padding token no place of its own. */
static inline size_t hx_next_position(const hx_encoder *encoder, int32_t token, size_t *counted) {
    return (size_t)token + 1 == encoder->first_position ? (size_t)token : encoder->first_position + (*counted)++;
}

#endif
