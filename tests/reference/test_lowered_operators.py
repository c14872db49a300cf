"""Forms of the standard operators that real models use and ONNX's node tests leave out, against ONNX Runtime."""

import itertools

import numpy as np
import onnxruntime
import pytest
from onnx import helper, numpy_helper

from tests.support.library import HearthError
from tests.support.session import Session


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def one_node(op, arrays, opset, outputs=1, constants=(), **attributes):
    """The file and its inputs. An array of None is absent, and those whose indices are in `constants` are stored."""
    names = ["" if array is None else f"x{i}" for i, array in enumerate(arrays)]
    inputs = {name: arrays[i] for i, name in enumerate(names) if name and i not in constants}
    ports = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), None)
        for name, array in inputs.items()
    ]
    results = [helper.make_empty_tensor_value_info(f"y{i}") for i in range(outputs)]
    node = helper.make_node(op, names, [result.name for result in results], **attributes)
    stored = [numpy_helper.from_array(arrays[i], names[i]) for i in constants if names[i]]
    graph = helper.make_graph([node], op, ports, results, stored)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10), inputs


def run(library, op, arrays, opset, **attributes):
    model, inputs = one_node(op, arrays, opset, **attributes)
    return list(Session(library, model.SerializeToString(), threads=2).run(inputs).values())


@pytest.fixture
def check(libhearth):
    def check(op, arrays, opset, **attributes):
        model, inputs = one_node(op, arrays, opset, **attributes)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        expected = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)
        for ours, theirs in zip(run(libhearth, op, arrays, opset, **attributes), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=3e-5, strict=True, err_msg=str(attributes))

    return check


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("op", "gates", "attributes"),
    [
        ("RNN", 1, {"clip": 0.8}),
        ("GRU", 3, {}),
        ("GRU", 3, {"linear_before_reset": 1}),
        ("LSTM", 4, {}),
        ("LSTM", 4, {"input_forget": 1}),
    ],
)
def test_recurrent_layers_over_rows_of_unequal_length(libhearth, check, op, gates, attributes, direction):
    ways, size, states = 1 + (direction == "bidirectional"), 6, 1 + (op == "LSTM")
    weights = [normal(ways, gates * size, 4), normal(ways, gates * size, size) / 2, normal(ways, 2 * gates * size)]
    arrays = [normal(5, 3, 4), *weights, np.int32([5, 2, 4]), normal(ways, 3, size)]
    arrays += [arrays[-1] / 2, normal(ways, 3 * size)] if op == "LSTM" else []
    attributes = attributes | {"hidden_size": size, "direction": direction, "outputs": 1 + states}
    check(op, arrays[:3], 14, **attributes)
    check(op, arrays, 14, constants=(1, 2, 3), **attributes)

    y, *last = run(libhearth, op, arrays, 14, **attributes)
    batch_first = [array.swapaxes(0, 1) if i in (0, 5, 6) else array for i, array in enumerate(arrays)]
    turned = [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in last)]
    for ours, expected in zip(run(libhearth, op, batch_first, 14, layout=1, **attributes), turned, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-6)


def test_an_lstm_with_hard_gates(check):
    activations = {"activations": ["HardSigmoid", "Tanh", "Tanh"], "activation_alpha": [0.3], "activation_beta": [0.4]}
    check("LSTM", [normal(5, 2, 4), normal(1, 12, 4), normal(1, 12, 3)], 14, hidden_size=3, **activations)


@pytest.mark.parametrize("alignment", ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"])
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize(check, mode, alignment):
    x = normal(2, 3, 40, 30)
    attributes = {"mode": mode, "coordinate_transformation_mode": alignment, "nearest_mode": "floor"}
    for sizes in [(80, 60), (64, 17), (13, 77), (40, 30), (160, 120)]:
        check("Resize", [x, None, None, np.int64([2, 3, *sizes])], 18, **attributes)
    check("Resize", [x, np.float32([]), np.float32([1, 1, 2, 0.5])], 11, constants=(1, 2), **attributes)


def test_other_resizes(check):
    x = normal(1, 2, 10, 12)
    for mode in ("nearest", "linear"):
        check("Resize", [x, np.float32([1, 1, 0.7, 2.5])], 10, mode=mode)
        check("Upsample", [x], 7, mode=mode, scales=[1.0, 1.0, 2.0, 3.0])
    for mode in ("linear", "cubic"):
        check("Resize", [x, None, None, np.int64([1, 2, 3, 7])], 18, mode=mode, antialias=1, exclude_outside=1)
    check("Resize", [np.abs(x * 50).astype(np.uint8), None, np.float32([1, 1, 2, 3])], 18)
    check("Resize", [normal(1, 2, 3, 4, 5), None, np.float32([1, 1, 2, 2, 2])], 18, mode="linear")


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_grid_sample_beyond_the_image(check, padding):
    for mode, corners in itertools.product(["nearest", "linear", "cubic"], [0, 1]):
        attributes = {"mode": mode, "padding_mode": padding, "align_corners": corners}
        check("GridSample", [normal(2, 3, 7, 5), normal(2, 6, 9, 2)], 20, **attributes)


def test_regions_and_boxes(check):
    corners = np.cumsum(np.abs(normal(40, 2, 2)) * 9, axis=1).reshape(40, 4) - 3
    for mode in ("avg", "max"):
        arrays = [normal(2, 3, 9, 11), corners, np.arange(40) % 2]
        check("RoiAlign", arrays, 16, mode=mode, output_height=2, output_width=3, spatial_scale=0.5)
    arrays = [corners.reshape(2, 20, 4), normal(2, 3, 20), np.int64([7]), np.float32([0.2]), np.float32([-0.5])]
    for count in (2, 3, 5):
        check("NonMaxSuppression", arrays[:count], 11)


def test_causal_attention_with_a_boolean_mask_and_counted_heads(libhearth):
    q, k, v = normal(2, 4, 5, 8), normal(2, 2, 5, 8), normal(2, 2, 5, 6)
    mask = (normal(2, 1, 5, 5) > 0) | np.eye(5, dtype=bool)
    weights = np.exp(q @ k.repeat(2, 1).swapaxes(2, 3) / np.sqrt(8)) * np.tril(mask)
    (y,) = run(libhearth, "Attention", [q, k, v, mask], 23, is_causal=1, q_num_heads=4, kv_num_heads=2)
    np.testing.assert_allclose(y, weights / weights.sum(-1, keepdims=True) @ v.repeat(2, 1), atol=1e-5)


@pytest.mark.parametrize("length", [1, 7, 60, 257, 400, 512, 526])
def test_fourier_transforms_cut_or_pad_to_their_length(libhearth, length):
    x = normal(2, 100, 3, 2)
    (y,) = run(libhearth, "DFT", [x, np.array(length)], 17)
    np.testing.assert_allclose(y @ [1, 1j], np.fft.fft(x @ [1, 1j], length, 1), atol=1e-5)
    (y,) = run(libhearth, "DFT", [x, np.array(length)], 17, inverse=1)
    np.testing.assert_allclose(y @ [1, 1j], np.fft.ifft(x @ [1, 1j], length, 1), atol=1e-5)
    (y,) = run(libhearth, "DFT", [x, np.array(length)], 17, inverse=1, onesided=1)
    np.testing.assert_allclose(y[..., 0], np.fft.irfft(x @ [1, 1j], length, 1), atol=1e-5)


def test_other_forms(check):
    x = normal(2, 18, 4, 6)
    check("LRN", [x], 13, size=5, alpha=0.5)
    check("InstanceNormalization", [x, normal(18), normal(18) + 1], 6)
    check("GroupNormalization", [x, normal(18), normal(18) + 1], 21, num_groups=3)
    check("DepthToSpace", [x], 13, blocksize=3, mode="CRD")
    check("Col2Im", [normal(2, 12, 12), np.int64([7, 6]), np.int64([2, 3])], 18, strides=[2, 2], pads=[1, 0, 0, 1])
    check("Unique", [np.int64(normal(30, 2))], 11, outputs=4, axis=0, sorted=0)


@pytest.mark.parametrize(
    ("op", "arrays", "cause"),
    [
        ("Resize", [normal(4, 4), None, np.float32([1, np.nan])], "a scale above 0"),
        ("Resize", [normal(4, 4), None, np.float32([1, 1e30])], "too large"),
        ("GridSample", [normal(1, 1, 4, 4), normal(2, 3, 3, 2)], "a grid of points for each"),
        ("RoiAlign", [normal(1, 1, 4, 4), normal(1, 4), np.int64([1])], "not in the batch"),
        ("RoiAlign", [normal(1, 1, 4, 4), np.float32([[0, 0, np.inf, 1]]), np.int64([0])], "64 samples"),
        ("NonMaxSuppression", [normal(1, 3, 4), normal(1, 1, 5)], r"scores \[n, classes, boxes\]"),
        ("NegativeLogLikelihoodLoss", [normal(2, 3), np.int64([0, 3])], "index 3 is outside"),
    ],
)
def test_bad_inputs_are_refused(libhearth, op, arrays, cause):
    with pytest.raises(HearthError, match=cause):
        run(libhearth, op, arrays, 22)
