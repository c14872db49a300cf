"""A model that cannot run gets one message, with the cause, and its exit code."""

import json
import resource
import socket
import subprocess
import time

import pytest
from gguf import GGMLQuantizationType, GGUFReader

from tests.makers.checkpoint import Checkpoint
from tests.makers.small import random_model, save_folder, save_gguf, small_config
from tests.makers.vocabulary import SentencePiece
from tests.support.refusal import refusal

CHECKPOINT = random_model(small_config("llama"))
USES = {
    "run": ["a"],
    "score": ["--tokens", "1,2"],
    "bench": ["--prompt-tokens", 2, "--new-tokens", 2],
    "inspect": [],
}
SHORT_RUN = ["a", "--max-tokens", "8", "--quantize", "Q8_0", "--json"]


@pytest.fixture
def model(tmp_path):
    return save_gguf(CHECKPOINT, tmp_path / "model.gguf")


@pytest.fixture(params=USES)
def refused(hearth, request):
    return lambda path: refusal(hearth, request.param, path, *USES[request.param], expect=3)


def test_a_missing_file(refused, tmp_path):
    assert str(tmp_path / "absent.gguf") in refused(tmp_path / "absent.gguf")


def test_an_empty_folder(refused, tmp_path):
    assert str(tmp_path) in refused(tmp_path)


@pytest.mark.parametrize("head", ["LlamaForSequenceClassification", "LlamaForTokenClassification"])
def test_a_decoder_with_another_head(hearth, tmp_path, head):
    weights = {name.replace("lm_head", "score"): values for name, values in CHECKPOINT.weights.items()}
    folder = save_folder(Checkpoint(CHECKPOINT.config | {"architectures": [head]}, weights), tmp_path)
    assert head in refusal(hearth, "classify", folder, "a", expect=3)


def test_a_gguf_decoder_that_ranks(hearth, model):
    # The name grows by as much as another shrinks, so the tensors stay where they are.
    renamed = model.read_bytes()
    for old, new in ((b"output.weight", b"cls.output.weight"), (b"output_norm.weight", b"ou_norm.weight")):
        renamed = renamed.replace(len(old).to_bytes(8, "little") + old, len(new).to_bytes(8, "little") + new)
    model.write_bytes(renamed)
    assert "head that gives scores" in refusal(hearth, "rerank", model, "a", "b", expect=3)


def test_a_cut_file(refused, model):
    whole = model.read_bytes()
    model.write_bytes(whole[:1_000_000])
    assert all(part in refused(model) for part in (str(model), "1000000", str(len(whole))))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "Git LFS"),
        (b"<!DOCTYPE html><html></html>", "HTML page"),
        (b"", "empty"),
    ],
)
def test_a_foreign_file(refused, model, content, words):
    model.write_bytes(content)
    assert words in refused(model).replace(str(model), "")


def test_an_unknown_family(refused, tmp_path):
    save_folder(CHECKPOINT, tmp_path)
    changes = {"model_type": "novel", "architectures": ["NovelForCausalLM"]}
    (tmp_path / "config.json").write_text(json.dumps(CHECKPOINT.config | changes))
    assert all(part in refused(tmp_path) for part in ("novel", "llama"))


def test_an_unknown_weight_type(refused, tmp_path):
    model = save_gguf(CHECKPOINT, tmp_path / "model.gguf", "Q4_0")
    reader = GGUFReader(model, "r+")
    tensor = next(tensor for tensor in reader.tensors if tensor.name == "blk.0.attn_q.weight")
    *_, stored_type, _ = tensor.field.parts
    stored_type[0] = GGMLQuantizationType.NVFP4  # it takes as many bytes as Q4_0
    reader.data.flush()
    assert all(part in refused(model) for part in ("NVFP4", "Q4_K_M"))


def test_a_tokenizer_that_does_not_fit(hearth, tmp_path):
    save_folder(CHECKPOINT, tmp_path)
    SentencePiece(500).write_to_folder(tmp_path)
    assert all(part in refusal(hearth, "run", tmp_path, "a", expect=3) for part in ("tokenizer", "500", "384"))


def test_a_model_over_the_memory_budget(hearth, model):
    assert all(
        part in refusal(hearth, "run", model, "a", "--memory", "4KiB", expect=1) for part in ("4.0 KiB", "--memory")
    )


def test_no_network(hearth, tmp_path):
    with socket.socket() as never_listens:
        never_listens.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{never_listens.getsockname()[1]}"
        env = {"HF_ENDPOINT": endpoint, "HF_HOME": tmp_path, "HF_HUB_CACHE": tmp_path, "HF_HUB_OFFLINE": None}
        result = hearth("run", "owner/repo", "a", "--json", env=env | {"HF_TOKEN": None, "no_proxy": "*"}, expect=1)
    assert result.json["error"]["code"] == "network"
    assert "127.0.0.1" in result.json["error"]["message"]


def test_a_cache_that_cannot_be_written_only_costs_speed(hearth, model, tmp_path):
    time.sleep(2)  # a file that changed a moment ago is never cached
    working, full, blocked = ({"HEARTH_CACHE": tmp_path / name} for name in ("working", "full", "blocked"))
    expected = hearth("run", model, *SHORT_RUN, env=working).json["tokens"]
    assert hearth("cache", "--json", env=working).json["files"] == 1

    blocked["HEARTH_CACHE"].write_text("a file where the folder would be")
    assert hearth("run", model, *SHORT_RUN, env=blocked).json["tokens"] == expected

    done = subprocess.run(
        [hearth.path, "run", model, *SHORT_RUN],
        input=b"",
        capture_output=True,
        check=True,
        env=hearth.environment(full),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert json.loads(done.stdout)["tokens"] == expected
    assert hearth("cache", "--json", env=full).json["files"] == 0
