"""Forms of tokenizer.json, and texts for them."""

import json
from typing import Any

from bench.refusals.case import Case, Rows
from bench.trial import KIB, MIB, Outcome, Trial

BPE = {"type": "BPE", "vocab": {"a": 0, "b": 1, "aa": 2}, "merges": ["a a"]}
LONG = "a" * 1025


def tokenize(trial: Trial, text: str = "a", **parts: Any) -> Outcome:
    return tokenize_with(trial, json.dumps({"model": BPE} | parts), text)


def tokenize_with(trial: Trial, tokenizer: str, text: str = "a") -> Outcome:
    trial.file("stdin", text)
    return trial.run("tokenize", trial.file("tokenizer.json", tokenizer))


def unigram(trial: Trial, piece: str, count: int) -> Outcome:
    pieces = ",".join([f'["{piece}",0]'] * count)
    return tokenize_with(trial, f'{{"model": {{"type": "Unigram", "unk_id": 0, "vocab": [{pieces}]}}}}')


def split(trial: Trial, pattern: str, text: str = "a") -> Outcome:
    return tokenize(trial, text, pre_tokenizer={"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"})


def template_of(count: int) -> dict[str, Any]:
    single = [{"SpecialToken": {"id": "b", "type_id": 0}}] * count + [{"Sequence": {"id": "A", "type_id": 0}}]
    return {"type": "TemplateProcessing", "single": single, "special_tokens": {"b": {"id": "b", "ids": [1]}}}


WORD_PIECE = {"type": "WordPiece", "vocab": {"a": 0, LONG: 1}, "unk_token": "a", "max_input_chars_per_word": 2000}

ROWS: Rows = {
    "A vocabulary": [
        Case("The id 2²²", 3, "0 to 4194303", lambda t: tokenize(t, model=BPE | {"vocab": {"a": 2**22}})),
        Case("2²² + 1 tokens", 3, "4194304 tokens", lambda t: unigram(t, "a", 2**22 + 1)),
        Case("128 MiB + 1 KiB of tokens", 3, "128 MiB", lambda t: unigram(t, "a" * KIB, 128 * KIB + 1), is_slow=True),
    ],
    "An added, Unigram or WordPiece token": [
        Case("An added token of 1,025 bytes", 3, "1024 bytes", lambda t: tokenize(t, added_tokens=[{"content": LONG}])),
        Case("A Unigram token of 1,025 bytes", 3, "1024 bytes", lambda t: unigram(t, LONG, 1)),
        Case("A WordPiece token of 1,025 bytes", 3, "1024 bytes", lambda t: tokenize(t, model=WORD_PIECE)),
    ],
    "Steps": [
        Case(
            "17 normalizers",
            3,
            "16 steps",
            lambda t: tokenize(t, normalizer={"type": "Sequence", "normalizers": [{"type": "NFC"}] * 17}),
        ),
        Case(
            "17 pre-tokenizers",
            3,
            "16 steps",
            lambda t: tokenize(t, pre_tokenizer={"type": "Sequence", "pretokenizers": [{"type": "Digits"}] * 17}),
        ),
        Case("65 tokens in a template", 3, "64", lambda t: tokenize(t, post_processor=template_of(65))),
    ],
    "A normalizer": [
        Case(
            "A text made 65 times as long",
            3,
            "64 times",
            lambda t: tokenize(
                t, "a" * MIB, normalizer={"type": "Replace", "pattern": {"String": "a"}, "content": "b" * 65}
            ),
        ),
    ],
    "A pattern": [
        Case("A pattern of 16 KiB + 1", 3, "16384 bytes", lambda t: split(t, "a" * (16 * KIB + 1))),
        Case("Classes 9 deep", 3, "pattern", lambda t: split(t, "[a&&" * 9 + "[a" + "]" * 10)),
        Case("A match that backtracks", 3, "match limit", lambda t: split(t, "(a+)+[bc]", "a" * 100_000)),
        Case("A match that takes memory", 3, "heap limit", lambda t: split(t, "(a|b)*[cd]", "a" * 4 * MIB)),
    ],
    "For BPE, a run of text that merges could join at every point": [
        Case("A run of 8 MiB + 1", 2, "8 MiB", lambda t: tokenize(t, "a" * (8 * MIB + 1)))
    ],
}
