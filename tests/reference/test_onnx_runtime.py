"""The ort:NAME providers, with ONNX Runtime's real library."""

import copy
import json
import re
import shlex
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from PIL import Image
from scipy.special import softmax

from tests.makers.encoders import published_as_onnx
from tests.makers.genai import build, save_random, smollm2_genai
from tests.makers.hub import minilm_onnx_snapshot
from tests.makers.scikit_learn import iris_forest_onnx
from tests.makers.small import random_tokens
from tests.reference import test_exported_tier as toy
from tests.reference.features import SWITCH
from tests.reference.onnx_runtimes import newest_library, openvino_library, require_delegate
from tests.reference.oracles import FLOAT_BOUND
from tests.reference.test_genai_models import FAMILIES, QUESTION, SMALL_BOUND, family, genai_tokens, onnx_runtime_logits
from tests.reference.test_images import UNCHANGED, saved
from tests.reference.texts import RERANKER, TEXTS, embeddings, least_cosine, relevance
from tests.reference.tiny_decoder import tiny_decoder
from tests.support.generator import Generator, Model
from tests.support.library import HearthError
from tests.support.logits import score
from tests.support.paths import ROOT
from tests.support.session import Session

ON_CPU = {"provider": "ort:cpu", "ort_library": str(newest_library()), "require_provider": True, "threads": 1}
# Left to itself, OpenVINO computes in BF16 on a CPU that has it.
OPENVINO = 'ort:OpenVINO;device_type=CPU;load_config={"CPU": {"INFERENCE_PRECISION_HINT": "f32"}}'
ONNX_HEADER = '<ir_version: 9, opset_import: ["" : 20]>'

pytestmark = pytest.mark.usefixtures("delegate")


@pytest.fixture(scope="module")
def delegate(hearth):
    require_delegate(hearth)


def on(provider, required=True):
    library = openvino_library() if "openvino" in provider.lower() else newest_library()
    return ["--provider", provider, "--ort-library", library, "--threads", 1, *["--require-provider"] * required]


def minilm():
    return minilm_onnx_snapshot() / "onnx" / "model.onnx"


def parsed(text):
    return onnx.parser.parse_model(f"{ONNX_HEADER} {text}").SerializeToString()


def preferring(folder, *providers, **parts):
    decoder = {"filename": "model.onnx", "session_options": {"provider_options": providers}}
    return tiny_decoder(**parts).save(folder, {"decoder": decoder})


def generate(hearth, folder, *options, **keywords):
    return hearth("run", folder, "a", "--raw", "--max-tokens", 4, "--json", *options, **keywords)


@pytest.mark.parametrize(
    "provider", ["ort:cpu", f"{OPENVINO};session.disable_cpu_ep_fallback=1"], ids=["cpu", "openvino"]
)
def test_minilm(hearth, record_property, provider):
    cosine = least_cosine(embeddings(hearth, minilm(), TEXTS, *on(provider)), embeddings(hearth, minilm(), TEXTS))
    record_property("cosine", (cosine, 0.99999))
    assert cosine > 0.99999


@pytest.fixture(scope="module")
def smollm2_on_cpu(hearth, novel_tokens):
    folder, exact = smollm2_genai("fp32"), ["--kv-type", "f32", "--threads", 1]
    answer = hearth("run", folder, QUESTION, "--max-tokens", 16, "--json", *exact).json
    return score(hearth, folder, novel_tokens[:64], *exact), answer["tokens"]


@pytest.mark.parametrize(
    ("provider", "name"), [("ort:CPU", "ort:cpu"), (OPENVINO, "ort:openvino")], ids=["cpu", "openvino"]
)
def test_smollm2(hearth, novel_tokens, smollm2_on_cpu, assert_close, provider, name):
    folder, (logits, tokens) = smollm2_genai("fp32"), smollm2_on_cpu
    assert_close(logits, score(hearth, folder, novel_tokens[:64], "--prefill-chunk", 40, *on(provider)), FLOAT_BOUND)
    result = hearth("run", folder, QUESTION, "--max-tokens", 16, "--json", *on(provider))
    assert (result.json["provider"], result.json["tokens"]) == (name, tokens)
    assert re.fullmatch("" if name == "ort:cpu" else r".*leaves 30 of 3\d\d nodes to ort:cpu\n", result.stderr)


def test_the_manuals_example(hearth):
    lines = re.findall(r"^hearth (.*)", (ROOT / "docs" / "onnx-runtime.md").read_text(), re.MULTILINE)
    devices, (embed, _, *words) = (
        [openvino_library() if word == "$ORT" else word for word in shlex.split(line)] for line in lines
    )
    assert "ort:openvino: available" in hearth(*devices).stdout
    result = hearth(embed, minilm(), *words)
    assert (len(result.json), result.stderr) == (384, "")


def test_reranking(hearth):
    model = published_as_onnx(RERANKER, dynamo=False)
    expected = relevance(hearth, model, QUESTION, TEXTS)
    np.testing.assert_allclose(relevance(hearth, model, QUESTION, TEXTS, *on("ort:cpu")), expected, atol=1e-4)


@pytest.mark.parametrize("last", ["Identity", "Softmax"])
def test_images_get_one_softmax(hearth, tmp_path, last):
    graph = f"g (float[1, 3, 1, 1] x) => (float[1, 3] y) {{ a = Flatten(x)  b = {last}(a)  y = Identity(b) }}"
    (tmp_path / "model.onnx").write_bytes(parsed(graph))
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(UNCHANGED))
    image = saved(Image.new("RGB", (1, 1), (1, 2, 0)), tmp_path / "a.png")
    (row,) = hearth("classify", tmp_path, image, "--json", *on("ort:cpu")).json
    assert list(row["scores"].values()) == pytest.approx(softmax([1, 2, 0]))


@pytest.mark.parametrize("form", toy.FORMS)
def test_every_way_to_feed_a_decoder(hearth, tmp_path, form):
    logits = score(hearth, toy.save(tmp_path, form), toy.TOKENS, "--prefill-chunk", 7, *on("ort:cpu"))
    np.testing.assert_allclose(logits, toy.expected_logits(toy.TOKENS), atol=1e-4)


@pytest.mark.parametrize("is_long_rope", [True, False], ids=["LongRoPE", "MultiHeadAttention"])
def test_decoders_whose_nodes_limit_their_steps(hearth, tmp_path, assert_close, is_long_rope):
    config = copy.deepcopy(FAMILIES["phi3-longrope"]) if is_long_rope else family("llama", "Llama")
    folder = build(save_random(config, tmp_path / "source"), tmp_path / "built", "fp32", group_attention=is_long_rope)
    tokens = random_tokens({"vocab_size": 500}, SWITCH + 30)
    logits = score(hearth, folder, tokens, "--prefill-chunk", 20, *on("ort:cpu"))
    assert_close(onnx_runtime_logits(folder, tokens), logits, SMALL_BOUND)
    prompt = hearth("tokenize", folder, QUESTION, "--json").json["tokens"]
    answer = hearth("run", folder, QUESTION, "--raw", "--max-tokens", 8, "--json", *on("ort:cpu")).json
    assert answer["tokens"] == genai_tokens(folder, prompt, 8)


def test_a_session_with_an_operator_that_hearth_lacks(libhearth):
    model = parsed("""g (string[n] a, float16[n, 2] x) => (string[n] aa, float16[n, 2] y, int64 count) {
        aa = StringConcat(a, a)  y = Identity(x)  count = Size(a) }""")
    with pytest.raises(HearthError, match=r"ort:cpu is unavailable.*ort_library.*StringConcat"):
        Session(libhearth, model, provider="ort:cpu")
    session = Session(libhearth, model, **ON_CPU)

    def check(texts):
        x = np.arange(2 * len(texts), dtype=np.float16).reshape(-1, 2)
        doubled, y, count = session.run({"a": np.array(texts, dtype=object), "x": x}).values()
        assert (doubled.tolist(), count) == ([text * 2 for text in texts], len(texts))
        np.testing.assert_array_equal(y, x, strict=True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, [[], ["é\0x", ""], ["long" * 50] * 3] * 10))
    assert session.describe()["placement"] == [{"provider": "ort:cpu", "nodes": 3}]


def test_a_failed_run_is_an_error_for_that_call(libhearth, capfd):
    model = parsed("g (float[2] x, int64[1] i) => (float[1] y) { y = Gather(x, i) }")
    session, x = Session(libhearth, model, **ON_CPU), np.float32([3, 4])
    with pytest.raises(HearthError, match=r"ONNX Runtime says.*out of data bounds"):
        session.run({"x": x, "i": np.int64([2])})
    assert session.run({"x": x, "i": np.int64([1])})["y"] == 4
    assert capfd.readouterr() == ("", "")


def test_cancelling_ends_a_run_that_would_not(libhearth, tmp_path):
    body = "b (int64 i, bool c, float[?, ?, ?] x) => (bool d, float[?, ?, ?] y) { d = Identity(c)  y = Sin(x) }"
    loop = {"before": lambda self, x: self.op("Loop", 1 << 62, True, x, body=onnx.parser.parse_graph(body))}
    generator = Generator(Model(libhearth, tiny_decoder(**loop).save(tmp_path), **ON_CPU))
    generator.append([5, 6, 7])
    threading.Timer(0.1, libhearth.hearth_generator_cancel, [generator.handle]).start()
    with pytest.raises(HearthError, match="cancelled"):
        generator.next()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--provider", "ort:cpu"], "needs the path of ONNX Runtime's library"),
        (["--provider", "ort:cpu", "--ort-library", "./missing.so"], "cannot be loaded"),
        (["--provider", "ort:cpu", "--ort-library", "libm.so.6"], "not ONNX Runtime's library"),
        (on("ort:qnn;backend_type=htp", False), "has only the execution providers"),
        (on("ort:qnn;plugin=./missing.so", False), "missing.so"),
        (on("ort:cpu;colour=red", False), "no setting colour"),
        (on("ort:azure", False), "takes none of the model's nodes"),
        ([*on("ort:cpu", False), "--tier", "paged"], "as exported"),
    ],
)
def test_falling_back(hearth, tmp_path, options, reason):
    folder = tiny_decoder().save(tmp_path)
    result = generate(hearth, folder, *options)
    (notice,) = result.stderr.splitlines()
    assert result.json["provider"] == "cpu"
    assert "running on cpu; ort:" in notice
    assert reason in notice
    assert reason in generate(hearth, folder, *options, "--require-provider", expect=1).json["error"]["message"]


def test_models_that_are_not_handed_over(hearth, libhearth):
    (fallback,) = hearth("inspect", iris_forest_onnx(), "--json", *on("ort:cpu", False)).json["fallbacks"]
    assert "no plain tensor" in fallback["reason"]
    no_kernel = parsed("g (bfloat16[1] x) => (bfloat16[1] y) { y = Sqrt(x) }")
    described = Session(libhearth, no_kernel, **ON_CPU | {"require_provider": False}).describe()
    assert described["placement"][0]["provider"] == "cpu"
    assert "ONNX Runtime says" in described["fallbacks"][0]["reason"]


def test_inspect_and_devices(hearth):
    options = on("ort:DML,ort:openvino;device_type=NPU,ort:openvino", False)
    described = hearth("inspect", smollm2_genai("fp32"), "--json", *options).json
    assert (described["tier"], described["placement"][0]["provider"]) == ("exported", "ort:openvino")
    assert [fallback["provider"] for fallback in described["fallbacks"]] == ["ort:DML", "ort:openvino"]
    assert "NPU is not available" in described["fallbacks"][1]["reason"]
    assert described["memory"]["weights"] == pytest.approx(540e6, rel=0.01)
    rows = {row["name"]: row["available"] for row in hearth("devices", "--json", *options).json["providers"]}
    assert {name for name in rows if name.startswith("ort") and rows[name]} == {"ort:cpu", "ort:openvino"}
    assert {"ort:coreml", "ort:qnn", "ort:directml", "ort:migraphx", "ort:openvino;device_type=NPU"} < set(rows)


def test_a_models_preferences(hearth, tmp_path):
    written = tmp_path / "written"
    wishes = {"dml": {}}, {"tpu": {}}, {"OpenVINO": {"device_type": "CPU", "cache_dir": str(written)}}
    folder, library = preferring(tmp_path, *wishes), ["--ort-library", openvino_library()]
    result = generate(hearth, folder, *library)
    assert result.json["provider"] == "ort:openvino"
    assert "ort:directml is unavailable" in result.stderr
    assert "unfamiliar provider tpu" in result.stderr
    assert not written.exists()
    assert generate(hearth, folder).json["provider"] == "cpu"
    assert generate(hearth, folder, *library, "--provider", "cpu").json["provider"] == "cpu"


def test_a_model_cannot_ask_to_have_its_compiled_code_run(hearth, tmp_path):
    compiled = {"before": lambda self, x: self.op("EPContext", x, domain="com.microsoft", ep_cache_context="code")}
    folder = preferring(tmp_path, {"openvino": {}}, **compiled)
    assert "brings compiled code" in generate(hearth, folder, "--ort-library", openvino_library(), expect=3).stderr
