"""What each binding adds to the time of decoding: `python -m bench.bindings`.

Each is a program that takes MODEL TOKENS THREADS PACK_CACHE, and streams an answer for each line on stdin. decode.c is
the base. Where weights happen to lie in memory changes the speed, so all map one pack.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench.compare import Spread
from tests.makers.smollm2 import smollm2_gguf
from tests.support.paths import BUILD, ROOT

# So that no pair of processes decides the median.
RUNS_PER_PROCESS = 5
# The other side's threads are busy for a moment after its answer.
SETTLING_SECONDS = 0.05

Command = list[str | Path]


def build_c(folder: Path) -> Command:
    flags = ["-O2", f"-I{ROOT / 'include'}", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lhearth"]
    subprocess.run(["cc", ROOT / "bench" / "decode.c", "-o", folder / "decode", *flags], check=True)
    return [folder / "decode"]


def build_csharp(folder: Path) -> Command:
    dotnet = ROOT / "scripts" / "dotnet"
    build: Command = [dotnet, "build", ROOT / "bindings" / "csharp" / "bench", "-c", "Release", "-o", folder / "csharp"]
    subprocess.run(build, check=True, stdout=sys.stderr, env=os.environ | {"HEARTH_BUILD": str(BUILD)})
    return [dotnet, folder / "csharp" / "Bench.dll"]


# "c" against itself shows the noise.
BINDINGS: dict[str, Callable[[Path], Command]] = {
    "c": build_c,
    "python": lambda _: [sys.executable, "-m", "bench.decode"],
    "python-genai": lambda _: [sys.executable, "-m", "bench.decode", "--genai"],
    "csharp": build_csharp,
}


@contextmanager
def decoder(command: Command) -> Iterator[Callable[[], float]]:
    """Gives a function that times one answer."""
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def seconds() -> float:
            assert process.stdin
            assert process.stdout
            time.sleep(SETTLING_SECONDS)
            print(file=process.stdin, flush=True)
            line = process.stdout.readline()
            if not line:
                raise RuntimeError(f"{command} ended with the status {process.wait()}")
            return float(line)

        seconds()  # warms it up
        yield seconds


def paired_runs(base: Command, binding: Command, count: int) -> list[tuple[float, float]]:
    pairs = []
    for first in range(0, count, RUNS_PER_PROCESS):
        with ExitStack() as stack:
            sides = [stack.enter_context(decoder(command)) for command in (base, binding)]
            for run in range(first, min(count, first + RUNS_PER_PROCESS)):
                seconds = {side: sides[side]() for side in (run % 2, 1 - run % 2)}
                pairs.append((seconds[0], seconds[1]))
    return pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="by default SmolLM2-135M as Q4_0")
    parser.add_argument("--bindings", nargs="+", choices=BINDINGS, default=list(BINDINGS))
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--runs", type=int, default=30)
    arguments = parser.parse_args()
    model = arguments.model.absolute() if arguments.model else smollm2_gguf("Q4_0")
    print("| Binding | C, ms a token | The binding | Added, median | Quartiles |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as folder:
        operands: Command = [model, str(arguments.tokens), str(arguments.threads), Path(folder, "packs")]
        base = build_c(Path(folder)) + operands
        subprocess.run(base, stdin=subprocess.DEVNULL, check=True)  # writes the pack
        for name in arguments.bindings:
            pairs = paired_runs(base, BINDINGS[name](Path(folder)) + operands, arguments.runs)
            times = (Spread.of([1000 * pair[side] / (arguments.tokens - 1) for pair in pairs]) for side in (0, 1))
            low, median, high = statistics.quantiles(bound / plain - 1 for plain, bound in pairs)
            print(f"| {name} | {' | '.join(map(str, times))} | {median:+.1%} | {low:+.1%} to {high:+.1%} |", flush=True)


if __name__ == "__main__":
    main()
