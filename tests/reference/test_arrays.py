"""Lazy arrays against MLX, NumPy and the gguf package, on the CPU and on CUDA's stand-in, or on the real GPUs."""

import itertools
import math
from ctypes import CDLL, c_int, c_void_p

import gguf
import mlx.core as mx
import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type
from mlx import nn
from mlx.utils import tree_flatten, tree_map
from mlx_lm.models import llama
from mlx_lm.models.cache import KVCache

from tests.reference.lazy_arrays import ALL_AXES, FUNCTIONS, Arrays, listed
from tests.support import devices
from tests.support.library import HearthError
from tests.support.session import NUMBERS

PROVIDERS = ["cpu", "cuda", "vulkan"] if devices.IS_REAL else ["cpu", "cuda"]
WIDTH, HEADS, HEAD_SIZE = 128, 8, 16
FLOAT32_BOUND = 1e-5


@pytest.fixture(params=PROVIDERS)
def open_arrays(libhearth, request):
    opened = []
    if request.param == "cuda" and not devices.IS_REAL:
        CDLL(devices.stand_in_folder() / "libcuda.so.1")

    def create(require_provider=True, **options):
        opened.append(
            Arrays(libhearth, provider=request.param, require_provider=require_provider, threads=1, **options)
        )
        assert opened[-1].describe()["provider"] == request.param
        return opened[-1]

    yield create
    for each in opened:
        each.close()


@pytest.fixture
def arrays(open_arrays):
    return open_arrays(activations="f32")


@pytest.fixture
def normal():
    generator = np.random.default_rng(7)
    return lambda *shape: generator.standard_normal(shape, np.float32)


def assert_near(result, expected, bound=FLOAT32_BOUND):
    """Relative to the largest expected value."""
    expected = np.asarray(expected)
    assert result.shape == expected.shape
    assert np.abs(result - expected).max() <= bound * np.abs(expected).max()


def randomised(module, normal):
    module.update(tree_map(lambda x: mx.array(normal(*x.shape) / math.sqrt(x[0].size)), module.parameters()))
    return module


class Block:
    """An MLX module's parameters as lazy arrays."""

    def __init__(self, arrays, module, bits=None):
        self.arrays, self.keys, self.values, self.length = arrays, None, None, 0
        self.parts = {name: arrays.borrow(np.array(x)) for name, x in tree_flatten(module.parameters())}
        for name, x in tree_flatten(module.parameters()):
            planes = [self.parts.get(name.removesuffix("weight") + part) for part in ("weight", "scales", "biases")]
            if name.endswith("weight") and x.ndim == 2:
                self.parts[name] = arrays.affine_weights(*planes, bits) if bits else arrays.weights(planes[0], None)

    def linear(self, name, x):
        return self.arrays.linear(x, self.parts[f"{name}.weight"], self.parts.get(f"{name}.bias"))

    def heads(self, name, x, batch, tokens):
        return self.arrays.shaped(self.linear(name, x), batch, tokens, -1, HEAD_SIZE)

    def decode(self, x, adjacent):
        a, (batch, tokens, _) = self.arrays, x.shape
        frequencies = a.rope_frequencies(a.context, HEAD_SIZE, 10000)
        normed = a.rms_norm(x, self.parts["input_layernorm.weight"], 1e-5)
        queries, keys, values = (self.heads(f"self_attn.{part}_proj", normed, batch, tokens) for part in "qkv")
        queries, keys = (a.rope(part, frequencies, self.length, adjacent) for part in (queries, keys))
        self.keys = a.concatenate(*listed(c_void_p, [self.keys, keys]), 1) if self.length else keys
        self.values = a.concatenate(*listed(c_void_p, [self.values, values]), 1) if self.length else values
        self.length += tokens
        mixed = a.shaped(a.attention(queries, self.keys, self.values, None, 0, True), batch, tokens, WIDTH)
        x = a.apply("add", x, self.linear("self_attn.o_proj", mixed))
        normed = a.rms_norm(x, self.parts["post_attention_layernorm.weight"], 1e-5)
        gate, up = self.linear("mlp.gate_proj", normed), self.linear("mlp.up_proj", normed)
        x = a.apply("add", x, self.linear("mlp.down_proj", a.apply("multiply", a.apply("silu", gate), up)))
        return a.read(x, self.keys, self.values)

    def encode(self, x, mask):
        a, (batch, tokens, _) = self.arrays, x.shape
        heads = (self.heads(f"attention.{part}_proj", x, batch, tokens) for part in ("query", "key", "value"))
        mixed = a.shaped(a.attention(*heads, mask, 0, False), batch, tokens, WIDTH)
        x = a.apply("add", x, self.linear("attention.out_proj", mixed))
        x = a.layer_norm(x, self.parts["ln1.weight"], self.parts["ln1.bias"], 1e-5)
        x = a.apply("add", x, self.linear("linear2", a.apply("gelu", self.linear("linear1", x))))
        return a.read(a.layer_norm(x, self.parts["ln2.weight"], self.parts["ln2.bias"], 1e-5))


@pytest.mark.parametrize(
    ("kv_heads", "biased", "adjacent", "bits"),
    [(8, False, False, None), (2, True, False, None), (1, False, True, None), (4, False, False, 4)],
)
def test_a_llama_block_with_a_cache_matches_mlx(arrays, normal, kv_heads, biased, adjacent, bits):
    settings = llama.ModelArgs(
        model_type="llama",
        hidden_size=WIDTH,
        num_hidden_layers=1,
        intermediate_size=192,
        num_attention_heads=HEADS,
        num_key_value_heads=kv_heads,
        rms_norm_eps=1e-5,
        vocab_size=1,
        attention_bias=biased,
        mlp_bias=biased,
        rope_traditional=adjacent,
    )
    reference, cache = randomised(llama.TransformerBlock(settings), normal), KVCache()
    if bits:
        nn.quantize(reference, bits=bits)
    block = Block(arrays, reference, bits)
    for tokens in (53, 5, 9, 1, 1, 1):
        x = normal(2, tokens, WIDTH)
        assert_near(block.decode(x, adjacent), reference(mx.array(x), "causal", cache))
    # One plan without a cache, one for a chunk after it, and one for a token.
    description = arrays.describe()
    assert (description["plans_made"], description["plans_reused"]) == (3, 3)
    if description["provider"] == "cpu":
        assert description["weights_packed"] == 7


def test_an_encoder_block_with_padding_matches_mlx(arrays, normal):
    reference = randomised(nn.TransformerEncoderLayer(WIDTH, HEADS, activation=nn.gelu, norm_first=False), normal)
    x, mask = normal(3, 19, WIDTH), np.arange(19) < np.array([19, 4, 11]).reshape(3, 1, 1, 1)
    assert_near(Block(arrays, reference).encode(x, mask), reference(mx.array(x), mx.array(mask)))


@pytest.mark.parametrize(("tokens", "kv_heads", "causal"), list(itertools.product((1, 7), (1, 2, 6), (False, True))))
def test_attention_matches_mlx(arrays, normal, tokens, kv_heads, causal):
    parts = normal(2, tokens, 6, 10), normal(2, 11, kv_heads, 10), normal(2, 11, kv_heads, 6)
    order = np.where(np.tri(tokens, 11, 11 - tokens if causal else 11), 0, -np.inf).astype(np.float32)
    for mask in (None, normal(6, tokens, 11), normal(2, 1, 1, 11)):
        heads_first = (mx.array(part).swapaxes(1, 2) for part in parts)
        bias = mx.array(order if mask is None else order + mask)
        expected = mx.fast.scaled_dot_product_attention(*heads_first, scale=0.7, mask=bias).swapaxes(1, 2)
        assert_near(arrays.read(arrays.attention(*parts, mask, 0.7, causal)), expected)


def test_a_query_that_sees_no_key_gives_zeros(arrays, normal):
    queries, keys = normal(1, 2, 1, 4), normal(1, 1, 1, 4)
    result = arrays.read(arrays.attention(queries, keys, keys, np.array([[False], [True]]), 0, False))
    assert_near(result, np.concatenate([0 * keys, keys], 1))
    assert not arrays.read(arrays.attention(queries, keys[:, :0], keys[:, :0], None, 0, False)).any()


@pytest.mark.parametrize("adjacent", [False, True])
def test_partial_and_scaled_rope_matches_mlx(arrays, normal, adjacent):
    x = normal(2, 5, 3, 20)
    frequencies = arrays.rope_frequencies(arrays.context, 12, 500)
    frequencies = arrays.apply("multiply", frequencies, arrays.scalar(arrays.context, 0.25))
    expected = mx.fast.rope(mx.array(x).swapaxes(1, 2), 12, traditional=adjacent, base=500, scale=0.25, offset=37)
    assert_near(arrays.read(arrays.rope(x, frequencies, 37, adjacent)), expected.swapaxes(1, 2))


def check_weights(open_arrays, normal, make, dequantised):
    """Activations are exact with `activations` f32, and otherwise may be rounded to 8 bits."""
    outputs, columns = dequantised.shape
    for activations, bound in (("f32", FLOAT32_BOUND), ("auto", 0.02)):
        arrays = open_arrays(activations=activations, require_provider=False)  # a GPU leaves some encodings to the CPU
        weights, bias, rows = make(arrays), normal(outputs), np.array([[outputs - 1, 0], [-2, 17]])
        for x in (normal(columns), normal(2, 13, columns)):
            expected = x.astype(np.float64) @ dequantised.T + bias
            assert_near(arrays.read(arrays.linear(x, weights, bias)), expected, bound)
        assert_near(arrays.read(arrays.take(weights, rows, 0)), dequantised[rows], 1e-6)


@pytest.mark.parametrize("kind", ["Q4_0", "Q8_0"])
def test_floats_are_quantised_as_in_the_gguf_package(open_arrays, normal, kind):
    matrix = normal(37, 96)
    dequantised = gguf.dequantize(gguf.quantize(matrix, Type[kind]), Type[kind])
    check_weights(open_arrays, normal, lambda arrays: arrays.weights(matrix, kind.encode()), dequantised)


@pytest.mark.parametrize("kind", ["Q4_0", "Q5_1", "Q8_0", "Q2_K", "Q4_K", "Q6_K", "IQ4_XS", "IQ2_XS", "TQ2_0"])
def test_encoded_rows_give_the_dequantised_product(open_arrays, normal, kind):
    # No byte is high enough to make a scale infinite.
    blocks = np.random.default_rng(1).integers(0, 56, gguf.quant_shape_to_byte_shape((37, 512), Type[kind]), np.uint8)
    dequantised = gguf.dequantize(blocks, Type[kind])
    check_weights(open_arrays, normal, lambda arrays: arrays.weights(blocks, kind.encode()), dequantised)


def borrow_floats(arrays, x):
    if x.dtype == mx.bfloat16:
        return arrays.borrow(np.array(x.view(mx.uint16)), "bfloat16")
    return arrays.borrow(np.array(x))


@pytest.mark.parametrize("kind", [mx.float32, mx.float16, mx.bfloat16], ids=str)
def test_float_weights_keep_their_values(open_arrays, normal, kind):
    matrix = mx.array(normal(37, 45)).astype(kind)
    values = np.array(matrix.astype(mx.float32))
    check_weights(open_arrays, normal, lambda arrays: arrays.weights(borrow_floats(arrays, matrix), None), values)


@pytest.mark.parametrize(
    ("bits", "group", "kind"),
    [
        (2, 32, mx.float16),
        (3, 64, mx.float32),
        (4, 64, mx.float16),
        (4, 128, mx.bfloat16),
        (5, 32, mx.bfloat16),
        (6, 128, mx.float32),
        (8, 64, mx.float16),
    ],
    ids=str,
)
def test_affine_weights_give_the_dequantised_product(open_arrays, normal, bits, group, kind):
    codes, *planes = mx.quantize(mx.array(normal(37, 256)).astype(kind), group, bits)
    dequantised = np.array(mx.dequantize(codes, *(plane.astype(mx.float32) for plane in planes), group, bits))

    def make(arrays):
        return arrays.affine_weights(np.array(codes), *(borrow_floats(arrays, plane) for plane in planes), bits)

    check_weights(open_arrays, normal, make, dequantised)


MLX_NAMES = {"negate": "negative", "product": "prod", "log_sum_exp": "logsumexp", "gelu_tanh": "gelu_approx"}
MLX_NAMES |= {"not": "logical_not", "and": "logical_and", "or": "logical_or"}
NAMES = list(FUNCTIONS)
UNARIES, BINARIES = NAMES[: NAMES.index("add")], NAMES[NAMES.index("add") : NAMES.index("sum")]
REDUCTIONS = NAMES[NAMES.index("sum") :]


def in_mlx(name):
    name = MLX_NAMES.get(name, name)
    return getattr(mx, name, None) or getattr(nn, name)


def assert_same(result, expected):
    expected = np.array(expected)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(result.astype(float), expected.astype(float), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", UNARIES + BINARIES)
def test_each_element_wise_function_matches_mlx(arrays, normal, name):
    # Halves, so that there are ties.
    operands = [np.round(4 * normal(*shape)) / 2 for shape in [(3, 1, 21), (5, 1)][: 1 + (name in BINARIES)]]
    if name in ("not", "and", "or"):
        operands = [x > 0 for x in operands]
    assert_same(arrays.read(arrays.apply(name, *operands)), in_mlx(name)(*map(mx.array, operands)))


@pytest.mark.parametrize("name", REDUCTIONS)
def test_each_reduction_matches_mlx(arrays, normal, name):
    x = np.round(2 * normal(2, 5, 3)) / 2
    for axis, keep in itertools.product((0, 1, -1, None), (False, True)):
        expected = np.array(in_mlx(name)(mx.array(x), axis, keepdims=keep))
        result = arrays.read(arrays.reduce(FUNCTIONS[name], x, ALL_AXES if axis is None else axis, keep))
        assert_same(result, expected.astype(np.int64) if name.startswith("arg") else expected)


def test_slices_are_pythons(arrays):
    bounds = (-(2**63), -6, -5, -2, 0, 1, 4, 5, 2**63 - 1)
    for size, start, stop, step in itertools.product((0, 5), bounds, bounds, (-(2**63), -2, -1, 1, 3, 2**63 - 1)):
        x = np.arange(size, dtype=np.int16)
        assert arrays.read(arrays.slice(x, 0, start, stop, step)).tolist() == x.tolist()[start:stop:step]


def test_integers_divide_towards_zero_and_never_trap(arrays):
    dividends = np.array([-7, -(2**63)])
    assert arrays.read(arrays.apply("divide", dividends, np.array([2, -1]))).tolist() == [-3, -(2**63)]
    with pytest.raises(HearthError, match="divided by zero"):
        arrays.read(arrays.apply("divide", dividends, np.array([2, 0])))


def test_other_types_and_empty_arrays_match_numpy(arrays, normal):
    for kind in ("float16", "float64", "int8", "uint32", "int64"):
        x = np.abs(10 * normal(2, 3, 4))
        cast, expected = arrays.cast(x, NUMBERS[kind]), x.astype(kind)
        turned = arrays.transpose(arrays.apply("multiply", cast, cast), *listed(c_int, (2, 0, 1)))
        assert_same(arrays.read(turned), (expected * expected).transpose(2, 0, 1))
    for left, right in (((5,), (5,)), ((2, 1, 3, 5), (4, 5, 6)), ((3, 0), (0, 2)), ((0, 5), (5,))):
        a, b = normal(*left), normal(*right)
        assert_same(arrays.read(arrays.matmul(a, b)), a @ b)
    nothing = normal(0, 4)
    assert_same(arrays.read(arrays.reduce(FUNCTIONS["sum"], nothing, 0, False)), nothing.sum(0))
    assert_same(arrays.read(arrays.linear(nothing, arrays.weights(normal(3, 4), None), None)), normal(0, 3))
    no_tokens = normal(1, 0, 2, 4)
    turned = arrays.rope(no_tokens, normal(2), 3, False)
    assert_same(arrays.read(arrays.attention(turned, normal(1, 3, 1, 4), normal(1, 3, 1, 4), None, 0, True)), no_tokens)
