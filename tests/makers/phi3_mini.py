"""Phi-3-mini's shapes with random weights, laid out as llama.cpp's recipes have them: for timing, not for sense."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray

from tests.makers.cache import cached
from tests.makers.checkpoint import Config, weight_shapes
from tests.makers.gguf_file import recipe, write_encoded
from tests.makers.vocabulary import SentencePiece

CONFIG: Config = {
    "model_type": "phi3",
    "vocab_size": 32064,
    "hidden_size": 3072,
    "intermediate_size": 8192,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 32,
    "max_position_embeddings": 4096,
    "original_max_position_embeddings": 4096,
    "sliding_window": 2047,
    "rms_norm_eps": 1e-5,
    "rope_theta": 10000.0,
    "tie_word_embeddings": False,
}

# Which 16-bit word of a block is its scale, and the standard deviation of a block of random bytes whose scale is 1.
SCALE_WORD_AND_SPREAD = {Type.Q4_0: (0, 4.6), Type.Q4_K: (0, 260), Type.Q6_K: (-1, 18.5 * 74)}


def random_blocks(random: np.random.Generator, kind: Type, rows: int, columns: int) -> NDArray[np.uint16]:
    """Random bytes under scales that keep a product about as large as its input. Random signs cancel their bias."""
    block_values, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    scale_word, spread = SCALE_WORD_AND_SPREAD[kind]
    count = rows * columns // block_values
    blocks = random.bit_generator.random_raw(count * block_bytes // 8).view(np.uint16).reshape(count, -1)
    sizes = np.linspace(0.5, 1.5, 128) / (spread * columns**0.5)
    scales = np.concatenate([sizes, -sizes]).astype(np.float16).view(np.uint16)
    blocks[:, scale_word] = scales[blocks[:, scale_word] % len(scales)]
    if kind == Type.Q4_K:
        blocks[:, 1] = (7.5 * blocks[:, 0].view(np.float16)).view(np.uint16)
    return blocks


def types_of(kind: str) -> dict[str, Type]:
    types = recipe(CONFIG, "Q4_0", wide_output=True)
    if kind == "Q4_K_M":
        types = {name: Type.Q4_K if found == Type.Q4_0 else found for name, found in types.items()}
        for layer in [*range(4), *range(6, 28, 3), *range(28, 32)]:
            types |= {
                f"model.layers.{layer}.{part}.weight": Type.Q6_K for part in ("self_attn.qkv_proj", "mlp.down_proj")
            }
    return types


def phi3_mini_gguf(kind: str = "Q4_0") -> Path:
    """`kind` is Q4_0 or Q4_K_M."""
    random = np.random.default_rng(0)
    shapes, types = weight_shapes(CONFIG), types_of(kind)

    def encode(name: str) -> NDArray[Any]:
        if types[name] == Type.F32:
            return random.uniform(0.8, 1.2, shapes[name]).astype(np.float32)
        return random_blocks(random, types[name], *shapes[name])

    vocabulary = SentencePiece(CONFIG["vocab_size"])
    return cached(f"phi3-{kind.lower()}.gguf", lambda path: write_encoded(path, CONFIG, vocabulary, types, encode))


def write_mlx(folder: Path) -> None:
    import mlx.core as mx  # absent where `make test` runs

    mx.random.seed(0)
    tensors = {}
    for name, shape in weight_shapes(CONFIG).items():
        if len(shape) == 1:
            tensors[name] = mx.random.uniform(0.8, 1.2, shape).astype(mx.bfloat16)
            continue
        rows, columns = shape
        scales = mx.random.uniform(-1.7, 1.7, (rows, columns // 64)) / (4.6 * columns**0.5)
        tensors[name] = mx.array(
            np.random.default_rng(len(tensors)).integers(0, 2**32, (rows, columns // 8), np.uint32)
        )
        tensors[name.replace(".weight", ".scales")] = scales.astype(mx.bfloat16)
        tensors[name.replace(".weight", ".biases")] = (-7.5 * scales).astype(mx.bfloat16)
    folder.mkdir()
    mx.save_safetensors(str(folder / "model.safetensors"), tensors)
    (folder / "config.json").write_text(json.dumps(CONFIG | {"quantization": {"bits": 4, "group_size": 64}}))
    SentencePiece(CONFIG["vocab_size"]).write_to_folder(folder)


def phi3_mini_mlx() -> Path:
    return cached("phi3-mlx-4bit", write_mlx)
