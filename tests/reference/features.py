"""Small models with one feature each, and the mistakes that an engine might make with it."""

from collections.abc import Callable
from dataclasses import dataclass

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


def long_rope(pairs):
    return {
        "type": "longrope",
        "short_factor": np.linspace(1, 1.5, pairs).tolist(),
        "long_factor": np.linspace(1.2, 12, pairs).tolist(),
    }


def long_rope_feature(length, wrong_side):
    scaling = long_rope(16)
    wrong = dict.fromkeys(["short_factor", "long_factor"], scaling[f"{wrong_side}_factor"])
    mistakes = [reads(rope_scaling=changed) for changed in (None, scaling | wrong, scaling | {"attention_factor": 1.0})]
    return Feature(
        small_config("phi3", rope_scaling=scaling, original_max_position_embeddings=SWITCH), mistakes, length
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
    ),
    "phi3-narrow-window": Feature(
        small_config("phi3", sliding_window=11), [reads(sliding_window=window) for window in (None, 10, 12)]
    ),
    "phi3-longrope-before": long_rope_feature(SWITCH, wrong_side="long"),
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
}
