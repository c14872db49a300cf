"""GenAI's tokenizer, which adds no BOS and hides control tokens unless told otherwise."""

import codecs
import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import hearth
from hearth._text import PathOrName
from hearth.genai._model import Config, Model

# Byte-level vocabularies spell the bytes that do not print with the characters from U+0100 on.
_UNPRINTABLE = [*range(33), *range(127, 161), 173]
_AS_LATIN_1 = {0x100 + index: byte for index, byte in enumerate(_UNPRINTABLE)}


class Tensor:
    def __init__(self, array: ArrayLike) -> None:
        self._array = np.asarray(array)

    def as_numpy(self) -> NDArray[Any]:
        return self._array

    def shape(self) -> list[int]:
        return list(self._array.shape)


def array_in(tokens: Tensor | ArrayLike) -> NDArray[Any]:
    return tokens.as_numpy() if isinstance(tokens, Tensor) else np.asarray(tokens)


def _parsed(text: str, what: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise hearth.InvalidInputError(f"the {what} are not JSON: {error}") from None


class TokenizerStream:
    """Where transformers drops the space that starts a text, GenAI drops one that follows a control token."""

    def __init__(self, tokenizer: hearth.Tokenizer, skips_control: bool) -> None:
        self._tokenizer, self._skips_control = tokenizer, skips_control
        self._characters = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._follows_control = False

    def decode(self, token: int) -> str:
        if not 0 <= token < self._tokenizer.vocabulary_size:
            return "\ufffd"
        piece, size_alone = self._tokenizer._spelling(int(token))
        is_control = not size_alone and piece != b" "
        if self._follows_control and piece.startswith(b" ") and size_alone < len(piece):
            piece = piece[1:]
        self._follows_control = is_control
        return "" if is_control and self._skips_control else self._characters.decode(piece)


class Tokenizer:
    def __init__(self, source: Model | Config | PathOrName) -> None:
        if isinstance(source, Model):
            self._config, self._own = source._config, source._opened.tokenizer
        else:
            self._config = source if isinstance(source, Config) else Config(source)
            self._own = hearth.Tokenizer(self._config._path)
        self._options = {"add_special_tokens": False, "skip_special_tokens": True}
        self._ids = SpecialIds(self._config, self._own)

    @property
    def bos_token_id(self) -> int:
        return self._ids.bos

    @property
    def eos_token_ids(self) -> NDArray[np.int32]:
        return np.array(self._ids.ends, np.int32)

    @property
    def pad_token_id(self) -> int:
        return self._ids.pad

    def update_options(self, **options: str | bool) -> None:
        for name, value in options.items():
            if name not in self._options:
                raise hearth.InvalidInputError(f"a tokenizer has no option {name}; use {' or '.join(self._options)}")
            self._options[name] = str(value).lower() in ("true", "1")

    def encode(self, text: str) -> NDArray[np.int32]:
        return self._own.encode(text, add_special=self._options["add_special_tokens"])

    def decode(self, tokens: ArrayLike) -> str:
        stream = self.create_stream()
        return "".join(map(stream.decode, np.ravel(tokens).tolist())) + stream._characters.decode(b"", final=True)

    def encode_batch(self, texts: Sequence[str]) -> Tensor:
        """The rows are padded on the right."""
        rows = [self.encode(text) for text in texts]
        batch = np.full((len(rows), max(map(len, rows), default=0)), self._ids.pad, np.int32)
        for padded, row in zip(batch, rows, strict=True):
            padded[: len(row)] = row
        return Tensor(batch)

    def decode_batch(self, batch: Tensor) -> list[str]:
        return [self.decode(row) for row in array_in(batch)]

    def create_stream(self) -> TokenizerStream:
        return TokenizerStream(self._own, self._options["skip_special_tokens"])

    @cached_property
    def _ids_by_piece(self) -> dict[bytes, int]:
        # Later ids win, since SentencePiece lists its fallback bytes before the letters that they equal.
        return {self._own.piece(token): token for token in range(self._own.vocabulary_size)}

    def to_token_id(self, token: str) -> int:
        """Takes the vocabulary's spelling or the text itself. It is -1 for what is not one token."""
        as_bytes = token.translate(_AS_LATIN_1)
        pieces = [token.replace("▁", " ").encode()]
        if max(as_bytes, default="") <= "\xff":
            pieces.insert(as_bytes == token, as_bytes.encode("latin-1"))
        return next((self._ids_by_piece[piece] for piece in pieces if piece in self._ids_by_piece), -1)

    def apply_chat_template(
        self,
        messages: str,
        *,
        template_str: str | None = None,
        tools: str | None = None,
        add_generation_prompt: bool = True,
    ) -> str:
        """`messages` and `tools` are JSON texts."""
        return self._own.render_chat(
            _parsed(messages, "messages"),
            tools=_parsed(tools, "tools") if tools else None,
            variables={"add_generation_prompt": add_generation_prompt},
            template=template_str or None,
        )


class SpecialIds:
    """Those of genai_config.json. A model without one has its tokenizer's."""

    def __init__(self, config: Config, tokenizer: hearth.Tokenizer | None) -> None:
        given = config._settings.get("model", {})
        own = {} if config._is_genai or tokenizer is None else tokenizer.special_tokens
        self.bos: int = given.get("bos_token_id", own.get("bos_token", 0))
        self.pad: int = given.get("pad_token_id", own.get("pad_token", own.get("eos_token", 0)))
        ends = given.get("eos_token_id", tokenizer.end_tokens if tokenizer and own else self.pad)
        self.ends: list[int] = ends if isinstance(ends, list) else [ends]
