"""Embedding, classifying, reranking and sessions from Python, against the command."""

import math

import numpy as np
import pytest

from tests.makers.hub import minilm_onnx_snapshot
from tests.support.package import hearth as package

TEXTS = ["Lima is in Peru.", "I was charged twice.", "Les citrons sont très verts."]
TOO_LONG = "word " * 600


@pytest.fixture(scope="module")
def path():
    return minilm_onnx_snapshot() / "onnx" / "model.onnx"


@pytest.fixture(scope="module")
def model(path):
    return package.Model(path, threads=1)


def test_vectors_equal_the_commands(hearth, model, path):
    expected = np.float32(hearth("embed", path, *TEXTS, "--json").json["embeddings"])
    vectors = model.embed(TEXTS)
    np.testing.assert_array_equal(vectors, expected, strict=True)
    assert not vectors.flags.owndata
    np.testing.assert_array_equal(model.embed(TEXTS[1]), expected[1], strict=True)
    np.testing.assert_array_equal(model.embed(TEXTS[i % 3] for i in range(200)), expected[np.arange(200) % 3])
    assert (model.embed([]).shape, model.embed(np.array(TEXTS), dimensions=8).shape) == ((0, 384), (3, 8))


def test_labels_and_ranks_equal_the_commands(hearth, model, path):
    expected = hearth("classify", path, *TEXTS, "--label", "billing=payments", "--label", "places=a city", "--json")
    results = model.classify(TEXTS, {"billing": "payments", "places": "a city"})
    for result, row in zip(results, expected.json, strict=True):
        assert (result.label, result.score) == (row["label"], pytest.approx(row["score"]))
        assert result.scores == pytest.approx(row["scores"])
    assert model.classify(TEXTS[0], ["geography", "cooking"]).label == "geography"
    ranked = hearth("rerank", path, "A refund, please", *TEXTS, "--json").json
    assert [(entry.index, entry.score, entry.text) for entry in model.rerank("A refund, please", TEXTS)] == [
        (row["index"], pytest.approx(row["score"]), TEXTS[row["index"]]) for row in ranked
    ]


def test_a_failed_row_raises_unless_it_is_heard_of(model):
    texts, heard = ["a"] * 70 + [TOO_LONG, "\ud800", "b"], {}
    with pytest.raises(package.ContextExceededError, match=r"input 70: .*`truncate`"):
        model.embed(texts)
    vectors = model.embed(texts, on_error=heard.__setitem__)
    assert {index: error.code for index, error in heard.items()} == {70: "context_exceeded", 71: "invalid_input"}
    assert np.isnan(vectors).any(axis=1).nonzero()[0].tolist() == [70, 71]
    assert [entry.index for entry in model.rerank("b", texts[69:], on_error=heard.__setitem__)] == [3, 0, 1, 2]
    failed = model.classify(TOO_LONG, ["a", "b"], on_error=heard.__setitem__)
    assert (failed.label, math.isnan(failed.score)) == ("", True)
    with pytest.raises(TypeError, match="input 1 must be a str, not float"):
        model.embed(["a", math.nan])


def test_a_session_equals_the_command(hearth, model, path, tmp_path):
    session, ids = model.session(), np.array([[101, 7592, 2088, 102]])
    assert session.inputs[0] == package.Port("input_ids", "int64", ("batch_size", "sequence_length"), False, None)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    for name, array in inputs.items():
        np.save(tmp_path / f"{name}.npy", array)
    hearth("infer", path, *(f"--input={name}={tmp_path / name}.npy" for name in inputs), "--output-dir", tmp_path)
    strided, swapped = np.repeat(ids, 2, axis=1)[:, ::2], ids.astype(">i8")
    misaligned = np.frombuffer(b"x" + ids.tobytes(), np.int64, offset=1)[np.newaxis]
    for form in (ids, ids.tolist(), strided, swapped, misaligned):
        outputs = session.run(inputs | {"input_ids": form})
        np.testing.assert_array_equal(outputs["last_hidden_state"], np.load(tmp_path / "0.npy"), strict=True)
    assert not outputs["last_hidden_state"].flags.owndata
    for wrong, words in [(ids.astype(np.int32), "int32"), ([[1.5] * 4], "float64"), (ids * 1j, "complex128")]:
        with pytest.raises(package.InvalidInputError, match=words):
            session.run(inputs | {"input_ids": wrong})
    with pytest.raises(package.InvalidInputError, match="last_hidden_state"):
        session.run(inputs, ["logits"])
