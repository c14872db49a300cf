"""Runs Hearth and its peers in turn on the same files, and compares it with the best peer and the machine's limits."""

import argparse
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path

from bench.engines import Engine, GenAI, HearthEngine, LlamaCpp, OtherForm
from bench.llama_bench import llama_bench_peers
from bench.report import markdown
from bench.results import Result, Results
from bench.roofline import find_demands
from bench.rounds import Entries, all_entries, contenders, run_round
from bench.workloads import DEEP, NAMES, Workload, fresh_hearth, known_model, positive, prepare
from tests.support.command import Hearth

DEFAULT_MODELS = ["phi3-q4_0", "phi3-q4_k_m", "phi3-onnx-int4", "smollm2-q4_0", "smollm2-q8_0", "smollm2-f16", *DEEP]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument(
        "--models",
        nargs="+",
        type=known_model,
        default=DEFAULT_MODELS,
        metavar="MODEL",
        help=f"GGUF files, GenAI folders, or any of {', '.join(NAMES)} (default: all of those but the MLX one)",
    )
    parser.add_argument("--threads", type=positive, default=min(2, os.cpu_count() or 1), help="default: %(default)s")
    parser.add_argument("--rounds", type=positive, default=5, help="default: %(default)s")
    parser.add_argument(
        "--llama-bench",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "COMMAND"),
        help="one more peer: the path of its llama-bench, quoted together with any options of its own; repeatable",
    )
    parser.add_argument("--no-repack", action="store_true", help="one more peer: llama.cpp without weight repacking")
    parser.add_argument("--keep-all", action="store_true", help="run every peer and setting in every round")
    parser.add_argument("--json", type=Path, metavar="FILE", help="keep every sample here, for python -m bench.report")
    arguments = parser.parse_args()
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"--json: there is no folder {arguments.json.parent}")
    arguments.peers = [peer for name, command in arguments.llama_bench for peer in llama_bench_peers(name, command)]
    return arguments


def choose_engines(hearth: Hearth, workload: Workload, arguments: argparse.Namespace) -> list[Engine]:
    engines: list[Engine] = [HearthEngine(hearth)]
    if workload.name == "phi3-mlx-4bit":
        return [*engines, OtherForm(hearth, prepare(hearth, "phi3-q4_0", workload.threads))]
    if workload.path.is_dir():
        return [*engines, GenAI(shared_cache=True), GenAI(shared_cache=False)]
    for flash_attention in (True, False):
        engines.append(LlamaCpp("llama.cpp", flash_attention, True, hearth.cache))
        if arguments.no_repack:
            engines.append(LlamaCpp("llama.cpp without repacking", flash_attention, False, hearth.cache))
    return engines + list(arguments.peers)


def run_workloads(arguments: argparse.Namespace) -> Iterator[tuple[str, Result]]:
    """Gives a workload's result after each of its rounds."""
    # Filling a deep cache is slow, so the first depth of a model chooses the contenders for the others.
    chosen: dict[tuple[Path, bool], Entries] = {}
    for model in arguments.models:
        with fresh_hearth() as hearth:
            workload = prepare(hearth, model, arguments.threads)
            engines, contest = choose_engines(hearth, workload, arguments), (workload.path, workload.size.depth > 0)
            result = Result(workload.size, find_demands(hearth, workload), [])
            for number in range(arguments.rounds):
                result.rounds.append(run_round(workload, engines, chosen.get(contest) or all_entries(engines), number))
                if not arguments.keep_all:
                    chosen.setdefault(contest, contenders(result.rounds[0].samples))
                yield workload.name, result


def processor() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return str(names[0]) if names else platform.machine()


def main() -> None:
    arguments = parse_arguments()
    results = Results(processor(), arguments.threads)
    for name, result in run_workloads(arguments):
        results.workloads[name] = result
        if arguments.json:
            results.save(arguments.json)
    print(markdown(results))


if __name__ == "__main__":
    main()
