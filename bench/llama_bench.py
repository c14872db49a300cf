"""A peer that comes as a ready-built llama-bench: that of llama.cpp, or of a fork such as ik_llama.cpp."""

import functools
import json
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.engines import DECODE, PROMPT, START, Figures, Peer
from bench.workloads import DEEP, OPENING_TOKENS, Workload

Row = dict[str, Any]


@functools.cache
def flags_of(program: Path) -> set[str]:
    shown = subprocess.run([program, "--help"], capture_output=True, text=True, errors="replace")
    return set(re.findall(r"--[a-z-]+", shown.stdout + shown.stderr))


@functools.cache
def find_sweep(program: Path) -> Path | None:
    sweep = program.with_name("llama-sweep-bench")
    if sweep.is_file():
        return sweep
    print(f"{program} cannot time a prompt at a depth; to have that, build {sweep.name} too", file=sys.stderr)
    return None


def as_switches(options: tuple[str, ...]) -> list[str]:
    """What llama-bench spells as `-rtr 1`, the other programs spell as `-rtr`."""
    followers = (*options[1:], "")
    return [word for word, after in zip(options, followers, strict=False) if word not in ("0", "1") and after != "0"]


def rows_of(*words: object) -> Generator[Row, None, None]:
    """The flat JSON objects that a program prints among its logs, each as soon as it is whole. Closing ends it."""
    command, text, logs = [str(word) for word in words], "", ""
    with (
        tempfile.TemporaryDirectory() as folder,  # some leave a log where they run
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace", cwd=folder
        ) as process,
    ):
        assert process.stdout
        try:
            # Not by lines: the line end after an object comes only with the next.
            while character := process.stdout.read(1):
                logs += character
                text = character if character == "{" else text + character
                if character == "}" and re.match(r'\{\s*"(build_commit|n_kv_max)"', text):
                    yield json.loads(text)
            if process.wait():
                raise RuntimeError(f"{' '.join(command)} exited with {process.returncode}:\n{logs[-2000:]}")
        finally:
            process.kill()


def speed_of(row: Row) -> Figures:
    return {DECODE if row["n_gen"] else PROMPT: statistics.median(row["samples_ts"])}


@dataclass(frozen=True)
class LlamaBench(Peer):
    """It does not measure memory."""

    program: Path
    options: tuple[str, ...]

    def measure(self, workload: Workload) -> Figures:
        size = workload.size
        if not size.depth:
            return self._from_the_start(workload)
        if "--n-depth" in flags_of(self.program):
            rows = self._rows(workload, "-p", size.prompt_tokens, "-n", size.new_tokens, "-d", size.depth)
        elif sweep := find_sweep(self.program):
            return self._sweep(sweep, workload)
        else:
            rows = self._rows(workload, "-p", 0, "-n", 0, "-gp", f"{size.depth},{size.new_tokens}")
        return {figure: rate for row in rows for figure, rate in speed_of(row).items()}

    def _common(self, workload: Workload) -> list[object]:
        return ["-m", workload.path, "-t", workload.threads, "-fa", int(self.flash_attention)]

    def _rows(self, workload: Workload, *flags: object) -> Iterator[Row]:
        # Its own warm-up may run the whole prompt. The first token's prompt, or filling the depth, serves instead.
        no_warm_up = ["--no-warmup"] if "--no-warmup" in flags_of(self.program) else ["--warmup", "0"]
        how = "-r", workload.size.repeat, "-o", "json", *no_warm_up
        return rows_of(self.program, *self.options, *self._common(workload), *how, *flags)

    def _from_the_start(self, workload: Workload) -> Figures:
        """One loading serves all three figures: the first row comes when the short prompt has run."""
        size = workload.size
        rows = self._rows(workload, "-p", f"{OPENING_TOKENS},{size.prompt_tokens}", "-n", size.new_tokens)
        start = time.perf_counter()  # it starts when the first row is asked for
        repeats_ns = next(rows)["samples_ns"][1:]
        figures = {START: time.perf_counter() - start - sum(repeats_ns) / 1e9}
        return figures | {figure: rate for row in rows for figure, rate in speed_of(row).items()}

    def _sweep(self, sweep: Path, workload: Workload) -> Figures:
        """It cannot leave a part out, so it gives both."""
        size = DEEP[workload.name][1]
        counts = "-c", size.depth + size.prompt_tokens, "-ub", size.prompt_tokens, "-n", size.new_tokens
        how = "--sweep-stride", size.depth // size.prompt_tokens, "--output-format", "jsonl"
        with closing(rows_of(sweep, *as_switches(self.options), *self._common(workload), *counts, *how)) as rows:
            row = next(row for row in rows if row["n_kv"] == size.depth)
        return {PROMPT: row["speed_pp"], DECODE: row["speed_tg"]}


def llama_bench_peers(name: str, command: str) -> list[LlamaBench]:
    program, *options = shlex.split(command) or [""]
    if not (found := shutil.which(program)):
        raise SystemExit(f"--llama-bench: there is no program '{program}'")
    return [LlamaBench(name, flash, Path(found).absolute(), tuple(options)) for flash in (True, False)]
