"""Image classifiers in Hearth and in ONNX Runtime, on the same files: `python -m bench.vision`.

The engines take turns, and ratios are taken within a round. Both get prepared pixels. Loading reads a warm file, and
Hearth has no pack cache.
"""

import argparse
import ctypes
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

from bench.report import Spread
from tests.support.paths import BUILD
from tests.support.session import Session

Run = Callable[[], object]

MODELS = ["resnet50", "mobilenet", "vit"]
# Longer than either engine's idle threads spin, so that they do not slow the other's turn.
PAUSE_S = 0.15
TURN_S, FEWEST_RUNS = 0.25, 3


def find_model(name: str) -> Path:
    if name not in MODELS:
        return Path(name)
    from tests.makers import image_models  # torch takes seconds to import

    return Path(getattr(image_models, name)(), "model.onnx")


def milliseconds(run: Run) -> float:
    time.sleep(PAUSE_S)
    times: list[float] = []
    while len(times) < FEWEST_RUNS or sum(times) < TURN_S:
        start = time.perf_counter()
        made = run()
        times.append(time.perf_counter() - start)
        del made  # closing a model is not part of loading it
    return statistics.median(times) * 1000


def compare(title: str, ours: Run, theirs: Run, rounds: int) -> None:
    pairs = [(milliseconds(ours), milliseconds(theirs)) for _ in range(rounds)]
    columns = [[our for our, _ in pairs], [their for _, their in pairs], [their / our for our, their in pairs]]
    print(f"| {title} | {' | '.join(str(Spread.of(column)) for column in columns)} |", flush=True)


def measure(name: str, arguments: argparse.Namespace) -> None:
    model, options = find_model(name), onnxruntime.SessionOptions()
    options.intra_op_num_threads = arguments.threads
    library = ctypes.CDLL(str(BUILD / "libhearth.so"))
    open_ours = partial(Session, library, model, threads=arguments.threads, kernels=arguments.kernels)
    open_theirs = partial(onnxruntime.InferenceSession, model, options)
    ours, theirs = open_ours(), open_theirs()
    for batch in arguments.batches:
        inputs = {ours.inputs[0].name: np.random.default_rng(0).standard_normal((batch, 3, 224, 224), np.float32)}
        np.testing.assert_allclose(next(iter(ours.run(inputs).values())), theirs.run(None, inputs)[0], atol=1e-3)
        compare(
            f"{name}, batch {batch}", partial(ours.run, inputs), partial(theirs.run, None, inputs), arguments.rounds
        )
    if arguments.loading:
        compare(f"{name}, loading", open_ours, open_theirs, arguments.rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=MODELS, help="of %(default)s, or ONNX files for 224 x 224")
    parser.add_argument("--batches", type=int, nargs="+", default=[1])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--kernels", default="auto", help="a ceiling for Hearth alone")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--loading", action="store_true", help="time that too")
    arguments = parser.parse_args()
    print(f"| Work | Hearth, ms | ONNX Runtime {onnxruntime.__version__}, ms | Times faster |")
    print("|---" * 4 + "|")
    for name in arguments.models:
        measure(name, arguments)


if __name__ == "__main__":
    main()
