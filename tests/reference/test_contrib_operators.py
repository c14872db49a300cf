"""ONNX Runtime's own operators, one node at a time, against ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.support.library import HearthError
from tests.support.session import Session

MICROSOFT = "com.microsoft"


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def floats(rng, *shape):
    return rng.standard_normal(shape).astype(np.float32)


def codes(rng, *shape):
    return rng.integers(0, 256, shape, dtype=np.uint8)


def model_of(nodes, feeds, constants, outputs, output_type=TensorProto.FLOAT):
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape) for n, v in feeds.items()],
        [helper.make_tensor_value_info(name, output_type, None) for name in outputs if name],
        [v if isinstance(v, TensorProto) else numpy_helper.from_array(v, name) for name, v in constants.items()],
    )
    opsets = [helper.make_opsetid("", 23), helper.make_opsetid(MICROSOFT, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


class Node:
    """`inputs` are in order, with None for an absent one. Those named in `fed` are the model's, the rest constants."""

    def __init__(self, op, inputs, fed=("x",), outputs=("y",), domain=MICROSOFT, **attributes):
        given = {name: value for name, value in inputs.items() if value is not None}
        self.feeds = {name: value for name, value in given.items() if name in fed}
        constants = {name: value for name, value in given.items() if name not in fed}
        node = helper.make_node(op, [n if n in given else "" for n in inputs], outputs, domain=domain, **attributes)
        is_half = next(iter(self.feeds.values())).dtype == np.float16
        self.model = model_of([node], self.feeds, constants, outputs, 10 if is_half else 1)

    def run(self, library, **options):
        return list(Session(library, self.model, **{"activations": "f32", **options}).run(self.feeds).values())

    def expected(self):
        return onnxruntime.InferenceSession(self.model).run(None, self.feeds)

    def check(self, library, tolerance=1e-5, **options):
        for actual, expected in zip(self.run(library, **options), self.expected(), strict=True):
            assert_near(actual, expected, tolerance)


def assert_near(actual, expected, tolerance=1e-5):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * float(np.abs(expected).max()))


def refusal(library, node):
    with pytest.raises(HearthError) as caught:
        node.run(library)
    return caught.value.message


def matmul_inputs(rng, bits=4, block=32, depth=96, zeros=None):
    rows, blocks = 21, -(-depth // block)
    zero_points = {
        None: None,
        "packed": codes(rng, rows, -(-blocks * bits // 8)),
        "float": rng.uniform(0, 2**bits, (rows, blocks)).astype(np.float32),
    }
    inputs = {"x": floats(rng, 2, 3, depth), "codes": codes(rng, rows, blocks, block * bits // 8)}
    inputs |= {"scales": floats(rng, rows, blocks), "zeros": zero_points[zeros], "g_idx": None, "bias": None}
    return inputs, {"K": depth, "N": rows, "bits": bits, "block_size": block}


@pytest.mark.parametrize("zeros", [None, "packed"])
@pytest.mark.parametrize(("block", "depth"), [(16, 96), (32, 96), (64, 96), (128, 384), (256, 512), (32, 40)])
@pytest.mark.parametrize("bits", [2, 4, 8])
def test_matmul(libhearth, rng, bits, block, depth, zeros):
    inputs, attributes = matmul_inputs(rng, bits, block, depth, zeros)
    node = Node("MatMulNBits", inputs, **attributes)
    node.check(libhearth)
    node.check(libhearth, 2e-2, activations="auto")


@pytest.mark.parametrize("form", ["flat", "float zeros", "bias", "shuffled", "ordered", "half"])
def test_matmul_forms(libhearth, rng, form):
    inputs, attributes = matmul_inputs(rng, zeros={"flat": "packed", "float zeros": "float"}.get(form))
    groups = np.arange(96, dtype=np.int32) // 32
    inputs |= {
        "flat": lambda: {"scales": inputs["scales"].ravel(), "zeros": inputs["zeros"].ravel()},
        "float zeros": dict,
        "bias": lambda: {"bias": floats(rng, 21)},
        "shuffled": lambda: {"g_idx": rng.permutation(groups)},
        "ordered": lambda: {"g_idx": groups},
        "half": lambda: {name: inputs[name].astype(np.float16) for name in ("x", "scales")},
    }[form]()
    Node("MatMulNBits", inputs, **attributes).check(libhearth, 2e-3 if form == "half" else 1e-5)


def test_group_indices_choose_packed_zero_points_too(libhearth, rng):
    """Some releases of ONNX Runtime ignore these, so the formula is the reference."""
    inputs, attributes = matmul_inputs(rng, zeros="packed")
    inputs["g_idx"] = groups = rng.integers(0, 3, 96, dtype=np.int32)
    values, zeros = (np.stack([a & 15, a >> 4], -1).reshape(21, -1) for a in (inputs["codes"], inputs["zeros"]))
    weight = (values.astype(np.float32) - zeros[:, groups]) * inputs["scales"][:, groups]
    assert_near(Node("MatMulNBits", inputs, **attributes).run(libhearth)[0], inputs["x"] @ weight.T)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"N": 22}, "codes"),
        ({"K": 2**31 - 1, "N": 2**31 - 1}, "codes"),
        ({"K": -96}, "attribute K"),
        ({"bits": 3}, "2, 4 or 8"),
        ({"block_size": 24}, "power of two"),
        ({"scales": np.ones(62, np.float32)}, "scales"),
        ({"scales": np.ones(63, np.int32)}, "scales"),
        ({"zeros": np.ones(32, np.uint8)}, "zero points"),
        ({"g_idx": np.full(96, 3, np.int32)}, "g_idx"),
        ({"g_idx": np.zeros(95, np.int32)}, "g_idx"),
        ({"bias": np.ones(20, np.float32)}, "linear"),
        ({"weight_prepacked": 1}, "CUDA"),
    ],
)
def test_matmul_that_does_not_fit_is_refused(libhearth, rng, change, named):
    inputs, attributes = matmul_inputs(rng)
    (inputs if change.keys() <= inputs.keys() else attributes).update(change)
    assert named in refusal(libhearth, Node("MatMulNBits", inputs, **attributes))


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize("blocks", [3, 4])
@pytest.mark.parametrize("storage", ["2", "4", "8", "INT4", "UINT4"])
def test_gather(libhearth, rng, storage, blocks, has_zeros):
    rows, bits = 20, int(storage[-1])

    def table(name, columns):
        if storage.isdigit():
            return codes(rng, rows, -(-columns * bits // 8))
        data = codes(rng, rows * columns // 2).tobytes()
        return helper.make_tensor(name, getattr(TensorProto, storage), (rows, columns), data, raw=True)

    inputs = {"codes": table("codes", 32 * blocks), "x": np.array([[0, 19, -1], [7, -20, 16]])}
    inputs |= {"scales": floats(rng, rows, blocks), "zeros": table("zeros", blocks) if has_zeros else None}
    Node("GatherBlockQuantized", inputs, bits=bits, block_size=32).check(libhearth)


def test_a_tied_table_is_kept_once(libhearth, rng):
    inputs, attributes = matmul_inputs(rng, zeros="packed")
    constants = {name: inputs[name] for name in ("codes", "scales", "zeros")} | {"shape": np.array([21, 48])}
    head = helper.make_node("MatMulNBits", ["x", "codes", "scales", "zeros"], ["y"], domain=MICROSOFT, **attributes)
    gather = helper.make_node(
        "GatherBlockQuantized", ["table", "ids", "scales", "zeros"], ["x"], domain=MICROSOFT, block_size=32
    )
    feeds = {"ids": np.array([[3, 20]])}
    tied = model_of([helper.make_node("Reshape", ["codes", "shape"], ["table"]), gather, head], feeds, constants, "y")
    session = Session(libhearth, tied, activations="f32")
    assert_near(session.run(feeds)["y"], onnxruntime.InferenceSession(tied).run(None, feeds)[0])
    assert session.describe()["parameters"] == 21 * 96


@pytest.mark.parametrize(
    ("op", "has_bias", "attributes"),
    [
        ("Gelu", False, {}),
        ("BiasGelu", True, {}),
        ("FastGelu", False, {}),
        ("FastGelu", True, {}),
        ("QuickGelu", False, {}),
        ("QuickGelu", False, {"alpha": 1.0}),
    ],
)
def test_activation(libhearth, rng, op, has_bias, attributes):
    inputs = {"x": 2 * floats(rng, 2, 3, 19)} | ({"bias": floats(rng, 19)} if has_bias else {})
    Node(op, inputs, **attributes).check(libhearth)


@pytest.mark.parametrize(("axis", "fed"), [(-1, ["x"]), (-1, ["x", "scale"]), (1, ["x"])])
def test_rms_norm(libhearth, rng, axis, fed):
    x = floats(rng, 2, 3, 19) / 300  # small enough for the default epsilon to matter
    inputs = {"x": x, "scale": floats(rng, *x.shape[axis:])}
    Node("SimplifiedLayerNormalization", inputs, fed, domain="", axis=axis).check(libhearth)


@pytest.mark.parametrize("skip_shape", [(2, 3, 19), (1, 3, 19), (3, 19)])
@pytest.mark.parametrize(
    ("op", "vectors"),
    [("SkipSimplifiedLayerNormalization", count) for count in (1, 2)]
    + [("SkipLayerNormalization", count) for count in (1, 2, 3)],
)
def test_skip_norm(libhearth, rng, op, vectors, skip_shape):
    inputs = {"x": floats(rng, 2, 3, 19) / 300, "skip": floats(rng, *skip_shape) / 300}
    inputs |= {f"vector{i}": floats(rng, 19) / (300 if i else 1) for i in range(vectors)}
    Node(op, inputs, ["x", "skip"], ["y", "", "", "sum"]).check(libhearth)


def tables(rng, *shape):
    angles = floats(rng, *shape)
    return {"cos": np.cos(angles), "sin": np.sin(angles)}


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("turned", [0, 8])
@pytest.mark.parametrize("shape", [(2, 5, 48), (2, 3, 5, 16)])
@pytest.mark.parametrize("form", ["microsoft", "from a start", "standard", "without positions"])
def test_rotary(libhearth, rng, form, shape, turned, interleaved):
    is_standard = form in {"standard", "without positions"}
    x, positions = {"x": floats(rng, *shape)}, {"positions": rng.integers(0, 12, (2, 5))}
    angles = tables(rng, *((2, 5) if form == "without positions" else (12,)), (turned or 16) // 2)
    inputs = {
        "microsoft": x | positions | angles,
        "from a start": x | {"positions": np.array([7])} | angles,
        "standard": x | angles | positions,
        "without positions": x | angles,
    }[form]
    attributes = {"num_heads": 3 if turned or is_standard else 0, "rotary_embedding_dim": turned}
    domain = "" if is_standard else MICROSOFT
    Node("RotaryEmbedding", inputs, ["x", "positions"], ["y"], domain, interleaved=interleaved, **attributes).check(
        libhearth
    )


@pytest.mark.parametrize("positions", [[8], [-1], [2**63 - 1], [[0, 1, 2, 3, 12]]])
def test_a_position_outside_the_tables_is_refused(libhearth, rng, positions):
    inputs = {"x": floats(rng, 1, 5, 16), "positions": np.array(positions)} | tables(rng, 12, 8)
    assert "is outside" in refusal(libhearth, Node("RotaryEmbedding", inputs, ["x", "positions"]))


def group_attention(rng, tokens, lengths, capacity, packed=False, pairs=0, change=None, **attributes):
    batch, heads, kv_heads, size = len(lengths), 6, 2, 32
    widths = [(heads + 2 * kv_heads) * size, 0, 0] if packed else [heads * size] + 2 * [kv_heads * size]
    inputs = {name: floats(rng, batch, tokens, w) if w else None for name, w in zip("qkv", widths, strict=True)}
    inputs |= {name: floats(rng, batch, kv_heads, capacity, size) for name in ("past_k", "past_v")}
    inputs |= {"last": np.array(lengths, np.int32) - 1, "total": np.array(max(lengths), np.int32)}
    inputs |= tables(rng, 24, pairs) if pairs else {"cos": None, "sin": None}
    attributes = {"num_heads": heads, "kv_num_heads": kv_heads, "do_rotary": int(pairs > 0)} | attributes
    fed = ["q", "k", "v", "past_k", "past_v", "last", "total"]
    return Node("GroupQueryAttention", inputs | (change or {}), fed, ["y", "present_k", "present_v"], **attributes)


STEPS = {
    "prompt": (7, [7], 0),
    "padded prompts": (7, [7, 4, 1], 0),
    "prompt with room": (7, [7], 12),
    "decode": (1, [9], 8),
    "uneven decode": (1, [9, 3], 8),
    "decode with room": (1, [9, 5], 16),
    "second turn": (4, [11], 7),
    "second turn with room": (4, [11], 20),
}
GROUP_FEATURES = {
    "plain": {},
    "packed": {"packed": True, "pairs": 16},
    "rotary": {"pairs": 16},
    "partial and interleaved": {"pairs": 8, "rotary_interleaved": 1},
    "window": {"local_window_size": 3},
    "softcap": {"softcap": 1.5, "scale": 0.4},
}


@pytest.mark.parametrize("feature", GROUP_FEATURES)
@pytest.mark.parametrize("step", STEPS)
def test_group_attention(libhearth, rng, step, feature):
    tokens, lengths, _ = STEPS[step]
    node = group_attention(rng, *STEPS[step], **GROUP_FEATURES[feature])
    actual, expected = node.run(libhearth), node.expected()
    assert [a.shape for a in actual] == [e.shape for e in expected]
    for sequence, length in enumerate(lengths):
        assert_near(actual[0][sequence, : min(tokens, length)], expected[0][sequence, : min(tokens, length)])
        for present in (1, 2):
            assert_near(actual[present][sequence, :, :length], expected[present][sequence, :, :length])


def test_group_attention_takes_its_lengths_as_a_column(libhearth, rng):
    group_attention(rng, 1, [9, 9], 8, pairs=16, change={"last": np.array([[8], [8]], np.int32)}).check(libhearth)


def later_inputs(skipped, value):
    return {f"absent{i}": None for i in range(skipped)} | {"extra": value}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"change": later_inputs(0, np.zeros((1, 1), np.int64))}, "position_ids"),
        ({"change": later_inputs(1, np.zeros((1, 1, 1, 9), np.float32))}, "attention_bias"),
        ({"change": later_inputs(2, np.zeros(6, np.float32))}, "head_sink"),
        ({"change": later_inputs(3, np.ones(1, np.float32))}, "k_scale"),
        ({"change": later_inputs(5, np.ones(32, np.float32))}, "q_norm_weight"),
        ({"k_quant_type": "PER_TENSOR"}, "k_quant_type"),
        ({"smooth_softmax": 1}, "smooth_softmax"),
        ({"causal": 0}, "causal"),
        ({"kv_num_heads": 4}, "kv_num_heads"),
        ({"num_heads": 0}, "num_heads"),
        ({"do_rotary": 1}, "lacks input 7"),
        ({"pairs": 17}, "tables"),
        ({"change": {"v": None}}, "both keys and values"),
        ({"change": {"last": np.array([9], np.int32)}}, "1 to 9 tokens"),
        ({"change": {"last": np.array([-1], np.int32)}}, "1 to 9 tokens"),
        ({"change": {"total": np.array(2**31 - 1, np.int32)}}, "as long as the past"),
        ({"change": {"past_v": np.zeros((1, 2, 7, 32), np.float32)}}, "needs a past"),
        ({"pairs": 16, "change": {name: np.ones((8, 16), np.float32) for name in ("cos", "sin")}}, "position 8"),
    ],
)
def test_group_attention_refuses_by_name(libhearth, rng, arguments, named):
    assert named in refusal(libhearth, group_attention(rng, 1, [9], 8, **arguments))


@pytest.mark.parametrize(("queries", "keys", "past"), [(5, 5, 0), (1, 1, 6), (3, 3, 4), (3, 7, 0), (1, 7, 0)])
@pytest.mark.parametrize("feature", ["plain", "causal", "bias", "mask", "score bias", "shared score bias"])
def test_multi_head_attention(libhearth, rng, feature, queries, keys, past):
    total = past + keys
    inputs = {"q": floats(rng, 2, queries, 36), "k": floats(rng, 2, keys, 36), "v": floats(rng, 2, keys, 36)}
    inputs |= {
        "bias": floats(rng, 108) if feature == "bias" else None,
        "mask": (np.arange(total) >= [[0], [2]]).astype(np.int32) if feature == "mask" else None,
        "scores": {
            "score bias": floats(rng, 2, 3, queries, total),
            "shared score bias": floats(rng, 1, 1, queries, total),
        }.get(feature),
    }
    inputs |= {name: floats(rng, 2, 3, past, 12) if past else None for name in ("past_k", "past_v")}
    outputs = ["y", "present_k", "present_v"] if past else ["y"]
    attributes = {"unidirectional": 1, "scale": 0.5} if feature == "causal" else {}
    Node("MultiHeadAttention", inputs, inputs.keys() - {"bias"}, outputs, num_heads=3, **attributes).check(libhearth)
