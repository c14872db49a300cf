"""Tokenizing against Hugging Face tokenizers, by one thread's processor time: `python -m bench.tokenizing`."""

import argparse
import ctypes
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from tokenizers import Tokenizer

from bench.compare import Spread
from bench.report import Cells, table
from bench.workloads import positive
from tests.makers.hub import smollm2_snapshot, snapshot
from tests.support.paths import BUILD, SHARED_DATA
from tests.support.tokenizer import PARSE_SPECIAL, HearthTokenizer

FOLDERS: dict[str, Callable[[], Path]] = {
    "Byte-level BPE (SmolLM2)": smollm2_snapshot,
    "SentencePiece BPE (Phi-3)": lambda: SHARED_DATA / "tokenizers" / "phi-3-mini",
    "WordPiece (MiniLM)": lambda: snapshot("sentence-transformers/all-MiniLM-L6-v2", ["tokenizer.json"]),
    "Unigram (T5)": lambda: snapshot("google-t5/t5-small", ["tokenizer.json"]),
}


def seconds_of_both(library: ctypes.CDLL, file: Path, texts: list[str]) -> tuple[float, float]:
    """Both are loaded anew, so that neither remembers the words. The peer is spared its offsets and Python's lists."""
    ours, theirs = HearthTokenizer(library, file), Tokenizer.from_file(str(file))
    theirs.no_padding()
    theirs.no_truncation()
    start = time.thread_time()
    our_ids = [ours.encode(text, PARSE_SPECIAL) for text in texts]
    middle = time.thread_time()
    encodings = theirs.encode_batch_fast(texts, add_special_tokens=False)
    end = time.thread_time()
    if our_ids != [encoding.ids for encoding in encodings]:
        raise RuntimeError(f"the two disagree on the tokens of {file}")
    return middle - start, end - middle


def measure(text: str, rounds: int) -> Iterator[Cells]:
    library = ctypes.CDLL(str(BUILD / "libhearth.so"))
    for name, folder in FOLDERS.items():
        for form, texts in {"Whole": [text], "By paragraph": text.split("\n\n")}.items():
            megabytes = sum(len(part.encode()) for part in texts) / 1e6
            pairs = [seconds_of_both(library, folder() / "tokenizer.json", texts) for _ in range(rounds)]
            rates = [Spread.of([megabytes / seconds for seconds in column]) for column in zip(*pairs, strict=True)]
            yield name, form, *rates, Spread.of([theirs / ours for ours, theirs in pairs])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, default=SHARED_DATA / "war-and-peace.txt", metavar="FILE")
    parser.add_argument("--rounds", type=positive, default=5)
    arguments = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    rows = measure(arguments.text.read_text(encoding="utf-8"), arguments.rounds)
    print(table(["Tokenizer", "Text", "Hearth, MB/s", "Hugging Face, MB/s", "Times faster"], rows))


if __name__ == "__main__":
    main()
