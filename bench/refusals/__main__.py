"""How soon each limit refuses, with memory capped at 1 GiB: `python -m bench.refusals`."""

import argparse
import sys
import tempfile
from pathlib import Path

from bench.refusals import SECTIONS
from bench.refusals.case import Case, Untried
from bench.report import table
from bench.trial import GIB, MIB, Outcome, Trial
from tests.support.command import Hearth
from tests.support.paths import BUILD


def attempt(case: Case) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        return case.run(Trial(Hearth(BUILD / "hearth", Path(folder) / "cache"), Path(folder)))


def verdict(case: Case, outcome: Outcome) -> str:
    if not case.is_met_by(outcome):
        return f"WRONG: {outcome.status}, {outcome.message[-300:]!r}"
    if outcome.peak_bytes > GIB:
        return "LARGE"
    return "ok" if outcome.seconds < 1 else f"slow: {case.excuse}" if case.excuse else "SLOW"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.refusals", description=__doc__)
    parser.add_argument("words", nargs="*", help="only the cases whose section, row or name holds one of these")
    words = parser.parse_args().words or [""]
    tried, untried = [], []
    for section, rows in SECTIONS.items():
        for row, cases in rows.items():
            for case in (case for case in cases if any(word in f"{section} {row} {case.name}" for word in words)):
                if isinstance(case, Untried):
                    untried.append((section, case.name, case.reason))
                    continue
                outcome = attempt(case)
                cost = f"{outcome.seconds:.2f}", f"{outcome.wall_seconds:.2f}", f"{outcome.peak_bytes / MIB:.0f}"
                tried.append((section, case.name, *cost, verdict(case, outcome)))
    print(table(["Of", "Input", "Processor, s", "Wall, s", "Peak, MiB", "Verdict"], tried), end="\n\n")
    print(table(["Of", "Not tried", "Why"], untried), end="\n\n")
    passed = sum(cells[-1] == "ok" for cells in tried)
    print(f"{passed} of {len(tried)} are refused rightly, within a second and 1 GiB")
    sys.exit(any(not cells[-1].startswith(("ok", "slow:")) for cells in tried))


if __name__ == "__main__":
    main()
