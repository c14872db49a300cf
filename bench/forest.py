"""The iris forest in Hearth and in ONNX Runtime: `python -m bench.forest`.

Both are called through their C APIs with arguments made beforehand, so Python costs them the same. ONNX Runtime gets
its best case: no ZipMap, outputs allocated once, and the better thread count.
"""

import argparse
import ctypes
import statistics
import time
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from bench.report import Spread
from tests.makers.scikit_learn import iris_forest_onnx, iris_rows
from tests.support.paths import BUILD
from tests.support.session import NUMBERS, Session, Tensor, to_tensor

Run = Callable[[], object]

# Places in ONNX Runtime's table of functions, which only ever grows.
ORT_FUNCTIONS = {
    "CreateEnv": 3,
    "DisableTelemetryEvents": 6,
    "CreateSession": 7,
    "Run": 9,
    "CreateSessionOptions": 10,
    "SetIntraOpNumThreads": 24,
    "CreateTensorWithDataAsOrtValue": 49,
    "CreateCpuMemoryInfo": 69,
}
ORT_API_VERSION, ORT_LOG_ERRORS = 17, 3
# Longer than either engine's idle threads spin, so that they do not slow the other's turn.
PAUSE_S = 0.15


class Runtime:
    def __init__(self) -> None:
        library = ctypes.CDLL(str(next((Path(onnxruntime.__file__).parent / "capi").glob("libonnxruntime.so*"))))
        library.OrtGetApiBase.restype = POINTER(c_void_p)
        self.table = CFUNCTYPE(POINTER(c_void_p), ctypes.c_uint32)(library.OrtGetApiBase()[0])(ORT_API_VERSION)
        self.environment = self.make("CreateEnv", ORT_LOG_ERRORS, b"bench")
        self.call("DisableTelemetryEvents", self.environment)
        self.memory = self.make("CreateCpuMemoryInfo", 0, 0)

    def function(self, name: str) -> Any:
        function = CFUNCTYPE(c_void_p)(self.table[ORT_FUNCTIONS[name]])
        function.argtypes = None  # type: ignore[assignment]
        return function

    def call(self, name: str, *arguments: Any) -> None:
        if self.function(name)(*arguments):
            raise RuntimeError(f"ONNX Runtime's {name} failed")

    def make(self, name: str, *arguments: Any) -> c_void_p:
        made = c_void_p()
        self.call(name, *arguments, byref(made))
        return made

    def value(self, array: Any) -> c_void_p:
        data = c_void_p(array.ctypes.data), c_size_t(array.nbytes)
        shape = (c_int64 * array.ndim)(*array.shape), c_size_t(array.ndim)
        return self.make("CreateTensorWithDataAsOrtValue", self.memory, *data, *shape, NUMBERS[array.dtype.name])

    def runner(self, model: Path, threads: int, x: Any, outputs: dict[str, Any]) -> Run:
        """Each run fills `outputs`."""
        options = self.make("CreateSessionOptions")
        self.call("SetIntraOpNumThreads", options, threads)
        session = self.make("CreateSession", self.environment, bytes(model), options)
        given = (c_char_p * 1)(b"X"), (c_void_p * 1)(self.value(x)), c_size_t(1)
        names = (c_char_p * 2)(*(name.encode() for name in outputs))
        arguments = session, None, *given, names, c_size_t(2), (c_void_p * 2)(*map(self.value, outputs.values()))
        self.call("Run", *arguments)
        run = self.function("Run")
        return lambda: run(*arguments)


def hearth_runner(session: Session, x: Any) -> Run:
    keep: list[Any] = []
    outputs = POINTER(Tensor)()
    arguments = session.handle, byref(to_tensor("X", x, keep)), c_size_t(1), None, c_size_t(2), byref(outputs)
    run, free = session.library.hearth_session_run, session.library.hearth_free
    return lambda: (run(*arguments), free(outputs), keep)


def microseconds(run: Run, repeat: int) -> float:
    time.sleep(PAUSE_S)
    times = []
    for _ in range(repeat):
        start = time.perf_counter_ns()
        run()
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times) / 1000


def measure(runtime: Runtime, rows: int, threads: int, rounds: int) -> str:
    model, x = iris_forest_onnx(zipmap=False), iris_rows(rows)
    session = Session(ctypes.CDLL(str(BUILD / "libhearth.so")), model, threads=threads)
    expected = session.run({"X": x})
    outputs = {name: np.zeros_like(array) for name, array in expected.items()}
    peers = {count: runtime.runner(model, count, x, outputs) for count in {1, threads}}
    np.testing.assert_allclose(outputs["probabilities"], expected["probabilities"], atol=1e-5)
    runs, repeat = [hearth_runner(session, x), *peers.values()], max(20, 5000 // rows)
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
