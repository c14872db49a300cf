"""What a run of the benchmark measured, and its form as a JSON file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from bench.engines import Figures
from bench.roofline import Amounts, Limit
from bench.workloads import Size


@dataclass(frozen=True)
class Sample:
    engine: str
    setting: str
    figures: Figures


@dataclass(frozen=True)
class Round:
    limits: dict[str, Limit]
    samples: list[Sample]
    other_busy_cores: float  # llama.cpp slows far more than Hearth when its cores are shared, which flatters Hearth


@dataclass(frozen=True)
class Result:
    size: Size
    demands: dict[str, Amounts]  # by figure, for one token
    rounds: list[Round]


@dataclass(frozen=True)
class Results:
    processor: str
    threads: int
    workloads: dict[str, Result] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        unfinished = path.with_name(f"{path.name}.unfinished")
        unfinished.write_text(json.dumps(asdict(self), indent=1) + "\n")
        unfinished.replace(path)


def read_round(data: dict[str, Any]) -> Round:
    limits = {name: Limit(**limit) for name, limit in data["limits"].items()}
    return Round(limits, [Sample(**sample) for sample in data["samples"]], data["other_busy_cores"])


def load(paths: list[Path]) -> Results:
    """Of a workload that several files have, the last one's counts."""
    files = [json.loads(path.read_bytes()) for path in paths]
    results = Results(files[0]["processor"], files[0]["threads"])
    for path, data in zip(paths, files, strict=True):
        if (data["processor"], data["threads"]) != (results.processor, results.threads):
            raise SystemExit(f"{path} is from another processor or thread count than {paths[0]}")
        for name, result in data["workloads"].items():
            rounds = [read_round(one) for one in result["rounds"]]
            results.workloads[name] = Result(Size(**result["size"]), result["demands"], rounds)
    return results
