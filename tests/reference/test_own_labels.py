"""Classifying by the caller's labels. sentiments.csv is model-written and model-labelled."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer

from tests.reference.texts import COMPLAINT, MINILM, class_scores

SENTIMENTS = Path(__file__).with_name("sentiments.csv")


def label_flags(*labels):
    return [word for label in labels for word in ("--label", label)]


@pytest.fixture(scope="module")
def chances(smollm2):
    """transformers' probability of each label, as the rest of a begun answer."""
    model = transformers.AutoModelForCausalLM.from_pretrained(smollm2, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(smollm2)

    def chance(prompt, label):
        start, ids = len(tokenizer(prompt).input_ids), tokenizer(f"{prompt} {label}", return_tensors="pt").input_ids
        with torch.no_grad():
            logs = model(ids).logits[0, start - 1 : -1].double().log_softmax(-1)
        return logs.gather(1, ids[0, start:, None]).sum().exp().item()

    def of_labels(content, aspect, labels):
        messages = [{"role": "user", "content": f"{content}\n\nWhat is the {aspect} of this text?"}]
        chat = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
        return np.array([chance(f"{chat}The {aspect} of the text is", label) for label in labels])

    return of_labels


def test_a_small_chat_model_tells_sentiment(hearth, smollm2):
    flags = "--aspect", "sentiment", *label_flags("positive", "negative"), "--file", SENTIMENTS, "--column", "text"
    rows = list(csv.DictReader(io.StringIO(hearth("classify", smollm2, *flags).stdout)))
    assert len(rows) == 30
    assert sum(row["label"] == row["sentiment"] for row in rows) >= 27


def test_a_label_is_scored_by_all_its_tokens(hearth, smollm2, chances):
    labels, text = ["mobile phones", "mobile homes", "thermodynamics"], "My phone gets hot."
    flags = "--aspect", "topic", *label_flags(*labels), "--kv-type", "f32"
    expected, scores = chances(text, "topic", labels), class_scores(hearth, smollm2, [COMPLAINT, text], *flags)
    np.testing.assert_allclose(scores[1], expected / expected.sum(), rtol=1e-3)
    assert np.array_equal(scores[1:], class_scores(hearth, smollm2, [text], *flags))


def test_descriptions_and_a_label_that_continues_another(hearth, smollm2, chances):
    flags = *label_flags("bug", "bug report=something is broken"), "--kv-type", "f32"
    bug, report = chances(f"{COMPLAINT}\n\nbug report: something is broken", "category", ["bug", "bug report"])
    scores = class_scores(hearth, smollm2, [COMPLAINT], *flags)
    np.testing.assert_allclose(scores[0], [1 - report / bug, report / bug], rtol=1e-3)


def test_an_embedding_model_compares_with_descriptions(hearth):
    texts = ["I was charged twice this month.", "The app closes when I tap Export.", "Will it rain tomorrow?"]
    descriptions = ["payments, invoices and refunds", "the software crashes", "weather"]
    flags = label_flags(f"billing={descriptions[0]}", f"bug={descriptions[1]}", "weather")
    model, scores = SentenceTransformer(MINILM), class_scores(hearth, MINILM, texts, *flags)
    cosines = model.similarity(model.encode(texts), model.encode(descriptions))
    np.testing.assert_allclose(scores, (20 * cosines).softmax(-1), atol=1e-4)
    assert scores.argmax(1).tolist() == [0, 1, 2]
