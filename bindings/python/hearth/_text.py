"""Texts, paths and chats, as the library takes them."""

import json
import os
from collections.abc import Mapping, Sequence
from ctypes import Array, c_char_p, c_void_p
from typing import Any, TypeAlias

from hearth._errors import InvalidInputError
from hearth._structs import StringStruct

PathOrName: TypeAlias = str | os.PathLike[str]
# One message from the user, or OpenAI's array of messages.
Messages: TypeAlias = str | Sequence[Mapping[str, Any]]
Tools: TypeAlias = Sequence[Mapping[str, Any]]


def utf8(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"a text must be a str, not {type(text).__name__}")
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise InvalidInputError(f"the text has half a surrogate pair at {error.start}; remove or replace it") from None


def whole(text: bytes) -> bytes:
    """For a parameter without a size, which would end at a NUL."""
    if b"\0" in text:
        raise InvalidInputError(f"{text[:80]!r} must not hold a NUL character")
    return text


def c_text(text: str) -> bytes:
    return whole(utf8(text))


def c_path(path: PathOrName) -> bytes:
    return whole(os.fsencode(path))


def _address(text: bytes) -> int | None:
    return c_void_p.from_buffer(c_char_p(text)).value


def strings(texts: Sequence[bytes]) -> Array[StringStruct]:
    """They point into `texts`, which they keep."""
    array = (StringStruct * len(texts))(*(StringStruct(_address(text), len(text)) for text in texts))
    vars(array)["texts"] = texts
    return array


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} has no JSON form")


def c_json(value: object) -> bytes:
    return utf8(json.dumps(value, ensure_ascii=False, default=_plain))


def c_chat(messages: Messages, system: str | None, tools: Tools | None, variables: Mapping[str, Any] | None) -> bytes:
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    if not isinstance(messages, Sequence) or isinstance(messages, bytes):
        raise TypeError(f"a prompt must be a str or a list of messages, not {type(messages).__name__}")
    opening = [] if system is None else [{"role": "system", "content": system}]
    return c_json({**(variables or {}), "messages": [*opening, *messages]} | ({"tools": tools} if tools else {}))


def raw_prompt(prompt: Messages, *parts_of_a_chat: object) -> str:
    if not isinstance(prompt, str) or any(part is not None for part in parts_of_a_chat):
        raise InvalidInputError("a raw prompt is one text, with no `system`, `tools` or `variables`")
    return prompt
