"""Hearth's chat templates through ctypes, and conversations that exercise real templates."""

import ctypes
import json
from ctypes import POINTER, byref, c_int32, c_size_t, c_void_p
from typing import Any

from tests.support.library import call
from tests.support.tokenizer import HearthTokenizer

Json = dict[str, Any]


def _render(library: ctypes.CDLL, name: str, source: object, chat: Json) -> str:
    text, size = c_void_p(), c_size_t()
    call(library, name, source, json.dumps(chat).encode(), byref(text), byref(size))
    data = ctypes.string_at(text, size.value)
    library.hearth_free(text)
    return data.decode()


def render(library: ctypes.CDLL, template: str, chat: Json) -> str:
    return _render(library, "hearth_template_render", template.encode(), chat)


def render_chat(tokenizer: HearthTokenizer, chat: Json) -> str:
    return _render(tokenizer.library, "hearth_tokenizer_render_chat", tokenizer.handle, chat)


def encode_chat(tokenizer: HearthTokenizer, chat: Json) -> list[int]:
    tokens, count, text = POINTER(c_int32)(), c_size_t(), json.dumps(chat).encode()
    call(tokenizer.library, "hearth_tokenizer_encode_chat", tokenizer.handle, text, byref(tokens), byref(count))
    ids: list[int] = tokens[: count.value]
    tokenizer.library.hearth_free(tokens)
    return ids


def say(role: str, content: object, **more: object) -> Json:
    return {"role": role, "content": content, **more}


def tool(name: str, description: str, **properties: Json) -> Json:
    parameters = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def tool_call(identifier: str, name: str, arguments: object) -> Json:
    return {"id": identifier, "type": "function", "function": {"name": name, "arguments": arguments}}


def parts(*texts: str) -> list[Json]:
    return [{"type": "text", "text": text} for text in texts]


WEATHER = tool(
    "get_weather",
    'The weather <now> & later, in 中文 if it\'s "asked".',
    city={"type": "string", "description": " A city "},
    unit={"type": "string", "enum": ["°C", "°F"], "default": "°C", "description": "Its unit"},
)
SEARCH = tool(
    "search",
    "Searches\nthe web",
    limit={"type": "integer", "minimum": -1, "maximum": 2**64, "default": 10, "description": "How many"},
    Score={"type": "number", "default": 0.5, "multipleOf": 1e-7, "nullable": True, "description": "The least"},
    tags={"type": "array", "items": {"type": "string"}, "description": "Tags"},
    rows={"type": "array", "items": {"type": "object", "properties": {"a": {"type": "boolean"}}, "required": ["a"]}},
    where={"type": "object", "properties": {"lat": {"type": "number"}}, "additionalProperties": False},
    either={"oneOf": [{"type": "string", "description": "A word"}, {"type": "null", "default": None}]},
    maybe={"type": ["string", "null"], "description": "Optional"},
    items={"type": "array"},
)
TOOL_SETS = [None, [], [WEATHER], [WEATHER, SEARCH, tool("now", "The time")], [WEATHER["function"]]]

SYSTEM, QUESTION = say("system", "Be brief."), say("user", "How warm is Zürich?")
ANSWER, FOLLOW_UP = say("assistant", "It is 21 °C."), say("user", "And 東京?")
ARGUMENTS = {"city": "Zürich <1>", "days": [1, 2.5, None], "Exact": True, "at": {"b": "it's", "a": {}}}
CALL, RESULT = tool_call("call00001", "get_weather", ARGUMENTS), say("tool", '{"c": 21}', tool_call_id="call00001")
CALL_AS_TEXT = tool_call("call00001", "get_weather", json.dumps(ARGUMENTS))
ODD_TEXT = " \u3000\n naïve 🙂 ß \\ ' \" {{ x }} {% y %} <a>&amp; \0 \x1b \u2028\r\n\t\xa0"

CONVERSATIONS = {
    "one question": [QUESTION],
    "system": [SYSTEM, QUESTION],
    "system alone": [SYSTEM],
    "turns": [QUESTION, ANSWER, FOLLOW_UP],
    "system and turns": [SYSTEM, QUESTION, ANSWER, FOLLOW_UP, ANSWER],
    "developer": [say("developer", "Be kind. /no_think"), QUESTION],
    "late system": [QUESTION, ANSWER, SYSTEM, FOLLOW_UP],
    "greeting first": [ANSWER, QUESTION],
    "two questions": [QUESTION, FOLLOW_UP],
    "unknown role": [say("narrator", "Meanwhile"), say("user", "Who?", name="Ann")],
    "odd text": [say(role, ODD_TEXT) for role in ("system", "user", "assistant", "user")],
    "empty text": [say(role, "") for role in ("system", "user", "assistant", "user")],
    "think block": [QUESTION, say("assistant", "<think>\nHm.\n</think>\n\nWarm."), FOLLOW_UP],
    "last think block": [say("system", "Go. /think"), QUESTION, say("assistant", "<think>Hm.</think> Warm.")],
    "reasoning": [QUESTION, ANSWER | {"reasoning_content": "Hm."}, FOLLOW_UP, ANSWER | {"reasoning_content": "\nSo\n"}],
    "thinking": [QUESTION, ANSWER | {"thinking": "Hm."}, FOLLOW_UP, ANSWER | {"reasoning": "So", "thinking": None}],
    "call": [QUESTION, say("assistant", "", tool_calls=[CALL])],
    "call and result": [SYSTEM, QUESTION, say("assistant", "Let me see.", tool_calls=[CALL]), RESULT],
    "reasoned call": [QUESTION, say("assistant", "", tool_calls=[CALL], reasoning_content="Ask."), RESULT, ANSWER],
    "two calls": [
        QUESTION,
        say("assistant", "", tool_calls=[CALL, tool_call("call00002", "now", {})]),
        RESULT,
        say("tool", "noon", tool_call_id="call00002", name="now"),
        ANSWER,
        FOLLOW_UP,
    ],
    "object result": [QUESTION, say("assistant", "", tool_calls=[CALL]), RESULT | {"content": {"c": 21, "ok": True}}],
    "result alone": [QUESTION, RESULT],
    "no calls": [QUESTION, ANSWER | {"tool_calls": []}, FOLLOW_UP, ANSWER | {"tool_calls": None}],
    "image": [say("user", [{"type": "image"}, *parts("What is it?")])],
}

# Each is in one of OpenAI's forms. Beside it is the plain form that it falls back to.
OPENAI_CONVERSATIONS = {
    "parts": (
        [say("user", parts("A", "B")), say("assistant", parts()), FOLLOW_UP],
        [say("user", "A\nB"), say("assistant", ""), FOLLOW_UP],
    ),
    "system parts": ([say("system", parts("Be brief.")), QUESTION], [SYSTEM, QUESTION]),
    "null content": (
        [QUESTION, say("assistant", None, tool_calls=[CALL]), RESULT],
        [QUESTION, say("assistant", "", tool_calls=[CALL]), RESULT],
    ),
    "text arguments": (
        [QUESTION, say("assistant", "", tool_calls=[CALL_AS_TEXT]), RESULT],
        [QUESTION, say("assistant", "", tool_calls=[CALL]), RESULT],
    ),
    "all three": (
        [say("user", parts("A")), say("assistant", None, tool_calls=[CALL_AS_TEXT]), RESULT],
        [say("user", "A"), {"role": "assistant", "tool_calls": [CALL], "content": ""}, RESULT],
    ),
}

SETTINGS: list[Json] = [
    {},
    {"add_generation_prompt": False},
    {"enable_thinking": True, "thinking": True, "reasoning_effort": "high", "builtin_tools": ["browser", "python"]},
    {"enable_thinking": False, "tools_in_user_message": False, "date_string": "1 May 2025"},
    {"documents": [{"doc_id": 1, "title": "T", "text": "Some é"}], "controls": {"citations": True}},
]
