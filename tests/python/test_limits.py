"""The cases of `python -m bench.refusals`, untimed, and large inputs below the limits."""

import json
import re

import pytest

from bench.refusals import SECTIONS
from bench.refusals.case import Case
from bench.trial import Trial
from tests.support.paths import ROOT

QUICK_CASES = [
    pytest.param(case, id=f"{section}: {case.name}")
    for section, rows in SECTIONS.items()
    for cases in rows.values()
    for case in cases
    if isinstance(case, Case) and not case.is_slow
]


def test_every_stated_limit_has_a_case():
    inputs = (ROOT / "docs/limits.md").read_text(encoding="utf-8").split("\n## Inputs\n")[1].split("\n## ")[0]
    tables = {part.partition("\n")[0]: part for part in inputs.split("\n### ")[1:]}
    stated = {title: re.findall(r"^\| (.+?) \|", table, re.MULTILINE)[1:] for title, table in tables.items()}
    assert stated == {section: list(rows) for section, rows in SECTIONS.items()}


@pytest.mark.parametrize("case", QUICK_CASES)
def test_an_input_past_a_limit_is_refused_by_name(hearth, tmp_path, case):
    outcome = case.run(Trial(hearth, tmp_path))
    assert case.is_met_by(outcome), outcome


@pytest.mark.parametrize("is_required", [False, True])
def test_a_schema_may_have_thousands_of_properties(hearth, tmp_path, is_required):
    trial, names = Trial(hearth, tmp_path), [f"p{i}" for i in range(6000)]
    only = dict.fromkeys(["p3", "p63", "p64", "p128", "p5999"], 1)
    schema = {"properties": {name: {"type": "integer"} for name in names}, "required": names * is_required}
    run = "run", trial.gguf(), "hi", "--raw", "--threads", 1, "--json", "--json-schema"
    if is_required:
        assert hearth(*run, trial.file("s.json", schema), "--max-tokens", 30).json["finish_reason"] == "length"
    else:
        assert json.loads(hearth(*run, trial.file("s.json", schema | {"const": only})).json["text"]) == only
        hearth(*run, trial.file("s.json", schema | {"const": only | {"p5999": "a"}}), expect=2)
