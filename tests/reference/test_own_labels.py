"""Classifying by the caller's labels. sentiments.csv is model-written and model-labelled."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer
from tokenizers.processors import TemplateProcessing

from tests.makers.encoders import small_tokenizer
from tests.makers.genai import smollm2_genai
from tests.makers.small import random_model, save_folder, small_config
from tests.reference.texts import COMPLAINT, MINILM, class_scores, embeddings, least_cosine

SENTIMENTS = Path(__file__).with_name("sentiments.csv")


def label_flags(*labels):
    return [word for label in labels for word in ("--label", label)]


def chances(source, content, aspect, labels):
    """transformers' probability of each label, as the rest of a begun answer."""
    model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    question = f"{content}\n\nWhat is the {aspect} of this text?"
    prompt = f"{question}\n"
    if tokenizer.chat_template:
        messages = [{"role": "user", "content": question}]
        prompt = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    prompt += f"The {aspect} of the text is"

    def chance(label):
        start, ids = len(tokenizer(prompt).input_ids), tokenizer(f"{prompt} {label}", return_tensors="pt").input_ids
        with torch.no_grad():
            logs = model(ids).logits[0, start - 1 : -1].double().log_softmax(-1)
        return logs.gather(1, ids[0, start:, None]).sum().exp().item()

    return np.array([chance(label) for label in labels])


def test_a_small_chat_model_tells_sentiment(hearth, smollm2):
    flags = "--aspect", "sentiment", *label_flags("positive", "negative"), "--file", SENTIMENTS, "--column", "text"
    rows = list(csv.DictReader(io.StringIO(hearth("classify", smollm2, *flags).stdout)))
    assert len(rows) == 30
    assert sum(row["label"] == row["sentiment"] for row in rows) >= 27


def test_a_label_is_scored_by_all_its_tokens(hearth, smollm2):
    labels, text = ["mobile phones", "mobile homes", "thermodynamics"], "My phone gets hot."
    flags = "--aspect", "topic", *label_flags(*labels), "--kv-type", "f32"
    expected, scores = chances(smollm2, text, "topic", labels), class_scores(hearth, smollm2, [COMPLAINT, text], *flags)
    np.testing.assert_allclose(scores[1], expected / expected.sum(), rtol=1e-3)
    assert np.array_equal(scores[1:], class_scores(hearth, smollm2, [text], *flags))


def test_descriptions_and_a_label_that_continues_another(hearth, smollm2):
    flags = *label_flags("bug", "bug report=something is broken"), "--kv-type", "f32"
    bug, report = chances(smollm2, f"{COMPLAINT}\n\nbug report: something is broken", "category", ["bug", "bug report"])
    scores = class_scores(hearth, smollm2, [COMPLAINT], *flags)
    np.testing.assert_allclose(scores[0], [1 - report / bug, report / bug], rtol=1e-3)


def test_onnx_decoders_score_alike_in_both_tiers(hearth, smollm2):
    folder, texts = smollm2_genai("fp32"), ["I won!", COMPLAINT]
    flags = *label_flags("good news", "bad news"), "--kv-type", "f32"
    expected = class_scores(hearth, smollm2, texts, *flags)
    for tier in ("paged", "exported"):
        np.testing.assert_allclose(class_scores(hearth, folder, texts, *flags, "--tier", tier), expected, atol=1e-4)
    assert least_cosine(embeddings(hearth, folder, texts), embeddings(hearth, smollm2, texts)) > 0.9999


@pytest.mark.parametrize("adds_bos", [True, False])
def test_a_base_model_needs_no_template(hearth, tmp_path, adds_bos):
    folder, tokenizer = save_folder(random_model(small_config("llama")), tmp_path), small_tokenizer("roberta")
    frame = TemplateProcessing("<s> $A" if adds_bos else "$A", special_tokens=[("<s>", 0)])
    tokenizer.backend_tokenizer.post_processor = frame
    transformers.TokenizersBackend(tokenizer_object=tokenizer.backend_tokenizer, bos_token="<s>").save_pretrained(
        folder
    )
    expected = chances(folder, "Hello", "category", ["ab", "cd"])
    scores = class_scores(hearth, folder, ["Hello"], *label_flags("ab", "cd"), "--kv-type", "f32")
    np.testing.assert_allclose(scores[0], expected / expected.sum(), rtol=1e-3)


def test_an_embedding_model_compares_with_descriptions(hearth):
    texts = ["I was charged twice this month.", "The app closes when I tap Export.", "Will it rain tomorrow?"]
    descriptions = ["payments, invoices and refunds", "the software crashes", "weather"]
    flags = label_flags(f"billing={descriptions[0]}", f"bug={descriptions[1]}", "weather")
    model, scores = SentenceTransformer(MINILM), class_scores(hearth, MINILM, texts, *flags)
    cosines = model.similarity(model.encode(texts), model.encode(descriptions))
    np.testing.assert_allclose(scores, (20 * cosines).softmax(-1), atol=1e-4)
    assert scores.argmax(1).tolist() == [0, 1, 2]
