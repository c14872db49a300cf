"""hearth.onnxruntime against onnxruntime, and the Python package's images."""

import json
import queue
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper
from PIL import Image
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import DictionaryType, FloatTensorType, StringTensorType
from sklearn.feature_extraction import DictVectorizer

from tests.makers.hub import minilm_onnx_snapshot
from tests.makers.image_models import PHOTOS, mobilenet
from tests.makers.scikit_learn import column_pipeline_onnx, customers, iris_forest_onnx, iris_rows
from tests.reference.onnx_runtimes import openvino_library, require_delegate
from tests.support.package import hearth as package
from tests.support.package import onnxruntime as mirror
from tests.support.package import run_program

SCRIPT = """
import numpy as np
import onnxruntime as rt

options = rt.SessionOptions()
options.intra_op_num_threads = 1
options.graph_optimization_level = rt.GraphOptimizationLevel.ORT_ENABLE_ALL
session = rt.InferenceSession(path, options, providers=["CPUExecutionProvider"])
print(session.get_providers(), session.get_provider_options(), *session.get_inputs(), *session.get_outputs())
input_name, label_name = session.get_inputs()[0].name, session.get_outputs()[0].name
predicted = session.run([label_name], {input_name: rows.astype(np.float32)})[0]
print(predicted, predicted.dtype)
labels, probabilities = session.run(None, {input_name: rows.tolist()})
print(type(probabilities), [{label: round(p, 4) for label, p in row.items()} for row in probabilities])
"""
NUMBERS = [
    "FLOAT",
    "DOUBLE",
    "FLOAT16",
    "BOOL",
    *(f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
]


def identity(kind, shape=None):
    ports = [[helper.make_tensor_value_info(name, getattr(TensorProto, kind), shape)] for name in "xy"]
    graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "plain", *ports, doc_string="Ünchanged")
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])


def assert_same(model, inputs):
    theirs, ours = onnxruntime.InferenceSession(model), mirror.InferenceSession(model)
    for own, other in zip(ours.get_inputs(), theirs.get_inputs(), strict=True):
        assert (own.name, own.type, own.shape) == (other.name, other.type, other.shape)
    assert [(own.name, own.type) for own in ours.get_outputs()] == [(o.name, o.type) for o in theirs.get_outputs()]
    for own, other in zip(ours.run(None, inputs), theirs.run(None, inputs), strict=True):
        if isinstance(other, list):
            assert own == [pytest.approx(row, abs=1e-5) for row in other]
        elif other.dtype.kind == "f":
            np.testing.assert_allclose(own, other, atol=1e-4, strict=True)
        else:
            np.testing.assert_array_equal(own, other, strict=True)


def test_a_typical_script_needs_only_its_import_changed(capsys):
    outputs = []
    for script in (SCRIPT, SCRIPT.replace("import onnxruntime as rt", "import hearth.onnxruntime as rt")):
        exec(script, {"path": str(iris_forest_onnx()), "rows": iris_rows(200)})
        outputs.append(capsys.readouterr().out)
    assert outputs[1] == outputs[0]
    assert "<class 'list'> [{0: 0.0, 1: " in outputs[0]


def test_columns_of_strings_and_dictionaries():
    frame, _ = customers(20, seed=1)
    assert_same(column_pipeline_onnx(), {name: frame[[name]].to_numpy() for name in frame})
    assert_same(iris_forest_onnx(zipmap=False), {"X": iris_rows(3)})
    kind = DictionaryType(StringTensorType([1]), FloatTensorType([1]))
    vectorizer = convert_sklearn(DictVectorizer().fit([{"a": 1.0, "b": 2.0, "c": 3.0}]), initial_types=[("X", kind)])
    assert_same(vectorizer.SerializeToString(), {"X": {"c": 2.5, "a": 1.0, "unknown": 7.0}})


def test_an_encoder():
    ids = np.array([[101, 7592, 2088, 102]])
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    assert_same(minilm_onnx_snapshot() / "onnx" / "model.onnx", inputs)


@pytest.mark.parametrize("kind", NUMBERS)
def test_each_type_and_shape(kind):
    dtype = helper.tensor_dtype_to_np_dtype(getattr(TensorProto, kind))
    for values in (np.arange(6).reshape(2, 3).T, np.array(1), np.zeros((0, 2))):
        assert_same(identity(kind).SerializeToString(), {"x": values.astype(dtype)})


def test_strings_and_bfloat16():
    for values in (np.array([["é", ""], ["世界", "a b"]]), np.array(["é"], object), ["a", "bc"], np.array([], str)):
        assert_same(identity("STRING").SerializeToString(), {"x": values})
    session = package.Model(identity("BFLOAT16").SerializeToString()).session()
    widened = session.run({"x": np.array([1.5, -3], ml_dtypes.bfloat16)})["y"]
    np.testing.assert_array_equal(widened, np.float32([1.5, -3]), strict=True)


def test_metadata(tmp_path):
    model = identity("FLOAT", ["batch", None, 3])
    model.model_version, model.doc_string = 300, "d" * 200
    helper.set_model_props(model, {"names": "{0: 'cat'}", "empty": ""})
    onnx.save(model, tmp_path / "model.onnx")
    for source in (tmp_path / "model.onnx", identity("FLOAT").SerializeToString(), iris_forest_onnx()):
        ours, theirs = (runtime.InferenceSession(source).get_modelmeta() for runtime in (mirror, onnxruntime))
        assert vars(ours) == {name: getattr(theirs, name) for name in dir(theirs) if not name.startswith("_")}
    assert_same(tmp_path / "model.onnx", {"x": np.ones((1, 2, 3), np.float32)})


def test_session_options_have_the_same_defaults():
    ours, theirs = mirror.SessionOptions(), onnxruntime.SessionOptions()
    for name in (name for name in dir(theirs) if not name.startswith("_") and not callable(getattr(theirs, name))):
        assert getattr(ours, name) == getattr(getattr(theirs, name), "value", getattr(theirs, name)), name
    with pytest.raises(AttributeError):
        ours.intra_op_threads = 1


@pytest.mark.parametrize("runtime", [onnxruntime, mirror], ids=["theirs", "ours"])
def test_errors_runs_in_the_background_and_profiles(runtime, tmp_path):
    errors, options = runtime.capi.onnxruntime_pybind11_state, runtime.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
    options.intra_op_num_threads = 2
    session, rows, results = runtime.InferenceSession(iris_forest_onnx(), options), iris_rows(2), queue.SimpleQueue()
    for error, call in [
        (errors.InvalidArgument, lambda: session.run(None, {"X": rows.astype(float)})),
        (errors.InvalidArgument, lambda: session.run(None, {"X": rows[:, :3]})),
        (errors.InvalidArgument, lambda: session.run(["absent"], {"X": rows})),
        (ValueError, lambda: session.run(None, {})),
        (errors.NoSuchFile, lambda: runtime.InferenceSession("absent/model.onnx")),
        (errors.InvalidProtobuf, lambda: runtime.InferenceSession(b"abc")),
    ]:
        with pytest.raises(error):
            call()
    session.run_async(["output_label"], {"X": rows}, lambda *result: results.put(result), "mine")
    (labels,), user_data, message = results.get(timeout=120)
    assert (labels.tolist(), user_data, message) == ([1, 1], "mine", "")
    assert any("dur" in event for event in json.loads(Path(session.end_profiling()).read_text()))


def test_providers_fall_back_with_a_notice(caplog):
    providers = [("QNNExecutionProvider", {"backend_path": "a,b;c"}), "MisspeltExecutionProvider"]
    session = mirror.InferenceSession(iris_forest_onnx(zipmap=False), providers=providers)
    assert session.get_providers() == mirror.get_available_providers()[-1:] == ["CPUExecutionProvider"]
    assert "ort:qnn is unavailable" in caplog.text
    assert "ort:misspelt is unavailable" in caplog.text
    session.set_providers(["CUDAExecutionProvider"])
    assert ("CUDAExecutionProvider" in session.get_providers()) != ("cuda is unavailable" in caplog.text)


def test_a_software_rasteriser_is_not_offered():
    (vulkan,) = (row for row in package.devices()["providers"] if row["name"] == "vulkan")
    is_real = vulkan["available"] and vulkan["kind"] != "software"
    assert ("VulkanExecutionProvider" in mirror.get_available_providers()) == is_real


def test_another_provider_comes_from_the_installed_onnxruntime(hearth):
    program = """
        import sys
        sys.path.insert(0, sys.argv[1])
        import numpy as np
        import hearth.onnxruntime as ort

        settings = {"device_type": "CPU", "load_config": '{"CPU": {"INFERENCE_PRECISION_HINT": "f32"}}'}
        sessions = [ort.InferenceSession(sys.argv[2], None, p) for p in ([("OpenVINOExecutionProvider", settings)], [])]
        inputs = {port.name: [[1, 1, 0]] for port in sessions[0].get_inputs()}
        np.testing.assert_allclose(*(session.run(None, inputs)[0] for session in sessions), atol=1e-4)
        print(*sessions[0].get_providers(), "OpenVINOExecutionProvider" in ort.get_available_providers())
    """
    require_delegate(hearth)
    printed = run_program(program, openvino_library().parents[2], minilm_onnx_snapshot() / "onnx" / "model.onnx")
    assert printed == "OpenVINOExecutionProvider CPUExecutionProvider True\n"


def test_images_equal_the_commands(hearth, tmp_path):
    model, photo = package.Model(mobilenet(), threads=1), Image.open(PHOTOS[1]).resize((150, 100))
    images = [photo, photo.convert("P"), photo.convert("L"), photo.convert("RGBA")]
    for index, image in enumerate(images):
        image.save(tmp_path / f"{index}.png")
    flags = [f"--image={tmp_path / str(index)}.png" for index in range(len(images))]
    expected = hearth("classify", mobilenet(), *flags, "--json").json
    for result, row in zip(model.classify_images(images), expected, strict=True):
        assert (result.label, result.score) == (row["label"], pytest.approx(row["score"]))
    assert model.classify_images(np.asarray(photo)[np.newaxis])[0].score == pytest.approx(expected[0]["score"])
    with pytest.raises(package.InvalidInputError, match="uint8"):
        model.classify_images([np.zeros((4, 4, 3))])
