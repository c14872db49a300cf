"""The benchmark's arithmetic, on figures whose result is known."""

import sys
from collections import Counter
from xml.etree import ElementTree

import pytest

from bench.chart import draw
from bench.compare import Spread, standings
from bench.engines import DECODE, PROMPT, START
from bench.llama_bench import as_switches, rows_of
from bench.report import markdown
from bench.results import Result, Results, Round, Sample, load
from bench.roofline import Limit, find_demands
from bench.rounds import contenders
from bench.workloads import Size, Workload
from tests.makers.small import random_model, save_gguf, small_config

LIMITS = {name: Limit(rate, "a loop") for name, rate in {"memory": 8e9, "int4": 4e9, "int8": 3e9, "float": 1e9}.items()}
DEMANDS = {PROMPT: {"int4": 2e6, "float": 5e5}, DECODE: {"memory": 1e8}}


def samples(engine, setting, **rounds):
    return [
        Sample(engine, setting, dict(zip(rounds, values, strict=True))) for values in zip(*rounds.values(), strict=True)
    ]


def result_of(*series):
    rounds = [Round(LIMITS, [own[number] for own in series if number < len(own)], 0) for number in range(3)]
    return Result(Size(512, 128, 1), DEMANDS, rounds)


RESULT = result_of(
    samples("Hearth", "", prompt_tps=[200, 600, 300], decode_tps=[40] * 3, first_token_s=[1, 1, 2]),
    samples("peer", "on", prompt_tps=[100, 150, 100], decode_tps=[10] * 3, first_token_s=[8, 8, 8]),
    samples("peer", "off", prompt_tps=[60, 500, 80], decode_tps=[10] * 3, first_token_s=[4, 2, 5]),
    samples("a <fork>", "on", prompt_tps=[50, 50, 50], decode_tps=[20] * 3, first_token_s=[9, 9, 9]),
    samples("dropped", "on", prompt_tps=[70]),
)


def test_each_figure_meets_the_best_peers_best_setting_round_by_round():
    best = [standings(RESULT, figure)[1] for figure in (PROMPT, DECODE, START)]
    assert [(peer.engine, peer.setting, peer.ratio) for peer in best] == [
        ("peer", "on", Spread(3, 2, 4)),
        ("a <fork>", "on", Spread(2, 2, 2)),
        ("peer", "off", Spread(0.4, 0.25, 0.5)),
    ]


def test_the_tables_give_shares_of_the_limits():
    """A prompt token takes at least 0.5 + 0.5 ms, and a decoded one 12.5 ms."""
    text = markdown(Results("CPU", 2, {"m": RESULT}))
    assert "| m | 3 | 300 (200–600) | peer, on | 100 (100–150) | 3.00 (2.00–4.00) | 0.8 | 30.0 (20.0–60.0) |" in text
    assert "| 2.00 (2.00–2.00) | 4.0 | 50.0 (50.0–50.0) |" in text
    assert "| dropped, on | m | Prompt, tokens/s | 1 | 70.0 (70.0–70.0) | 2.86 (2.86–2.86) |" in text


def test_the_charts_bars_are_those_shares():
    chart = ElementTree.fromstring(draw(Results("CPU", 2, {"m": RESULT})))
    widths = [float(bar.get("width")) for bar in chart if bar.get("class") in ("ours", "peer")]
    assert widths[:4] == pytest.approx([2.5 * percent for percent in (30, 10, 50, 25)], abs=0.5)
    assert "20.0, a <fork>" in chart.itertext()


def test_only_peers_near_the_best_go_on_and_only_at_their_best():
    assert contenders(
        samples("Hearth", "", prompt_tps=[900], decode_tps=[900], first_token_s=[0.1])
        + samples("quick", "on", prompt_tps=[100], decode_tps=[10], first_token_s=[2])
        + samples("quick", "off", prompt_tps=[99], decode_tps=[9], first_token_s=[1.9])
        + samples("close", "on", prompt_tps=[60], decode_tps=[8], first_token_s=[4])
        + samples("close", "off", prompt_tps=[60], decode_tps=[9], first_token_s=[4])
        + samples("starter", "on", prompt_tps=[10], decode_tps=[1], first_token_s=[1.8])
        + samples("slow", "on", prompt_tps=[70], decode_tps=[7], first_token_s=[3])
    ) == {
        ("Hearth", ""): {PROMPT, DECODE},
        ("quick", "on"): {PROMPT, DECODE},
        ("close", "off"): {DECODE},
        ("starter", "on"): set(),
    }


def test_saved_runs_merge_unless_their_machines_differ(tmp_path):
    alone = result_of(samples("Hearth", "", prompt_tps=[1, 2, 3]))
    Results("CPU", 2, {"m": alone, "n": alone}).save(tmp_path / "first")
    Results("CPU", 2, {"m": RESULT}).save(tmp_path / "second")
    Results("CPU", 4, {"m": RESULT}).save(tmp_path / "other")
    assert load([tmp_path / "first", tmp_path / "second"]) == Results("CPU", 2, {"m": RESULT, "n": alone})
    with pytest.raises(SystemExit, match="another processor or thread count"):
        load([tmp_path / "first", tmp_path / "other"])


@pytest.mark.parametrize(
    ("kind", "limit", "bits"), [("Q4_0", "int4", 4.5), ("Q8_0", "int8", 8.5), ("F16", "float", 16)]
)
def test_a_tokens_demands_follow_from_the_models_sizes(hearth, tmp_path, kind, limit, bits):
    config = small_config("llama", hidden_size=256, intermediate_size=512, num_hidden_layers=3)
    path = save_gguf(random_model(config), tmp_path / "model.gguf", kind)
    tokens = hearth("tokenize", path, "hello", "--json").json["tokens"]
    size, kv_bytes = Size(prompt_tokens=99, new_tokens=9, repeat=1, depth=1000), 3 * 2 * 256 * 2
    demands = find_demands(hearth, Workload("m", path, size, 1, "hello", tokens, 0, kv_bytes))
    projections, layer, output = 3 * 256 * 256, 4 * 256 * 256 + 3 * 256 * 512, 384 * 256
    expected = Counter(float=3 * 2 * 256 * 1050)
    expected[limit] += 2 * layer + projections + (layer - projections) / 99
    expected["int8" if kind == "Q4_0" else limit] += output / 99
    assert demands[PROMPT] == pytest.approx(expected)
    weights = demands[DECODE]["memory"] - kv_bytes * 1005
    assert 1 < weights / ((3 * layer * bits + output * max(bits, 8.5)) / 8) < 1.06


def test_a_llama_benchs_rows_are_found_among_its_logs():
    printed = 'template {{ x }}\n[\n  {\n    "build_commit": "1",\n    "samples_ts": [ 2.5 ]\n  }\n{"n_kv_max": 3 }\n'
    rows = rows_of(sys.executable, "-c", f"print({printed!r}); exit('no such model')")
    assert [next(rows), next(rows)] == [{"build_commit": "1", "samples_ts": [2.5]}, {"n_kv_max": 3}]
    with pytest.raises(RuntimeError, match="(?s)exited with 1.*no such model"):
        next(rows)
    assert as_switches(("-rtr", "1", "-thp", "0", "-ctk", "q8_0")) == ["-rtr", "-ctk", "q8_0"]
