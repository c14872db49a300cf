"""MiniLM in Hearth and in ONNX Runtime, on the same ONNX files: `python -m bench.encoders`.

The engines take turns, and each ratio is taken within a round. On the sentences Hearth's time includes tokenising and
pooling, while ONNX Runtime is handed its padded batches ready made. Loading reads a warm file, with no
pack cache, and for Hearth includes the tokenizer.
"""

import argparse
import ctypes
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from bench.compare import Spread
from bench.sessions import Run, Runtime, hearth_runner, microseconds
from tests.makers.hub import MINILM_ONNX, minilm_onnx_snapshot
from tests.support.paths import BUILD, SHARED_DATA
from tests.support.session import Session

LEAST_COSINES = {"float": 0.9999, "int8": 0.99}
SENTENCES, BATCH, MOST_TOKENS = 1000, 32, 128


@dataclass(frozen=True)
class Case:
    name: str
    ours: Run
    theirs: Run
    repeat: int


def open_runtime(path: Path, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(path, options)


def feed(texts: list[list[int]]) -> dict[str, Any]:
    ids = np.zeros((len(texts), max(map(len, texts))), np.int64)
    for row, text in zip(ids, texts, strict=True):
        row[: len(text)] = text
    return {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": np.zeros_like(ids)}


def least_cosine(ours: Any, theirs: Any) -> float:
    lengths = np.linalg.norm(ours, axis=-1) * np.linalg.norm(theirs, axis=-1)
    return float(((ours * theirs).sum(-1) / lengths).min())


def read_sentences(folder: Path) -> dict[str, list[int]]:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    text = " ".join((SHARED_DATA / "war-and-peace.txt").read_text().split())
    sentences = {sentence: tokenizer.encode(sentence).ids for sentence in re.split(r"(?<=[.?!]) ", text)}
    return dict([item for item in sentences.items() if len(item[1]) <= MOST_TOKENS][:SENTENCES])


def cases(form: str, threads: int) -> Iterator[Case]:
    folder = minilm_onnx_snapshot()
    open_ours = partial(Session, ctypes.CDLL(str(BUILD / "libhearth.so")), folder / MINILM_ONNX[form], threads=threads)
    open_theirs = partial(open_runtime, folder / MINILM_ONNX[form], threads)
    ours, theirs, sentences = open_ours(), open_theirs(), read_sentences(folder)
    texts, tokens = list(sentences), list(sentences.values())
    expected = np.array([theirs.run(None, feed([text]))[0][0].mean(0) for text in tokens[:BATCH]])
    if least_cosine(ours.embed(texts[:BATCH]), expected) < LEAST_COSINES[form]:
        raise RuntimeError(f"the engines disagree on the {form} file")

    for count, length, repeat in [(1, 16, 200), (BATCH, MOST_TOKENS, 2)]:
        inputs = feed(np.concatenate(tokens)[: count * length].reshape(count, length).tolist())
        peer = Runtime().runner(folder / MINILM_ONNX[form], threads, inputs, ours.run(inputs))
        yield Case(f"{count} x {length} tokens", hearth_runner(ours, inputs), peer, repeat)

    def run_padded(ordered: list[list[int]]) -> Run:
        batches = [feed(ordered[first : first + BATCH]) for first in range(0, len(ordered), BATCH)]
        return lambda: [theirs.run(None, batch)[0].shape for batch in batches]

    yield Case(f"{len(texts):,} sentences", partial(ours.embed, texts), run_padded(tokens), 1)
    yield Case("sentences sorted by length", partial(ours.embed, texts), run_padded(sorted(tokens, key=len)), 1)
    yield Case("loading", open_ours, open_theirs, 3)


def measure(case: Case, rounds: int) -> str:
    if case.repeat > 1:
        case.ours(), case.theirs()
    times = [[microseconds(run, case.repeat) / 1000 for run in (case.ours, case.theirs)] for _ in range(rounds)]
    columns = [*zip(*times, strict=True), [theirs / ours for ours, theirs in times]]
    return " | ".join(str(Spread.of(list(column))) for column in columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--files", nargs="+", choices=MINILM_ONNX, default=list(MINILM_ONNX))
    parser.add_argument("--only", default="", help="a regular expression for the names of the cases to run")
    arguments = parser.parse_args()
    print(f"| File | Case | Hearth, ms | ONNX Runtime {onnxruntime.__version__}, ms | Times faster |")
    print("|---" * 5 + "|")
    for form in arguments.files:
        for case in cases(form, arguments.threads):
            if re.search(arguments.only, case.name):
                print(f"| {form} | {case.name} | {measure(case, arguments.rounds)} |", flush=True)


if __name__ == "__main__":
    main()
