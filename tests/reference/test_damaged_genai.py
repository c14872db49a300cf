"""A damaged GenAI folder gets one message that names the cause."""

import json

import pytest

from tests.makers.phi3_onnx import FILE, write_folder
from tests.makers.small import small_config
from tests.support.refusal import refusal

DATA, CONFIG = f"{FILE}.data", "genai_config.json"


def removed(name):
    return lambda folder: (folder / name).unlink()


def cut(name, size):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:size])


def replaced(name, text):
    return lambda folder: (folder / name).write_text(text)


def configured(path, value):
    def change(folder):
        config = part = json.loads((folder / CONFIG).read_text())
        *parents, key = path.split(".")
        for parent in parents:
            part = part[parent]
        part[key] = value
        (folder / CONFIG).write_text(json.dumps(config))

    return change


DAMAGES = {
    "no data": (removed(DATA), [DATA, "missing"]),
    "cut data": (cut(DATA, 300_000), [DATA, "300000", "download"]),
    "data without its last byte": (cut(DATA, -1), [DATA, "download"]),
    "empty data": (cut(DATA, 0), [DATA, "download"]),
    "data as a pointer": (replaced(DATA, "version https://git-lfs.github.com/spec/v1\nsize 5\n"), [DATA, "Git LFS"]),
    "no graph": (removed(FILE), [FILE]),
    "cut graph": (cut(FILE, 2000), [FILE, "download"]),
    "cut config": (cut(CONFIG, 100), [CONFIG, "line"]),
    "config as a list": (replaced(CONFIG, "[]"), [CONFIG, "object"]),
    "no file name": (configured("model.decoder.filename", None), [CONFIG, "model.decoder.filename"]),
    "file name outside": (configured("model.decoder.filename", "../model.onnx"), [CONFIG, "../model.onnx"]),
    "wrong past names": (configured("model.decoder.inputs.past_key_names", "k%d"), ["past_key_values.0.key"]),
    "wrong logits name": (configured("model.decoder.outputs.logits", "scores"), ["scores"]),
    "no tokenizer": (removed("tokenizer.json"), ["tokenizer.json"]),
}


@pytest.fixture
def folder(tmp_path):
    return write_folder(small_config("phi3"), tmp_path / "phi")


@pytest.mark.parametrize("damage", DAMAGES)
def test_refused(hearth, folder, damage):
    change, words = DAMAGES[damage]
    change(folder)
    message = refusal(hearth, "run", folder, "a", expect=3).replace(str(folder), "")
    assert [word for word in words if word not in message] == [], message


@pytest.mark.parametrize(("key", "value"), [("top_k", -4), ("temperature", "warm"), ("do_sample", [])])
def test_a_senseless_search_default_gets_a_notice(hearth, folder, key, value):
    arguments = ["run", folder, "a", "--max-tokens", 4, "--json"]
    expected = hearth(*arguments).json["tokens"]
    configured(f"search.{key}", value)(folder)
    result = hearth(*arguments)
    assert result.json["tokens"] == expected
    assert f"{key} cannot be" in result.stderr
