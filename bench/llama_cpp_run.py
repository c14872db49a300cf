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


def tokens_per_second(model: LlamaCppModel, depth: int, steps: list[list[int]]) -> float:
    model.rewind(depth)
    start = time.perf_counter()
    for tokens in steps:
        model.append(tokens)
    return sum(map(len, steps)) / (time.perf_counter() - start)


def fill(model: LlamaCppModel, tokens: list[int], saved: Path) -> None:
    """Only the first round computes the cache. Later ones read it."""
    if saved.exists():
        model.load_cache(saved)
    else:
        model.append(tokens)
        model.save_cache(saved)


def speed(model: LlamaCppModel, saved: Path, size: dict[str, int]) -> dict[str, float]:
    depth, longest = size["depth"], max(size["prompt_tokens"], size["new_tokens"], 1)
    tokens = random.Random(0).choices(range(model.vocabulary_size), k=depth + longest)
    model.start_context(len(tokens))
    if depth:
        fill(model, tokens[:depth], saved)
    model.append(tokens[:1])  # a warm-up, as the first token's prompt was
    parts = {}
    if size["prompt_tokens"]:
        parts["prompt_tps"] = [tokens[depth : depth + size["prompt_tokens"]]]
    if size["new_tokens"]:
        parts["decode_tps"] = [[token] for token in tokens[depth : depth + size["new_tokens"]]]
    return {
        figure: statistics.median(tokens_per_second(model, depth, steps) for _ in range(size["repeat"]))
        for figure, steps in parts.items()
    }


def main() -> None:
    job: dict[str, Any] = json.load(sys.stdin)
    # A null callback logs from C, not through Python.
    llama_cpp.llama_log_set(llama_cpp.llama_log_callback(), None)
    python_bytes, start = resident_bytes("VmRSS"), time.perf_counter()
    model = LlamaCppModel(Path(job["path"]), len(job["tokens"]) + 1, **job["settings"])
    model.append(job["tokens"]).argmax()
    figures = {"first_token_s": time.perf_counter() - start}
    figures |= speed(model, Path(job["saved_cache"]), job["size"])
    json.dump(figures | {"peak_rss": resident_bytes("VmHWM") - python_bytes}, sys.stdout)


if __name__ == "__main__":
    main()
