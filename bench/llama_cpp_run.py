"""One measurement of llama.cpp in a process of its own: reads its job as JSON, and prints its figures as JSON.

Python's start-up, imports and memory are left out of the figures.
"""

import json
import random
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import llama_cpp

from bench.memory import resident_bytes
from tests.support.llama_cpp_model import LlamaCppModel

WARM_UP_TOKENS = 32


def tokens_per_second(model: LlamaCppModel, steps: list[list[int]]) -> float:
    model.clear()
    start = time.perf_counter()
    for tokens in steps:
        model.append(tokens)
    return sum(map(len, steps)) / (time.perf_counter() - start)


def speed(settings: dict[str, Any], prompt_tokens: int, new_tokens: int, repeat: int) -> dict[str, float]:
    python_bytes = resident_bytes("VmRSS")
    model = LlamaCppModel(context_length=max(prompt_tokens, new_tokens), **settings)
    tokens = random.Random(0).choices(range(model.vocabulary_size), k=max(prompt_tokens, new_tokens))
    prompt, decode = [tokens[:prompt_tokens]], [[token] for token in tokens[:new_tokens]]
    tokens_per_second(model, [tokens[:WARM_UP_TOKENS], tokens[:1]])
    return {
        "prompt_tps": statistics.median(tokens_per_second(model, prompt) for _ in range(repeat)),
        "decode_tps": statistics.median(tokens_per_second(model, decode) for _ in range(repeat)),
        "peak_rss": resident_bytes("VmHWM") - python_bytes,
    }


def first_token(settings: dict[str, Any], tokens: list[int]) -> dict[str, float]:
    start = time.perf_counter()
    LlamaCppModel(context_length=len(tokens) + 1, **settings).append(tokens).argmax()
    return {"first_token_s": time.perf_counter() - start}


def main() -> None:
    job = json.load(sys.stdin)
    settings = job["settings"] | {"path": Path(job["path"])}
    # A null callback logs from C, not through Python.
    llama_cpp.llama_log_set(llama_cpp.llama_log_callback(), None)
    figures = first_token(settings, job["tokens"]) if "tokens" in job else speed(settings, **job["size"])
    json.dump(figures, sys.stdout)


if __name__ == "__main__":
    main()
