"""ONNX's own backend tests: each passes, or is refused by the name of an operator or a type."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.support.library import HearthError
from tests.support.session import Session

SUITES = Path(onnx.__file__).parent / "backend/test/data"
# The last three are whole models, many of them in opset 6.
LEAST_PASSED = {"node": 1500, "simple": 13, "pytorch-converted": 79, "pytorch-operator": 31}
TYPE_NAMES = set(map(str.lower, onnx.TensorProto.DataType.keys())) | {"sequence", "optional"}


def tensors(folder, kind, count):
    return [numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{i}.pb")) for i in range(count)]


def assert_same(got, expected):
    rtol = 1e-3
    if expected.dtype.name == "bfloat16":
        expected, rtol = expected.astype(np.float32), 2**-6  # as in ONNX's runner
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(got, expected, rtol=rtol, atol=1e-7)
    else:
        np.testing.assert_array_equal(got, expected)


def operators_in(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from operators_in(attribute.g)


def names_its_cause(case, error):
    operators = set(operators_in(onnx.load(case / "model.onnx").graph))
    return error.code == "unsupported" and (operators | TYPE_NAMES) & set(re.findall(r"\w+", error.message))


def exact_inverse_dft(x, stored):
    """These cases store float32 rounding errors, larger than the tolerance, where the result is 0."""
    signal = np.fft.ifft(x.astype(np.float64) @ [1, 1j], axis=1)
    exact = np.stack([signal.real, signal.imag], -1).astype(np.float32)
    np.testing.assert_allclose(exact, stored, rtol=1e-3, atol=1e-6)
    return exact


def run_case(library, case):
    session, data = Session(library, case / "model.onnx", threads=1), case / "test_data_set_0"
    names = [port.name for port in session.inputs]
    inputs = tensors(data, "input", len(names))
    results = session.run(dict(zip(names, inputs, strict=True)))
    stored = tensors(data, "output", len(results))
    if case.name.startswith("test_dft_inverse"):
        stored = [exact_inverse_dft(inputs[0], *stored)]
    for got, expected in zip(results.values(), stored, strict=True):
        assert_same(got, expected)


@pytest.mark.parametrize("suite", LEAST_PASSED)
def test_each_case_passes_or_is_refused_by_name(libhearth, suite):
    cases, refused, wrong = sorted((SUITES / suite).iterdir()), {}, {}
    for case in cases:
        try:
            run_case(libhearth, case)
        except HearthError as error:
            (refused if names_its_cause(case, error) else wrong)[case.name] = error.message
        except AssertionError as error:
            wrong[case.name] = " ".join(str(error).split())[:300]
    passed = len(cases) - len(refused) - len(wrong)
    print(*(f"{name}: {message}" for name, message in refused.items()), sep="\n")
    print(f"{passed} of {len(cases)} {suite} tests pass")
    assert not wrong, "\n".join(f"{name}: {message}" for name, message in wrong.items())
    assert passed >= LEAST_PASSED[suite]
