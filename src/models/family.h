/* A model family is a row of data: what its layers hold, which settings it has, and how each container stores it. */
#ifndef HX_MODELS_FAMILY_H
#define HX_MODELS_FAMILY_H

#include "models/tensor_names.h"
#include "tensor/activation.h"

/* What lets a layer's tokens see each other. */
typedef enum hx_mixer {
    HX_MIXER_FULL,  /* attention to all earlier tokens */
    HX_MIXER_LOCAL, /* attention within the window */
    HX_MIXER_CONVOLUTION,
    HX_MIXER_DELTA /* the gated delta rule */
} hx_mixer;

/* A key of config.json, and its value where that leaves it out. Beyond the sizes that every decoder has, a family reads
 * only the keys that it lists. */
typedef struct hx_default {
    const char *key;
    double value;
    bool holds_in_gguf; /* otherwise a GGUF that leaves it out means 0 */
} hx_default;

typedef struct hx_family {
    const char *name;           /* config.json's model_type */
    const char *wrapper;        /* that of a multimodal model whose text_config this is; or NULL */
    const char *gguf_name;      /* general.architecture */
    const char *gguf_mark;      /* a key that tells it from an earlier row of that architecture; or NULL */
    const hx_default *defaults; /* ends with a NULL key */
    const hx_role_name *names;  /* those that are not the usual ones */

    /* The layers. */
    hx_activation activation;
    hx_mixer recurrent_mixer; /* of a hybrid's layers without attention */
    bool fused_attention;     /* Q, K and V are one matrix */
    bool fused_feed_forward;  /* so are gate and up */
    bool ungated_feed_forward;
    bool layer_norm;        /* not RMS norm */
    bool learned_positions; /* not RoPE */
    bool head_norms;        /* on each head of Q and K */
    bool value_norms;       /* on each head of V, without weights */
    bool output_norms;      /* on what the mixer and the feed-forward give */
    bool gated_heads;       /* each head of Q is followed by the gate of its result */
    bool scaled_embedding;  /* by the root of the width */
    bool unscaled_scores;
    bool scaled_layers; /* each ends with a learned factor */

    /* The containers. */
    bool norms_less_one;     /* transformers stores a norm's weights less 1; GGUF does not */
    bool transposed_linears; /* transformers stores a layer's matrices as [inputs, outputs]; GGUF and MLX do not */
    bool gguf_adjacent_rope; /* GGUF interleaves the halves of each head of Q and K */
    size_t gguf_wide_layers; /* with so many layers, scores are scaled by width / heads, not by the head's size */
} hx_family;

/* Each refuses an unknown family by name. `settings` is config.json, or its text_config. */
hearth_error *hx_family_of_json(const hx_json *json, const hx_family **family, const hx_json **settings);
hearth_error *hx_family_of_gguf(const hx_gguf *gguf, const hx_family **family);

/* NULL unless the family lists the key. */
const hx_default *hx_family_default(const hx_family *family, const char *key);

#endif
