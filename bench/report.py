"""Turns the rounds' figures into medians and ratios, each with its range."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from bench.engines import HEARTH

TITLES = {
    "prompt_tps": "Prompt, tokens/s",
    "decode_tps": "Decode, tokens/s",
    "first_token_s": "Start to first token, s",
    "memory_ratio": "Peak memory / (file + KV)",
}
LOWER_IS_BETTER = {"first_token_s", "memory_ratio"}


@dataclass(frozen=True)
class Sample:
    model: str
    engine: str
    setting: str
    figures: dict[str, float]


@dataclass(frozen=True)
class Spread:
    median: float
    lowest: float
    highest: float

    @classmethod
    def of(cls, values: list[float]) -> "Spread":
        return cls(statistics.median(values), min(values), max(values))

    def __str__(self) -> str:
        places = 0 if self.median >= 100 else 1 if self.median >= 10 else 2 if self.median >= 0.1 else 3
        return f"{self.median:.{places}f} ({self.lowest:.{places}f}–{self.highest:.{places}f})"


@dataclass(frozen=True)
class Row:
    model: str
    figure: str
    hearth: Spread
    peer: str
    peer_setting: str
    peer_value: Spread
    ratio: Spread  # Hearth over the peer, within each round


def compare(samples: list[Sample]) -> Iterator[Row]:
    """`samples` are in the order of their rounds. Each peer gets the setting with the best median, figure by figure."""
    for model in dict.fromkeys(sample.model for sample in samples):
        for figure in TITLES:
            rounds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
            for sample in samples:
                if sample.model == model and figure in sample.figures:
                    rounds[sample.engine][sample.setting].append(sample.figures[figure])
            ours = rounds.pop(HEARTH, {}).get("", [])
            for peer, settings in rounds.items():
                best = min if figure in LOWER_IS_BETTER else max
                _, setting = best((statistics.median(values), setting) for setting, values in settings.items())
                theirs = settings[setting]
                ratios = [our / their for our, their in zip(ours, theirs, strict=True)]
                yield Row(model, figure, Spread.of(ours), peer, setting, Spread.of(theirs), Spread.of(ratios))


def markdown(rows: list[Row]) -> str:
    lines = ["| Model | Figure | Hearth | Peer, at its best | Peer's figure | Hearth / peer |", "|---" * 6 + "|"]
    for row in rows:
        cells = [
            row.model,
            TITLES[row.figure],
            row.hearth,
            ", ".join(filter(None, (row.peer, row.peer_setting))),
            row.peer_value,
            row.ratio,
        ]
        lines.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join(lines)
