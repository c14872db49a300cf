/* A decoder as an embedding model. Its graph, cut before the output layer, is a decoder whose "logits" are the last
 * hidden states, so a second scheduler runs it on the same weights. */
#include "tasks/backbone.h"

/* Of a step. However short, each takes a page of the cache. */
enum { MOST_TEXTS = 16 };

typedef struct cut_decoder {
    hx_backbone backbone;
    hx_decoder decoder; /* borrows the nodes and values */
    hx_value_id states;
    hx_tier *tier;
} cut_decoder;

/* NULL unless the wanted rows are chosen before it. */
static const hx_node *output_layer(const hx_decoder *decoder) {
    const hx_graph *graph = &decoder->graph;
    for (size_t n = graph->node_count; n--;) {
        const hx_node *node = &graph->nodes[n];
        if (node->op == HX_OP_SELECT_ROWS && node->inputs[0] != graph->inputs[HX_DECODER_ADAPTERS])
            break;
        if (node->op == HX_OP_LINEAR)
            return hx_rows(&graph->values[node->inputs[HX_LINEAR_WEIGHT]].tensor) == decoder->vocabulary ? node : NULL;
    }
    return NULL;
}

size_t hx_decoder_state_width(const hx_decoder *decoder) {
    const hx_node *node = output_layer(decoder);
    return node ? hx_columns(&decoder->graph.values[node->inputs[HX_LINEAR_WEIGHT]].tensor) : 0;
}

/* The texts are one family, so a prefix is computed once unless its own states are wanted. */
static hearth_error *run(hx_backbone *backbone, const hx_text_input *texts, size_t count, float *rows) {
    const cut_decoder *self = (const cut_decoder *)backbone;
    struct {
        hx_sequence sequences[MOST_TEXTS];
        hx_request requests[MOST_TEXTS];
    } step;
    for (size_t i = 0; i < count; rows += texts[i++].wanted * self->decoder.vocabulary) {
        step.sequences[i] = (hx_sequence){.family = &step};
        step.requests[i] = (hx_request){.sequence = &step.sequences[i],
                                        .tokens = texts[i].tokens,
                                        .count = texts[i].first_wanted + texts[i].wanted,
                                        .whole_length = texts[i].count,
                                        .first_wanted = texts[i].first_wanted,
                                        .logits = rows,
                                        .adapter = texts[i].adapter,
                                        .is_prompt = true};
    }
    hearth_error *error = hx_tier_compute_all(self->tier, step.requests, count);
    for (size_t i = 0; i < count; i++)
        hx_tier_release(self->tier, &step.sequences[i]);
    return error;
}

static void destroy(hx_backbone *backbone) {
    hx_tier_free(((cut_decoder *)backbone)->tier);
    hx_free(backbone);
}

hearth_error *hx_decoder_backbone_create(const hx_decoder *decoder, const hx_page_layout *layout, hx_provider *provider,
                                         hx_scheduler_settings settings, hx_backbone **backbone) {
    const hx_node *last = output_layer(decoder);
    cut_decoder *self = hx_alloc(1, sizeof *self);
    if (!self)
        return hx_no_memory();
    *self = (cut_decoder){{run, destroy, settings.step_tokens, MOST_TEXTS, decoder->vocabulary},
                          *decoder,
                          last->inputs[HX_LINEAR_INPUT],
                          NULL};
    self->decoder.vocabulary = hx_decoder_state_width(decoder);
    self->decoder.graph.node_count = (size_t)(last - decoder->graph.nodes);
    self->decoder.graph.outputs = &self->states;
    hearth_error *error = hx_scheduler_create(&self->decoder, layout, provider, settings, &self->tier);
    if (error)
        destroy(&self->backbone);
    else
        *backbone = &self->backbone;
    return error;
}
