"""Hearth's logits, and how far they are from a reference's."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tests.support.command import Hearth

Logits = NDArray[np.float32]


def score(hearth: Hearth, model: Path, tokens: Sequence[int], *options: object) -> Logits:
    """One row for each token."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "logits.npy")
        hearth("score", model, "--tokens", ",".join(map(str, tokens)), "--logits", file, *options)
        logits: Logits = np.load(file)
    assert logits.dtype == np.float32
    assert len(logits) == len(tokens)
    assert np.isfinite(logits).all()
    return logits


def log_softmax(logits: Logits) -> NDArray[np.float64]:
    shifted = logits.astype(np.float64) - logits.max()
    return np.asarray(shifted - np.log(np.exp(shifted).sum()))


def mean_kl(reference: Logits, other: Logits) -> float:
    assert reference.shape == other.shape
    rows = zip(map(log_softmax, reference), map(log_softmax, other), strict=True)
    return float(np.mean([(np.exp(expected) * (expected - actual)).sum() for expected, actual in rows]))
