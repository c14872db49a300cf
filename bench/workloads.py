"""What is measured: the models, and how many tokens each runs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tests.makers.phi3_mini import phi3_mini_gguf, phi3_mini_mlx
from tests.makers.smollm2 import smollm2_gguf, smollm2_gguf_by_llama_cpp
from tests.support.command import Hearth

OPENING_TOKENS = 8


@dataclass(frozen=True)
class Size:
    prompt_tokens: int
    new_tokens: int
    repeat: int


SMALL_MODEL = Size(prompt_tokens=512, new_tokens=128, repeat=3)
LARGE_MODEL = Size(prompt_tokens=256, new_tokens=32, repeat=1)
LARGE_MODEL_BYTES = 500_000_000


def phi3_onnx() -> Path:
    from tests.makers.phi3_onnx import phi3_mini_onnx  # onnx is absent where `make test` runs

    return phi3_mini_onnx()


MAKERS: dict[str, Callable[[], Path]] = {
    "smollm2-q4_0": partial(smollm2_gguf_by_llama_cpp, "Q4_0"),
    "smollm2-q8_0": partial(smollm2_gguf_by_llama_cpp, "Q8_0"),
    "smollm2-f16": partial(smollm2_gguf, "F16"),
    "phi3-q4_0": phi3_mini_gguf,
    "phi3-q4_k_m": partial(phi3_mini_gguf, "Q4_K_M"),
    "phi3-mlx-4bit": phi3_mini_mlx,
    "phi3-onnx-int4": phi3_onnx,
}


@dataclass(frozen=True)
class Workload:
    name: str
    path: Path
    size: Size
    threads: int
    opening_text: str  # the short prompt of the start-up measurement
    opening_tokens: list[int]
    needed_bytes: int  # the file, and the KV cache of the tokens run


def find_opening(hearth: Hearth, path: Path) -> tuple[str, list[int]]:
    for words in range(OPENING_TOKENS, 0, -1):
        text = " ".join("a" * words)
        tokens = hearth("tokenize", path, text, "--json").json["tokens"]
        if len(tokens) == OPENING_TOKENS:
            return text, tokens
    raise RuntimeError(f"found no prompt of {OPENING_TOKENS} tokens for {path}")


def prepare(hearth: Hearth, model: str, threads: int) -> Workload:
    """`model` is one of MAKERS, a GGUF or a GenAI folder. It is run once, so that the pack cache holds it."""
    path = MAKERS[model]() if model in MAKERS else Path(model)
    file_bytes = sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
    size = LARGE_MODEL if file_bytes >= LARGE_MODEL_BYTES else SMALL_MODEL
    text, tokens = find_opening(hearth, path)
    hearth("run", path, text, "--raw", "--max-tokens", 1, "--threads", threads)
    kv_bytes = hearth("inspect", path, "--json").json["memory"]["kv_per_token"] * size.prompt_tokens
    return Workload(model if model in MAKERS else path.stem, path, size, threads, text, tokens, file_bytes + kv_bytes)
