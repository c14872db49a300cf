"""Ways to run a workload. Every measurement starts a fresh process."""

import json
import os
import subprocess
import sys
import time
from dataclasses import asdict, dataclass, replace
from typing import Any, Protocol

from bench.workloads import Workload
from tests.support.command import Hearth
from tests.support.paths import ROOT

HEARTH = "Hearth"

# Any of prompt_tps, decode_tps, first_token_s and peak_rss.
Figures = dict[str, float]


class Engine(Protocol):
    """Engines of one name are one program under different settings. The report takes the best for each figure."""

    @property
    def name(self) -> str: ...
    @property
    def setting(self) -> str: ...
    def measure(self, workload: Workload) -> Figures: ...


def output_of(command: list[str], stdin: str = "") -> Any:
    # numpy's own threads would compete with the peer's.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "PYTHONPATH": str(ROOT)}
    environment["ORT_DISABLE_TELEMETRY"] = "1"
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, errors="replace", env=environment)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} exited with {done.returncode}:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout)


@dataclass(frozen=True)
class HearthEngine:
    hearth: Hearth
    name: str = HEARTH
    setting: str = ""

    def measure(self, workload: Workload) -> Figures:
        size, common = workload.size, ["--threads", workload.threads, "--json"]
        counts = ["--prompt-tokens", size.prompt_tokens, "--new-tokens", size.new_tokens, "--repeat", size.repeat]
        speed = self.hearth("bench", workload.path, *counts, *common).json
        # Second, so that the files are warm. The time includes the process's end, which the peers' leaves out.
        start = time.perf_counter()
        self.hearth("run", workload.path, workload.opening_text, "--raw", "--max-tokens", 1, *common)
        seconds = time.perf_counter() - start
        return {key: speed[key] for key in ("prompt_tps", "decode_tps", "peak_rss")} | {"first_token_s": seconds}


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

    def measure(self, workload: Workload) -> Figures:
        settings = {"threads": workload.threads, "flash_attention": self.flash_attention, "repack": self.repack}
        figures: Figures = {}
        for task in ({"size": asdict(workload.size)}, {"tokens": workload.opening_tokens}):
            job = {"path": str(workload.path), "settings": settings, **task}
            figures |= output_of([sys.executable, "-m", "bench.llama_cpp_run"], json.dumps(job))
        return figures


@dataclass(frozen=True)
class LlamaBench(Peer):
    """A ready-built llama-bench of llama.cpp or of a fork. It measures neither start-up nor memory."""

    command: list[str]

    def measure(self, workload: Workload) -> Figures:
        size = workload.size
        options = {"-m": workload.path, "-t": workload.threads, "-fa": int(self.flash_attention), "-o": "json"}
        options |= {"-p": size.prompt_tokens, "-n": size.new_tokens, "-r": size.repeat}
        rows = output_of(self.command + [str(word) for option in options.items() for word in option])
        return {"prompt_tps" if row["n_prompt"] else "decode_tps": row["avg_ts"] for row in rows}


@dataclass(frozen=True)
class GenAI:
    shared_cache: bool
    name: str = "ONNX Runtime GenAI"

    @property
    def setting(self) -> str:
        return f"{'shared' if self.shared_cache else 'growing'} cache"

    def measure(self, workload: Workload) -> Figures:
        job = {"path": str(workload.path), "size": asdict(workload.size), "tokens": workload.opening_tokens}
        job |= {"settings": {"threads": workload.threads, "shared_cache": self.shared_cache}}
        return dict(output_of([sys.executable, "-m", "bench.genai_run"], json.dumps(job)))
