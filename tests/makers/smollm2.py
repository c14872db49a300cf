"""SmolLM2 as GGUF. The hub has it only as BF16 safetensors."""

from pathlib import Path

from tests.makers.cache import cached
from tests.makers.checkpoint import read_bf16_folder
from tests.makers.gguf_file import write_gguf
from tests.makers.hub import smollm2_snapshot
from tests.makers.vocabulary import ByteLevel


def smollm2_gguf(kind: str) -> Path:
    """`kind` is F16, BF16, Q8_0 or Q4_0, rounded by the gguf package."""

    def write(path: Path) -> None:
        folder = smollm2_snapshot()
        write_gguf(read_bf16_folder(folder), ByteLevel(folder, "smollm"), path, kind)

    return cached(f"smollm2-{kind.lower()}.gguf", write)


def smollm2_gguf_by_llama_cpp(kind: str) -> Path:
    """The F16 file, quantised by llama.cpp itself."""
    from tests.support.llama_cpp_model import quantize  # absent where `make test` runs

    return cached(f"smollm2-{kind.lower()}-by-llama-cpp.gguf", lambda path: quantize(smollm2_gguf("F16"), path, kind))


def smollm2_mlx() -> Path:
    """mlx-lm's default conversion: four bits in groups of 64."""
    from mlx_lm import convert  # absent where `make test` runs

    return cached("smollm2-mlx-4bit", lambda path: convert(str(smollm2_snapshot()), str(path), quantize=True))
