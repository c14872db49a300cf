"""Models and generators of the C library, through ctypes."""

import ctypes
import json
import weakref
from collections.abc import Sequence
from ctypes import POINTER, byref, c_bool, c_float, c_int32, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.library import call, options_of
from tests.support.package import structs


@dataclass(frozen=True)
class Answer:
    text: str
    tokens: list[int]
    finish_reason: str | None
    reasoning: str
    calls: list[tuple[str, Any]]  # names and parsed arguments
    call_ids: list[str]


class Model:
    """Keywords are options."""

    def __init__(self, library: ctypes.CDLL, path: Path, **options: Any) -> None:
        self.library, self.handle = library, c_void_p()
        weakref.finalize(self, library.hearth_model_free, self.handle)
        with options_of(library, options) as settings:
            call(library, "hearth_model_open", bytes(path), settings, byref(self.handle))

    def answers(self, prompt: str | dict[str, Any], **options: Any) -> list[Answer]:
        generator = Generator(self, **options)
        generator.set_chat(prompt)
        return generator.finish()


class Generator:
    def __init__(self, model: Model, **options: Any) -> None:
        self.library, self.handle = model.library, c_void_p()
        weakref.finalize(self, self.library.hearth_generator_free, self.handle)
        with options_of(self.library, options) as settings:
            call(self.library, "hearth_generator_create", model.handle, settings, byref(self.handle))

    def set_chat(self, chat: str | dict[str, Any]) -> None:
        """A text is the user's one message."""
        whole = {"messages": [{"role": "user", "content": chat}]} if isinstance(chat, str) else chat
        self._call("set_chat", json.dumps(whole).encode())

    def append(self, tokens: Sequence[int]) -> None:
        self._call("append", (c_int32 * len(tokens))(*tokens), c_size_t(len(tokens)))

    def rewind(self, length: int) -> None:
        self._call("rewind", c_size_t(length))

    def sequence(self) -> list[int]:
        count = c_size_t()
        return list(self._read("sequence", POINTER(c_int32), c_size_t(0), byref(count))[: count.value])

    def logits(self) -> Any:
        """A view, which lasts until the generator next changes."""
        logits, count = POINTER(c_float)(), c_size_t()
        self._call("logits", byref(logits), byref(count))
        return np.ctypeslib.as_array(logits, (count.value,))

    def force(self, token: int) -> None:
        """Leaves the next choice no other token."""
        logits = np.full_like(self.logits(), -np.inf)
        logits[token] = 0
        self._call("set_logits", logits.ctypes.data_as(c_void_p), c_size_t(len(logits)))

    def next(self) -> None:
        self._call("next", None)

    def new_text(self) -> str:
        size = c_size_t()
        return ctypes.string_at(self._read("text", c_void_p, byref(size)), size.value).decode()

    def is_done(self) -> bool:
        return bool(self._read("is_done", c_bool))

    def finish(self) -> list[Answer]:
        while not self.is_done():
            self.next()
        return self.answers()

    def answers(self) -> list[Answer]:
        answers: list[Answer] = []
        while pointer := self._read("answer", POINTER(structs.AnswerStruct), c_size_t(len(answers))):
            raw = pointer.contents
            text, reasoning = (ctypes.string_at(part.data, part.size).decode() for part in (raw.text, raw.reasoning))
            calls = raw.tool_calls[: raw.tool_call_count]
            answers.append(
                Answer(
                    text,
                    raw.tokens[: raw.token_count],
                    raw.finish_reason and raw.finish_reason.decode(),
                    reasoning,
                    [(each.name.decode(), json.loads(each.arguments)) for each in calls],
                    [each.id.decode() for each in calls],
                )
            )
        return answers

    def _call(self, name: str, *arguments: object) -> None:
        call(self.library, f"hearth_generator_{name}", self.handle, *arguments)

    def _read(self, name: str, result: Any, *arguments: object) -> Any:
        function = self.library[f"hearth_generator_{name}"]
        function.restype = result
        return function(self.handle, *arguments)
