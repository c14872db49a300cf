"""Phi-3-mini's shapes with random weights, laid out as llama.cpp's Q4_0 recipe has them: for timing, not for sense."""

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
SCALE_WORD_AND_SPREAD = {Type.Q4_0: (0, 4.6), Type.Q6_K: (-1, 18.5 * 74)}


def random_blocks(random: np.random.Generator, kind: Type, rows: int, columns: int) -> NDArray[np.uint16]:
    """Random bytes under scales that keep a product about as large as its input. Random signs cancel their bias."""
    block_values, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    scale_word, spread = SCALE_WORD_AND_SPREAD[kind]
    count = rows * columns // block_values
    blocks = random.bit_generator.random_raw(count * block_bytes // 8).view(np.uint16).reshape(count, -1)
    sizes = np.linspace(0.5, 1.5, 128) / (spread * columns**0.5)
    scales = np.concatenate([sizes, -sizes]).astype(np.float16).view(np.uint16)
    blocks[:, scale_word] = scales[blocks[:, scale_word] % len(scales)]
    return blocks


def write(path: Path) -> None:
    random = np.random.default_rng(0)
    shapes, types = weight_shapes(CONFIG), recipe(CONFIG, "Q4_0", wide_output=True)

    def encode(name: str) -> NDArray[Any]:
        if types[name] == Type.F32:
            return random.uniform(0.8, 1.2, shapes[name]).astype(np.float32)
        return random_blocks(random, types[name], *shapes[name])

    write_encoded(path, CONFIG, SentencePiece(CONFIG["vocab_size"]), types, encode)


def phi3_mini_gguf() -> Path:
    return cached("phi3-q4_0.gguf", write)
