"""/v1/completions."""

import math

import numpy as np
import pytest
from tokenizers import Tokenizer

from tests.makers.scripted import END
from tests.makers.smollm2 import smollm2_gguf
from tests.python.openai_client import COMPLETIONS, client_of, refused, streamed, whole

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # as the client calls this whole route

PROMPT = "The café 🦔 in the capital of France is in"


def texts(reply):
    assert [choice["index"] for choice in reply["choices"]] == list(range(len(reply["choices"])))
    return [choice["text"] for choice in reply["choices"]]


def test_a_completion_is_that_of_run_and_has_16_tokens(server, hearth):
    run = hearth("run", smollm2_gguf("Q4_0"), "Once upon a", "--raw", "--max-tokens", 16, "--json").json
    completions = client_of(server).completions
    reply = completions.create(model="smollm2", prompt="Once upon a", temperature=0)
    assert (reply.choices[0].text, reply.choices[0].finish_reason) == (run["text"], "length")
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (run["prompt_tokens"], 16)
    chunks = completions.create(model="smollm2", prompt="Once upon a", temperature=0, stream=True)
    assert "".join(chunk.choices[0].text for chunk in chunks) == run["text"]


def test_echoed_logprobs_are_those_of_score(server, hearth, smollm2, tmp_path):
    tokenizer = Tokenizer.from_file(str(smollm2 / "tokenizer.json"))
    asked = {"model": "smollm2", "echo": True, "logprobs": 3, "max_tokens": 2, "temperature": 0}
    completions, encoded = client_of(server).completions, tokenizer.encode(PROMPT)
    (choice,) = completions.create(prompt=PROMPT, **asked).choices
    assert completions.create(prompt=encoded.ids, **asked).choices == [choice]
    assert choice.text.startswith(PROMPT + " ")

    ids, rows = tokenizer.encode(choice.text).ids, choice.logprobs
    hearth("score", smollm2_gguf("Q4_0"), "--tokens", ",".join(map(str, ids)), "--logits", tmp_path / "logits.npy")
    logits = np.load(tmp_path / "logits.npy").astype(np.float64)
    expected = logits - np.log(np.exp(logits).sum(1, keepdims=True))
    assert (rows.token_logprobs[0], rows.top_logprobs[0]) == (None, None)
    assert rows.token_logprobs[1:] == pytest.approx([expected[i, token] for i, token in enumerate(ids[1:])], abs=1e-4)
    for i, alternatives in enumerate(rows.top_logprobs[1:]):
        likeliest = {*np.argsort(-expected[i])[:3], ids[i + 1]}
        assert sorted(alternatives.values()) == pytest.approx(sorted(expected[i, list(likeliest)]), abs=1e-4)
        assert alternatives[rows.tokens[i + 1]] == rows.token_logprobs[i + 1]
    whole_tokens = [
        (token, at)
        for token, at in zip(rows.tokens, rows.text_offset, strict=True)
        if not token.startswith("bytes:\\x")
    ]
    assert 10 < len(whole_tokens) < len(ids)
    assert all(choice.text.startswith(token, at) for token, at in whole_tokens)

    (alone,) = completions.create(prompt=PROMPT, **asked | {"max_tokens": 0}).choices
    assert (alone.text, alone.logprobs.token_logprobs) == (PROMPT, rows.token_logprobs[:-2])


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("2", ["Café"]),
        (["2", "4"], ["Café", "ononon"]),
        ([1, 3 + ord("4")], ["ononon"]),
        ([[3 + ord("4")], [3 + ord("2")]], ["ononon", "Café"]),
        (None, [""]),
    ],
)
def test_every_form_of_prompt(scripted_server, prompt, expected):
    body = {"prompt": prompt, "temperature": 0, "max_tokens": 3, "n": 2, "stream_options": {"include_usage": True}}
    reply, (*chunks, last) = whole(scripted_server, COMPLETIONS, **body), streamed(scripted_server, COMPLETIONS, **body)
    assert texts(reply) == [text for text in expected for _ in range(2)]
    for choice in reply["choices"]:
        pieces = [each for chunk in chunks for each in chunk["choices"] if each["index"] == choice["index"]]
        assert "".join(piece["text"] for piece in pieces) == choice["text"]
        assert [piece["finish_reason"] for piece in pieces] == [None] * (len(pieces) - 1) + [choice["finish_reason"]]
    assert (last["choices"], last["usage"]["total_tokens"]) == ([], reply["usage"]["total_tokens"])
    assert reply["usage"]["completion_tokens"] == 6 * len([text for text in expected if text])


def test_logprobs_stream_as_they_come_whole_and_include_the_end_token(scripted_server):
    completions = client_of(scripted_server).completions
    asked = {"model": "any", "prompt": "a 2", "temperature": 0, "logprobs": 0}
    rows = whole(scripted_server, COMPLETIONS, **asked)["choices"][0]["logprobs"]
    assert rows["tokens"] == ["Caf", "bytes:\\xc3", "bytes:\\xa9", " au", " lait", "!!", END]
    assert rows["text_offset"] == [3, 6, 7, 7, 10, 15, 17]
    assert rows["token_logprobs"] == pytest.approx([8 - math.log(math.exp(8) + 383)] * 7, abs=1e-3)
    assert [list(each) for each in rows["top_logprobs"]] == [[token] for token in rows["tokens"]]

    (echoed,) = completions.create(**asked, echo=True).choices
    assert (echoed.text, echoed.logprobs.text_offset) == ("a 2Café au lait!!", [0, 0, 0, 1, 2, *rows["text_offset"]])
    pieces = [chunk.choices[0] for chunk in completions.create(**asked, echo=True, stream=True)]
    assert "".join(piece.text for piece in pieces) == echoed.text
    for key, values in echoed.logprobs:
        assert [value for piece in pieces for value in getattr(piece.logprobs, key)] == values


def test_a_null_limit_is_no_limit(scripted_server):
    reply = whole(scripted_server, COMPLETIONS, prompt="4", max_tokens=None, temperature=0)
    assert (reply["usage"]["total_tokens"], reply["choices"][0]["finish_reason"]) == (256, "length")


def test_best_of_keeps_the_likeliest(scripted_server):
    body = {"prompt": "2", "temperature": 1.5, "seed": 1, "max_tokens": 4, "logprobs": 0}
    candidates, best = (
        whole(scripted_server, COMPLETIONS, **body, n=12),
        whole(scripted_server, COMPLETIONS, **body, n=2, best_of=12),
    )

    def means(reply):
        return [np.mean(choice["logprobs"]["token_logprobs"]) for choice in reply["choices"]]

    assert means(best) == pytest.approx(sorted(means(candidates), reverse=True)[:2])
    assert means(best) != pytest.approx(means(candidates)[:2])
    assert best["usage"]["completion_tokens"] == candidates["usage"]["completion_tokens"]


def test_echoes_cannot_fill_the_memory(scripted_server):
    body = {"prompt": "a" * 600_000, "truncate": True, "echo": True, "temperature": 0}
    assert texts(whole(scripted_server, COMPLETIONS, **body)) == [body["prompt"]]
    assert "larger than 64" in refused(scripted_server, COMPLETIONS, **body, n=128)["message"]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"prompt": 7}, "prompt"),
        ({"prompt": []}, "prompt"),
        ({"prompt": ["a", None]}, "prompt[1]"),
        ({"prompt": [1, "a"]}, "prompt[1]"),
        ({"prompt": [[1], [1, -1]]}, "prompt[1][1]"),
        ({"prompt": [384]}, "prompt"),
        ({"prompt": [384], "echo": True, "logprobs": 1}, "prompt"),
        ({"prompt": ["a", "a" * 300]}, "prompt[1]"),
        ({"prompt": "a" * 300, "echo": True, "logprobs": 1}, "prompt"),
        ({"prompt": ["a"] * 17, "n": 128}, "prompt"),
        ({"suffix": "z"}, "suffix"),
        ({"logprobs": True}, "logprobs"),
        ({"echo": "yes"}, "echo"),
        ({"n": 3, "best_of": 2}, "best_of"),
        ({"best_of": 2, "stream": True}, "best_of"),
        ({"echo": True, "logprobs": 1, "truncate": True}, "truncate"),
        ({"tokenizer": "tokenizer.json"}, "tokenizer"),
    ],
)
def test_a_refusal_names_its_field(scripted_server, body, field):
    assert refused(scripted_server, COMPLETIONS, **{"prompt": "2"} | body)["param"] == field


def test_a_response_format_holds_here_too(scripted_server):
    wanted = {"type": "json_schema", "json_schema": {"name": "word", "schema": {"const": "Oslo"}}}
    reply = scripted_server.post(COMPLETIONS, {"prompt": "2", "temperature": 0, "response_format": wanted})
    assert reply.json["choices"][0]["text"].strip() == '"Oslo"'
