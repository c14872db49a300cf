"""Hearth.GenAI and Hearth.OnnxRuntime, against the Python packages of ONNX Runtime and its GenAI."""

import json
import re
import shutil

import numpy as np
import onnxruntime
import onnxruntime_genai as og
import pytest
from onnx import TensorProto, helper
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import DictionaryType, FloatTensorType, StringTensorType
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from tests.makers.genai import smollm2_genai
from tests.makers.scikit_learn import column_pipeline_onnx, customers, iris_forest_onnx
from tests.packages.csharp import csharp_fixture  # noqa: F401
from tests.reference.onnx_runtimes import openvino_library, require_delegate


def turn(question):
    return f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"


FRANCE, ICE = turn("What is the capital of France?"), turn("Answer yes or no: is ice cold?")
SCRIPTS = [
    # To an end token, a second turn, and another after a rewind.
    {"search": {"max_length": 48}, "steps": [[ICE], None, [f"<|im_end|>\n{FRANCE}"], None, 3, ["Hello"], None]},
    # Without do_sample the temperature does nothing, nor does sampling with a top_k of 1.
    {"search": {"max_length": 10, "temperature": 5, "repetition_penalty": 1.5}, "steps": [["Once upon a"], None]},
    {"search": {"max_length": 8, "do_sample": True, "top_k": 1, "temperature": 5}, "steps": [["Once upon a"], None]},
    {"search": {"max_length": 32, "min_length": 30, "diversity_penalty": 1}, "steps": [[ICE], None]},
    # One row ends before the other.
    {"search": {"max_length": 32, "batch_size": 2}, "steps": [[ICE, turn("Who ruled France?")], None]},
]


@pytest.fixture(scope="module")
def folder():
    return smollm2_genai("fp32")


@pytest.fixture(scope="module")
def model(folder):
    config = og.Config(str(folder))
    config.overlay('{"model": {"decoder": {"session_options": {"intra_op_num_threads": 1}}}}')
    return og.Model(config)


def play(model, script):
    tokenizer, search = og.Tokenizer(model), og.GeneratorParams(model)
    search.set_search_options(**script["search"])
    generator = og.Generator(model, search)
    for step in script["steps"]:
        chosen = []
        if isinstance(step, list):
            generator.append_tokens(tokenizer.encode_batch(step))
        elif step is not None:
            generator.rewind_to(step)
        while step is None and not generator.is_done():
            generator.generate_next_token()
            chosen.append(generator.get_next_tokens().tolist())
        rows = [generator.get_sequence(row).tolist() for row in range(script["search"].get("batch_size", 1))]
        yield {"chosen": chosen, "sequences": rows, "count": generator.token_count(), "text": tokenizer.decode(rows[0])}


def test_generators_go_through_genais_states(csharp, folder, model):
    found = csharp("GenAIPort.Play", folder=folder, scripts=SCRIPTS)
    for states, script in zip(found, SCRIPTS, strict=True):
        assert states == list(play(model, script))
    ends = [row.count(og.Tokenizer(model).pad_token_id) for row in zip(*found[-1][-1]["chosen"], strict=True)]
    assert ends[0] > 1 + ends[1], "one row of the batch must end early"


def test_the_tokenizer_and_the_defaults_are_genais(csharp, folder, model):
    messages = json.dumps([{"role": "user", "content": "naïve 東京 😀"}])
    template = "{{ bos_token }}{% for message in messages %}{{ message.content }}{{ eos_token }}{% endfor %}"
    tokenizer, defaults = og.Tokenizer(model), og.GeneratorParams(model).get_search_options()
    numbers = [name for name, value in defaults.items() if not isinstance(value, bool)]
    prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True)
    tokens = tokenizer.encode(prompt).tolist()
    expected = [model.type, tokenizer.bos_token_id, list(tokenizer.eos_token_ids), tokenizer.pad_token_id]
    expected += [prompt, tokens, tokenizer.decode(tokens)]
    tokenizer.update_options(skip_special_tokens="false")
    expected += [tokenizer.decode(tokens)]
    expected += [tokenizer.apply_chat_template(messages, template_str=template, add_generation_prompt=False)]
    expected += [[defaults[name] for name in numbers]]
    assert csharp("GenAIPort.Facts", folder=folder, messages=messages, template=template, numbers=numbers) == expected


@pytest.mark.parametrize(
    ("kind", "data", "search", "pattern"),
    [
        ("regex", "[0-9]{3}", {"do_sample": True, "random_seed": 1}, ["[0-9]{3}"]),
        ("json_schema", '{"enum": ["a", "b"]}', {}, [' ?"[ab]"']),
        ("", "", {"num_beams": 2, "num_return_sequences": 2, "max_length": 6}, ["(?s).+"] * 2),
    ],
)
def test_guidance_and_beams_on_a_gguf(csharp, served, kind, data, search, pattern):
    overlay = json.dumps({"search": search})
    texts = csharp("GenAIPort.Guided", folder=served["smollm2"], type=kind, data=data, overlay=overlay)
    assert [bool(re.fullmatch(*pair)) for pair in zip(pattern, texts, strict=True)] == [True] * len(set(texts))


def test_genai_refusals(csharp, served):
    csharp("GenAIPort.Refusals", folder=served["smollm2"])


def test_a_pipeline_of_strings_and_numbers_equals_onnx_runtime(csharp):
    frame, session = customers(50, seed=1)[0], onnxruntime.InferenceSession(column_pipeline_onnx())
    labels, maps = session.run(None, {name: frame[[name]].to_numpy() for name in frame})
    columns = {name: json.loads(frame[name].to_json(orient="values", double_precision=15)) for name in frame}
    found = csharp("OnnxRuntimePort.Classify", path=column_pipeline_onnx(), columns=columns)
    assert found["labels"] == labels.tolist()
    assert found["maps"] == [pytest.approx(row, abs=1e-6) for row in maps]
    assert list(found["maps"][0]) == list(maps[0])
    types = {"tensor(float)": 1, "tensor(int64)": 7, "tensor(string)": 8}
    ports = [[port.name, [size or -1 for size in port.shape], types[port.type]] for port in session.get_inputs()]
    assert found["inputs"] == ports


def test_a_map_as_input_equals_onnx_runtime(csharp, tmp_path):
    pipeline = make_pipeline(DictVectorizer(), Ridge()).fit([{"a": 1}, {"b": 2}, {"c": 3}], [1, 20, 300])
    types = [("features", DictionaryType(StringTensorType([1]), FloatTensorType([1])))]
    model = convert_sklearn(pipeline, initial_types=types)
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    features = {"c": 0.5, "unknown": 7.0, "a": 2.0}
    [expected] = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"features": features})
    found = csharp("OnnxRuntimePort.FromMap", path=tmp_path / "model.onnx", features=features)
    assert found == pytest.approx(np.ravel(expected).tolist())


def save_graph(graph, folder):
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)])
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def test_values_are_shared_filled_and_refused(csharp, tmp_path):
    kinds = {"x": TensorProto.FLOAT16, "wide": TensorProto.FLOAT, "narrow": TensorProto.FLOAT16}
    x, *outputs = (helper.make_tensor_value_info(name, kind, ["batch", 3]) for name, kind in kinds.items())
    nodes = [helper.make_node("Cast", [a], [b], to=kinds[b]) for a, b in (("x", "wide"), ("wide", "narrow"))]
    csharp("OnnxRuntimePort.Values", path=save_graph(helper.make_graph(nodes, "casts", [x], outputs), tmp_path))


@pytest.mark.parametrize(("provider", "name"), [("DML", "ort:directml"), ("CoreML", "ort:coreml")])
def test_an_absent_provider_is_skipped_unless_required(csharp, provider, name):
    arguments = {"path": iris_forest_onnx(), "provider": provider}
    found = csharp("OnnxRuntimePort.WithProvider", **arguments, required=False)
    assert (found["label"], found["available"][-1]) == (2, "CPUExecutionProvider")
    assert [name in notice for notice in found["notices"]] == [True]
    assert name in csharp("OnnxRuntimePort.WithProvider", **arguments, required=True)


def test_an_onnx_runtime_beside_the_program_runs_its_provider(csharp, hearth, tmp_path):
    require_delegate(hearth)
    library, program = openvino_library(), shutil.copytree(csharp.checks.parent, tmp_path / "program")
    for file in library.parent.glob("*.so*"):
        (program / ("libonnxruntime.so" if file == library else file.name)).symlink_to(file)
    weights = helper.make_tensor("W", TensorProto.FLOAT, [4, 3], [0, 1, 2] * 4)
    nodes = [helper.make_node("MatMul", ["X", "W"], ["scores"]), helper.make_node("ArgMax", ["scores"], ["y"], axis=1)]
    x = helper.make_tensor_value_info("X", TensorProto.FLOAT, [1, 4])
    y = helper.make_tensor_value_info("y", TensorProto.INT64, [1, 1])
    path = save_graph(helper.make_graph(nodes, "linear", [x], [y], [weights]), tmp_path)
    arguments = json.dumps({"path": str(path), "provider": "OpenVINO", "required": True})
    found = json.loads(csharp.dotnet(program / "Checks.dll", "OnnxRuntimePort.WithProvider", stdin=arguments).stdout)
    assert (found["label"], found["notices"]) == (2, [])
    assert "OpenVINOExecutionProvider" in found["available"]
