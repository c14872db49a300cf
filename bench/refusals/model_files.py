"""Settings, GGUF, safetensors and Ollama's store."""

import json
import struct
from functools import partial
from typing import Any

from bench.refusals.case import Case, Rows
from bench.trial import MIB, TINY, Outcome, Trial
from tests.makers.small import random_model, save_folder, small_config

U32, ARRAY = 4, 9
EXPERTS = {"model_type": "qwen3_moe", "num_experts_per_tok": 1, "moe_intermediate_size": 32}


def claim(trial: Trial, **claims: Any) -> Outcome:
    return trial.run("run", trial.checkpoint(**claims), "hi")


def crowded_settings(trial: Trial) -> Outcome:
    filler = {f"k{i}": 0 for i in range(500_000)} | {"mlp_only_layers": [4096] * 500_000}
    return claim(trial, **EXPERTS, num_experts=4097, num_hidden_layers=4096, **filler)


def settings(trial: Trial, text: str) -> Outcome:
    folder = trial.checkpoint()
    trial.file("model/config.json", text)
    return trial.run("run", folder, "hi")


def huge(trial: Trial, name: str, size: int, start: bytes = b"{") -> Outcome:
    folder = trial.checkpoint()
    if "index" in name:
        (folder / "model.safetensors").unlink()
    trial.sparse_file(f"model/{name}", size, start)
    return trial.run("run", folder, "hi")


def end_tokens(trial: Trial, count: int) -> Outcome:
    folder = save_folder(random_model(small_config("llama", **TINY, vocab_size=2048)), trial.folder / "model")
    trial.file("model/generation_config.json", {"eos_token_id": list(range(count))})
    return trial.run("run", folder, "hi")


def text(name: str) -> bytes:
    return struct.pack("<Q", len(name)) + name.encode()


def gguf(trial: Trial, body: bytes = b"", keys: int = 0, tensors: int = 0, version: int = 3) -> Outcome:
    return trial.run("run", trial.file("m.gguf", b"GGUF" + struct.pack("<IQQ", version, tensors, keys) + body), "hi")


def safetensors(trial: Trial, shape: list[int]) -> Outcome:
    folder, header = trial.checkpoint(), json.dumps({"w": {"dtype": "F32", "shape": shape, "data_offsets": [0, 4]}})
    trial.file("model/model.safetensors", text(header) + bytes(4))
    return trial.run("run", folder, "hi")


def ollama(trial: Trial, kind: str, content: str | int) -> Outcome:
    """A model with one more layer, of this text or size, or with a manifest of this size."""
    digests = {"model": "0" * 64, kind: "1" * 64}
    trial.file(f"store/blobs/sha256-{digests['model']}", trial.gguf().read_bytes())
    layers = [
        {"mediaType": f"application/vnd.ollama.image.{name}", "digest": f"sha256:{digest}"}
        for name, digest in digests.items()
    ]
    manifest = "store/manifests/registry.ollama.ai/library/tiny/latest"
    start = trial.file(manifest, {"schemaVersion": 2, "layers": layers}).read_bytes()
    name = manifest if kind == "manifest" else f"store/blobs/sha256-{digests[kind]}"
    if isinstance(content, str):
        trial.file(name, content)
    else:
        trial.sparse_file(name, content, start)
    return trial.run("run", "ollama:tiny", "hi", "--max-tokens", 1, env={"OLLAMA_MODELS": trial.folder / "store"})


ROWS: Rows = {
    "Any JSON": [
        Case("257 levels", 3, "nested too deeply", lambda t: settings(t, "[" * 257 + "]" * 257)),
        Case("2²² + 1 values", 3, "values", lambda t: settings(t, "[" + "0," * (2**22 - 1) + "0]")),
        Case("64 MiB of values", 3, "values", lambda t: settings(t, "[" + "0," * (32 * MIB - 2) + "0]"), is_slow=True),
    ],
    "A file of settings, such as `config.json` or a safetensors index": [
        Case("config.json of 64 MiB + 1", 3, "64.0 MiB", lambda t: huge(t, "config.json", 64 * MIB + 1)),
        Case("An index of 64 MiB + 1", 3, "64.0 MiB", lambda t: huge(t, "model.safetensors.index.json", 64 * MIB + 1)),
    ],
    "A model's settings": [
        Case("4,097 layers", 3, "4097 layers", lambda t: claim(t, num_hidden_layers=4097)),
        Case("4,097 experts", 3, "4097 experts", lambda t: claim(t, **EXPERTS, num_experts=4097)),
        Case(
            "The same in 4,096 layers, among 500,000 keys and listed layers",
            3,
            "4097 experts",
            crowded_settings,
            is_slow=True,
        ),
        Case(
            "4,097 taps", 3, "4097 taps", lambda t: claim(t, model_type="lfm2", conv_L_cache=4097, layer_types=["conv"])
        ),
        Case("Heads of 4,098 values", 3, "at most 4096", lambda t: claim(t, head_dim=4098)),
        Case("A context of 2³⁰ + 1", 3, "to 2^30", lambda t: claim(t, max_position_embeddings=2**30 + 1)),
        Case("1,025 end tokens", 3, "1024 end tokens", lambda t: end_tokens(t, 1025)),
    ],
    "GGUF": [
        Case("Version 4", 3, "version 4", lambda t: gguf(t, version=4)),
        Case("Big-endian", 3, "big-endian", lambda t: gguf(t, version=3 << 24)),
        Case("5 dimensions", 3, "5 dimensions", lambda t: gguf(t, text("w") + struct.pack("<I", 5), tensors=1)),
        Case(
            "An array of arrays",
            3,
            "nested arrays",
            lambda t: gguf(t, text("k") + struct.pack("<IIQ", ARRAY, ARRAY, 0), keys=1),
        ),
        Case(
            "2¹⁶ + 1 keys",
            3,
            "65536 keys",
            lambda t: gguf(t, b"".join(text(str(i)) + struct.pack("<II", U32, 0) for i in range(2**16 + 1)), 2**16 + 1),
        ),
        Case(
            "2¹⁸ + 1 tensors",
            3,
            "262144 tensors",
            lambda t: gguf(
                t, b"".join(text(str(i)) + struct.pack("<IQIQ", 1, 0, 0, 0) for i in range(2**18 + 1)), 0, 2**18 + 1
            ),
            is_slow=True,
        ),
    ],
    "safetensors": [
        Case(
            "A header of 100 MB + 1",
            3,
            "100 MB",
            lambda t: huge(t, "model.safetensors", 10**8 + 9, struct.pack("<Q", 10**8 + 1) + b'{"'),
        ),
        Case("9 dimensions", 3, "9 dimensions", lambda t: safetensors(t, [1] * 9)),
    ],
    "Ollama's store": [
        Case(f"Its {kind}, of {size} MiB + 1", 3, f"{size}.0 MiB", partial(ollama, kind=kind, content=size * MIB + 1))
        for kind, size in {"template": 4, "system": 4, "manifest": 64, "messages": 64, "params": 64}.items()
    ],
}
