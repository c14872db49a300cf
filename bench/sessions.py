"""Calls Hearth and ONNX Runtime through their C APIs with arguments made beforehand, so Python costs them the same."""

import ctypes
import statistics
import time
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import onnxruntime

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


def names_of(arrays: dict[str, Any]) -> Any:
    return (c_char_p * len(arrays))(*(name.encode() for name in arrays))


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

    def values(self, arrays: dict[str, Any]) -> Any:
        return (c_void_p * len(arrays))(*map(self.value, arrays.values()))

    def runner(self, model: Path, threads: int, inputs: dict[str, Any], outputs: dict[str, Any]) -> Run:
        """Each run fills `outputs`."""
        options = self.make("CreateSessionOptions")
        self.call("SetIntraOpNumThreads", options, threads)
        session = self.make("CreateSession", self.environment, bytes(model), options)
        arguments: tuple[Any, ...] = session, None, names_of(inputs), self.values(inputs), c_size_t(len(inputs))
        arguments += names_of(outputs), c_size_t(len(outputs)), self.values(outputs)
        self.call("Run", *arguments)
        run = self.function("Run")
        return lambda: (run(*arguments), inputs, outputs)


def hearth_runner(session: Session, inputs: dict[str, Any]) -> Run:
    keep: list[Any] = []
    outputs = POINTER(Tensor)()
    tensors = (Tensor * len(inputs))(*(to_tensor(name, array, keep) for name, array in inputs.items()))
    arguments = session.handle, tensors, c_size_t(len(inputs)), None, c_size_t(len(session.outputs)), byref(outputs)
    run, free = session.library.hearth_session_run, session.library.hearth_free
    return lambda: (run(*arguments), free(outputs), keep, session)


def microseconds(run: Run, repeat: int) -> float:
    time.sleep(PAUSE_S)
    times = []
    for _ in range(repeat):
        start = time.perf_counter_ns()
        made = run()
        times.append(time.perf_counter_ns() - start)
        del made  # closing a model is not part of loading it
    return statistics.median(times) / 1000
