"""Functions of arrays. Each takes NumPy's arrays and Python's numbers too."""

from collections.abc import Callable, Sequence
from typing import Any

from hearth._errors import InvalidInputError
from hearth._library import core
from hearth._text import c_text
from hearth.arrays._array import Array, Operand, alike, asarray, binary, context_of, integer, pointers, record, unary
from hearth.arrays._codes import Binary, Unary
from hearth.arrays._context import Context, default_context


def _of_one(function: Unary) -> Callable[[Operand], Array]:
    return lambda x: unary(function, x)


relu, sqrt, exp, log = _of_one(Unary.RELU), _of_one(Unary.SQRT), _of_one(Unary.EXP), _of_one(Unary.LOG)
sin, cos, tanh, erf = _of_one(Unary.SIN), _of_one(Unary.COS), _of_one(Unary.TANH), _of_one(Unary.ERF)
floor, ceil, round = _of_one(Unary.FLOOR), _of_one(Unary.CEIL), _of_one(Unary.ROUND)
sigmoid, silu = _of_one(Unary.SIGMOID), _of_one(Unary.SILU)
gelu, gelu_tanh = _of_one(Unary.GELU), _of_one(Unary.GELU_TANH)


def _apply(function: Any, operands: Sequence["Operand | None"], *settings: object) -> Array:
    context = context_of(*operands)
    arrays = (None if operand is None else asarray(operand, context=context) for operand in operands)
    return record(context, function, *arrays, *settings)


def minimum(a: Operand, b: Operand) -> Array:
    return binary(Binary.MINIMUM, a, b)


def maximum(a: Operand, b: Operand) -> Array:
    return binary(Binary.MAXIMUM, a, b)


def where(condition: Operand, a: Operand, b: Operand) -> Array:
    return _apply(core.array_where, [condition, *alike(a, b, context_of(condition, a, b))])


def softmax(x: Operand, axis: int = -1) -> Array:
    return _apply(core.array_softmax, [x], integer(axis))


def concatenate(arrays: Sequence[Operand], axis: int = 0) -> Array:
    if len(arrays) == 0:
        raise InvalidInputError("there are no arrays to concatenate")
    context = context_of(*arrays)
    parts = [asarray(part, context=context) for part in arrays]
    return record(context, core.array_concatenate, pointers(parts), len(parts), integer(axis))


def weights(matrix: Operand, encoding: str | None = None) -> Array:
    """A matrix [outputs, columns] for `linear` and `take`, packed at first use. Leave its memory unchanged.

    Floats are quantised if `encoding` is "Q4_0" or "Q8_0". Rows of uint8 are already in that GGUF type.
    """
    return _apply(core.array_weights, [matrix], None if encoding is None else c_text(encoding))


def affine_weights(codes: Operand, scales: Operand, biases: Operand, bits: int = 4) -> Array:
    """Weights as MLX quantises them."""
    return _apply(core.array_affine_weights, [codes, scales, biases], integer(bits))


def linear(x: Operand, weights: Operand, bias: "Operand | None" = None) -> Array:
    """x @ weights.T + bias"""
    return _apply(core.array_linear, [x, weights, bias])


def layer_norm(x: Operand, scale: Operand, bias: "Operand | None" = None, epsilon: float = 1e-5) -> Array:
    return _apply(core.array_layer_norm, [x, scale, bias], epsilon)


def rms_norm(x: Operand, scale: Operand, epsilon: float = 1e-5) -> Array:
    return _apply(core.array_rms_norm, [x, scale], epsilon)


def rope_frequencies(size: int, base: float = 10000, context: Context | None = None) -> Array:
    """The usual ones for turning `size` values of each head."""
    context = context or default_context()
    return record(context, core.array_rope_frequencies, context._pointer, max(0, integer(size)), base)


def rope(x: Operand, frequencies: Operand, offset: int = 0, adjacent: bool = False) -> Array:
    """Turns x [..., tokens, heads, size], whose first token is at `offset`. Pairs are neighbours if `adjacent`."""
    return _apply(core.array_rope, [x, frequencies], integer(offset, 64), adjacent)


def attention(
    queries: Operand,
    keys: Operand,
    values: Operand,
    mask: "Operand | None" = None,
    scale: float | None = None,
    causal: bool = False,
) -> Array:
    """All are [batch, tokens, heads, size], and keys and values may have fewer heads.

    The mask is added, or is true where a query sees a key. The scale is 1 / sqrt(size) unless given.
    """
    if scale == 0:
        raise InvalidInputError("the scale of attention cannot be 0; leave it out for 1 / sqrt(size)")
    return _apply(core.array_attention, [queries, keys, values, mask], scale or 0, causal)
