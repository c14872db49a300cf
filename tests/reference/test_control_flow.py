"""If, Loop and Scan give what ONNX Runtime gives."""

import itertools

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.support.library import HearthError
from tests.support.session import Session


def model_of(graph):
    return onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 17]>' + graph).SerializeToString()


def assert_agrees(libhearth, graph, *feeds):
    model = model_of(graph)
    session, reference = Session(libhearth, model), onnxruntime.InferenceSession(model)
    for feed in feeds:
        for actual, expected in zip(session.run(feed).values(), reference.run(None, feed), strict=True):
            np.testing.assert_array_equal(actual, expected, strict=True)


def counting(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


SCAN = """g (float[?, ?] start, float[?, ?, ?] x) => (float[?, ?] total, float[?, ?, ?] sums) {
    total, sums = Scan (start, x) <num_scan_inputs = 1, scan_input_axes = [%d], scan_input_directions = [%d],
        scan_output_axes = [%d], scan_output_directions = [%d],
        body = b (float[?, ?] sum, float[?, ?] item) => (float[?, ?] next, float[?, ?] shown) {
            next = Add(sum, item)
            shown = Mul(next, start)
        }>
}"""


@pytest.mark.parametrize(("input_axis", "output_axis"), itertools.product([0, 1, -1], [0, 1, -1]))
def test_a_scan_along_any_axes_in_either_direction(libhearth, input_axis, output_axis):
    x = counting(2, 3, 4)
    feed = {"start": x.take(1, input_axis) + 1, "x": x}
    for backwards_in, backwards_out in itertools.product([0, 1], repeat=2):
        assert_agrees(libhearth, SCAN % (input_axis, backwards_in, output_axis, backwards_out), feed)


def test_nested_bodies_read_outer_values_and_grow_their_states(libhearth):
    graph = """g (int64 trips, float[n] x, float limit) => (float[?] grown, float[?] sums) {
        doubled = Add(x, x)
        yes = Constant <value = bool {1}> ()
        grown, sums = Loop (trips, yes, x) <body = b (int64 i, bool going, float[?] state)
                => (bool more, float[?] next, float sum) {
            two = Constant <value = int64 {2}> ()
            rest = Mod(i, two)
            odd = Cast <to = 9> (rest)
            next = If (odd) <then_branch = t () => (float[?] longer) { longer = Concat <axis = 0> (state, doubled) },
                             else_branch = e () => (float[?] larger) { larger = Add(state, state) }>
            sum = ReduceSum <keepdims = 0> (next)
            more = Less(sum, limit)
        }>
    }"""
    cases = [(1, 1e9), (9, 1e9), (1000, 300), (0, 1)]
    assert_agrees(
        libhearth, graph, *({"trips": np.array(n), "x": counting(3), "limit": np.array(top, "f4")} for n, top in cases)
    )


def test_a_stack_whose_items_differ_is_refused(libhearth):
    graph = """g (int64 trips, float[1] x) => (float[?] last, float[?, ?] all) {
        last, all = Loop (trips, , x) <body = b (int64 i, bool going, float[?] state)
                => (bool more, float[?] next, float[?] shown) {
            more = Identity(going)
            next = Concat <axis = 0> (state, x)
            shown = Identity(next)
        }>
    }"""
    session = Session(libhearth, model_of(graph))
    with pytest.raises(HearthError, match="changes its shape"):
        session.run({"trips": np.array(2), "x": counting(1)})
    assert session.run({"trips": np.array(1), "x": counting(1)})["all"].shape == (1, 2)
