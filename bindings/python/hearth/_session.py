"""Any graph, on named NumPy arrays."""

import itertools
import time
from collections.abc import Mapping, Sequence
from ctypes import c_char_p
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearth._handle import Handle, Owned, create
from hearth._interrupt import interruptible
from hearth._library import core
from hearth._options import call_options
from hearth._structs import PortStruct, TensorStruct
from hearth._tensors import TYPE_NAMES, array_of, tensor_of
from hearth._text import c_text

if TYPE_CHECKING:
    from hearth._model import Model

# A run this quick needs no thread for the sake of Ctrl-C, which would cost a small model more than the run itself.
QUICK_SECONDS = 0.05


@dataclass(frozen=True)
class Port:
    name: str
    type: str  # such as "float32" or "string"
    shape: tuple[int | str | None, ...] | None  # a size that may vary is its name, or None; so is an open rank
    optional: bool
    labels: tuple[int | str, ...] | None  # what each column stands for, such as a classifier's classes


def _port(port: PortStruct) -> Port:
    sizes = zip(port.shape[: port.rank], port.symbols[: port.rank], strict=True)
    shape = tuple(size if size >= 0 else symbol.decode(errors="replace") or None for size, symbol in sizes)
    labels = tuple(array_of(port.labels.contents, None).tolist()) if port.labels else None
    name = port.name.decode(errors="replace")
    return Port(name, TYPE_NAMES[port.type], shape if port.has_shape else None, port.optional, labels)


def _ports(port_at: Any, session: Owned) -> tuple[Port, ...]:
    found = itertools.takewhile(bool, (port_at(session, index) for index in itertools.count()))
    return tuple(_port(port.contents) for port in found)


def _as_array(value: ArrayLike, port_type: str | None) -> NDArray[Any]:
    """Python's own numbers take the port's type, unless that would cut their fractions off. Arrays keep theirs."""
    if type(value) not in (list, tuple, int, float, bool) or port_type in (None, "bfloat16"):
        return np.asarray(value)
    if port_type == "string":
        return np.asarray(value, object)
    array = np.asarray(value)
    fits = array.dtype.kind in "biu" or (array.dtype.kind == "f" and np.dtype(port_type).kind == "f")
    return np.asarray(value, port_type) if fits or not array.size else array


class Session(Handle):
    """Runs a model's graph as it was exported. Threads may share it."""

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]

    def __init__(self, model: "Model", **options: Any) -> None:
        source, chosen = model._pointer, call_options(options)
        self._owned = interruptible(
            lambda: create(core.session_create, source, chosen, free=core.session_free, needs=source.needs)
        )
        self.inputs, self.outputs = _ports(core.session_input, self._owned), _ports(core.session_output, self._owned)
        self._input_types = {port.name: port.type for port in self.inputs}
        self._quick_size = -1  # the most input elements with which a run has been quick

    def run(self, inputs: Mapping[str, ArrayLike], outputs: Sequence[str] | None = None) -> dict[str, NDArray[Any]]:
        """Gives the named outputs, or all. Inputs are read in place, and the outputs are the library's own memory."""
        if outputs is None:
            outputs = [port.name for port in self.outputs]
        names = [outputs] if isinstance(outputs, str) else list(outputs)
        arrays = {name: _as_array(value, self._input_types.get(name)) for name, value in inputs.items()}
        tensors = [tensor_of(array, c_text(name)) for name, array in arrays.items()]
        size = sum(array.size for array in arrays.values())
        session = self._pointer

        def work() -> Owned:
            given, wanted = (TensorStruct * len(tensors))(*tensors), (c_char_p * len(names))(*map(c_text, names))
            return create(core.session_run, session, given, len(given), wanted, len(wanted), free=core.free)

        start = time.monotonic()
        block = work() if size <= self._quick_size else interruptible(work)
        is_quick = time.monotonic() - start < QUICK_SECONDS
        self._quick_size = max(self._quick_size, size) if is_quick else min(self._quick_size, size - 1)
        results = (TensorStruct * len(names)).from_address(block.value or 0)
        return {name: array_of(tensor, block) for name, tensor in zip(names, results, strict=True)}
