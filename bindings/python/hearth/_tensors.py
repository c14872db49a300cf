"""NumPy arrays as tensors, and the library's memory as NumPy arrays."""

import math
from collections.abc import Sequence
from ctypes import addressof, c_int64
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hearth._errors import InvalidInputError
from hearth._structs import StringStruct, TensorStruct
from hearth._text import strings, utf8

Tokens: TypeAlias = Sequence[int] | NDArray[np.integer[Any]]

STRING, BFLOAT16 = 8, 16
TYPE_NAMES = {
    **{1: "float32", 2: "uint8", 3: "int8", 4: "uint16", 5: "int16", 6: "int32", 7: "int64", STRING: "string"},
    **{9: "bool", 10: "float16", 11: "float64", 12: "uint32", 13: "uint64", BFLOAT16: "bfloat16"},
}
DTYPES = {number: np.dtype(name) for number, name in TYPE_NAMES.items() if number not in (STRING, BFLOAT16)}
_NUMBERS = {dtype: number for number, dtype in DTYPES.items()}
_INT32 = np.iinfo(np.int32)


class _Memory:
    """The base of an array, which keeps the memory's owner."""

    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__, self.owner = interface, owner


def view(address: int, dtype: DTypeLike, shape: tuple[int, ...], owner: object, writable: bool = True) -> NDArray[Any]:
    if 0 in shape:
        return np.empty(shape, dtype)
    interface = {"version": 3, "data": (address, not writable), "typestr": np.dtype(dtype).str, "shape": shape}
    return np.asarray(_Memory(interface, owner))


def type_number(dtype: np.dtype[Any]) -> int:
    if dtype in _NUMBERS:
        return _NUMBERS[dtype]
    if dtype.kind in "OSTU":
        return STRING
    if dtype.name == "bfloat16":
        return BFLOAT16
    raise InvalidInputError(f"a tensor cannot hold {dtype}; convert it to one of {', '.join(TYPE_NAMES.values())}")


def tensor_of(array: NDArray[Any], name: bytes | None = None) -> TensorStruct:
    """It keeps what it points to: the array itself, unless that is strided, misaligned, byte-swapped or text."""
    if not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
        array = np.array(array, None if array.dtype.isnative else array.dtype.newbyteorder("="), order="C")
    tensor = TensorStruct(name, type_number(array.dtype), array.ndim, (c_int64 * array.ndim)(*array.shape))
    if tensor.type == STRING:
        tensor.source = strings([bytes(text) if isinstance(text, bytes) else utf8(text) for text in array.flat])
        tensor.data = addressof(tensor.source)
    else:
        tensor.source, tensor.data = array, array.ctypes.data
    return tensor


def array_of(tensor: TensorStruct, owner: object, writable: bool = True) -> NDArray[Any]:
    """Numbers stay where they are, but for bfloat16, which NumPy lacks and gets as float32."""
    shape = tuple(tensor.shape[: tensor.rank])
    if tensor.type == STRING:
        texts = (StringStruct * math.prod(shape)).from_address(tensor.data or 0)
        return np.array([text.text() for text in texts], object).reshape(shape)
    if tensor.type == BFLOAT16:
        widened = view(tensor.data, np.uint16, shape, owner).astype(np.uint32)
        widened <<= 16
        return widened.view(np.float32)
    return view(tensor.data, DTYPES[tensor.type], shape, owner, writable)


def token_array(tokens: Tokens) -> NDArray[np.int32]:
    given = np.asarray(tokens)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise InvalidInputError(f"tokens must be a flat list of integers, not {given.dtype} of shape {given.shape}")
    if given.dtype != np.int32 and given.size:
        token_id(given.min())
        token_id(given.max())
    return np.require(given, np.int32, ["C", "A"])


def token_id(token: Any) -> int:
    """ctypes would wrap a larger number around, into another token."""
    if not _INT32.min <= token <= _INT32.max:
        raise InvalidInputError(f"token {token} is not in the vocabulary")
    return int(token.__index__())
