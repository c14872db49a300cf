"""Turns the rounds' figures into medians and ratios, each with its range. Every ratio is taken within a round."""

import statistics
from collections import defaultdict
from dataclasses import dataclass

from bench.engines import HEARTH, LOWER_IS_BETTER
from bench.results import Result
from bench.roofline import most_tokens_per_second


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
class Standing:
    """Of one engine in one figure."""

    engine: str
    setting: str
    rounds: int
    value: Spread
    ratio: Spread  # Hearth's figure over this one
    percent_of_limit: Spread | None


def standings(result: Result, figure: str) -> list[Standing]:
    """Hearth, then each peer at its best setting, the best peer first. One that was dropped comes after those kept."""
    series: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    for number, one in enumerate(result.rounds):
        for sample in one.samples:
            if figure in sample.figures:
                series[sample.engine, sample.setting][number] = sample.figures[figure]
    ours, demand = series.get((HEARTH, ""), {}), result.demands.get(figure)

    def standing(engine: str, setting: str, values: dict[int, float]) -> Standing:
        ratio = Spread.of([ours[number] / value for number, value in values.items()])
        share = None
        if demand:
            limits = [most_tokens_per_second(demand, result.rounds[number].limits) for number in values]
            share = Spread.of([100 * value / limit for value, limit in zip(values.values(), limits, strict=True)])
        return Standing(engine, setting, len(values), Spread.of(list(values.values())), ratio, share)

    def rank(one: Standing) -> tuple[bool, int, float]:
        return one.engine != HEARTH, -one.rounds, one.ratio.median * (-1 if figure in LOWER_IS_BETTER else 1)

    best: dict[str, Standing] = {}
    for entry in sorted((standing(*key, values) for key, values in series.items()), key=rank):
        best.setdefault(entry.engine, entry)
    return list(best.values())
