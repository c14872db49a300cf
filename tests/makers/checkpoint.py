"""A llama or Phi-3 model in memory, under Hugging Face's names, and its folder form."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

Config = dict[str, Any]
Floats = NDArray[np.float32]

EMBEDDING = "model.embed_tokens.weight"
OUTPUT = "lm_head.weight"


@dataclass(frozen=True)
class Checkpoint:
    config: Config
    weights: dict[str, Floats]


def head_size(config: Config) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def layer_matrices(config: Config) -> dict[str, tuple[int, int]]:
    """One layer's matrices, as (outputs, inputs)."""
    width, inner = config["hidden_size"], config["intermediate_size"]
    queries = config["num_attention_heads"] * head_size(config)
    keys = config["num_key_value_heads"] * head_size(config)
    if config["model_type"] == "phi3":
        inward = {"self_attn.qkv_proj": queries + 2 * keys, "mlp.gate_up_proj": 2 * inner}
    else:
        inward = {"self_attn.q_proj": queries, "self_attn.k_proj": keys, "self_attn.v_proj": keys}
        inward |= {"mlp.gate_proj": inner, "mlp.up_proj": inner}
    outward = {"self_attn.o_proj": (width, queries), "mlp.down_proj": (width, inner)}
    return {name: (outputs, width) for name, outputs in inward.items()} | outward


def weight_shapes(config: Config) -> dict[str, tuple[int, ...]]:
    width = config["hidden_size"]
    shapes: dict[str, tuple[int, ...]] = {EMBEDDING: (config["vocab_size"], width), "model.norm.weight": (width,)}
    if not config["tie_word_embeddings"]:
        shapes[OUTPUT] = shapes[EMBEDDING]
    for layer in range(config["num_hidden_layers"]):
        prefix = f"model.layers.{layer}"
        shapes[f"{prefix}.input_layernorm.weight"] = shapes[f"{prefix}.post_attention_layernorm.weight"] = (width,)
        for name, shape in layer_matrices(config).items():
            shapes[f"{prefix}.{name}.weight"] = shape
            if config.get("mlp_bias" if name.startswith("mlp") else "attention_bias"):
                shapes[f"{prefix}.{name}.bias"] = shape[:1]
    return shapes


def read_bf16_folder(folder: Path) -> Checkpoint:
    weights = {}
    for name, tensor in safetensors.deserialize((folder / "model.safetensors").read_bytes()):
        if tensor["dtype"] != "BF16":
            raise ValueError(f"{name} in {folder} is {tensor['dtype']}, not BF16")
        upper_halves = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32)
        weights[name] = (upper_halves << 16).view(np.float32).reshape(tensor["shape"])
    return Checkpoint(json.loads((folder / "config.json").read_bytes()), weights)


def write_folder(model: Checkpoint, folder: Path, shards: int = 1) -> None:
    """Writes config.json and F32 safetensors. Shards take the tensors in turn, so that every layer spans them."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(model.config, indent=2))
    files = [f"model-{number:05}-of-{shards:05}.safetensors" for number in range(1, shards + 1)]
    if shards == 1:
        files = ["model.safetensors"]
    file_of = {name: files[index % shards] for index, name in enumerate(model.weights)}
    for file in files:
        tensors = {name: values for name, values in model.weights.items() if file_of[name] == file}
        safetensors.numpy.save_file(tensors, folder / file, {"format": "pt"})
    if shards > 1:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": file_of}))
