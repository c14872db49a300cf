"""Small models with one feature each, and the mistakes that an engine might make with it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tests.makers.checkpoint import EMBEDDING, OUTPUT, Checkpoint
from tests.makers.small import small_config

# The sliding window, and the length past which LongRoPE changes its factors.
SWITCH = 64


@dataclass(frozen=True)
class Feature:
    config: dict
    mistakes: list[Callable[[Checkpoint], Checkpoint]]
    length: int = 150
    # "GGUF" where the converter has no keys for the feature, "llama.cpp" where that ignores them, and "MLX".
    lacking: tuple[str, ...] = ()
    for_mlx: dict = field(default_factory=dict)


def reads(**changes):
    """The mistake of reading the configuration as if it had these values."""
    return lambda model: Checkpoint(model.config | changes, model.weights)


def alters(suffix, change):
    """The mistake of computing as if each tensor with this suffix were changed."""
    return lambda model: Checkpoint(
        model.config,
        {name: change(values) if name.endswith(suffix) else values for name, values in model.weights.items()},
    )


def outputs_through(matrix):
    def mistake(model):
        weights = model.weights | {OUTPUT: matrix(model.weights[EMBEDDING])}
        return Checkpoint(model.config | {"tie_word_embeddings": False}, weights)

    return mistake


def without_ragged_columns(values):
    return values * (np.arange(values.shape[1]) < values.shape[1] // 16 * 16)


def swap_two_heads(values):
    return np.roll(values, len(values) // 2, axis=0)


def family(name, without=(), **changes):
    """A config.json that leaves what it can to the family's defaults."""
    config = small_config(name, **{"num_key_value_heads": 2} | changes)
    left_out = {"architectures", "hidden_act", "rope_theta", "tie_word_embeddings", "rms_norm_eps", *without}
    return {key: value for key, value in config.items() if key in changes or key not in left_out}


def flat(suffix):
    """The mistake of ignoring a norm's weights."""
    return alters(suffix, lambda values: np.full_like(values, values.mean().round()))


def doubled(suffix):
    return alters(suffix, lambda values: 2 * values)


def reversed_along(suffix, axis):
    return alters(suffix, lambda values: np.flip(values, axis).copy())


def long_rope(pairs):
    return {
        "type": "longrope",
        "short_factor": np.linspace(1, 1.5, pairs).tolist(),
        "long_factor": np.linspace(1.2, 12, pairs).tolist(),
    }


def long_rope_feature(length, wrong_side, lacking=()):
    scaling = long_rope(16)
    wrong = dict.fromkeys(["short_factor", "long_factor"], scaling[f"{wrong_side}_factor"])
    mistakes = [reads(rope_scaling=changed) for changed in (None, scaling | wrong, scaling | {"attention_factor": 1.0})]
    return Feature(
        small_config("phi3", rope_scaling=scaling, original_max_position_embeddings=SWITCH), mistakes, length, lacking
    )


LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 128,
}
PROJECTIONS = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]
RAGGED = {"vocab_size": 397, "hidden_size": 108, "intermediate_size": 203, "num_attention_heads": 6}
YARN = {"rope_type": "yarn", "factor": 8.0, "original_max_position_embeddings": 128}
TUNED_YARN = YARN | {"beta_fast": 8, "beta_slow": 2, "mscale": 2.0, "mscale_all_dim": 0.5}
LOCAL, FULL = "sliding_attention", "full_attention"
GRANITE = {"embedding_multiplier": 6.0, "residual_multiplier": 0.4, "attention_multiplier": 0.1, "logits_scaling": 2.0}
GEMMA = {"head_dim": 48, "query_pre_attn_scalar": 48, "sliding_window": 20}
GEMMA_NORMS = ["input", "post_attention", "pre_feedforward", "post_feedforward"]
GEMMA4 = {
    "num_hidden_layers": 6,
    "layer_types": [LOCAL, LOCAL, FULL] * 2,
    "head_dim": 32,
    "global_head_dim": 64,
    "sliding_window": 20,
    "vocab_size_per_layer_input": 384,
    "rope_parameters": {
        LOCAL: {"rope_type": "default", "rope_theta": 1e4},
        FULL: {"rope_type": "proportional", "partial_rotary_factor": 0.25, "rope_theta": 1e6},
    },
}
ALL_TURN = GEMMA4["rope_parameters"] | {FULL: {"rope_type": "default", "rope_theta": 1e6}}
EXPERTS = {"num_experts": 6, "num_experts_per_tok": 2, "moe_intermediate_size": 64, "head_dim": 32}
LFM2 = {"num_hidden_layers": 3, "intermediate_size": 300, "block_multiple_of": 32, "full_attn_idxs": [1]}
QWEN3_5 = {
    "num_hidden_layers": 4,
    "head_dim": 64,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 6,
    "linear_key_head_dim": 32,
    "linear_value_head_dim": 32,
}
GPT2 = {"model_type": "gpt2", "vocab_size": 384, "n_embd": 128, "n_layer": 2, "n_head": 4, "n_positions": 160}

FEATURES = {
    "untied": Feature(small_config("llama"), [outputs_through(lambda embedding: embedding)]),
    "tied": Feature(small_config("llama", tie_word_embeddings=True), [outputs_through(np.zeros_like)]),
    "biases": Feature(
        small_config("llama", attention_bias=True, mlp_bias=True),
        [alters(f"{projection}.bias", np.zeros_like) for projection in PROJECTIONS],
    ),
    "grouped-heads": Feature(
        small_config("llama", hidden_size=192, num_attention_heads=6, num_key_value_heads=2),
        [alters(("k_proj.weight", "v_proj.weight"), swap_two_heads)],
    ),
    "own-head-size": Feature(
        small_config("llama", head_dim=48, num_key_value_heads=1),
        [alters("q_proj.weight", lambda values: values * (48 / 32) ** 0.5)],
    ),
    "large-epsilon": Feature(small_config("llama", rms_norm_eps=0.1), [reads(rms_norm_eps=1e-5)]),
    "rope-base": Feature(small_config("llama", rope_theta=500000.0), [reads(rope_theta=10000.0)]),
    "linear-rope": Feature(
        small_config("llama", rope_scaling={"rope_type": "linear", "factor": 4.0}), [reads(rope_scaling=None)]
    ),
    "llama3-rope": Feature(
        small_config("llama", rope_scaling=LLAMA3),
        [reads(rope_scaling=None), reads(rope_scaling=LLAMA3 | {"high_freq_factor": 1.01})],
    ),
    "ragged-llama": Feature(
        small_config("llama", **RAGGED, num_key_value_heads=3),
        [alters(f"{projection}.weight", without_ragged_columns) for projection in PROJECTIONS],
    ),
    "ragged-phi3": Feature(
        small_config("phi3", **RAGGED, num_key_value_heads=2), [alters("qkv_proj.weight", without_ragged_columns)]
    ),
    "phi3-window": Feature(
        small_config("phi3", sliding_window=SWITCH, num_key_value_heads=2),
        [reads(sliding_window=window) for window in (None, SWITCH - 1, SWITCH + 1)],
        length=300,
        lacking=("llama.cpp",),
    ),
    "phi3-narrow-window": Feature(
        small_config("phi3", sliding_window=11),
        [reads(sliding_window=window) for window in (None, 10, 12)],
        lacking=("llama.cpp",),
    ),
    # llama.cpp chooses LongRoPE's factors by the size of its context.
    "phi3-longrope-before": long_rope_feature(SWITCH, wrong_side="long", lacking=("llama.cpp",)),
    "phi3-longrope-after": long_rope_feature(SWITCH + 1, wrong_side="short"),
    "phi3-partial-rotary": Feature(
        small_config("phi3", partial_rotary_factor=0.75), [reads(partial_rotary_factor=1.0)]
    ),
    "phi3-partial-longrope": Feature(
        small_config(
            "phi3", partial_rotary_factor=0.75, rope_scaling=long_rope(12), original_max_position_embeddings=SWITCH
        ),
        [reads(rope_scaling=None)],
    ),
    "yarn": Feature(
        small_config("llama", rope_scaling=YARN),
        [reads(rope_scaling=YARN | wrong) for wrong in ({"rope_type": "linear"}, {"attention_factor": 1.0})],
    ),
    "tuned-yarn": Feature(
        family("qwen2", rope_scaling=TUNED_YARN),
        [reads(rope_scaling=TUNED_YARN | {key: None}) for key in ("beta_fast", "beta_slow", "mscale")],
        lacking=("GGUF",),
    ),
    "mistral": Feature(family("mistral", sliding_window=None, head_dim=48), [reads(sliding_window=SWITCH)]),
    "mistral-window": Feature(
        family("mistral", sliding_window=20),
        [reads(sliding_window=window) for window in (None, 19, 21)],
        lacking=("llama.cpp",),
    ),
    "smollm3": Feature(
        family("smollm3", num_hidden_layers=5), [reads(no_rope_layers=[1] * 5), reads(rope_theta=10000.0)]
    ),
    "smollm3-own-layers": Feature(
        family("smollm3", no_rope_layers=[0, 1], use_sliding_window=True, sliding_window=20),
        [reads(no_rope_layers=[1, 0]), reads(use_sliding_window=False)],
        lacking=("GGUF",),
    ),
    "granite": Feature(family("granite", **GRANITE), [reads(**{key: 1.0}) for key in GRANITE]),
    "qwen2": Feature(
        family("qwen2", sliding_window=20, max_window_layers=1),
        [reads(use_sliding_window=True), *(alters(f"{part}_proj.bias", np.zeros_like) for part in "qkv")],
    ),
    "qwen2-window": Feature(
        family("qwen2", sliding_window=20, max_window_layers=1, use_sliding_window=True),
        [reads(max_window_layers=count) for count in (0, 2)],
        lacking=("GGUF",),
    ),
    "qwen3": Feature(
        family("qwen3", head_dim=48, tie_word_embeddings=True), [flat("q_norm.weight"), flat("k_norm.weight")]
    ),
    "gemma2": Feature(
        family("gemma2", **GEMMA, num_hidden_layers=3, attn_logit_softcapping=3.0, final_logit_softcapping=5.0),
        [
            reads(attn_logit_softcapping=None),
            reads(final_logit_softcapping=None),
            reads(hidden_activation="silu"),
            reads(layer_types=[FULL, LOCAL, FULL]),
            *(flat(f"{place}_layernorm.weight") for place in GEMMA_NORMS),
        ],
    ),
    "gemma2-own-scale": Feature(
        family("gemma2", **GEMMA | {"query_pre_attn_scalar": 32}), [reads(query_pre_attn_scalar=48)], lacking=("GGUF",)
    ),
    "gemma3": Feature(
        family("gemma3_text", **GEMMA, num_hidden_layers=7, rope_scaling={"rope_type": "linear", "factor": 8.0}),
        [
            reads(rope_scaling=None),
            reads(rope_theta=1e4),
            reads(rope_local_base_freq=1e6),
            reads(sliding_window_pattern=2),
            flat("k_norm.weight"),
        ],
    ),
    "gemma4": Feature(
        family(
            "gemma4_text",
            **GEMMA4,
            hidden_size_per_layer_input=32,
            num_kv_shared_layers=3,
            use_double_wide_mlp=True,
            final_logit_softcapping=5.0,
        ),
        [
            reads(rope_parameters=ALL_TURN),
            reads(sliding_window=21),
            reads(final_logit_softcapping=None),
            alters("layer_scalar", np.ones_like),
            doubled("embed_tokens_per_layer.weight"),
            reversed_along("per_layer_model_projection.weight", 0),
        ],
    ),
    "gemma4-experts": Feature(
        family(
            "gemma4_text",
            **GEMMA4,
            hidden_size_per_layer_input=0,
            num_kv_shared_layers=0,
            attention_k_eq_v=True,
            num_global_key_value_heads=1,
            enable_moe_block=True,
            num_experts=4,
            top_k_experts=2,
            moe_intermediate_size=32,
        ),
        [reads(top_k_experts=3), flat("per_expert_scale"), flat("router.scale"), flat("layernorm_2.weight")],
    ),
    "gpt2": Feature(
        GPT2 | {"bos_token_id": 1, "eos_token_id": 383},
        [reads(activation_function="silu"), alters("ln_1.bias", np.zeros_like), alters("wpe.weight", np.zeros_like)],
        for_mlx={"n_ctx": 160},
    ),
    "lfm2": Feature(
        family("lfm2", **LFM2),
        [reversed_along("conv.conv.weight", 2), reversed_along("in_proj.weight", 0), flat("q_layernorm.weight")],
        for_mlx={"block_dim": 128, "block_ff_dim": 300},
    ),
    "lfm2-biases": Feature(
        family("lfm2", **LFM2, conv_bias=True, conv_L_cache=5),
        [alters(f"{part}.bias", np.zeros_like) for part in ("in_proj", "conv.conv", "out_proj")],
        lacking=("GGUF", "MLX"),
    ),
    "qwen3.5": Feature(
        family("qwen3_5_text", **QWEN3_5),
        [
            reads(partial_rotary_factor=1.0),
            reversed_along("conv1d.weight", 2),
            reversed_along("A_log", 0),
            reversed_along("in_proj_b.weight", 0),
            flat("dt_bias"),
            flat("linear_attn.norm.weight"),
            flat("q_norm.weight"),
        ],
        for_mlx={"model_type": "qwen3_5"},
    ),
    "ragged-qwen3.5": Feature(
        family(
            "qwen3_5_text",
            **QWEN3_5 | {"linear_key_head_dim": 20, "linear_value_head_dim": 43},
            full_attention_interval=2,
        ),
        [flat("A_log")],
        lacking=("llama.cpp", "MLX"),
    ),
    "mixtral": Feature(
        family("mixtral", num_local_experts=4), [reads(num_experts_per_tok=3), reversed_along("gate_up_proj", 1)]
    ),
    "qwen3-moe": Feature(
        family("qwen3_moe", **EXPERTS, norm_topk_prob=True), [reads(norm_topk_prob=False), reads(num_experts_per_tok=3)]
    ),
    "qwen3-moe-partly-dense": Feature(
        family("qwen3_moe", **EXPERTS, num_hidden_layers=4, decoder_sparse_step=2, mlp_only_layers=[3]),
        [reads(norm_topk_prob=True)],
        lacking=("GGUF",),
    ),
}
