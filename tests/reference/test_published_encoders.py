"""Published encoders, by their hub names, against sentence-transformers, transformers and ONNX Runtime."""

import functools

import numpy as np
import onnxruntime
import pytest
import transformers
from sentence_transformers import SentenceTransformer

from tests.makers.encoders import published_as_onnx, write_gguf
from tests.reference.texts import (
    COMPLAINT,
    MINILM,
    MULTILINGUAL,
    RERANKER,
    SENTIMENT,
    TEXTS,
    class_scores,
    embeddings,
    least_cosine,
    logits,
    relevance,
)

XENOVA = "Xenova/all-MiniLM-L6-v2"
QUERY = "How many people live in Berlin?"
LONG = "All work and no play makes Jack a dull boy. " * 60


@functools.cache
def reference_vectors(name):
    """Of TEXTS, then of LONG as far as the model reads it."""
    return SentenceTransformer(name).encode([*TEXTS, LONG], batch_size=1)


@pytest.fixture
def assert_alike(record_property):
    def check(vectors, expected, bound):
        cosine = least_cosine(vectors, expected)
        record_property("cosine", (cosine, bound))
        assert cosine > bound

    return check


def test_the_smart_inboxs_sentence(hearth):
    [expected] = transformers.pipeline("text-classification", SENTIMENT)(COMPLAINT)
    label, score = hearth("classify", SENTIMENT, COMPLAINT).stdout.split("\t")
    assert label == expected["label"] == "NEGATIVE"
    assert float(score) == pytest.approx(expected["score"], abs=1e-5)
    np.testing.assert_allclose(class_scores(hearth, SENTIMENT, TEXTS), logits(SENTIMENT, TEXTS).softmax(-1), atol=1e-5)


@pytest.mark.parametrize(("name", "limit"), [(MINILM, 256), (MULTILINGUAL, 128)])
def test_embeddings(hearth, assert_alike, name, limit):
    vectors = embeddings(hearth, name, [*TEXTS, LONG], "--truncate")
    assert_alike(vectors, reference_vectors(name), 0.9999)
    np.testing.assert_allclose(vectors, reference_vectors(name), atol=2e-5)  # only one of them normalises
    count = len(transformers.AutoTokenizer.from_pretrained(name)(LONG).input_ids)
    assert f"has {count} tokens, but the model takes {limit};" in hearth("embed", name, LONG, expect=2).stderr


@pytest.mark.parametrize(("kind", "bound"), [("F16", 0.9999), ("Q8_0", 0.998)])
def test_embeddings_from_gguf(hearth, assert_alike, tmp_path, kind, bound):
    path = write_gguf(MINILM, tmp_path / "model.gguf", kind)
    assert_alike(embeddings(hearth, path, TEXTS), reference_vectors(MINILM)[:-1], bound)


def test_llama_cpp_reads_the_gguf_alike(assert_alike, tmp_path):
    from llama_cpp import Llama

    peer = Llama(str(write_gguf(MINILM, tmp_path / "model.gguf")), embedding=True, n_threads=1, verbose=False)
    assert_alike(peer.embed(TEXTS[:3]), reference_vectors(MINILM)[:3], 0.9999)


def test_weights_quantised_at_load(hearth, assert_alike):
    assert_alike(embeddings(hearth, MINILM, TEXTS, "--quantize", "Q8_0"), reference_vectors(MINILM)[:-1], 0.998)


@pytest.mark.parametrize(("file", "bound"), [("model.onnx", 0.9999), ("model_quantized.onnx", 0.99)])
def test_embeddings_from_published_onnx(hearth, assert_alike, file, bound):
    name = f"{XENOVA}:onnx/{file}"
    session = onnxruntime.InferenceSession(hearth("pull", name, "--json").json["path"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(XENOVA)
    expected = [session.run(None, dict(tokenizer(text, return_tensors="np")))[0][0].mean(0) for text in TEXTS]
    assert_alike(embeddings(hearth, name, TEXTS), expected, bound)


@pytest.mark.parametrize("form", ["safetensors", "traced", "dynamo"])
def test_reranking(hearth, form):
    model = RERANKER if form == "safetensors" else published_as_onnx(RERANKER, dynamo=form == "dynamo")
    scores = relevance(hearth, model, QUERY, [*TEXTS, LONG], "--truncate")
    np.testing.assert_allclose(scores, logits(RERANKER, [*TEXTS, LONG], QUERY, truncation=True)[:, 0], atol=1e-4)
    assert TEXTS[scores.argmax()].startswith("Berlin")


@pytest.mark.parametrize("model", [MINILM, f"{XENOVA}:onnx/model.onnx", f"{XENOVA}:onnx/model_quantized.onnx"])
def test_each_text_gets_the_bits_of_its_solo_run(hearth, model):
    together = embeddings(hearth, model, TEXTS, "--threads", 2)
    assert np.array_equal(together, embeddings(hearth, model, TEXTS, "--prefill-chunk", 1, "--threads", 1))
    assert np.array_equal(together[::-1], embeddings(hearth, model, TEXTS[::-1], "--prefill-chunk", 50, "--threads", 3))
    assert np.array_equal(together[1:2], embeddings(hearth, model, TEXTS[1:2]))
