"""Convolution and pooling against ONNX Runtime, on seeded random shapes, and what is fused around them."""

import math
import re

import numpy as np
import onnxruntime
import pytest
from onnx import helper, numpy_helper

from tests.support.library import HearthError
from tests.support.session import Session

LEVELS = ["auto", "avx2", "c"]


class Net:
    """A graph under construction. An array given to a node becomes an initializer."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants, self.inputs = [], [], {}

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def ints(self, low, high, count):
        return self.random.integers(low, high + 1, count).tolist()

    def floats(self, *shape):
        return self.random.standard_normal(shape, np.float32)

    def codes(self, dtype, *shape):
        return self.random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape, dtype)

    def input(self, array):
        name = f"input{len(self.inputs)}"
        self.inputs[name] = array
        return name

    def name_of(self, value):
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def __call__(self, op, *inputs, outputs=1, **attributes):
        names = [f"value{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(op, [self.name_of(value) for value in inputs], names, **attributes))
        return names if outputs > 1 else names[0]

    def conv(self, x, channels, outputs, kernel=3, group=1, **attributes):
        weight = self.floats(outputs, channels // group, kernel, kernel) / (kernel * (channels / group) ** 0.5)
        return self("Conv", x, weight, self.floats(outputs), group=group, **{"pads": [kernel // 2] * 4} | attributes)

    def norm(self, x, channels):
        return self("BatchNormalization", x, *self.floats(3, channels), 0.5 + self.floats(channels) ** 2)

    def model(self, *outputs):
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in self.inputs.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "net", inputs, results, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)


def onnx_runtime(model, inputs):
    """Without its rewrites, and without the byte products that saturate."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options).run(None, inputs)


@pytest.fixture
def compare(libhearth):
    def check(net, *outputs, tolerance=2e-5, expected=None):
        model = net.model(*outputs).SerializeToString()
        expected = expected or onnx_runtime(model, net.inputs)
        described = str([(node.op_type, node.attribute) for node in net.nodes[:3]])
        for level in LEVELS:
            results = Session(libhearth, model, kernels=level, threads=net.pick(2, 3)).run(net.inputs)
            alone = Session(libhearth, model, kernels=level, threads=1).run(net.inputs)
            for got, same, wanted in zip(results.values(), alone.values(), expected, strict=True):
                assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), described
                assert got.tobytes() == same.tobytes(), described
                bound = tolerance * np.abs(wanted).max() if wanted.dtype.kind == "f" else int(tolerance)
                np.testing.assert_allclose(got, wanted.astype(np.float64), rtol=0, atol=bound, err_msg=described)

    return check


def operators_of(hearth, net, output, folder):
    (folder / "net.onnx").write_bytes(net.model(output).SerializeToString())
    return re.findall(r'label="(\w+)', hearth("inspect", folder / "net.onnx", "--graph").stdout)


def random_window(net):
    """The sizes of an input, and the attributes of a window that fits it."""
    rank = net.pick(1, 2, 2, 3)
    kernel = net.ints(1, net.pick(1, 3, 3, 4), rank)
    window = {"kernel_shape": kernel, "strides": net.ints(1, net.pick(1, 3), rank)}
    dilations = net.ints(1, net.pick(1, 3), rank)
    if net.pick(True, True, False):
        window |= {"dilations": dilations, "pads": [int(net.random.integers(size)) for size in kernel * 2]}
    else:
        window["auto_pad"] = net.pick("VALID", "SAME_UPPER", "SAME_LOWER")
        window["strides"] = np.minimum(window["strides"], kernel).tolist()
    spare = net.ints(1, {1: 90, 2: 18, 3: 5}[rank], rank)
    return [(size - 1) * step + more for size, step, more in zip(kernel, dilations, spare, strict=True)], window


def random_conv(net):
    """The shapes of an input and a weight, and attributes."""
    sizes, window = random_window(net)
    group = net.pick(1, 1, 2, 3, *net.ints(4, 70, 2))
    channels, outputs = net.ints(1, 70 if group < 4 else net.pick(1, 1, 3), 2)
    kernel = window["kernel_shape"] if net.pick(True, False) else window.pop("kernel_shape")
    return (net.pick(1, 2), group * channels, *sizes), (group * outputs, channels, *kernel), window | {"group": group}


def stored_or_fed(net, array):
    return net.input(array) if net.pick(True, False, False) else array


def test_conv(compare):
    for seed in range(150):
        net = Net(seed)
        shape, weight, window = random_conv(net)
        bias = net.pick("", net.floats(weight[0]))
        y = net("Conv", net.input(net.floats(*shape)), stored_or_fed(net, net.floats(*weight)), bias, **window)
        compare(net, net("Mul", y := net("HardSwish", y), net("Sigmoid", y)) if seed % 2 else y)


def test_wide_three_by_three_conv(compare):
    """These take Winograd's form. The other convolution is added to it, or it to that, with or without broadcasting."""
    for seed in range(24):
        net = Net(seed)
        channels, outputs, batch = net.pick(32, 48, 80), *net.ints(32, 150, 1), net.pick(1, 1, 3)
        x = net.input(net.floats(batch, channels, *net.ints(12, net.pick(14, 27), 2)))
        weight = stored_or_fed(net, net.floats(outputs, channels, 3, 3) / channels)
        y = net("Conv", x, weight, net.floats(outputs), pads=net.ints(0, 3, 4))
        other = net.conv(net.input(net.floats(net.pick(1, 3), 2, 1, 1)), 2, outputs, 1)
        y = net("Add", *net.pick((y, other), (other, y))) if seed % 2 else y
        compare(net, net(net.pick("Relu", "Tanh"), y), net("Add", net.conv(x, channels, 40), net.conv(x, channels, 40)))


def test_conv_transpose(compare):
    for seed in range(80):
        net = Net(seed)
        (batch, outputs, *sizes), weight, window = random_conv(net)
        x = net.input(net.floats(batch, weight[0], *(min(size, 9) + 6 for size in sizes)))
        if "pads" in window:
            window["output_padding"] = [int(net.random.integers(step)) for step in window["strides"]]
        bias = net.pick("", net.floats(outputs))
        compare(net, net("ConvTranspose", x, stored_or_fed(net, net.floats(*weight)), bias, **window))


def test_conv_integer(compare):
    """Held to the same convolution of the centred codes as floats, whose sums are small enough to be exact."""
    for seed in range(60):
        net, exact = Net(seed), Net(seed)
        shape, weight, window = random_conv(net)
        x, w = (net.codes(net.pick(np.uint8, np.int8), *sizes) for sizes in (shape, weight))
        x_zero, w_zero = net.codes(x.dtype), net.codes(w.dtype, *net.pick((), weight[:1]))
        rows = w.reshape(len(w), -1).astype(np.int32) - w_zero.reshape(-1, 1)
        centred = exact.input(x.astype(np.float32) - x_zero)
        halves = [exact("Conv", centred, np.float32(part).reshape(weight), **window) for part in np.divmod(rows, 16)]
        high, low = onnx_runtime(exact.model(*halves).SerializeToString(), exact.inputs)
        y = net("ConvInteger", net.input(x), stored_or_fed(net, w), x_zero, w_zero, **window)
        compare(net, y, expected=[np.int32(high) * 16 + np.int32(low)])


def test_q_linear_conv(compare):
    """A sum that lies next to a half may round either way. Weights of seven bits keep the reference exact."""
    for seed in range(40):
        net = Net(seed)
        shape, weight, window = random_conv(net)
        each = net.pick((), weight[:1])
        x = (net.input(net.codes(np.uint8, *shape)), np.float32(0.02), net.codes(np.uint8))
        w = (net.codes(np.int8, *weight) // 2, np.float32(1 + net.random.random(each)), np.zeros(each, np.int8))
        y = (np.float32(2 * math.prod(weight[1:]) ** 0.5), net.codes(np.uint8))
        compare(net, net("QLinearConv", *x, *w, *y, np.int32(net.ints(-9000, 9000, weight[0])), **window), tolerance=1)


def test_sums_too_large_for_a_float(compare):
    net = Net(0)
    x, w = net.codes(np.uint8, 1, 900, 3) | 128, net.codes(np.uint8, 20, 900, 1) | 128
    sums = np.einsum("ncp,mck->nmp", x, w, dtype=np.int32)
    assert (np.float32(sums) != sums).any()
    compare(net, net("ConvInteger", net.input(x), w), expected=[sums])


def test_dequantised_conv(hearth, compare, tmp_path):
    for seed in range(30):
        net = Net(seed)
        shape, weight, window = random_conv(net)
        each, (x, w) = net.pick((), weight[:1]), (net.codes(net.pick(np.uint8, np.int8), *s) for s in (shape, weight))
        x = net("DequantizeLinear", net.input(x), np.float32(0.02), net.codes(x.dtype))
        w = net("DequantizeLinear", w, np.float32(1 + net.random.random(each)), net.codes(w.dtype, *each), axis=0)
        y = net("Relu", net("Conv", x, w, net.floats(weight[0]), **window))
        compare(net, y)
        assert ("dequantise" in operators_of(hearth, net, y, tmp_path)) == (window["group"] > 1)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_quantised_networks_stay_in_codes(hearth, compare, tmp_path, dtype):
    """With scales that are powers of two every sum is exact, so no code may differ."""
    net = Net(0)

    def coded(x, scale, zero):
        coding = net.name_of(np.float32(scale)), net.name_of(dtype(zero + np.iinfo(dtype).min))
        return net("DequantizeLinear", net("QuantizeLinear", x, *coding), *coding)

    def conv(x, channels, outputs, kernel, group=1, pads=0):
        codes = net.codes(np.int8, outputs, channels // group, kernel, kernel) // 4
        weight = net("DequantizeLinear", codes, np.float32(2**-7), np.int8(0))
        return net("Conv", x, weight, np.float32(net.ints(-4, 4, outputs)) / 8, group=group, pads=[pads] * 4)

    margins = np.array([0, 0, 1, 1] * 2)
    x = coded(conv(coded(net.input(net.floats(2, 3, 13, 11)), 2**-5, 128), 3, 21, 3), 2**-5, 100)
    wide = coded(net("Relu", conv(coded(net("Pad", x, margins), 2**-5, 100), 21, 70, 3)), 2**-5, 7)
    wide = coded(conv(coded(net("Pad", wide, margins), 2**-5, 7), 70, 70, 3, group=70), 2**-4, 90)
    y = coded(net("Add", x, coded(conv(wide, 70, 21, 1), 2**-4, 140)), 2**-3, 120)
    compare(net, y, tolerance=0)
    operators = operators_of(hearth, net, y, tmp_path)
    counts = {name: operators.count(name) for name in ("quantise", "dequantise", "add_codes", "pad", "channels_last")}
    assert counts == {"quantise": 1, "dequantise": 2, "add_codes": 1, "pad": 0, "channels_last": 1}

    column = coded(net.input(net.floats(2, 21, 11, 1)), 2**-5, 128)
    broadcast = coded(net("Add", column, x), 2**-4, 110)
    other_zero = conv(coded(net("Pad", x, margins), 2**-6, 30), 21, 4, 3, pads=1)
    compare(net, broadcast, coded(other_zero, 2**-3, 128), other_zero, tolerance=0)


def test_dynamic_quantisation_stays_channels_last(hearth, compare, tmp_path):
    net = Net(0)
    codes, scale, zero = net(
        "DynamicQuantizeLinear", net("Conv", net.input(net.floats(1, 3, 9, 9)), np.ones((4, 3, 1, 1), "f")), outputs=3
    )
    sums = net("Cast", net("ConvInteger", codes, net.codes(np.uint8, 5, 4, 3, 3), zero, np.uint8(120)), to=1)
    y = net("Add", net("Mul", sums, net("Mul", scale, np.float32(0.1))), net.floats(1, 5, 1, 1))
    compare(net, y)
    assert operators_of(hearth, net, y, tmp_path).count("channels_first") == 1


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_pooling(compare, op):
    for seed in range(60):
        net = Net(seed)
        sizes, window = random_window(net)
        x = net.input(net.floats(net.pick(1, 2), *net.ints(1, 50, 1), *sizes))
        window["ceil_mode"] = net.pick(0, 1) if "pads" in window else 0
        if op == "MaxPool" and net.pick(True, False):
            compare(net, *net(op, x, outputs=2, storage_order=net.pick(0, 1), **window))
            continue
        window |= {"AveragePool": {"count_include_pad": net.pick(0, 1)}, "LpPool": {"p": net.pick(1, 2, 3)}}.get(op, {})
        compare(net, net(op, x, **window), net(f"Global{op}", x))


def test_unpooling_puts_the_largest_back(compare):
    net = Net(0)
    window = {"kernel_shape": [2, 3], "strides": [2, 3]}
    values, places = net("MaxPool", net.input(net.floats(2, 5, 8, 9)), outputs=2, **window)
    compare(net, net("MaxUnpool", values, places, **window))


def residual_net(net, x):
    x = net("Relu", net.norm(net.conv(x, 3, 24, 7, strides=[2, 2]), 24))
    x = net("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for _ in range(2):
        inner = net("Relu", net.norm(net.conv(x, 24, 300), 300))
        x = net("Relu", net("Add", net.norm(net.conv(inner, 300, 24, 1), 24), x))
    return net("GlobalAveragePool", x)


def mobile_net(net, x):
    x = net.conv(x, 3, 20, 1)
    wide = net("Clip", net.conv(x, 20, 44, 1), np.float32(0), np.float32(6))
    wide = net("Pad", wide, np.array([0, 0, 1, 2, 0, 0, 3, 2]))
    wide = net("HardSwish", net.conv(wide, 44, 44, 5, group=44, pads=[0] * 4))
    squeezed = net.conv(net("ReduceMean", wide, np.array([-1, -2])), 44, 44, 1)
    wide = net("Mul", net("HardSigmoid", squeezed), wide)
    x = net("Add", x, net.conv(wide, 44, 20, 1))
    return net("Mul", x := net("Sub", x, net.floats(20, 1, 1)), net("Sigmoid", x))


def dense_net(net, x):
    x = net.conv(x, 3, 8)
    x = net("Concat", x, net("PRelu", net.conv(x, 8, 5), net.floats(1, 5, 1, 1)), axis=1)
    return net.conv(net("Relu", net.norm(x, 13)), 13, 4)


@pytest.mark.parametrize(
    ("make", "others"),
    [(residual_net, []), (mobile_net, ["activate", "binary", "binary"]), (dense_net, ["activate", *["binary"] * 3])],
)
def test_networks_are_fused_and_stay_channels_last(hearth, compare, tmp_path, make, others):
    net = Net(0)
    y = make(net, net.input(net.floats(2, 3, 37, 30)))
    compare(net, y)
    operators = operators_of(hearth, net, y, tmp_path)
    assert operators.count("channels_last") == operators.count("channels_first") == 1
    assert sorted(name for name in operators if name in ("binary", "activate", "pad", "reduce")) == others


def test_what_only_looks_fusable(compare):
    net = Net(0)
    x, small = net.input(net.floats(2, 4, 6, 6)), net.input(net.floats(1, 4, 1, 6))
    shared = net.conv(x, 4, 6)
    compare(
        net,
        net("Add", net.conv(x, 4, 6), net.conv(small, 4, 6)),
        net("Add", net.conv(small, 4, 6), net.conv(x, 4, 6)),
        net("Add", net.conv(x, 4, 1), net.conv(x, 4, 6)),
        net("Add", net.conv(x, 4, 6), net.floats(6)),
        net("Mul", net.conv(x, 4, 6), net.floats(6, 1)),
        net("Mul", net.conv(x, 4, 6), net.floats(1, 1, 1, 1, 1)),
        net("Add", net("Relu", net.conv(x, 4, 6)), shared),
        net("Relu", net("Tanh", net.conv(x, 4, 6))),
        net("Clip", net("Relu", net.conv(x, 4, 6)), np.float32(-2), np.float32(-1)),
        net("Add", net.conv(x, 4, 6), net("Conv", net.input(net.floats(6, 4, 6)), net.floats(6, 4, 1))),
        net.conv(net("Pad", x, np.array([0, 0, 1, 1] * 2), np.float32(1)), 4, 6),
        net.conv(net("Pad", x, np.array([0, 1, 1, 1] * 2)), 6, 6),
        net.conv(x, 4, 4, 1, group=4, pads=[2] * 4),
        net("Relu", shared),
        shared,
    )


@pytest.mark.parametrize(
    ("shape", "weight", "attributes", "words"),
    [
        ((1, 3, 5, 5), (4, 2, 3, 3), {}, "channels do not match"),
        ((1, 4, 5, 5), (3, 2, 3, 3), {"group": 2}, "channels do not match"),
        ((1, 3, 2, 5), (4, 3, 3, 3), {}, "smaller than its window"),
        ((1, 3, 5), (4, 3, 3, 3), {}, "as many more dimensions"),
        ((1, 3, 5, 5), (4, 3, 3, 3), {"kernel_shape": [2, 2]}, "kernel does not match"),
        ((1, 3, 5, 5), (4, 3, 3, 3), {"strides": [0, 1]}, "strides holds 0"),
        ((1, 3, 5, 5), (4, 3, 3, 3), {"dilations": [1, 2**40]}, "out of range"),
        ((1, 3, 5, 5), (4, 3, 3, 3), {"pads": [1, 1, 1]}, "pads has 3 values"),
        ((1, 3, 5, 5), (4, 3, 3, 3), {"group": 0}, "group"),
    ],
)
def test_refusals(libhearth, shape, weight, attributes, words):
    net = Net(0)
    model = net.model(net("Conv", net.input(net.floats(*shape)), net.floats(*weight), **attributes))
    with pytest.raises(HearthError, match=words):
        Session(libhearth, model.SerializeToString()).run(net.inputs)
