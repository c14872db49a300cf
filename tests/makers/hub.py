"""The one real model that the tests and the benchmark download."""

from pathlib import Path

from huggingface_hub import snapshot_download

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ["config.json", "generation_config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


def smollm2_snapshot() -> Path:
    """SmolLM2's folder in the standard Hugging Face cache. The hub is asked only when a file is missing."""
    try:
        folder = Path(snapshot_download(SMOLLM2, allow_patterns=FILES, local_files_only=True))
        if all((folder / name).exists() for name in FILES):
            return folder
    except FileNotFoundError:
        pass
    return Path(snapshot_download(SMOLLM2, allow_patterns=FILES))
