"""--profile and --trace."""

import json
import re
from collections import Counter

import pytest

from tests.makers.small import random_model, save_gguf, small_config
from tests.support.refusal import refusal

LAYERS, WIDTH, KV_WIDTH, INNER, VOCABULARY = 2, 128, 64, 192, 384
LAYER_WEIGHTS = WIDTH * (2 * WIDTH + 2 * KV_WIDTH + 3 * INNER)
JOBS = {
    "run": ("hello", "--raw", "--max-tokens", 3),
    "classify": ("some words", "--label", "yes", "--label", "no", "--chat-template", "template"),
    "embed": ("some words",),
    "score": ("--tokens", "1,2,3,4", "--logits", "logits.npy"),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    checkpoint = random_model(small_config("llama", num_key_value_heads=2))
    return save_gguf(checkpoint, tmp_path_factory.mktemp("profile") / "model.gguf", "Q8_0")


def table(stderr):
    """By phase and name: ms, share, calls, us/call, GB/s and GMAC/s."""
    phases = {}
    for header, *lines in map(str.splitlines, stderr.strip("\n").split("\n\n")):
        rows = [line.split(maxsplit=6) for line in lines]
        phases[header.split()[-1]] = {row[6]: row[:6] for row in rows}
    return phases


def events_of(path):
    return json.loads(path.read_text())["traceEvents"]


def total(events, phase, name, key):
    return sum(event["args"][key] for event in events if event["cat"] == phase and event["name"].startswith(name))


def test_the_work_follows_from_the_models_sizes(hearth, model, tmp_path):
    prompt = len(hearth("tokenize", model, "hello", "--json").json["tokens"])
    how = "--raw", "--max-tokens", 2, "--ignore-eos", "--no-speculate", "--trace", tmp_path / "trace.json"
    hearth("run", model, "hello", *how)
    events = events_of(tmp_path / "trace.json")
    weights = LAYERS * LAYER_WEIGHTS + VOCABULARY * WIDTH
    assert total(events, "decode", "linear", "multiply_adds") == weights
    assert weights * 34 / 32 < total(events, "decode", "linear", "bytes") < weights * 34 / 32 * 1.05
    assert total(events, "prompt", "attention", "multiply_adds") == LAYERS * WIDTH * prompt * (prompt + 1)
    assert total(events, "decode", "attention", "multiply_adds") == LAYERS * 2 * WIDTH * (prompt + 1)
    cache = LAYERS * (prompt + 1) * 2 * KV_WIDTH * 2
    assert cache < total(events, "decode", "attention", "bytes") < cache + LAYERS * 2200


def test_a_chunk_whose_logits_nobody_wants_does_not_count_the_output_layer(hearth, model):
    result = hearth("run", model, "a" * 20, "--raw", "--max-tokens", 1, "--prefill-chunk", 4, "--profile")
    rows = [rows.get(f"linear Q8_0 {VOCABULARY}x{WIDTH}") for rows in table(result.stderr).values()]
    assert [row[2] for row in rows if row] == ["1"]


def test_the_table_sums_the_trace(hearth, model, tmp_path):
    counts = "--prompt-tokens", 9, "--new-tokens", 4, "--repeat", 1
    phases = table(hearth("bench", model, *counts, "--trace", tmp_path / "trace.json").stderr)
    events = events_of(tmp_path / "trace.json")
    assert list(phases) == ["prompt", "decode"]
    assert {"linear Q8_0 128x128 + 64x128 + 64x128", "linear Q8_0 192x128 * 192x128"} < set(phases["decode"])
    for phase, rows in phases.items():
        calls = Counter(event["name"] for event in events if event["cat"] == phase)
        assert {name: int(row[2]) for name, row in rows.items()} == calls | Counter(all=calls.total())
        microseconds = sum(event["dur"] for event in events if event["cat"] == phase)
        rates = [total(events, phase, "", key) / microseconds / 1000 for key in ("bytes", "multiply_adds")]
        assert float(rows["all"][0]) == pytest.approx(microseconds / 1000, abs=0.006)
        assert list(map(float, rows["all"][4:])) == pytest.approx(rates, abs=0.06)
    for event, following in zip(events, events[1:], strict=False):
        assert (event["ph"], event["pid"], event["tid"]) == ("X", 1, 1)
        assert 0 <= event["ts"] <= event["ts"] + event["dur"] <= following["ts"] + 1e-4


@pytest.mark.parametrize("command", JOBS)
def test_profiling_changes_no_result(hearth, model, tmp_path, command):
    (tmp_path / "template").write_text("{% for message in messages %}{{ message.content }}{% endfor %}")

    def results(*flags):
        result = hearth(command, model, *JOBS[command], *flags, cwd=tmp_path)
        return result.stdout_bytes, [path.read_bytes() for path in tmp_path.glob("*.npy")], result.stderr

    plain, profiled = results(), results("--profile")
    assert profiled[:2] == plain[:2]
    assert "GMAC/s" not in plain[2]
    assert re.search(r"\d  linear Q8_0 ", profiled[2])


def test_a_trace_overwrites_no_input(hearth, model, tmp_path):
    text = tmp_path / "text"
    text.write_text("some words")
    assert "overwrite the input" in refusal(hearth, "bench", model, "--trace", model, expect=2)
    assert "the file of --file" in refusal(hearth, "score", model, "--file", text, "--trace", text, expect=2)
    assert "no folder" in refusal(hearth, "bench", model, "--trace", tmp_path / "absent/trace", expect=2)
    assert text.read_text() == "some words"
