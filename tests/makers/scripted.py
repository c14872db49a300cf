"""A model whose next token depends on the last one alone, so that a test knows every answer and every logit."""

import itertools
from typing import Any

import numpy as np

from tests.makers.checkpoint import EMBEDDING, OUTPUT, Checkpoint, weight_shapes
from tests.makers.small import small_config
from tests.makers.vocabulary import SentencePiece

VOCABULARY = SentencePiece(384)
END = "<|endoftext|>"
# With the final norm, a scripted logit is about 8 and the others are 0.
SCORE = 8 / 384**0.5


def pieces_of(text: str) -> list[str]:
    """One piece for each lower-case letter, and for each byte of anything else."""
    return [chr(byte) if bytes([byte]).islower() else f"<0x{byte:02X}>" for byte in text.encode()]


def ids_of(text: str) -> list[int]:
    return [VOCABULARY.ids[piece] for piece in pieces_of(text)]


def scripted_model(*scripts: list[str], **changes: Any) -> Checkpoint:
    """In each script a piece is followed by the next. Any other piece is followed by the end token."""
    following = [pair for script in scripts for pair in itertools.pairwise(script)]
    assert len(dict(following)) == len(following), "a piece can have only one follower"
    size = len(VOCABULARY.pieces)
    config = small_config(
        "llama", hidden_size=size, intermediate_size=32, num_hidden_layers=1, head_dim=32, rms_norm_eps=1e-9, **changes
    )
    weights = {name: np.zeros(shape, np.float32) for name, shape in weight_shapes(config).items()}
    weights[EMBEDDING] = np.eye(size, dtype=np.float32)
    weights["model.norm.weight"][:] = 1
    for piece, follower in (dict.fromkeys(VOCABULARY.pieces, END) | dict(following)).items():
        weights[OUTPUT][VOCABULARY.ids[follower], VOCABULARY.ids[piece]] = SCORE
    return Checkpoint(config, weights)
