"""The real models that both the tests and the benchmarks download."""

from pathlib import Path

from huggingface_hub import snapshot_download

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ["config.json", "generation_config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
MINILM_ONNX = {"float": "onnx/model.onnx", "int8": "onnx/model_quantized.onnx"}


def snapshot(name: str, files: list[str]) -> Path:
    """The model's folder in the standard Hugging Face cache. The hub is asked only when a file is missing."""
    try:
        folder = Path(snapshot_download(name, allow_patterns=files, local_files_only=True))
        if all((folder / file).exists() for file in files):
            return folder
    except FileNotFoundError:
        pass
    return Path(snapshot_download(name, allow_patterns=files))


def smollm2_snapshot() -> Path:
    return snapshot(SMOLLM2, FILES)


def minilm_onnx_snapshot() -> Path:
    files = ["config.json", "tokenizer.json", "tokenizer_config.json", *MINILM_ONNX.values()]
    return snapshot("Xenova/all-MiniLM-L6-v2", files)
