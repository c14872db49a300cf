"""OpenAI's client with strict checks of what it reads."""

import functools
import json

import openai
import pydantic
from openai.types import Completion
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent

from tests.support.chat import say, tool
from tests.support.command import TIMEOUT_SECONDS

CHAT, COMPLETIONS, RESPONSES = "/v1/chat/completions", "/v1/completions", "/v1/responses"
SHAPES = {
    CHAT: (ChatCompletion, ChatCompletionChunk),
    COMPLETIONS: (Completion, Completion),
    RESPONSES: (Response, ResponseStreamEvent),
}
CAPITAL = [say("user", "What is the capital of France?")]
ADD = tool("add", "Adds", a={"type": "integer"})
CITY = {
    "type": "object",
    "properties": {"name": {"enum": ["Paris", "Oslo"]}, "big": {"type": "boolean"}},
    "required": ["name", "big"],
    "additionalProperties": False,
}
adapter_of = functools.cache(pydantic.TypeAdapter)


class City(pydantic.BaseModel):
    name: str = pydantic.Field(max_length=12)
    is_capital: bool


def client_of(server):
    # With a client of its own, no proxy from the environment is used.
    direct = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(
        base_url=f"{server.url}/v1", api_key="none", max_retries=0, timeout=TIMEOUT_SECONDS, http_client=direct
    )


def checked(shape, text):
    """The client itself builds its objects from any JSON. This holds the JSON to their types."""
    adapter_of(shape).validate_json(text, strict=True)
    return json.loads(text)


def whole(server, path, **body):
    reply = server.post(path, {"model": "any"} | body)
    assert reply.status == 200, reply.text
    return checked(SHAPES[path][0], reply.text)


def streamed(server, path, **body):
    reply = server.post(path, {"model": "any", "stream": True} | body)
    assert reply.status == 200, reply.text
    assert reply.headers["Content-Type"].startswith("text/event-stream")
    *blocks, rest = (block for block in reply.text.split("\n\n") if not block.startswith(":"))
    assert rest == ""
    if path != RESPONSES:
        assert blocks.pop() == "data: [DONE]"
    items = []
    for block in blocks:
        lines = dict(line.split(": ", 1) for line in block.split("\n"))
        # The client's type for a completion's chunk lacks the null that OpenAI sends until the last.
        checked(SHAPES[path][1], lines["data"].replace('"finish_reason":null', '"finish_reason":"stop"'))
        items.append(json.loads(lines["data"]))
        assert lines.get("event") == items[-1].get("type")
    return items


def refused(server, path, **body):
    reply = server.post(path, {"model": "any"} | body)
    assert (reply.status, reply.json["error"]["type"]) == (400, "invalid_request_error"), reply.text
    return reply.json["error"]


def shown(server, path, **body):
    """What the scripted model's template is given."""
    message = refused(server, path, chat_template_kwargs={"show": True}, **body)["message"]
    return json.JSONDecoder().raw_decode(message[message.index("{") :])[0]
