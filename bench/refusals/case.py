"""An input past a limit, and what must come of it."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.trial import Outcome, Trial


@dataclass(frozen=True)
class Case:
    name: str
    status: int
    words: str  # that name the cause
    run: Callable[[Trial], Outcome]
    is_slow: bool = False  # to make or to run, so the tests leave it out
    excuse: str = ""  # why it cannot be refused within a second

    def is_met_by(self, outcome: Outcome) -> bool:
        return outcome.status == self.status and self.words in outcome.message


@dataclass(frozen=True)
class Untried:
    name: str
    reason: str


TIME_OUT = "a time-out"
NO_REFUSAL = "nothing is refused"

Rows = dict[str, list[Case | Untried]]
