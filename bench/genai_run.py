"""One measurement of ONNX Runtime GenAI in a process of its own: reads its job as JSON, and prints its figures as JSON.

Python's start-up, imports and memory are left out of the figures, and so is loading the tokenizer.
"""

import json
import random
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy  # noqa: F401  GenAI would otherwise import it while being timed
import onnxruntime_genai as genai

from bench.memory import resident_bytes


def load(path: Path, threads: int, shared_cache: bool) -> Any:
    config = genai.Config(str(path))
    decoder = {"session_options": {"intra_op_num_threads": threads}}
    config.overlay(json.dumps({"model": {"decoder": decoder}, "search": {"past_present_share_buffer": shared_cache}}))
    return genai.Model(config)


def start(model: Any, length: int) -> Any:
    """A shared cache takes all of max_length at once, so that is no more than the run needs."""
    search = genai.GeneratorParams(model)
    search.set_search_options(do_sample=False, min_length=length, max_length=length)
    return genai.Generator(model, search)


def prompt_rate(model: Any, tokens: list[int]) -> float:
    generator = start(model, len(tokens) + 1)
    began = time.perf_counter()
    generator.append_tokens(tokens)
    return len(tokens) / (time.perf_counter() - began)


def decode_rate(model: Any, first_token: int, steps: int) -> float:
    generator = start(model, steps + 2)
    generator.append_tokens([first_token])
    generator.generate_next_token()  # this one runs no model: the logits were waiting
    began = time.perf_counter()
    for _ in range(steps):
        generator.generate_next_token()
    return steps / (time.perf_counter() - began)


def main() -> None:
    job = json.load(sys.stdin)
    size, path = job["size"], Path(job["path"])
    vocabulary = json.loads((path / "genai_config.json").read_bytes())["model"]["vocab_size"]
    prompt = random.Random(0).choices(range(vocabulary), k=size["prompt_tokens"])
    python_bytes, began = resident_bytes("VmRSS"), time.perf_counter()
    model = load(path, **job["settings"])
    prompt_rate(model, job["tokens"])
    figures = {"first_token_s": time.perf_counter() - began}
    repeats = range(size["repeat"])
    if prompt:
        figures["prompt_tps"] = statistics.median(prompt_rate(model, prompt) for _ in repeats)
    if steps := size["new_tokens"]:
        figures["decode_tps"] = statistics.median(decode_rate(model, job["tokens"][0], steps) for _ in repeats)
    figures["peak_rss"] = resident_bytes("VmHWM") - python_bytes
    json.dump(figures, sys.stdout)


if __name__ == "__main__":
    main()
