"""Text to tokens and back."""

import threading
from collections.abc import Mapping
from ctypes import byref, c_int32, c_size_t, c_void_p, string_at
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hearth._errors import InvalidInputError
from hearth._handle import Handle, Owned, create, take_json, take_text
from hearth._hub import TOKENIZER_ONLY, path_of
from hearth._library import core
from hearth._options import model_options
from hearth._tensors import Tokens, token_array, token_id, view
from hearth._text import Messages, PathOrName, Tools, c_chat, c_path, c_text, utf8

ADD_SPECIAL, PARSE_SPECIAL, KEEP_SPECIAL = 1, 2, 4
NO_TOKEN = -1


def _take_tokens(function: Any, *arguments: object) -> NDArray[np.int32]:
    tokens, count = Owned(core.free), c_size_t()
    function(*arguments, byref(tokens), byref(count))
    return view(tokens.value or 0, np.int32, (count.value,), tokens)


def _lent_bytes(function: Any, handle: Owned, token: int) -> bytes:
    data, size = c_void_p(), c_size_t()
    function(handle, token, byref(data), byref(size))
    return string_at(data, size.value)


class Tokenizer(Handle):
    """A model's tokenizer, opened without its weights. Threads may share it."""

    def __init__(self, model: PathOrName, **options: Any) -> None:
        chosen = model_options(options)
        path = c_path(path_of(model, TOKENIZER_ONLY))
        self._owned = create(core.tokenizer_open, path, chosen, free=core.tokenizer_free)

    @classmethod
    def _of_model(cls, model: Owned) -> Self:
        tokenizer = cls.__new__(cls)
        tokenizer._owned = create(core.model_tokenizer, model, free=core.tokenizer_free)
        return tokenizer

    def encode(self, text: str, *, add_special: bool = True, parse_special: bool = True) -> NDArray[np.int32]:
        """`add_special` adds what the model expects around a text, such as BOS. `parse_special` reads the spelling of
        a control token as that token."""
        data, flags = utf8(text), ADD_SPECIAL * bool(add_special) | PARSE_SPECIAL * bool(parse_special)
        return _take_tokens(core.tokenizer_encode, self._pointer, data, len(data), flags)

    def decode(self, tokens: Tokens, *, keep_special: bool = False) -> str:
        ids = token_array(tokens)
        flags = KEEP_SPECIAL * bool(keep_special)
        return take_text(core.tokenizer_decode, self._pointer, ids.ctypes.data, ids.size, flags)

    def piece(self, token: int) -> bytes:
        """The bytes that a token stands for, which may be part of a character."""
        return _lent_bytes(core.tokenizer_piece, self._pointer, token_id(token))

    @cached_property
    def _spellings(self) -> dict[int, tuple[bytes, int]]:
        return {}

    def _spelling(self, token: int) -> tuple[bytes, int]:
        """A token's piece, and how many bytes it decodes to alone. It is asked at every step, so it avoids NumPy."""
        if token not in self._spellings:
            piece, text, size = self.piece(token), c_void_p(), c_size_t()
            core.tokenizer_decode(self._pointer, byref(c_int32(token)), 1, 0, byref(text), byref(size))
            core.free(text)
            self._spellings[token] = piece, size.value
        return self._spellings[token]

    def text_stream(self, *, keep_special: bool = False) -> "TextStream":
        return TextStream(self, keep_special=keep_special)

    def render_chat(
        self,
        messages: Messages,
        *,
        system: str | None = None,
        tools: Tools | None = None,
        variables: Mapping[str, Any] | None = None,
        template: str | None = None,
    ) -> str:
        """The prompt, by the model's chat template or the Jinja source in `template`."""
        if template is None:
            return take_text(core.tokenizer_render_chat, self._pointer, c_chat(messages, system, tools, variables))
        special = {name: token["text"] for name, token in self._description["special_tokens"].items()}
        chat = c_chat(messages, system, tools, {**special, **(variables or {})})
        return take_text(core.template_render, c_text(template), chat)

    def encode_chat(
        self,
        messages: Messages,
        *,
        system: str | None = None,
        tools: Tools | None = None,
        variables: Mapping[str, Any] | None = None,
    ) -> NDArray[np.int32]:
        """Unlike rendering and then encoding, this keeps content plain text: a message cannot forge a turn."""
        return _take_tokens(core.tokenizer_encode_chat, self._pointer, c_chat(messages, system, tools, variables))

    @cached_property
    def _description(self) -> dict[str, Any]:
        return take_json(core.tokenizer_describe, self._pointer)

    @property
    def has_template(self) -> bool:
        return bool(core.tokenizer_has_template(self._pointer))

    @property
    def vocabulary_size(self) -> int:
        return int(self._description["vocabulary_size"])

    @property
    def end_tokens(self) -> list[int]:
        return list(self._description["end_tokens"])

    @property
    def special_tokens(self) -> dict[str, int]:
        """Ids by names such as "bos_token"."""
        named = self._description["special_tokens"]
        return {name: token["id"] for name, token in named.items() if token["id"] is not None}


class TextStream(Handle):
    """Turns tokens into whole characters as they come."""

    def __init__(self, tokenizer: Tokenizer, *, keep_special: bool = False) -> None:
        flags = KEEP_SPECIAL * bool(keep_special)
        self._owned = create(core.text_stream_create, tokenizer._pointer, flags, free=core.text_stream_free)
        self._lock = threading.Lock()

    def _push(self, token: int) -> str:
        with self._lock:
            return _lent_bytes(core.text_stream_push, self._pointer, token).decode()

    def push(self, token: int) -> str:
        """The text that this token completes, which may be empty."""
        if token == NO_TOKEN:
            raise InvalidInputError(f"token {token} is not in the vocabulary")
        return self._push(token_id(token))

    def finish(self) -> str:
        """Ends the text, and gives what was held back."""
        return self._push(NO_TOKEN)
