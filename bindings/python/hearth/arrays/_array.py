"""The array, and its operators."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from ctypes import c_int, c_int64, c_void_p
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hearth._errors import InvalidInputError
from hearth._handle import Owned
from hearth._interrupt import interruptible
from hearth._library import core
from hearth._tensors import BFLOAT16, TYPE_NAMES, array_of, type_number
from hearth.arrays._codes import ALL_AXES, Binary, Reduction, Unary
from hearth.arrays._context import Context, default_context

Operand: TypeAlias = "Array | ArrayLike"


def _forward(function: Binary) -> Callable[["Array", Operand], "Array"]:
    return lambda a, b: binary(function, a, b)


def _reflected(function: Binary) -> Callable[["Array", Operand], "Array"]:
    return lambda b, a: binary(function, a, b)


def integer(number: SupportsIndex, bits: int = 32) -> int:
    """ctypes would wrap a larger number around."""
    if not -(1 << bits - 1) <= operator.index(number) < (1 << bits - 1) - 1:
        raise InvalidInputError(f"{number} is out of range")
    return operator.index(number)


def _integers(kind: Any, bits: int, numbers: tuple[Any, ...]) -> Any:
    """Takes (2, 3) and ((2, 3),) alike."""
    flat = numbers[0] if len(numbers) == 1 and isinstance(numbers[0], Sequence) else numbers
    return (kind * len(flat))(*(integer(number, bits) for number in flat))


class Array:
    """A value that is computed when first needed, and never changes. `asarray` and `array` make one."""

    # NumPy then leaves `ndarray + Array` to this class.
    __array_priority__ = 100

    def __init__(self, context: Context, owned: Owned) -> None:
        self.context, self._owned = context, owned
        self._tensor = core.array_tensor(owned).contents
        self.shape: tuple[int, ...] = tuple(self._tensor.shape[: self._tensor.rank])
        self.dtype: str = TYPE_NAMES[self._tensor.type]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_evaluated(self) -> bool:
        return bool(self._tensor.data)

    def _then(self, function: Any, *arguments: object) -> "Array":
        return record(self.context, function, self, *arguments)

    def numpy(self) -> NDArray[Any]:
        """Evaluates it, and gives its own memory, read-only. bfloat16 is copied to float32."""
        eval(self)
        if not self.is_evaluated and self.size:
            raise InvalidInputError("weights can be read only by `linear` and `take`")
        return array_of(self._tensor, self._owned, writable=False)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def item(self) -> Any:
        return self.numpy().item()

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of rank 0 has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Array"]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"Array(shape={self.shape}, dtype={self.dtype!r})"

    def __reduce__(self) -> Any:
        return array, (self.numpy(), self.dtype)

    def astype(self, dtype: DTypeLike) -> "Array":
        return self._then(core.array_cast, BFLOAT16 if dtype == "bfloat16" else type_number(np.dtype(dtype)))

    def reshape(self, *shape: int | Sequence[int]) -> "Array":
        sizes = _integers(c_int64, 64, shape)
        return self._then(core.array_reshape, sizes, len(sizes))

    def transpose(self, *axes: int | Sequence[int]) -> "Array":
        order = _integers(c_int, 32, axes)
        return self._then(core.array_transpose, order if len(order) else None, len(order))

    @property
    def T(self) -> "Array":
        return self.transpose()

    def take(self, indices: Operand, axis: int = 0) -> "Array":
        return self._then(core.array_take, asarray(indices, context=self.context), integer(axis))

    def __getitem__(self, key: Any) -> "Array":
        """Takes integers, slices, None and `...`; or one array of integers, for the first axis."""
        if isinstance(key, Array | np.ndarray | list):
            return self.take(key)
        parts = list(key) if isinstance(key, tuple) else [key]
        named = sum(part is not None and part is not Ellipsis for part in parts)
        if named > self.ndim or sum(part is Ellipsis for part in parts) > 1:
            raise IndexError(f"{key!r} has too many indices for the shape {self.shape}")
        at = next((index for index, part in enumerate(parts) if part is Ellipsis), len(parts))
        parts[at : at + 1] = [slice(None)] * (self.ndim - named)
        result, shape, axis = self, [], 0
        for part in parts:
            if part is None:
                shape.append(1)
                continue
            kept = self._positions(part, axis)
            if kept != range(self.shape[axis]):
                stop = kept[-1] + (1 if kept.step > 0 else -1) if kept else 0
                bounds = (kept.start, stop if stop >= 0 else -1 << 63, kept.step if kept[1:] else stop - kept.start)
                result = result._then(core.array_slice, axis, *(bounds if kept else (0, 0, 1)))
            shape += [len(kept)] if isinstance(part, slice) else []
            axis += 1
        return result if result.shape == tuple(shape) else result.reshape(shape)

    def _positions(self, part: Any, axis: int) -> range:
        positions = range(self.shape[axis])
        if isinstance(part, slice):
            return positions[part]
        if isinstance(part, bool) or not -len(positions) <= operator.index(part) < len(positions):
            raise IndexError(f"{part} is no index of axis {axis}, whose size is {len(positions)}")
        return range(positions[part], positions[part] + 1)

    def _reduce(self, function: Reduction, axis: int | None, keepdims: bool) -> "Array":
        return record(
            self.context, core.array_reduce, function, self, ALL_AXES if axis is None else integer(axis), keepdims
        )

    def sum(self, axis: int | None = None, keepdims: bool = False) -> "Array":
        return self._reduce(Reduction.SUM, axis, keepdims)

    def mean(self, axis: int | None = None, keepdims: bool = False) -> "Array":
        return _as_float(self)._reduce(Reduction.MEAN, axis, keepdims)

    def prod(self, axis: int | None = None, keepdims: bool = False) -> "Array":
        return self._reduce(Reduction.PRODUCT, axis, keepdims)

    def min(self, axis: int | None = None, keepdims: bool = False) -> "Array":
        return self._reduce(Reduction.MIN, axis, keepdims)

    def max(self, axis: int | None = None, keepdims: bool = False) -> "Array":
        return self._reduce(Reduction.MAX, axis, keepdims)

    def logsumexp(self, axis: int | None = None, keepdims: bool = False) -> "Array":
        return self._reduce(Reduction.LOG_SUM_EXP, axis, keepdims)

    def argmin(self, axis: int | None = None, keepdims: bool = False) -> "Array":
        return self._reduce(Reduction.ARGMIN, axis, keepdims)

    def argmax(self, axis: int | None = None, keepdims: bool = False) -> "Array":
        return self._reduce(Reduction.ARGMAX, axis, keepdims)

    def __neg__(self) -> "Array":
        return unary(Unary.NEGATE, self)

    def __abs__(self) -> "Array":
        return unary(Unary.ABS, self)

    def __invert__(self) -> "Array":
        return unary(Unary.NOT, self)

    def __matmul__(self, other: Operand) -> "Array":
        return record(self.context, core.array_matmul, *alike(self, other))

    def __rmatmul__(self, other: Operand) -> "Array":
        return record(self.context, core.array_matmul, *alike(other, self))

    def __truediv__(self, other: Operand) -> "Array":
        return binary(Binary.DIVIDE, *map(_as_float, alike(_as_float(self), other)))

    def __rtruediv__(self, other: Operand) -> "Array":
        return binary(Binary.DIVIDE, *map(_as_float, alike(other, _as_float(self))))

    __add__, __radd__ = _forward(Binary.ADD), _reflected(Binary.ADD)
    __sub__, __rsub__ = _forward(Binary.SUBTRACT), _reflected(Binary.SUBTRACT)
    __mul__, __rmul__ = _forward(Binary.MULTIPLY), _reflected(Binary.MULTIPLY)
    __pow__, __rpow__ = _forward(Binary.POWER), _reflected(Binary.POWER)
    __and__, __rand__ = _forward(Binary.AND), _reflected(Binary.AND)
    __or__, __ror__ = _forward(Binary.OR), _reflected(Binary.OR)
    __lt__, __le__ = _forward(Binary.LESS), _forward(Binary.LESS_EQUAL)
    __gt__, __ge__ = _forward(Binary.GREATER), _forward(Binary.GREATER_EQUAL)
    __eq__, __ne__ = _forward(Binary.EQUAL), _forward(Binary.NOT_EQUAL)  # type: ignore[assignment]


def record(context: Context, function: Any, *arguments: object) -> Array:
    if any(isinstance(argument, Array) and argument.context is not context for argument in arguments):
        raise InvalidInputError("the arrays belong to different contexts")
    pointers = (argument._owned if isinstance(argument, Array) else argument for argument in arguments)
    return Array(context, context._record(function, *pointers))


def _numbers(values: Operand, dtype: DTypeLike | None) -> NDArray[Any]:
    numbers = np.asarray(values, dtype)
    is_plain = isinstance(values, list | tuple) or type(values) is float
    return numbers.astype(np.float32) if dtype is None and is_plain and numbers.dtype == np.float64 else numbers


def asarray(values: Operand, dtype: DTypeLike | None = None, context: Context | None = None) -> Array:
    """An array over a NumPy array's own memory, which each evaluation that needs it reads then.

    Python's floats become float32.
    """
    if isinstance(values, Array):
        return values if dtype is None or dtype == values.dtype else values.astype(dtype)
    if dtype == "bfloat16":
        return asarray(values, None, context).astype(dtype)
    context = context or default_context()
    return Array(context, context._borrow(_numbers(values, dtype)))


def array(values: Operand, dtype: DTypeLike | None = None, context: Context | None = None) -> Array:
    """Likewise, with a copy of the values as they are now."""
    if dtype == "bfloat16":
        return array(values, None, context).astype(dtype)
    context = context or (values.context if isinstance(values, Array) else default_context())
    return Array(context, context._copy(_numbers(values, dtype)))


def context_of(*operands: object) -> Context:
    return next((operand.context for operand in operands if isinstance(operand, Array)), None) or default_context()


def _is_float(x: Array) -> bool:
    return "float" in x.dtype


def _as_float(x: Array) -> Array:
    return x if _is_float(x) else x.astype(np.float32)


def alike(a: Operand, b: Operand, context: Context | None = None) -> tuple[Array, Array]:
    """A number takes the other's type, unless it would lose a fraction or become a bool."""
    context = context or context_of(a, b)
    a, b = (operand.item() if isinstance(operand, np.number) else operand for operand in (a, b))
    if type(b) in (int, float):
        first = asarray(a, context=context)
        fits = _is_float(first) or (type(b) is int and first.dtype != "bool")
        return first, asarray(b, first.dtype if fits else None, context)
    if type(a) in (int, float):
        second, first = alike(b, a, context)
        return first, second
    return asarray(a, context=context), asarray(b, context=context)


def unary(function: Unary, x: Operand) -> Array:
    return record(context_of(x), core.array_unary, function, asarray(x))


def binary(function: Binary, a: Operand, b: Operand) -> Array:
    return record(context_of(a, b), core.array_binary, function, *alike(a, b))


def pointers(arrays: Sequence[Array]) -> Any:
    if any(other.context is not arrays[0].context for other in arrays):
        raise InvalidInputError("the arrays belong to different contexts")
    return (c_void_p * len(arrays))(*(one._owned for one in arrays))


def eval(*arrays: Array) -> None:
    """Computes these arrays in one run. What none of them needs is not computed."""
    wanted = [one for one in arrays if not one.is_evaluated]

    def run() -> None:
        with wanted[0].context._lock:
            core.array_eval(pointers(wanted), len(wanted))

    if wanted:
        interruptible(run)
