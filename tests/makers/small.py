"""Small random models. Their weights are large enough that attention is sharp and every feature shows in the logits."""

from pathlib import Path
from typing import Any

import numpy as np

from tests.makers.checkpoint import EMBEDDING, OUTPUT, Checkpoint, Config, weight_shapes, write_folder
from tests.makers.gguf_file import write_gguf
from tests.makers.vocabulary import SentencePiece


def small_config(family: str, **changes: Any) -> Config:
    """A config.json for "llama" or "phi3"."""
    config = {
        "model_type": family,
        "architectures": [f"{family.capitalize()}ForCausalLM"],
        "vocab_size": 384,
        "hidden_size": 128,
        "intermediate_size": 192,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 4,
        "hidden_act": "silu",
        "max_position_embeddings": 1024,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10000.0,
        "tie_word_embeddings": False,
        "pad_token_id": None,
        "bos_token_id": 1,
        **changes,
    }
    return config | {"eos_token_id": config["vocab_size"] - 1}


def random_model(config: Config, seed: int = 0) -> Checkpoint:
    random = np.random.default_rng(seed)
    weights = {}
    for name, shape in weight_shapes(config).items():
        noise = random.standard_normal(shape, np.float32)
        if name.endswith("norm.weight"):
            weights[name] = 1 + 0.2 * noise
        elif name.endswith(".bias"):
            weights[name] = 0.3 * noise
        else:
            weights[name] = noise * ((2 if name in (EMBEDDING, OUTPUT) else 1.2) / shape[1] ** 0.5)
    return Checkpoint(config, weights)


def random_tokens(config: Config, count: int, seed: int = 0) -> list[int]:
    return [int(token) for token in np.random.default_rng(seed).integers(config["vocab_size"], size=count)]


def save_folder(model: Checkpoint, folder: Path, shards: int = 1) -> Path:
    """A whole Hugging Face folder, with a tokenizer and a chat template."""
    write_folder(model, folder, shards)
    SentencePiece(model.config["vocab_size"]).write_to_folder(folder)
    return folder


def save_gguf(model: Checkpoint, path: Path, kind: str = "F32") -> Path:
    write_gguf(model, SentencePiece(model.config["vocab_size"]), path, kind)
    return path
