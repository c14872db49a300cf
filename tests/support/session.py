"""Sessions of the C library, with NumPy arrays in and out."""

import ctypes
import json
import weakref
from ctypes import POINTER, byref, c_char_p, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.library import call, options_of
from tests.support.package import structs

String = structs.StringStruct
Tensor = structs.TensorStruct
STRING, BFLOAT16 = 8, 16
TYPES = {1: "f4", 2: "u1", 3: "i1", 4: "u2", 5: "i2", 6: "i4", 7: "i8", 9: "?", 10: "f2", 11: "f8", 12: "u4", 13: "u8"}
NUMBERS = {np.dtype(code).name: number for number, code in TYPES.items()} | {"bfloat16": BFLOAT16}


@dataclass
class Port:
    name: str
    type: str
    shape: list[int | str | None] | None  # sizes, symbols, and None for a nameless dimension that may vary
    optional: bool
    labels: list[Any] | None


def to_tensor(name: str, value: Any, keep: list[Any]) -> Tensor:
    """Borrows the array's memory. `keep` collects what must outlive the tensor."""
    array = np.require(value, requirements=["C", "A"])
    if array.dtype.kind in "OUS":
        texts: list[Any] = [text if isinstance(text, bytes) else str(text).encode() for text in array.flat]
        strings = (String * len(texts))(*(String(ctypes.cast(text, c_void_p), len(text)) for text in texts))
        keep += [texts, strings]
        number, data = STRING, ctypes.addressof(strings)
    else:
        keep.append(array)
        number, data = NUMBERS[array.dtype.name], array.ctypes.data
    shape = (c_int64 * array.ndim)(*array.shape)
    keep.append(shape)
    return Tensor(name.encode(), number, array.ndim, shape, data)


def to_array(tensor: Tensor) -> Any:
    """A copy. Strings come as objects, and bfloat16 as float32."""
    shape = tensor.shape[: tensor.rank]
    count = int(np.prod(shape))
    if tensor.type == STRING:
        strings = ctypes.cast(tensor.data, POINTER(String))[:count]
        return np.array([ctypes.string_at(s.data, s.size).decode() for s in strings], dtype=object).reshape(shape)
    array = np.empty(shape, "u2" if tensor.type == BFLOAT16 else TYPES[tensor.type])
    ctypes.memmove(array.ctypes.data, tensor.data, array.nbytes)
    return np.asarray(array.astype("u4") << 16).view("f4") if tensor.type == BFLOAT16 else array


class Session:
    """`model` is a path, or the bytes of an ONNX file. Keywords are options, such as `tier="exported"`."""

    def __init__(self, library: ctypes.CDLL, model: Path | str | bytes, **options: Any) -> None:
        self.library = library
        self.model, self.handle = c_void_p(), c_void_p()
        weakref.finalize(self, self._free, library, self.handle, self.model, model)
        with options_of(library, options) as settings:
            if isinstance(model, bytes):
                self._call("model_open_memory", model, c_size_t(len(model)), settings, byref(self.model))
            else:
                self._call("model_open", str(model).encode(), settings, byref(self.model))
        self._call("session_create", self.model, None, byref(self.handle))
        self.inputs = self._ports(library.hearth_session_input)
        self.outputs = self._ports(library.hearth_session_output)

    def run(self, inputs: dict[str, Any], names: list[str] | None = None) -> dict[str, Any]:
        """Gives the named outputs, or all, as a dict in order. Raises HearthError."""
        keep: list[Any] = []
        tensors = (Tensor * len(inputs))(*(to_tensor(name, value, keep) for name, value in inputs.items()))
        count = len(self.outputs if names is None else names)
        wanted = None if names is None else (c_char_p * count)(*(name.encode() for name in names))
        outputs = POINTER(Tensor)()
        self._call("session_run", self.handle, tensors, c_size_t(len(inputs)), wanted, c_size_t(count), byref(outputs))
        try:
            return {tensor.name.decode(): to_array(tensor) for tensor in outputs[:count]}
        finally:
            self.library.hearth_free(outputs)

    def embed(self, texts: list[str]) -> Any:
        """The model's vectors; NaN for a text that failed."""
        keep: list[Any] = []
        strings, rows = c_void_p(to_tensor("", texts, keep).data), POINTER(structs.RowsStruct)()
        self._call("embed", self.model, strings, c_size_t(len(texts)), None, byref(rows))
        values = ctypes.cast(rows.contents.values, POINTER(ctypes.c_float))
        vectors = np.ctypeslib.as_array(values, (rows.contents.count, rows.contents.width)).copy()
        self.library.hearth_free(rows)
        return vectors

    def describe(self) -> Any:
        text = c_char_p()
        self._call("model_describe", self.model, byref(text))
        description = json.loads(text.value or b"")
        self.library.hearth_free(text)
        return description

    @staticmethod
    def _free(library: ctypes.CDLL, session: c_void_p, model: c_void_p, _borrowed_bytes: object) -> None:
        library.hearth_session_free(session)
        library.hearth_model_free(model)

    def _call(self, name: str, *arguments: Any) -> None:
        call(self.library, f"hearth_{name}", *arguments)

    def _ports(self, port_at: Any) -> list[Port]:
        port_at.restype = POINTER(structs.PortStruct)
        self.library.hearth_type_name.restype = c_char_p
        ports: list[Port] = []
        while pointer := port_at(self.handle, c_size_t(len(ports))):
            port = pointer.contents
            shape = [
                port.shape[i] if port.shape[i] >= 0 else port.symbols[i].decode() or None for i in range(port.rank)
            ]
            labels = to_array(port.labels.contents).tolist() if port.labels else None
            type_name = self.library.hearth_type_name(port.type) or b""
            ports.append(
                Port(port.name.decode(), type_name.decode(), shape if port.has_shape else None, port.optional, labels)
            )
        return ports
