"""The namespace Hearth, against the command, the tokenizers package and torch."""

import base64
import json

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer
from torch.nn import functional

from tests.makers.hub import minilm_onnx_snapshot
from tests.makers.scripted_assistant import save_scripted_assistant
from tests.makers.smollm2 import smollm2_gguf
from tests.packages.csharp import csharp_fixture  # noqa: F401
from tests.python.mock_hub import MockHub
from tests.python.mock_remote import CUT, STALL, MockRemote, Reply, chunk, event, refuse
from tests.reference.test_images import UNCHANGED, mirror


@pytest.fixture
def remote():
    with MockRemote() as mock:
        yield mock


@pytest.mark.parametrize(
    "options",
    [{"temperature": 0.9, "seed": 2**63 + 1, "logprobs": 2}, {"num_beams": 3, "num_return_sequences": 2}],
    ids=["sample", "beams"],
)
def test_an_answer_is_the_commands(csharp, hearth, options):
    model, prompt, options = smollm2_gguf("Q4_0"), "Translate “naïve café” 😀", options | {"max_tokens": 12}
    flags = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)]
    expected = hearth("run", model, prompt, *flags, "--threads", 1, "--json").json
    answer = csharp("Chats.Ask", path=model, prompt=prompt, options=json.dumps(options))
    found = [[one["Text"], one["Tokens"]] for one in (answer, *answer["Alternatives"])]
    assert found == [[one["text"], one["tokens"]] for one in expected["sequences"]]
    assert answer["FinishReason"] == expected["finish_reason"]
    assert answer["Usage"]["PromptTokens"] == expected["prompt_tokens"]
    if "seed" in options:
        assert answer["Usage"]["Seed"] == options["seed"]
        assert [[len(row), row[0]["Token"]] for row in answer["Logprobs"]] == [[3, token] for token in answer["Tokens"]]
        values = [row[0]["Value"] for row in answer["Logprobs"]]
        assert values == pytest.approx([row["logprob"] for row in expected["logprobs"]])


def test_the_loop_by_hand(csharp, hearth, smollm2):
    model, text = smollm2_gguf("Q4_0"), "<|im_start|>東京 😀 is the capital of"
    found = csharp("Chats.ByHand", path=model, text=text)
    assert found["prompt"] == Tokenizer.from_file(str(smollm2 / "tokenizer.json")).encode(text).ids
    assert [found["first"]] == hearth("run", model, text, "--raw", "--max-tokens", 1, "--json").json["tokens"]


def test_tools_reasoning_and_whole_characters(csharp, tmp_path):
    csharp("Chats.ToolsAndCharacters", path=save_scripted_assistant(tmp_path / "模型 é"))


def test_cancellation(csharp, endless_model):
    csharp("Chats.Cancel", path=endless_model)


def test_a_reader_may_block_on_its_stream(csharp, endless_model):
    csharp("Chats.MixedWaiting", path=endless_model)


def test_bad_input_names_its_cause(csharp, endless_model, tmp_path):
    (tmp_path / "cut.gguf").write_bytes(endless_model.read_bytes()[:5000])
    csharp("Chats.BadInput", path=endless_model, damaged=tmp_path / "cut.gguf")


def test_embed_classify_and_rerank_are_the_commands(csharp, hearth):
    model, texts = minilm_onnx_snapshot() / "onnx/model.onnx", ["A goal was scored.", "Boil the pâté.", "They won."]
    found = csharp("Computing.Texts", path=model, texts=texts, labels=["sport", "food"])
    assert np.array_equal(
        np.float32(found["embed"]), np.float32(hearth("embed", model, *texts, "--json").json["embeddings"])
    )
    labelled = hearth("classify", model, *texts, "--label", "sport", "--label", "food", "--json").json
    for row, expected in zip(found["classify"], labelled, strict=True):
        assert (row["label"], row["score"]) == (expected["label"], pytest.approx(expected["score"]))
        assert row["scores"] == pytest.approx(expected["scores"])
    ranked = hearth("rerank", model, texts[0], *texts, "--json").json
    assert found["rerank"] == [{"index": row["index"], "score": pytest.approx(row["score"])} for row in ranked]


def test_an_image_reaches_the_model(csharp, tmp_path):
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    model, encoded = mirror(tmp_path, UNCHANGED, [1, 3, 2, 4]), base64.b64encode(pixels).decode()
    found = csharp("Computing.Image", path=model, pixels=encoded, width=4, height=2)
    assert found == pixels.transpose(2, 0, 1).ravel().tolist()


def test_lazy_arrays_equal_torch(csharp):
    x = torch.randn(4, 32, generator=torch.Generator().manual_seed(0))
    row, heads = x[1], x.reshape(1, 4, 2, 16)
    angles = (torch.arange(3, 7)[:, None] * 10000 ** (-torch.arange(8) / 8))[:, None].repeat(1, 1, 2)
    expected = {
        "arithmetic": (2 - x) * x / (1 + x * x) + x / 4 + 1.5 / (x - 9) + 2 * x + 1,
        "where": torch.where(x > 0, x, row),
        "not": x <= 0,
        "or": (x > 0) | (x[0] > 0),
        "tanh": x.tanh(),
        "argmax": x.argmax(1),
        "mean": x.mean().reshape(1, 1),
        "softmax": x.softmax(-1),
        "matmul": x @ x.T,
        "linear": x @ x.T + row[:4],
        "take": torch.stack([-x[3], x[0]]),
        "layer_norm": functional.layer_norm(x, [32], row, row),
        "rms_norm": functional.rms_norm(x, [32], row, 1e-5),
        "rope": heads * angles.cos() + torch.cat([-heads[..., 8:], heads[..., :8]], -1) * angles.sin(),
        "attention": functional.scaled_dot_product_attention(*[heads.transpose(1, 2)] * 3, is_causal=True),
        "empty": x[2:2],
    }
    found = csharp("Computing.Arrays", values=x.ravel().tolist())
    assert found.keys() == expected.keys()
    for name, array in found.items():
        assert array["shape"] == list(expected[name].shape), name
        np.testing.assert_allclose(array["values"], expected[name].float().ravel(), rtol=1e-5, atol=1e-5, err_msg=name)


def settings(route, model, url, **more):
    return json.dumps({"Route": route, "Model": str(model), "Remote": url, "RemoteModel": "large", **more})


@pytest.mark.parametrize(
    ("route", "broken", "expected"),
    [
        ("local", None, "local hi"),
        ("local", "model", "NotFound"),
        ("local-first", None, "local hi"),
        ("local-first", "model", "remote far away"),
        ("remote-first", None, "remote far away"),
        ("remote-first", "remote", "local hi"),
        ("remote", "remote", "InvalidInput"),
    ],
)
def test_one_service_answers_many_threads(csharp, endless_model, remote, route, broken, expected):
    model = endless_model.with_name("gone.gguf") if broken == "model" else endless_model
    if broken == "remote":
        remote.replies = [refuse(400)]
    given = settings(route, model, remote.url, Options={"threads": 1, "max_tokens": 9})
    assert csharp("Services.Ask", settings=given, count=16, env={"HEARTH_REMOTE_KEY": "k"}) == [expected] * 16
    sent = [(request.headers["Authorization"], request.body["max_tokens"]) for request in remote.requests]
    assert sent == ([("Bearer k", 9)] * 16 if "remote" in route + expected else [])


@pytest.mark.parametrize("route", ["local-first", "remote-first"])
def test_a_request_is_cancelled_on_either_side(csharp, endless_model, remote, route):
    remote.replies = [Reply([event({"choices": [{"index": 0, "text": "far"}]}), STALL])]
    csharp("Services.Cancel", settings=settings(route, endless_model, remote.url))
    assert bool(remote.requests) == (route == "remote-first")


def test_a_stream_gives_its_text_before_its_failure(csharp, endless_model, remote):
    remote.replies = [Reply([chunk(content="far"), CUT])]
    csharp("Services.CutShort", settings=settings("remote-first", endless_model, remote.url))


def test_settings_from_json_and_configuration(csharp):
    csharp("Services.Settings")


def test_hub_names(csharp, endless_model, tmp_path):
    with MockHub() as hub:
        hub.publish("a/b", {"b-Q4_0.gguf": endless_model.read_bytes()})
        environment = {"HF_HUB_CACHE": tmp_path, "HF_ENDPOINT": hub.url, "OLLAMA_MODELS": tmp_path / "none"}
        csharp("Services.Download", cache=tmp_path, endpoint=hub.url, env=environment | {"HF_HUB_OFFLINE": 0})


def test_objects_go_in_any_order(csharp, endless_model):
    assert csharp("Lifetimes.AnyOrder", path=endless_model, env={"MALLOC_PERTURB_": 165}) == 120
    csharp("Lifetimes.DisposeDuringACall", path=endless_model, env={"MALLOC_PERTURB_": 165})


def gains(csharp, model, ending, stretches, rounds):
    """What the process gains in the median stretch, and in all. In one, the runtime frees its compiler's memory."""
    exact = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}  # else freed blocks may count as used
    readings = csharp("Lifetimes.Leaks", path=model, ending=ending, stretches=stretches, rounds=rounds, env=exact)
    steps = {name: np.diff([reading[name] for reading in readings]) for name in readings[0]}
    print(steps)
    return {name: np.median(step) for name, step in steps.items()}, {name: step.sum() for name, step in steps.items()}


@pytest.mark.parametrize("ending", ["dispose", "collect"])
def test_a_thousand_rounds_leak_nothing(csharp, endless_model, ending):
    typical, total = gains(csharp, endless_model, ending, stretches=10, rounds=100)
    # The least that malloc gives is 32 bytes, and the least object has 24.
    assert typical["native"] < 16 * 100
    assert typical["managed"] < 12 * 100
    assert max(total["files"], total["threads"], total["mappings"]) < 100


def test_the_leak_check_sees_a_leak(csharp, endless_model):
    typical, total = gains(csharp, endless_model, "keep", stretches=3, rounds=10)
    assert min(typical["native"], typical["managed"]) > 16 * 100
    assert total["threads"] >= 20
