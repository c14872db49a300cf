"""OpenAI's routes give the same reply when another server writes the answer."""

import pytest

from tests.python.openai_client import ADD, CHAT, CITY, COMPLETIONS, RESPONSES, refused, whole
from tests.support.chat import say
from tests.support.server import Server

VARYING = {"id", "call_id", "created", "created_at", "completed_at", "cached_tokens", "reasoning_tokens"}


@pytest.fixture(scope="module")
def relay(hearth, scripted_server):
    with Server(
        hearth, "--route", "remote", "--remote", f"{scripted_server.url}/v1", "--remote-model", "scripted"
    ) as running:
        yield running


def lasting(value):
    if isinstance(value, dict):
        return {key: lasting(each) for key, each in value.items() if key not in VARYING}
    return [lasting(each) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (CHAT, {"messages": [say("user", "2")], "n": 3, "seed": -5, "temperature": 1.2, "max_tokens": 8}),
        (CHAT, {"messages": [say("user", "2")], "n": 2, "logprobs": True, "top_logprobs": 2, "stop": "lait"}),
        (CHAT, {"messages": [say("user", "1")], "tools": [ADD]}),
        (CHAT, {"messages": [say("user", "1")], "functions": [ADD["function"]]}),
        (CHAT, {"messages": [say("user", "1")], "reasoning_effort": "none"}),
        (COMPLETIONS, {"prompt": ["2", "4"], "echo": True}),
        (COMPLETIONS, {"prompt": "2", "logprobs": 1}),
        (COMPLETIONS, {"prompt": "4", "logprobs": 1, "max_tokens": None}),
        (RESPONSES, {"input": "1", "tools": [{"type": "function", **ADD["function"]}], "top_logprobs": 1}),
        (
            RESPONSES,
            {
                "input": "1",
                "text": {"format": {"type": "json_schema", "name": "a", "schema": CITY}},
                "max_output_tokens": 5,
            },
        ),
    ],
)
def test_a_relayed_reply_is_the_same(relay, scripted_server, path, body):
    body = {"temperature": 0} | body
    assert lasting(whole(relay, path, **body)) == lasting(whole(scripted_server, path, **body))


@pytest.mark.parametrize("body", [{"prompt": [1, 2]}, {"echo": True, "logprobs": 0}, {"best_of": 2}])
def test_what_needs_the_local_model_is_refused(relay, body):
    assert refused(relay, COMPLETIONS, **{"prompt": "2"} | body)["param"] == "prompt"
