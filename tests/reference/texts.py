"""The published text models, texts for them, and ways to ask the command and transformers about those."""

import numpy as np
import torch

from tests.makers.encoders import load

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
COMPLAINT = "The new update completely drains my battery! I hate it."

TEXTS = [
    COMPLAINT,
    "Hi",
    "Berlin had 3,520,031 registered inhabitants in an area of 891.82 km².",
    "Où est la bibliothèque ? Straße, İstanbul, naïve café.",
    "東京は日本の首都です。Москва — столица России. 🙂",
    "  tabs\tand\nline ends,  doubled  spaces",
    "A title [SEP] its abstract </s> with a <pad> and a [MASK]",
    "It works, and the rest of the family loves it too. " * 9,
]


def embeddings(hearth, model, texts, *flags):
    return np.array(hearth("embed", model, *flags, "--json", "--", *texts).json["embeddings"], np.float32)


def class_scores(hearth, model, texts, *flags):
    rows = hearth("classify", model, *flags, "--json", "--", *texts).json
    assert all(row["score"] == row["scores"][row["label"]] == max(row["scores"].values()) for row in rows)
    return np.array([list(row["scores"].values()) for row in rows], np.float32)


def relevance(hearth, model, query, texts, *flags):
    """In the texts' own order."""
    rows = hearth("rerank", model, *flags, "--json", "--", query, *texts).json
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)
    return np.array([row["score"] for row in sorted(rows, key=lambda row: row["index"])], np.float32)


def first_outputs(source, texts, query=None, **tokenizing):
    """transformers' logits or token states for each text, run alone."""
    model, tokenizer = load(source)
    inputs = [tokenizer(*[query] * bool(query), text, return_tensors="pt", **tokenizing) for text in texts]
    with torch.no_grad():
        return [model(**given)[0][0] for given in inputs]


def logits(source, texts, query=None, **tokenizing):
    return torch.stack(first_outputs(source, texts, query, **tokenizing))


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def least_cosine(first, second):
    return (unit(np.float64(first)) * unit(np.float64(second))).sum(-1).min()
