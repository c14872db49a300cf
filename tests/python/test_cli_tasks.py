"""classify, embed and rerank as commands: where their texts come from, and how their results are written."""

import csv
import io
import json
import subprocess
import sys

import numpy as np
import pytest

from tests.makers.small import random_model, save_folder, small_config
from tests.support.refusal import refusal
from tests.support.terminal import Terminal

TEXTS = ["plain words", 'café, "quoted"; 5 €', "=1+1", "a longer text than the others are"]
LIMIT = 48
TOO_LONG = "1" * 100
JOBS = {"classify": ("--label", "yes", "--label", "no=not at all"), "embed": (), "rerank": ("which words?",)}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """An embedding model, which can do all three jobs."""
    folder = save_folder(random_model(small_config("llama")), tmp_path_factory.mktemp("embedder"))
    modules = [{"type": "models.Transformer", "path": ""}, {"type": "models.Pooling", "path": "1_Pooling"}]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_lasttoken": true}')
    (folder / "sentence_bert_config.json").write_text(f'{{"max_seq_length": {LIMIT}}}')
    return folder


@pytest.fixture
def vectors(hearth, model):
    return hearth("embed", model, *TEXTS, "--json").json["embeddings"]


def as_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


TABLE = [["id", "Body"], *enumerate(TEXTS)]
FORMS = [
    ("\n".join(TEXTS).encode(), ()),
    (("\r\n".join(TEXTS) + "\r\n").encode("utf-16"), ()),
    (as_csv(TABLE).encode("utf-8-sig"), ("--column", "body")),
    (as_csv([["Feedback"], [], *TABLE], delimiter=";").encode("cp1252"), ("--column", "Body")),
    (as_csv(TABLE[1:], delimiter="\t", quoting=csv.QUOTE_ALL).encode(), ("--no-header", "--column", 2)),
    ("".join(json.dumps({"id": 1, "body": text}) + "\n" for text in TEXTS).encode(), ("--column", "body")),
]


@pytest.mark.parametrize("command", JOBS)
def test_every_form_of_a_file_gives_what_arguments_give(hearth, model, command):
    start = command, model, *JOBS[command], "--json"
    expected = hearth(*start, *TEXTS).json
    if command == "classify":
        expected = [{"index": index} | row for index, row in enumerate(expected)]
    for content, flags in FORMS:
        result = hearth(*start, "--file", "-", *flags, stdin=content).json
        assert result == (expected | {"errors": []} if command == "embed" else expected), content


def test_piped_text_is_one_text(hearth, model):
    expected = hearth("embed", model, "two\nlines").stdout
    assert hearth("embed", model, stdin=b"two\nlines\n").stdout == expected
    assert len(json.loads(expected)) == 128


def test_a_files_name_as_the_text_gets_a_hint(hearth, model):
    assert "use --file" in hearth("embed", model, "config.json", cwd=model).stderr


def test_inspect_says_how_it_embeds(hearth, model):
    shown = hearth("inspect", model).stdout
    assert f"{LIMIT} tokens\ntask          embed\nvectors       128 values, pooled by last\n" in shown


def test_what_is_printed(hearth, model):
    rows = hearth("classify", model, *JOBS["classify"], *TEXTS, "--json").json
    lines = hearth("classify", model, *JOBS["classify"], *TEXTS).stdout.splitlines()
    assert [(line.split("\t")[0], float(line.split("\t")[1])) for line in lines] == [
        (row["label"], row["score"]) for row in rows
    ]
    lines = hearth("rerank", model, TEXTS[2], *TEXTS).stdout.splitlines()
    assert float(lines[0].removesuffix(f"\t{TEXTS[2]}")) == pytest.approx(1)
    assert len(lines) == len(TEXTS)


def test_a_long_text_fails_its_row_alone(hearth, model):
    content = as_csv([["id", "text"], [1, TEXTS[0]], [2, TOO_LONG], [3, ""], [4, TEXTS[1]]]).encode()
    start = "classify", model, *JOBS["classify"], "--file", "-", "--column", "text"
    table = csv.DictReader(io.StringIO(hearth(*start, stdin=content, expect=2).stdout))
    first, long, empty, last = table
    assert table.fieldnames == ["id", "text", "label", "score", "scores_yes", "scores_no", "error"]
    assert f"102 tokens, but the model takes {LIMIT}" in long["error"]
    assert empty["error"]
    assert long["label"] == empty["label"] == first["error"] == last["error"] == ""
    assert last["score"] == last[f"scores_{last['label']}"]
    cut = hearth(*start, "--truncate", stdin=content + f"5,{TOO_LONG}\r\n".encode() * 20)
    assert cut.stderr.count("dropped the end") == 1
    assert refusal(hearth, "embed", model, "short", TOO_LONG, expect=2).startswith("text 2: the text has 102 tokens")


def test_vectors_are_saved_as_a_matrix(hearth, model, vectors, tmp_path):
    path = tmp_path / "vectors.npy"
    assert hearth("embed", model, *TEXTS, "--output", path).stdout == ""
    assert np.array_equal(np.load(path), np.float32(vectors))
    hearth("embed", model, "--file", "-", "--output", path, stdin="\n".join([TOO_LONG, *TEXTS]).encode(), expect=2)
    assert np.array_equal(np.load(path), np.float32([[np.nan] * 128, *vectors]), equal_nan=True)


def test_json_lines_get_their_vectors(hearth, model, vectors):
    lines = hearth("embed", model, "--file", "-", "--column", "body", stdin=FORMS[-1][0]).stdout.splitlines()
    expected = [{"id": 1, "body": text, "embedding": vector} for text, vector in zip(TEXTS, vectors, strict=True)]
    assert list(map(json.loads, lines)) == expected


def test_memory_does_not_grow_with_the_file(hearth, model, tmp_path):
    # A child inherits its parent's peak, so a small Python starts the command.
    code = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"

    def peak(rows):
        path, out = tmp_path / "rows.csv", tmp_path / "out.npy"
        path.write_text("text,notes\n" + f"a,{'n' * 4000}\n" * rows)
        words = [sys.executable, "-c", code, hearth.path, "embed", model, "--file", path, "--column", "text"]
        done = subprocess.run([*words, "--output", out], env=hearth.environment(), capture_output=True, check=True)
        assert np.load(out).shape == (rows, 128)
        return int(done.stdout)

    assert peak(12_000) < 1.2 * peak(2000)


def test_a_long_file_shows_progress_and_can_be_interrupted(hearth, model, tmp_path):
    path, out = tmp_path / "rows.txt", tmp_path / "out.npy"
    path.write_text(f"{TEXTS[3]}\n" * 500_000)
    with Terminal(hearth, "embed", model, "--file", path, "--output", out) as terminal:
        terminal.until("rows.txt [")
        terminal.type("\x03")
        terminal.finish(expect=130)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("command", "rest", "words"),
    [
        ("embed", [], "there is no text"),
        ("rerank", ["a query"], "after the query"),
        ("embed", ["Hi", "--file", "-"], "not both"),
        ("embed", ["Hi", "--output", "x.csv"], "name a .npy file"),
        ("embed", ["Hi", "--dimensions", 129], "only 128"),
        ("classify", ["Hi", "--label", "one"], "two or more times"),
        ("classify", ["Hi", "--label", "a", "--label", "a=b"], "given twice"),
        ("classify", ["Hi", "--label", "a", "--label", "=b"], "has no name"),
        ("classify", ["Hi", "--label", "a", "--label", f"b={TOO_LONG}"], '"b": the text has 102 tokens'),
        ("classify", ["Hi", *JOBS["classify"], "--aspect", "mood"], "only a chat model"),
        ("rerank", [TOO_LONG, "Hi"], "the query: the text has 102 tokens"),
    ],
)
def test_wrong_usage(hearth, model, command, rest, words):
    assert words in refusal(hearth, command, model, *rest, expect=2)
