"""Lazy arrays from Python, against NumPy."""

import copy
import math
import operator
import weakref

import gguf
import numpy as np
import pytest

from tests.support.package import arrays, hearth

RANDOM = np.random.default_rng(0)
A, B = RANDOM.uniform(0.5, 2, (2, 2, 3, 4)).astype(np.float32)
erf = np.vectorize(math.erf)


def assert_close(array, expected):
    assert array.shape == np.shape(expected)
    np.testing.assert_allclose(array.numpy(), expected, rtol=2e-5, atol=2e-6)


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow", "lt", "le", "gt", "ge", "eq", "ne"])
def test_operators(name):
    apply = getattr(operator, name)
    for other in (B, A[0, 0], 2, 1.25, np.sqrt(2.25)):
        assert_close(apply(arrays.asarray(A), other), apply(A, other))
        assert_close(apply(other, arrays.asarray(A)), apply(other, A))


@pytest.mark.parametrize(
    ("name", "reference"),
    {
        **{name: getattr(np, name) for name in ("sqrt", "exp", "log", "sin", "cos", "tanh", "floor", "ceil", "round")},
        "erf": erf,
        "relu": lambda x: np.maximum(x, 0),
        "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
        "silu": lambda x: x / (1 + np.exp(-x)),
        "gelu": lambda x: x * (1 + erf(x / 2**0.5)) / 2,
        "gelu_tanh": lambda x: x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2,
        "softmax": lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True),
    }.items(),
)
def test_functions(name, reference):
    x = A if name in ("sqrt", "log") else A - 1
    assert_close(getattr(arrays, name)(x), reference(x))


@pytest.mark.parametrize("name", ["sum", "mean", "prod", "min", "max", "argmin", "argmax"])
def test_reductions(name):
    for settings in ({}, {"axis": 1}, {"axis": -1, "keepdims": True}):
        assert_close(getattr(arrays.asarray(A), name)(**settings), getattr(A, name)(**settings))


def test_indexing_and_rearranging():
    x, at = arrays.asarray(A), np.s_
    keys = [1, -1, at[:, 1], at[..., ::-1], at[1, None, 1:], at[..., 3:0:-2], at[:, 9:], at[..., :: 1 << 70], [1, 0]]
    for key in [*keys, at[0, 1, 2], at[..., -2::-9], at[None, ..., None], at[:, -9::-1], np.array([[1], [0]])]:
        assert_close(x[key], A[key])
    for key in (2, at[0, 0, 0, 0], at[..., 0, ...]):
        with pytest.raises(IndexError):
            x[key]
    assert_close(x.reshape(-1, 4).T, A.reshape(-1, 4).T)
    assert_close(x.transpose((1, 0, 2)), A.transpose(1, 0, 2))
    assert_close(x.take([3, 0], axis=-1), A.take([3, 0], axis=-1))
    assert_close(arrays.concatenate([x, B], 1), np.concatenate([A, B], 1))
    assert_close(B[0].T @ x @ B[0].T, B[0].T @ A @ B[0].T)
    assert_close(arrays.where((x > 1) & ~(x > B) | (x < 0.6), -x, 0), np.where((A > 1) & ~(A > B) | (A < 0.6), -A, 0))
    assert_close(abs(arrays.maximum(-x, -1) + arrays.minimum(x, B)), abs(np.maximum(-A, -1) + np.minimum(A, B)))
    assert_close(x.logsumexp(0), np.logaddexp.reduce(A))
    assert [row.tolist() for row in x] == A.tolist() == copy.deepcopy(x).tolist()


def test_types():
    whole = arrays.asarray([1, 2, 7])
    assert (whole.dtype, (whole * 2).dtype, arrays.asarray([0.5]).dtype) == ("int64", "int64", "float32")
    assert ((whole / 2).tolist(), float(whole[:2].mean()), int(whole.sum())) == ([0.5, 1, 3.5], 1.5, 10)
    assert (arrays.asarray([1 + 2**-9, 3], "bfloat16") * 2).tolist() == [2, 6]
    with pytest.raises(hearth.InvalidInputError, match="int64"):
        whole * 0.5
    with pytest.raises(hearth.InvalidInputError, match="different contexts"):
        whole + arrays.asarray([1], context=arrays.Context(threads=1))
    with pytest.raises(hearth.InvalidInputError, match="out of range"):
        whole.sum(1 << 32)
    with pytest.raises(hearth.InvalidInputError, match="weights"):
        arrays.weights(A[0]).numpy()


def test_layers():
    x, matrix = RANDOM.normal(size=(3, 32)).astype(np.float32), RANDOM.normal(size=(16, 32)).astype(np.float32)
    scale, bias = matrix[:2]
    context = arrays.Context(activations="f32", threads=1)
    blocks = gguf.quantize(matrix, gguf.GGMLQuantizationType.Q8_0)
    rounded = gguf.dequantize(blocks, gguf.GGMLQuantizationType.Q8_0)
    codes = RANDOM.integers(0, 256, (16, 32), np.uint8)
    affine = (arrays.asarray(codes.view(np.uint32), context=context), matrix[:, :1] / 256, matrix[:, 1:2])
    for weights, values in [
        (arrays.weights(arrays.asarray(matrix, context=context)), matrix),
        (arrays.weights(arrays.asarray(blocks, context=context), "Q8_0"), rounded),
        (arrays.affine_weights(*affine, bits=8), codes * affine[1] + affine[2]),
    ]:
        np.testing.assert_allclose(arrays.linear(x, weights, bias[:16]), x @ values.T + bias[:16], atol=1e-4)
    assert_close(arrays.rms_norm(x, scale, 0.1), x / np.sqrt((x * x).mean(-1, keepdims=True) + 0.1) * scale)
    normal = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 0.1)
    assert_close(arrays.layer_norm(x, scale, bias, 0.1), normal * scale + bias)


def test_rope_and_attention():
    q, k, v = RANDOM.normal(size=(3, 1, 5, 2, 8)).astype(np.float32)
    turns = np.exp(1j * np.outer(np.arange(3, 8), 100 ** -(np.arange(4) / 4)))[:, np.newaxis]
    turned = (q.view(np.complex64) * turns).astype(np.complex64).view(np.float32)
    assert_close(arrays.rope(q, arrays.rope_frequencies(8, 100), offset=3, adjacent=True), turned)
    seen = np.tri(5, dtype=bool)
    weights = np.exp(np.einsum("bqhd,bkhd->bhqk", q, k) * 0.3) * seen
    expected = np.einsum("bhqk,bkhd->bqhd", weights / weights.sum(-1, keepdims=True), v)
    assert_close(arrays.attention(q, k, v, scale=0.3, causal=True), expected)
    assert_close(arrays.attention(q, k, v, mask=seen, scale=0.3), expected)


def test_only_what_is_wanted_is_computed_and_nothing_is_copied():
    context, source = arrays.Context(threads=1), A.copy()
    x, copied = arrays.asarray(source, context=context), arrays.array(source, context=context)
    wanted, unused = x + 1, arrays.exp(x)
    source *= 2
    assert context.describe()["nodes_run"] == 0
    assert_close(wanted, 2 * A + 1)
    assert (context.describe()["nodes_run"], unused.is_evaluated) == (1, False)
    assert np.shares_memory(x.numpy(), source)
    assert np.shares_memory(wanted.numpy(), np.asarray(wanted))
    assert not wanted.numpy().flags.writeable
    assert_close(copied, A)

    is_alive = weakref.ref(source)
    del source, x
    context.close()
    assert is_alive() is not None
    assert_close(unused, np.exp(2 * A))
    assert is_alive() is None
