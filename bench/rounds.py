"""Runs the engines in turn, and spends no time on a peer or setting that has clearly lost."""

import os
import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from bench.engines import DECODE, HEARTH, LOWER_IS_BETTER, MEMORY, PROMPT, START, Engine
from bench.results import Round, Sample
from bench.roofline import measure_limits
from bench.workloads import Workload

# A peer this close to the best may only have had a slow round.
CLOSE = 0.8

# By engine and setting, the speeds that it is to measure. One with neither only starts.
Entries = dict[tuple[str, str], set[str]]


def all_entries(engines: list[Engine]) -> Entries:
    return {(engine.name, engine.setting): {PROMPT, DECODE} for engine in engines}


def contenders(samples: list[Sample]) -> Entries:
    """For each figure, the best setting of every peer that is close to the best. A start comes free with a speed."""
    entries: Entries = defaultdict(set, {(HEARTH, ""): {PROMPT, DECODE}})
    for figure in (PROMPT, DECODE, START):
        power = -1 if figure in LOWER_IS_BETTER else 1
        peers = [sample for sample in samples if sample.engine != HEARTH and figure in sample.figures]
        scores = sorted((sample.figures[figure] ** power, sample.engine, sample.setting) for sample in peers)
        best_settings = {name: setting for score, name, setting in scores if score >= CLOSE * scores[-1][0]}
        for name, setting in best_settings.items():
            if figure != START:
                entries[name, setting].add(figure)
            elif all(name != entered for entered, _ in entries):
                entries[name, setting] = set()
    return dict(entries)


def take_sample(engine: Engine, workload: Workload, speeds: set[str]) -> Sample:
    size = workload.size
    size = replace(size, prompt_tokens=size.prompt_tokens * (PROMPT in speeds))
    size = replace(size, new_tokens=size.new_tokens * (DECODE in speeds))
    figures = engine.measure(replace(workload, size=size))
    peak = figures.pop("peak_rss", None)
    if size.depth:
        figures.pop(START, None)
    elif peak and size.prompt_tokens:
        figures[MEMORY] = peak / workload.needed_bytes
    return Sample(engine.name, engine.setting, figures)


def others_seconds() -> float:
    """The processor time of everything but this benchmark, from an arbitrary start."""
    user, nice, system, _idle, _iowait, irq, softirq, steal = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + irq + softirq + steal) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def run_round(workload: Workload, engines: list[Engine], entries: Entries, number: int) -> Round:
    start, others_at_start = time.monotonic(), others_seconds()
    limits, samples = measure_limits(workload.threads), []
    entered = [engine for engine in engines if (engine.name, engine.setting) in entries]
    # Each round starts with another engine, so that a drift in the machine's speed favours none.
    first = number % len(entered)
    for engine in entered[first:] + entered[:first]:
        began = time.monotonic()
        samples.append(take_sample(engine, workload, entries[engine.name, engine.setting]))
        shown = " ".join(f"{key}={value:.4g}" for key, value in samples[-1].figures.items())
        who = ", ".join(filter(None, (engine.name, engine.setting)))
        print(
            f"{workload.name}, round {number + 1}, {who}: {shown} ({time.monotonic() - began:.0f} s)", file=sys.stderr
        )
    return Round(limits, samples, max(0, others_seconds() - others_at_start) / (time.monotonic() - start))
