"""Ways to run a workload. Every measurement starts a fresh process."""

import json
import os
import subprocess
import sys
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Protocol

from bench.workloads import Workload
from tests.support.command import Hearth
from tests.support.paths import ROOT

HEARTH = "Hearth"
PROMPT, DECODE, START, MEMORY = "prompt_tps", "decode_tps", "first_token_s", "memory_ratio"
LOWER_IS_BETTER = {START, MEMORY}

# Any of PROMPT, DECODE, START and peak_rss. A workload with no tokens for a part leaves that out.
Figures = dict[str, float]


class Engine(Protocol):
    """Engines of one name are one program under different settings. The report takes the best for each figure."""

    @property
    def name(self) -> str: ...
    @property
    def setting(self) -> str: ...
    def measure(self, workload: Workload) -> Figures: ...


def run_module(module: str, workload: Workload, **more: object) -> Figures:
    job = {"path": str(workload.path), "size": asdict(workload.size), "tokens": workload.opening_tokens, **more}
    # numpy's own threads would compete with the peer's.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "PYTHONPATH": str(ROOT)}
    environment["ORT_DISABLE_TELEMETRY"] = "1"
    command = [sys.executable, "-m", module]
    done = subprocess.run(command, input=json.dumps(job).encode(), capture_output=True, env=environment)
    if done.returncode != 0:
        raise RuntimeError(f"{module} exited with {done.returncode}:\n{done.stderr[-2000:].decode(errors='replace')}")
    return dict(json.loads(done.stdout))


@dataclass(frozen=True)
class HearthEngine:
    hearth: Hearth
    name: str = HEARTH
    setting: str = ""

    def speed(self, workload: Workload) -> Figures:
        flags = [f"--{name.replace('_', '-')}={count}" for name, count in asdict(workload.size).items()]
        result = self.hearth("bench", workload.path, *flags, "--threads", workload.threads, "--json").json
        return {key: result[key] for key in (PROMPT, DECODE, "peak_rss") if result[key] is not None}

    def start_seconds(self, workload: Workload) -> float:
        """It includes the process's end, which the peers' leaves out."""
        flags = "--raw", "--max-tokens", 1, "--threads", workload.threads, "--json"
        start = time.perf_counter()
        self.hearth("run", workload.path, workload.opening_text, *flags)
        return time.perf_counter() - start

    def measure(self, workload: Workload) -> Figures:
        return self.speed(workload) | {START: self.start_seconds(workload)}


@dataclass(frozen=True)
class OtherForm:
    """Hearth on another form of the model, for a form that no peer runs at speed on a CPU."""

    hearth: Hearth
    other: Workload
    setting: str = ""

    @property
    def name(self) -> str:
        return f"Hearth on {self.other.name}"

    def measure(self, workload: Workload) -> Figures:
        return HearthEngine(self.hearth).measure(replace(self.other, size=workload.size))


@dataclass(frozen=True)
class Peer:
    name: str
    flash_attention: bool

    @property
    def setting(self) -> str:
        return f"flash attention {'on' if self.flash_attention else 'off'}"


@dataclass(frozen=True)
class LlamaCpp(Peer):
    """Without `repack` llama.cpp starts sooner and in less memory, and then runs slower."""

    repack: bool
    scratch: Path

    def measure(self, workload: Workload) -> Figures:
        settings = {"threads": workload.threads, "flash_attention": self.flash_attention, "repack": self.repack}
        saved_cache = self.scratch / f"{workload.name} {self.name} {self.setting}"
        return run_module("bench.llama_cpp_run", workload, settings=settings, saved_cache=str(saved_cache))


@dataclass(frozen=True)
class GenAI:
    shared_cache: bool
    name: str = "ONNX Runtime GenAI"

    @property
    def setting(self) -> str:
        return f"{'shared' if self.shared_cache else 'growing'} cache"

    def measure(self, workload: Workload) -> Figures:
        settings = {"threads": workload.threads, "shared_cache": self.shared_cache}
        return run_module("bench.genai_run", workload, settings=settings)
