"""The iris forest in Hearth and in ONNX Runtime: `python -m bench.forest`.

ONNX Runtime gets its best case: no ZipMap, outputs allocated once, and the better thread count.
"""

import argparse
import ctypes
import statistics

import numpy as np
import onnxruntime

from bench.compare import Spread
from bench.sessions import Runtime, hearth_runner, microseconds
from tests.makers.scikit_learn import iris_forest_onnx, iris_rows
from tests.support.paths import BUILD
from tests.support.session import Session


def measure(runtime: Runtime, rows: int, threads: int, rounds: int) -> str:
    model, x = iris_forest_onnx(zipmap=False), iris_rows(rows)
    session = Session(ctypes.CDLL(str(BUILD / "libhearth.so")), model, threads=threads)
    expected = session.run({"X": x})
    outputs = {name: np.zeros_like(array) for name, array in expected.items()}
    peers = {count: runtime.runner(model, count, {"X": x}, outputs) for count in {1, threads}}
    np.testing.assert_allclose(outputs["probabilities"], expected["probabilities"], atol=1e-5)
    runs, repeat = [hearth_runner(session, {"X": x}), *peers.values()], max(20, 5000 // rows)
    ours, *theirs = zip(*([microseconds(run, repeat) for run in runs] for _ in range(rounds)), strict=True)
    best_threads, best = min(zip(peers, theirs, strict=True), key=lambda peer: statistics.median(peer[1]))
    ratios = Spread.of([their / our for our, their in zip(ours, best, strict=True)])
    return f"| {rows:,} | {Spread.of(list(ours))} | {Spread.of(list(best))} | {best_threads} | {ratios} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 1])
    arguments = parser.parse_args()
    runtime = Runtime()
    print(f"| Rows | Hearth, µs | ONNX Runtime {onnxruntime.__version__}, µs | Its threads | Times faster |")
    print("|---" * 5 + "|")
    for rows in arguments.rows:
        print(measure(runtime, rows, arguments.threads, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
