#include "support/tiny_adapter.h"

#include <stdio.h>

#include "base/memory.h"
#include "support/random_weights.h"
#include "support/tiny_model.h"

static void add_half(gguf_builder *builder, uint64_t *seed, const char *weight, char half, hx_shape shape) {
    char name[64];
    snprintf(name, sizeof name, "%s.weight.lora_%c", weight, half);
    float *values = random_floats(seed, hx_shape_count(&shape), 0.3F);
    gguf_add_tensor(builder, name, HX_F32, shape, values);
    hx_free(values);
}

gguf_builder tiny_adapter(uint64_t seed, size_t rank) {
    static const struct {
        const char *name;
        size_t outputs, columns;
    } weights[] = {{"blk.0.attn_qkv", 100, 64},
                   {"blk.0.ffn_down", 64, 96},
                   {"blk.1.attn_output", 64, 60},
                   {"blk.1.ffn_up", 192, 64},
                   {"output", TINY_VOCABULARY, 64}};
    gguf_builder builder = {0};
    gguf_add_string(&builder, "adapter.type", "lora");
    gguf_add_f32(&builder, "adapter.lora.alpha", 4);
    add_half(&builder, &seed, "token_embd", 'a', hx_matrix(TINY_VOCABULARY, rank));
    add_half(&builder, &seed, "token_embd", 'b', hx_matrix(64, rank));
    for (size_t i = 0; i < HX_COUNT(weights); i++) {
        add_half(&builder, &seed, weights[i].name, 'a', hx_matrix(rank, weights[i].columns));
        add_half(&builder, &seed, weights[i].name, 'b', hx_matrix(weights[i].outputs, rank));
    }
    return builder;
}
