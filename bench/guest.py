"""The first start ever, more threads than cores, and an idle model: `python -m bench.guest`."""

import argparse
import ctypes
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from bench.compare import Spread
from bench.engines import DECODE, PROMPT, START, HearthEngine, LlamaCpp
from bench.report import TITLES, Cells, table
from bench.workloads import Size, Workload, fresh_hearth, known_model, positive, prepare
from tests.support.command import Hearth
from tests.support.generator import Generator, Model
from tests.support.paths import BUILD

CROWDING, IDLE_SECONDS = 4, 2.0


def compared(title: str, pairs: list[tuple[float, float]]) -> Cells:
    columns = [*map(list, zip(*pairs, strict=True)), [first / second for first, second in pairs]]
    return title, *map(Spread.of, columns)


def seconds_to_text_and_to_exit(hearth: Hearth, workload: Workload) -> tuple[float, float]:
    """With an empty pack cache the process lives on after its answer, until the pack is on disk."""
    command = [hearth.path, "run", workload.path, workload.opening_text, "--raw", "--max-tokens=1"]
    start = time.perf_counter()
    with subprocess.Popen(
        [*map(str, command), f"--threads={workload.threads}"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        env=hearth.environment(),
    ) as process:
        assert process.stdout
        process.stdout.read(1)
        to_text = time.perf_counter() - start
        process.stdout.read()
    if process.returncode:
        raise RuntimeError(f"hearth run exited with {process.returncode}")
    return to_text, time.perf_counter() - start


def first_start(hearth: Hearth, workload: Workload, rounds: int) -> str:
    """The model's file is in the page cache for both."""
    if workload.path.is_dir():
        return "The first start is compared with llama.cpp's, which needs a GGUF."
    peer, no_speeds = LlamaCpp("llama.cpp", True, True, hearth.cache), replace(workload, size=Size(0, 0, 1))
    runs = []
    for _ in range(rounds):
        with fresh_hearth() as first_time:
            ours = seconds_to_text_and_to_exit(first_time, workload)
        runs.append((ours, peer.measure(no_speeds)[START]))
    titles = TITLES[START], "The same until Hearth has saved its pack, s"
    rows = [compared(title, [(ours[i], theirs) for ours, theirs in runs]) for i, title in enumerate(titles)]
    return table(["With an empty pack cache", "Hearth", "llama.cpp", "Ratio"], rows)


def crowded(hearth: Hearth, workload: Workload, rounds: int) -> str:
    many = replace(workload, threads=CROWDING * workload.threads)
    runs = [(HearthEngine(hearth).speed(many), HearthEngine(hearth).speed(workload)) for _ in range(rounds)]
    rows = [compared(TITLES[key], [(more[key], few[key]) for more, few in runs]) for key in (PROMPT, DECODE)]
    cores = f"On {len(os.sched_getaffinity(0))} cores"
    return table([cores, f"{many.threads} threads", f"{workload.threads} threads", "Ratio"], rows)


def idle_milliseconds(hearth: Hearth, workload: Workload) -> Iterator[float]:
    """Of this whole process, in each of the spells that follow an answer."""
    library = ctypes.CDLL(str(BUILD / "libhearth.so"))
    model = Model(library, workload.path, threads=workload.threads, pack_cache=str(hearth.cache / "packs"))
    generator = Generator(model, max_tokens=2)
    generator.append(workload.opening_tokens)
    generator.finish()
    while True:
        start = time.process_time()
        time.sleep(IDLE_SECONDS)
        yield 1000 * (time.process_time() - start)


def idle(hearth: Hearth, workload: Workload, rounds: int) -> str:
    first, *later = islice(idle_milliseconds(hearth, workload), 1 + rounds)
    rows = [("Straight after an answer", f"{first:.2f}"), ("Later", Spread.of(later))]
    return table(["A loaded, idle model", f"Processor time in {IDLE_SECONDS:.0f} s, ms"], rows)


PARTS: dict[str, Callable[[Hearth, Workload, int], str]] = {"start": first_start, "threads": crowded, "idle": idle}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=known_model, default="phi3-q4_0", help="as for python -m bench")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--threads", type=positive, default=2, help="and so many cores are used (default: %(default)s)")
    parser.add_argument("--rounds", type=positive, default=5)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.threads])
    with fresh_hearth() as hearth:
        workload = prepare(hearth, arguments.model, arguments.threads)
        for part in arguments.parts:
            print(PARTS[part](hearth, workload, arguments.rounds), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
