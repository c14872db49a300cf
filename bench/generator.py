"""What the prompt cache, speculation and batching buy: `python -m bench.generator`."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.compare import Spread
from bench.workloads import MAKERS
from tests.support.command import Hearth
from tests.support.paths import BUILD, SHARED_DATA

PROMPT_TOKENS, BATCH = 2000, 8
NOTICE = (
    "The library will be closed on Monday for repairs to the heating system. Books that are due on that day may be "
    "returned on Tuesday without a fine. The reading room on the second floor will stay open until Friday. "
    "We are sorry for the trouble, and thank you for your patience."
)
PROSE = [
    "Write a story about a lighthouse keeper.",
    "Why is the sky blue?",
    "Describe a walk through a market in autumn.",
    "What should I know before I adopt a dog?",
    "Write a letter to a friend who has moved abroad.",
    "How did the printing press change Europe?",
]

# A title, and a pair of figures from each round: without the feature and with it.
Measured = tuple[str, list[tuple[float, float]]]


@dataclass(frozen=True)
class Subject:
    hearth: Hearth
    model: Path
    threads: int

    def __call__(self, command: str, *flags: object, stdin: str = "") -> Any:
        return self.hearth(command, self.model, "--threads", self.threads, "--json", *flags, stdin=stdin.encode()).json


def first_token_ms(stats: str) -> list[float]:
    return [float(part.split()[0]) for part in stats.split("first token: ")[1:]]


def prompt_cache(subject: Subject, rounds: int) -> Iterator[Measured]:
    novel = " ".join((SHARED_DATA / "war-and-peace.txt").read_text(encoding="utf-8").split()[: 2 * PROMPT_TOKENS])
    tokens = subject("tokenize", "--no-special", stdin=novel)["tokens"][:PROMPT_TOKENS]
    prompt = subject("tokenize", "--decode", ",".join(map(str, tokens)))["text"]
    flags = ["--raw", "--max-tokens", 1]
    rows = ["run", subject.model, *flags, "--threads", subject.threads, "--file", "-", "--parallel", 1, "--stats"]
    same_process, restarted, with_loading = [], [], []
    for _ in range(rounds):
        cold, warm = first_token_ms(subject.hearth(*rows, stdin=f"{prompt}\n{prompt}\n".encode()).stderr)
        same_process.append((cold, warm))
        with tempfile.TemporaryDirectory() as folder:
            plain = subject("run", *flags, stdin=prompt)["timings"]
            subject("run", *flags, "--prompt-cache", folder, stdin=prompt)
            cached = subject("run", *flags, "--prompt-cache", folder, stdin=prompt)["timings"]
        restarted.append((plain["first_token_ms"], cached["first_token_ms"]))
        with_loading.append((restarted[-1][0] + plain["load_ms"], restarted[-1][1] + cached["load_ms"]))
    yield "A repeated prompt, ms to the first token", same_process
    yield "After a restart", restarted
    yield "After a restart, with loading", with_loading


def speculate(subject: Subject, prompt: str, temperature: float, turn: int) -> tuple[str, tuple[float, float]]:
    order = ["--no-speculate", "--speculate"][:: -1 if turn % 2 else 1]
    flags = ["--temperature", temperature, "--seed", turn, "--max-tokens", 128]
    runs = {flag: subject("run", prompt, *flags, flag) for flag in order}
    plain, quick = runs["--no-speculate"], runs["--speculate"]
    if plain["tokens"] != quick["tokens"]:
        raise RuntimeError(f"speculation changed the answer to {prompt!r}")
    return plain["text"], (1000 / plain["timings"]["decode_tps"], 1000 / quick["timings"]["decode_tps"])


def copying(subject: Subject, rounds: int) -> Iterator[Measured]:
    runs = [speculate(subject, f"Repeat the following text exactly:\n\n{NOTICE}", 0, turn) for turn in range(rounds)]
    if NOTICE not in runs[0][0]:
        raise RuntimeError(f"the model does not copy the notice; it says {runs[0][0]!r}")
    yield "Look-up while copying, ms a token", [pair for _, pair in runs]


def prose(subject: Subject, rounds: int) -> Iterator[Measured]:
    """Sampled, because a small model's greedy prose falls into loops, which would flatter the look-up."""
    runs = [speculate(subject, PROSE[turn // 2 % len(PROSE)], 0.8, turn) for turn in range(rounds)]
    yield "Look-up on free prose, ms a token", [pair for _, pair in runs]


def batching(subject: Subject, rounds: int) -> Iterator[Measured]:
    def milliseconds(batch: int) -> float:
        speed = subject("bench", "--prompt-tokens", 0, "--new-tokens", 32, "--repeat", 1, "--batch", batch)
        return 1000 / float(speed["decode_tps"])

    yield f"{BATCH} sequences together, ms a token", [(milliseconds(1), milliseconds(BATCH)) for _ in range(rounds)]


# With the number of rounds that each needs.
PARTS: dict[str, tuple[Callable[[Subject, int], Iterator[Measured]], int]] = {
    "cache": (prompt_cache, 3),
    "copying": (copying, 30),
    "prose": (prose, 30),
    "batch": (batching, 3),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2-q4_0", help=f"a path, or one of {', '.join(MAKERS)}")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int)
    arguments = parser.parse_args()
    model = MAKERS[arguments.model]() if arguments.model in MAKERS else Path(arguments.model)
    print("| Case | Without | With | Times faster |\n" + "|---" * 4 + "|")
    with tempfile.TemporaryDirectory() as cache:
        subject = Subject(Hearth(BUILD / "hearth", Path(cache)), model, arguments.threads)
        subject("run", "Hi", "--max-tokens", 1)  # fills the pack cache
        for measure, rounds in map(PARTS.__getitem__, arguments.parts):
            for title, pairs in measure(subject, arguments.rounds or rounds):
                columns = [*map(list, zip(*pairs, strict=True)), [slow / quick for slow, quick in pairs]]
                print(f"| {title} | {' | '.join(str(Spread.of(column)) for column in columns)} |", flush=True)


if __name__ == "__main__":
    main()
