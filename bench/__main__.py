"""Runs Hearth and its peers in turn on the same files, and prints medians and ratios with their range."""

import argparse
import json
import os
import platform
import re
import shlex
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from bench.engines import Engine, GenAI, HearthEngine, LlamaBench, LlamaCpp, OtherForm
from bench.report import Sample, compare, markdown
from bench.workloads import MAKERS, Workload, prepare
from tests.makers.cache import FOLDER
from tests.support.command import Hearth
from tests.support.paths import BUILD


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def known_model(text: str) -> str:
    if text not in MAKERS and not Path(text).is_file() and not Path(text, "genai_config.json").is_file():
        raise argparse.ArgumentTypeError(f"{text} is no file or GenAI folder, and none of {', '.join(MAKERS)}")
    return text


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument(
        "--models",
        nargs="+",
        type=known_model,
        default=["smollm2-q4_0", "smollm2-q8_0", "phi3-q4_0"],
        metavar="MODEL",
        help=f"GGUF files, GenAI folders, or any of {', '.join(MAKERS)} (default: the quantised GGUF ones)",
    )
    parser.add_argument("--threads", type=positive, default=min(2, os.cpu_count() or 1), help="default: %(default)s")
    parser.add_argument("--rounds", type=positive, default=3, help="default: %(default)s")
    parser.add_argument(
        "--llama-bench",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "COMMAND"),
        help="one more peer: the path of its llama-bench, quoted together with any options of its own; repeatable",
    )
    parser.add_argument("--no-repack", action="store_true", help="one more peer: llama.cpp without weight repacking")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the table and every sample here")
    return parser.parse_args()


def choose_engines(hearth: Hearth, workload: Workload, arguments: argparse.Namespace) -> list[Engine]:
    engines: list[Engine] = [HearthEngine(hearth)]
    if workload.name == "phi3-mlx-4bit":
        return [*engines, OtherForm(hearth, prepare(hearth, "phi3-q4_0", workload.threads))]
    if workload.path.is_dir():
        return [*engines, GenAI(shared_cache=True), GenAI(shared_cache=False)]
    for flash_attention in (True, False):
        engines.append(LlamaCpp("llama.cpp", flash_attention, repack=True))
        if arguments.no_repack:
            engines.append(LlamaCpp("llama.cpp without repacking", flash_attention, repack=False))
        engines += [LlamaBench(name, flash_attention, shlex.split(command)) for name, command in arguments.llama_bench]
    return engines


def run_rounds(workload: Workload, engines: list[Engine], rounds: int) -> list[Sample]:
    samples = []
    for number in range(rounds):
        # Each round starts with another engine, so that a drift in the machine's speed favours none.
        first = number % len(engines)
        for engine in engines[first:] + engines[:first]:
            figures = engine.measure(workload)
            if "peak_rss" in figures:
                figures["memory_ratio"] = figures["peak_rss"] / workload.needed_bytes
            samples.append(Sample(workload.name, engine.name, engine.setting, figures))
            shown = " ".join(f"{key}={value:.4g}" for key, value in figures.items())
            print(f"{workload.name} {number + 1}/{rounds} {engine.name} {engine.setting}: {shown}", file=sys.stderr)
    return samples


def processor() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return str(names[0]) if names else platform.machine()


def others_seconds() -> float:
    """The processor time of everything but this benchmark, from an arbitrary start."""
    user, nice, system, _idle, _iowait, irq, softirq, steal = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + irq + softirq + steal) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def main() -> None:
    arguments = parse_arguments()
    start, others_at_start = time.monotonic(), others_seconds()
    FOLDER.mkdir(parents=True, exist_ok=True)
    samples = []
    for model in arguments.models:
        # Beside the models, because /tmp may be memory rather than a disk.
        with tempfile.TemporaryDirectory(dir=FOLDER) as cache:
            hearth = Hearth(BUILD / "hearth", Path(cache))
            workload = prepare(hearth, model, arguments.threads)
            samples += run_rounds(workload, choose_engines(hearth, workload, arguments), arguments.rounds)

    # llama.cpp slows far more than Hearth when its cores are shared, so a busy machine flatters Hearth.
    others = max(0, others_seconds() - others_at_start) / (time.monotonic() - start)
    rows = list(compare(samples))
    print(f"{processor()}, {arguments.threads} threads; other work kept {others:.2f} cores busy.")
    print(f"Median (lowest–highest) of {arguments.rounds} rounds.\n")
    print(markdown(rows))
    if arguments.json:
        report = {"processor": processor(), "threads": arguments.threads, "other_busy_cores": others}
        report |= {"rows": rows, "samples": samples}
        arguments.json.write_text(json.dumps(report, indent=2, default=asdict) + "\n")


if __name__ == "__main__":
    main()
