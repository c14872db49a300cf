"""What is measured: the models, and how many tokens each runs."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tests.makers.cache import FOLDER
from tests.makers.phi3_mini import phi3_mini_gguf, phi3_mini_mlx
from tests.makers.smollm2 import smollm2_gguf, smollm2_gguf_by_llama_cpp
from tests.support.command import Hearth
from tests.support.paths import BUILD

OPENING_TOKENS = 8


@dataclass(frozen=True)
class Size:
    prompt_tokens: int
    new_tokens: int
    repeat: int
    depth: int = 0  # the tokens already in the cache, both when the prompt starts and when decoding does


SMALL_MODEL = Size(prompt_tokens=512, new_tokens=128, repeat=2)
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

# Each prompt divides its depth, because llama-sweep-bench deepens its cache one prompt at a time.
DEEP = {
    "smollm2-q4_0@2048": ("smollm2-q4_0", Size(prompt_tokens=512, new_tokens=64, repeat=1, depth=2048)),
    "smollm2-q4_0@7000": ("smollm2-q4_0", Size(prompt_tokens=500, new_tokens=32, repeat=1, depth=7000)),
}
TITLES = {
    "smollm2-q4_0": "SmolLM2 Q4_0",
    "smollm2-q8_0": "SmolLM2 Q8_0",
    "smollm2-f16": "SmolLM2 F16",
    "smollm2-q4_0@2048": "SmolLM2 Q4_0, depth 2,048",
    "smollm2-q4_0@7000": "SmolLM2 Q4_0, depth 7,000",
    "phi3-q4_0": "Phi-3 Q4_0",
    "phi3-q4_k_m": "Phi-3 Q4_K_M",
    "phi3-mlx-4bit": "Phi-3 MLX 4-bit",
    "phi3-onnx-int4": "Phi-3 ONNX int4",
}
NAMES = [*MAKERS, *DEEP]


@dataclass(frozen=True)
class Workload:
    name: str
    path: Path
    size: Size
    threads: int
    opening_text: str  # the short prompt of the start-up measurement
    opening_tokens: list[int]
    needed_bytes: int  # the file, and the KV cache of the tokens run
    kv_bytes_per_token: int


def path_of(model: str) -> Path:
    """`model` is one of NAMES, a GGUF or a GenAI folder."""
    model = DEEP[model][0] if model in DEEP else model
    return MAKERS[model]() if model in MAKERS else Path(model).absolute()


def find_opening(hearth: Hearth, path: Path) -> tuple[str, list[int]]:
    for words in range(OPENING_TOKENS, 0, -1):
        text = " ".join("a" * words)
        tokens = hearth("tokenize", path, text, "--json").json["tokens"]
        if len(tokens) == OPENING_TOKENS:
            return text, tokens
    raise RuntimeError(f"found no prompt of {OPENING_TOKENS} tokens for {path}")


def prepare(hearth: Hearth, model: str, threads: int) -> Workload:
    """The model is run once, so that the pack cache holds it."""
    path = path_of(model)
    file_bytes = sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
    size = DEEP[model][1] if model in DEEP else LARGE_MODEL if file_bytes >= LARGE_MODEL_BYTES else SMALL_MODEL
    text, tokens = find_opening(hearth, path)
    hearth("run", path, text, "--raw", "--max-tokens", 1, "--threads", threads)
    kv_bytes = hearth("inspect", path, "--json").json["memory"]["kv_per_token"]
    needed_bytes = file_bytes + kv_bytes * size.prompt_tokens
    return Workload(model if model in NAMES else path.stem, path, size, threads, text, tokens, needed_bytes, kv_bytes)


def known_model(text: str) -> str:
    if text not in NAMES and not Path(text).is_file() and not Path(text, "genai_config.json").is_file():
        raise argparse.ArgumentTypeError(f"{text} is no file or GenAI folder, and none of {', '.join(NAMES)}")
    return text


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


@contextmanager
def fresh_hearth() -> Iterator[Hearth]:
    """With an empty cache. That lies beside the models, because /tmp may be memory rather than a disk."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as cache:
        yield Hearth(BUILD / "hearth", Path(cache))
