"""What the passes make of ONNX encoders, against ONNX Runtime, and texts run together against each alone."""

import re
from collections import Counter

import numpy as np
import onnxruntime
import pytest
import torch
import transformers
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

from tests.makers import image_models
from tests.makers.attention_forms import ATTENTIONS, LOOKALIKES, POSITIONS, write_encoder
from tests.makers.encoders import save_small_encoder, write_onnx
from tests.support.session import Session

LEVELS = ["c", "avx2", "auto"]
TEXTS = [" ".join("the quick, brown fox"[index % 7 :][: 1 + index * 5 % 19] * (1 + index % 3)) for index in range(45)]


def operators(hearth, model):
    return Counter(re.findall(r'node\d+ \[label="(\w+)', hearth("inspect", model, "--graph").stdout))


def runtime_output(model, inputs):
    """Its own fusions are off: some of its integer kernels saturate on CPUs without VNNI."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.graph_optimization_level = 1, onnxruntime.GraphOptimizationLevel(0)
    return onnxruntime.InferenceSession(model, options).run(None, inputs)[0]


def padded_batch(length):
    """Whole, padded on the right, on the left, with a hole, with one token, and with none."""
    mask = np.ones((6, length), np.int64)
    mask[1, length // 3 + 1 :] = mask[2, : length // 2] = mask[3, 1:-1:2] = mask[4, 1:] = mask[5] = 0
    ids = np.random.default_rng(length).integers(5, 90, mask.shape)
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids % 2}


def outputs_and_expected(libhearth, model, batches):
    for level in LEVELS:
        session = Session(libhearth, model, kernels=level, threads=2)
        for batch in batches:
            inputs = {port.name: batch[port.name] for port in session.inputs}
            yield next(iter(session.run(inputs).values())), runtime_output(model, inputs)


def assert_as_runtime(libhearth, model, batches=None):
    for ours, expected in outputs_and_expected(libhearth, model, batches or [padded_batch(n) for n in (1, 17, 70)]):
        np.testing.assert_allclose(ours, expected, atol=5e-5, strict=True)


def assert_fused(hearth, model, layers):
    found = operators(hearth, model)
    assert found["batch_attention"] == layers
    assert not found["matmul"] + found["softmax"] + found["transpose"]


@pytest.mark.parametrize(
    ("family", "dynamo"), [("bert", False), ("bert", True), ("distilbert", False), ("roberta", False)]
)
def test_attention_of_each_family(hearth, libhearth, tmp_path, family, dynamo):
    model = write_onnx(save_small_encoder(tmp_path / "source", family), tmp_path, dynamo) / "model.onnx"
    assert_fused(hearth, model, 2)
    assert_as_runtime(libhearth, model)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("spelling", "dynamo"), [("sdpa", False), ("eager", False), ("sdpa", True)])
def test_attention_of_a_vision_transformer(hearth, libhearth, tmp_path, spelling, dynamo):
    torch.manual_seed(0)
    sizes = {"hidden_size": 48, "num_attention_heads": 4, "num_hidden_layers": 1, "intermediate_size": 80}
    config = transformers.ViTConfig(image_size=24, patch_size=4, initializer_range=0.2, **sizes)
    network = transformers.AutoModelForImageClassification.from_config(config, attn_implementation=spelling)
    image_models.export(network, 24, tmp_path, dynamo)
    found = operators(hearth, tmp_path / "model.onnx")
    assert (found["batch_attention"], found["matmul"]) == (1, 0)
    assert_as_runtime(libhearth, tmp_path / "model.onnx", [{"pixel_values": torch.randn(3, 3, 24, 24).numpy()}])


@pytest.mark.parametrize(("form", "opset"), [*((form, 17) for form in ATTENTIONS), ("added mask", 11)])
def test_other_spellings_of_attention(hearth, libhearth, tmp_path, form, opset):
    model = write_encoder(tmp_path, ATTENTIONS[form], opset)
    assert_fused(hearth, model, 1)
    batches = [padded_batch(length) for length in (1, 17, 70)]
    if form == "added mask":  # with no token, -10000 rounds every score to three places
        batches = [{name: rows[:-1] for name, rows in batch.items()} for batch in batches]
    assert_as_runtime(libhearth, model, batches)


@pytest.mark.parametrize("form", LOOKALIKES)
def test_what_only_looks_like_attention_is_left(hearth, libhearth, tmp_path, form):
    model = write_encoder(tmp_path, LOOKALIKES[form])
    assert not operators(hearth, model)["batch_attention"]
    assert_as_runtime(libhearth, model)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.batches = iter([{name: padded_batch(30)[name][:4] for name in ("input_ids", "attention_mask")}])

    def get_next(self):
        return next(self.batches, None)


def statically(**settings):
    return lambda source, target: quantization.quantize_static(source, target, Calibration(), **settings)


def dynamically(**settings):
    return lambda source, target: quantization.quantize_dynamic(source, target, **settings)


PRODUCTS = {"op_types_to_quantize": ["MatMul"], "extra_options": {"MatMulConstBOnly": True}}
QUANTISERS = {
    "dynamic, seven bits": dynamically(per_channel=True, reduce_range=True),
    "dynamic, unsigned": dynamically(weight_type=QuantType.QUInt8),
    "QDQ": statically(per_channel=True, **PRODUCTS),
    "QDQ, unsigned": statically(activation_type=QuantType.QUInt8, weight_type=QuantType.QUInt8, **PRODUCTS),
    "QDQ everywhere": statically(),
    "operators": statically(
        quant_format=QuantFormat.QOperator, activation_type=QuantType.QUInt8, reduce_range=True, **PRODUCTS
    ),
}


def encoder(folder, form, pools=False):
    model = write_encoder(folder, ATTENTIONS["added mask"], pools=pools)
    if form != "float":
        QUANTISERS[form](model, model)
    return model


@pytest.mark.parametrize("form", QUANTISERS)
def test_quantised_products_run_on_integers(hearth, libhearth, tmp_path, form):
    model = encoder(tmp_path, form)
    weights = re.findall(r'label="linear([^"]*)', hearth("inspect", model, "--graph").stdout)
    assert len(re.findall(r" [IU]8 \[\d+, \d+\]", "".join(weights))) == 6
    batches = [{name: rows[:-1] for name, rows in padded_batch(length).items()} for length in (1, 9, 40)]
    for ours, expected in outputs_and_expected(libhearth, model, batches):
        # A value that falls between two codes may round either way, and then moves the rest of its row a little.
        errors = np.abs(ours - expected).max(-1)
        assert np.median(errors) < 1e-5
        assert errors.max() < 0.1


@pytest.mark.parametrize("form", ["float", "dynamic, seven bits", "QDQ everywhere"])
@pytest.mark.parametrize("pools", [False, True])
def test_texts_together_have_the_bits_of_each_alone(libhearth, tmp_path, form, pools):
    model = encoder(tmp_path, form, pools)
    alone = Session(libhearth, model, threads=1)
    expected = np.concatenate([alone.embed([text]) for text in TEXTS])
    assert np.isfinite(expected).all()
    for chunk in (64, 4096):
        np.testing.assert_array_equal(Session(libhearth, model, threads=3, prefill_chunk=chunk).embed(TEXTS), expected)


def test_a_text_that_the_graph_refuses_fails_only_its_row(libhearth, tmp_path):
    session = Session(libhearth, encoder(tmp_path, "float"))
    vectors = session.embed([TEXTS[3], "a " * POSITIONS, TEXTS[4]])
    assert np.isnan(vectors[1]).all()
    np.testing.assert_array_equal(vectors[::2], session.embed(TEXTS[3:5]))
    assert np.isfinite(vectors[::2]).all()
