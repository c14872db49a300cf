"""The most tokens a second that this machine allows: its limits, over what a token asks of them."""

import functools
import json
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from bench.engines import DECODE, PROMPT
from bench.workloads import Size, Workload
from tests.support.command import Hearth
from tests.support.paths import BUILD

# By the name of a limit: "memory" in bytes, and "int4", "int8" and "float" in multiply-adds.
Amounts = dict[str, float]


@dataclass(frozen=True)
class Limit:
    rate: float  # a second
    method: str


@functools.cache
def build_program() -> None:
    subprocess.run(["cmake", "--build", BUILD, "--target", "machine_limits"], check=True, stdout=subprocess.DEVNULL)


def measure_limits(threads: int) -> dict[str, Limit]:
    build_program()
    output = subprocess.check_output([BUILD / "machine_limits", str(threads)])
    return {name: Limit(**limit) for name, limit in json.loads(output).items()}


def limit_for(bits_per_weight: float) -> str:
    """The bits include the scales: up to 5.2 for the 4-bit encodings, and from 5.5 for the wider ones."""
    return "int4" if bits_per_weight < 5.45 else "int8" if bits_per_weight < 12 else "float"


def demands_of(events: list[dict[str, Any]], traced: int, kv_bytes_per_token: int, size: Size) -> dict[str, Amounts]:
    """What one token of each part asks, on average. The trace is of a prompt of `traced` tokens and one decode step."""
    products = {
        phase: [event["args"] for event in events if event["cat"] == phase and event["name"].startswith("linear")]
        for phase in ("prompt", "decode")
    }
    prompt: Amounts = defaultdict(float)
    for many, one in zip(products["prompt"], products["decode"], strict=True):
        # What follows the last attention runs for the prompt's last token alone.
        tokens = size.prompt_tokens if many["multiply_adds"] > one["multiply_adds"] else 1
        prompt[limit_for(8 * one["bytes"] / one["multiply_adds"])] += one["multiply_adds"] * tokens / size.prompt_tokens
    attention = [event["args"] for event in events if event["cat"] == "prompt" and event["name"] == "attention"]
    per_key = sum(call["multiply_adds"] for call in attention) / (traced * (traced + 1) / 2)
    prompt["float"] += per_key * (size.depth + (size.prompt_tokens + 1) / 2)
    cache_bytes = kv_bytes_per_token * (size.depth + (size.new_tokens + 1) / 2)
    return {PROMPT: dict(prompt), DECODE: {"memory": sum(one["bytes"] for one in products["decode"]) + cache_bytes}}


def find_demands(hearth: Hearth, workload: Workload) -> dict[str, Amounts]:
    """Empty for a model with other heavy operators than products and paged attention, such as a mixture's."""
    trace = hearth.cache / "trace.json"
    flags = "--raw", "--max-tokens", 2, "--ignore-eos", "--no-speculate", "--threads", workload.threads
    hearth("run", workload.path, workload.opening_text, *flags, "--trace", trace)
    events = json.loads(trace.read_bytes())["traceEvents"]
    if {event["name"].split()[0] for event in events if event["args"]["multiply_adds"]} != {"linear", "attention"}:
        return {}
    return demands_of(events, len(workload.opening_tokens), workload.kv_bytes_per_token, workload.size)


def most_tokens_per_second(demand: Amounts, limits: dict[str, Limit]) -> float:
    return 1 / sum(amount / limits[name].rate for name, amount in demand.items())
