"""What a JSON Schema costs while decoding: `python -m bench.constraints`.

Each step first asks for the logits, which runs the model, and then for the token. That second call makes the mask,
applies it, samples and reads the text. The same call without a schema is timed for comparison. Every answer has a new
generator, so no mask is known beforehand.
"""

import argparse
import ctypes
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.compare import Spread
from tests.makers.smollm2 import smollm2_gguf
from tests.support.generator import Generator, Model
from tests.support.paths import BUILD
from tests.support.schemas import SCHEMAS

COUNTED_LETTERS = "[A-Za-z ,.]{200,300}"


@dataclass
class Times:
    """In seconds. The first step's model time is the prompt's, and is left out."""

    setup: float = 0
    model: float = 0
    choice: float = 0
    steps: int = 0


def time_answer(model: Model, request: str, **options: Any) -> Times:
    start = time.perf_counter()
    generator = Generator(model, temperature=1, speculate=False, **options)
    generator.set_chat(request)
    times = Times(setup=time.perf_counter() - start)
    while not generator.is_done():
        start = time.perf_counter()
        generator.logits()
        times.model += time.perf_counter() - start if times.steps else 0
        start = time.thread_time()  # choosing takes one thread, and is too brief for a wall clock on a shared machine
        generator.next()
        times.choice += time.thread_time() - start
        times.steps += 1
    return times


def per_step(answers: list[Times]) -> tuple[float, float]:
    """The model's seconds, and the choice's."""
    steps = sum(times.steps for times in answers)
    model = sum(times.model for times in answers) / (steps - len(answers))
    return model, sum(times.choice for times in answers) / steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="default: SmolLM2 as Q4_0")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--max-tokens", type=int, default=100)
    arguments = parser.parse_args()
    library = ctypes.CDLL(str(BUILD / "libhearth.so"))
    model = Model(library, arguments.model or smollm2_gguf("Q4_0"), threads=arguments.threads)

    first = time_answer(model, "Hello", regex="a").setup
    free = [time_answer(model, request, seed=0, max_tokens=30) for request in list(SCHEMAS)[::5]]
    constrained = {
        request: time_answer(model, request, json_schema=schema, seed=0, max_tokens=arguments.max_tokens)
        for request, schema in SCHEMAS.items()
    }
    answers = list(constrained.values())
    (model_step, choice), (_, free_choice) = per_step(answers), per_step(free)
    _, walked = per_step([time_answer(model, "Tell a story.", regex=COUNTED_LETTERS, seed=0, max_tokens=40)])
    step = model_step + free_choice
    shares = {request: (times.choice / times.steps - free_choice) / step for request, times in constrained.items()}
    dearest = max(shares, key=shares.__getitem__)
    print(f"{len(answers)} schemas, {sum(times.steps for times in answers)} steps")
    print(f"A step without a schema: {1e3 * step:.2f} ms, of which {1e3 * free_choice:.3f} ms to choose")
    print(f"Choosing with a schema: {1e3 * choice:.3f} ms, so the mask adds {(choice - free_choice) / step:.1%}")
    print(f"The dearest schema adds {shares[dearest]:.1%}: {dearest}")
    print(f"{COUNTED_LETTERS}, which walks the vocabulary at each step, adds {(walked - free_choice) / step:.1%}")
    print(f"Setting up an answer, ms: {Spread.of([1e3 * times.setup for times in answers])}")
    print(f"Indexing the vocabulary, once for a model: {1e3 * first:.0f} ms")


if __name__ == "__main__":
    main()
