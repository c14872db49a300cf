"""What ten times the usual input costs: `python -m bench.growth`.

The time of the same job at size 1 is subtracted, and the memory of a process that does nothing. Of several rounds the
least cost counts.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.growth_jobs import JOBS, Job
from bench.report import Cells, table
from bench.trial import MIB, Outcome, Trial
from bench.workloads import positive
from tests.support.command import Hearth
from tests.support.paths import BUILD

MOST_GROWTH = 12
# Costs below these are lost in the noise of starting a process.
LEAST_SECONDS, LEAST_BYTES = 0.005, MIB


def run_sizes(job: Job, rounds: int) -> list[tuple[Outcome, ...]]:
    """The rounds' outcomes of doing nothing, and of each size."""
    with tempfile.TemporaryDirectory() as root:
        hearth, sizes = Hearth(BUILD / "hearth", Path(root) / "cache"), (1, job.usual, 10 * job.usual)
        trials = [Trial(hearth, Path(root) / str(size)) for size in sizes]
        runs = [job.prepare(trial, size) for trial, size in zip(trials, sizes, strict=True)]
        trials, runs = [trials[0], *trials], [["--version"], *runs]
        outcomes = [[trial.run(*run) for trial, run in zip(trials, runs, strict=True)] for _ in range(rounds)]
    return list(zip(*outcomes, strict=True))


def growth(costs: Sequence[float], least: float) -> float:
    start, usual, large = costs
    return max(large - start, least) / max(usual - start, least)


def measure(job: Job, rounds: int) -> Cells:
    idle, *sizes = run_sizes(job, rounds)
    if failure := next((outcome for size in sizes for outcome in size if outcome.status), None):
        return job.name, f"{job.usual:,}", *[""] * 6, f"FAILED: {failure.status}, {failure.message[-300:]!r}"
    seconds = [min(outcome.seconds for outcome in size) for size in sizes]
    wall_seconds = [min(outcome.wall_seconds for outcome in size) for size in sizes]
    peaks = [min(outcome.peak_bytes for outcome in size) for size in (idle, *sizes[1:])]
    ratios = growth(seconds, LEAST_SECONDS), growth(wall_seconds, LEAST_SECONDS), growth(peaks, LEAST_BYTES)
    return (
        job.name,
        f"{job.usual:,}",
        ", ".join(f"{1e3 * cost:.0f}" for cost in seconds),
        ", ".join(f"{peak / MIB:.0f}" for peak in peaks),
        f"{seconds[2] / seconds[1]:.1f}",
        *(f"{ratio:.1f}" for ratio in ratios),
        "ok" if max(ratios[0], ratios[2]) <= MOST_GROWTH else f"steep: {job.excuse}" if job.excuse else "STEEP",
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.growth", description=__doc__)
    parser.add_argument("words", nargs="*", help="only the jobs whose name holds one of these")
    parser.add_argument("--rounds", type=positive, default=3)
    arguments = parser.parse_args()
    jobs = [job for job in JOBS if any(word in job.name for word in arguments.words or [""])]
    rows = [measure(job, arguments.rounds) for job in jobs]
    costs = "Processor at 1, usual, ten times, ms", "Peak at rest, usual, ten times, MiB"
    ratios = "Processor × with the start", "Processor ×", "Wall ×", "Memory ×"
    print(table(["Job", "Usual size", *costs, *ratios, "Verdict"], rows), end="\n\n")
    passed = sum(cells[-1] == "ok" for cells in rows)
    print(f"{passed} of {len(rows)} grow at most {MOST_GROWTH} times")
    sys.exit(any(not str(cells[-1]).startswith(("ok", "steep:")) for cells in rows))


if __name__ == "__main__":
    main()
