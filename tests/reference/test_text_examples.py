"""examples/inbox.c and examples/search.c, on published models."""

import csv
import subprocess

import pytest
from sentence_transformers import SentenceTransformer

from tests.reference.texts import MINILM, SENTIMENT, logits
from tests.support.paths import BUILD, ROOT

FEEDBACK = ROOT / "examples" / "feedback.csv"
VERDICTS = ["negative", "positive"] * 3


def run_example(name, *arguments, expect=0):
    done = subprocess.run([BUILD / "examples" / name, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == expect, done.stderr
    return done


def inbox(*arguments):
    return [line.split("\t") for line in run_example("inbox", *arguments).stdout.splitlines()]


def test_the_inbox(hearth, tmp_path):
    model = hearth("pull", SENTIMENT, "--json").json["path"]
    with FEEDBACK.open(newline="") as file:
        texts = [row["message"] for row in csv.DictReader(file)]
    lines = inbox(model, FEEDBACK, "message")
    labels, scores, shown = zip(*lines, strict=True)
    assert [label.lower() for label in labels] == VERDICTS
    assert list(map(float, scores)) == pytest.approx(logits(SENTIMENT, texts).softmax(-1).amax(-1).tolist(), abs=1e-4)
    assert list(shown) == [text.replace("\n", " ") for text in texts]

    saved = tmp_path / "from a spreadsheet.csv"
    with saved.open("w", encoding="utf-8-sig", newline="") as file:
        rows = [[text, "a;b"] for text in ["message", *texts * 11, "", "long " * 600]]
        csv.writer(file, delimiter=";").writerows(rows)
    *again, last = inbox(model, saved, "message")
    assert again == lines * 11
    assert last[0] == "error"
    assert "602 tokens, but the model takes 512" in last[1]
    assert "no column body" in run_example("inbox", model, FEEDBACK, "body", expect=1).stderr


def test_the_inbox_with_a_chat_model(smollm2):
    lines = inbox(smollm2, FEEDBACK, "message", '{"aspect": "sentiment", "label": ["positive", "negative"]}')
    assert [line[0] for line in lines] == VERDICTS


def test_the_search(hearth, tmp_path):
    model = hearth("pull", MINILM, "--json").json["path"]
    assert "has any text" in run_example("search", model, tmp_path, "Anything?", expect=1).stderr
    (tmp_path / "kitchen.txt").write_bytes(
        b"Boil the pasta for nine minutes.\r\n\r\nKnead the dough\r\nand bake it.\r\n"
    )
    (tmp_path / "garage.md").write_text("Oil the chain every month. " * 50 + "\n\n\nPatch the punctured tyre.")
    (tmp_path / "photo.jpg").write_text("How do I make bread?")
    queries = "How do I make bread?", "My bike has a flat wheel"
    done = run_example("search", model, tmp_path, *queries)
    lines = done.stdout.splitlines()
    assert (lines[0], lines[4], done.stderr) == (*queries, "")
    expected = [("kitchen.txt:3", "Knead the dough and bake it."), ("garage.md:4", "Patch the punctured tyre.")]
    reference = SentenceTransformer(MINILM)
    for query, line, (place, passage) in zip(queries, lines[1::4], expected, strict=True):
        cosine, *found = line.split(maxsplit=2)
        assert (found[0], found[1].strip()) == (place, passage)
        assert float(cosine) == pytest.approx(reference.encode(query) @ reference.encode(passage), abs=1e-3)
