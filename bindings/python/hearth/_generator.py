"""The generation loop, by hand."""

import operator
import threading
from collections import abc
from ctypes import byref, c_int32, c_size_t, c_void_p, string_at
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearth._answer import Answer, read_answer
from hearth._errors import CancelledError, InvalidInputError
from hearth._handle import Handle, Owned, create
from hearth._interrupt import interruptible
from hearth._library import core
from hearth._options import call_options
from hearth._tensors import Tokens, token_array, view
from hearth._text import Messages, Tools, c_chat

if TYPE_CHECKING:
    from hearth._model import Model


def _size(number: int, name: str) -> int:
    if not 0 <= operator.index(number) < 1 << 31:
        raise InvalidInputError(f"{name} cannot be {number}")
    return operator.index(number)


def _next(generator: Owned) -> int:
    token = c_int32()
    core.generator_next(generator, byref(token))
    return token.value


def _logits(generator: Owned) -> NDArray[np.float32]:
    logits, count = c_void_p(), c_size_t()
    core.generator_logits(generator, byref(logits), byref(count))
    return view(logits.value or 0, np.float32, (count.value,), generator).copy()


class Generator(Handle):
    """A sequence: a prompt, then the answer so far. Changing it makes all of it the prompt of a new answer."""

    def __init__(self, model: "Model", **options: Any) -> None:
        self._owned = create(
            core.generator_create,
            model._pointer,
            call_options(options),
            free=core.generator_free,
            needs=model._pointer.needs,
        )
        self._lock = threading.RLock()
        self._has_unread_prompt = self._is_cancelled = False

    def _change(self, function: Any, *arguments: object) -> None:
        with self._lock:
            function(self._pointer, *arguments)
            self._has_unread_prompt, self._is_cancelled = True, False

    def _compute(self, step: abc.Callable[[Owned], Any], interrupts: abc.Sized = ()) -> Any:
        with self._lock:
            while True:
                try:
                    return step(self._pointer)
                except CancelledError:
                    # Otherwise it was withdrawn, or is left over from a Ctrl-C that came just as its call ended.
                    if self._is_cancelled or len(interrupts):
                        self._is_cancelled = False
                        raise

    def _run(self, step: abc.Callable[[Owned], Any]) -> Any:
        """Only a prompt takes long enough to be worth another thread."""
        if not self._has_unread_prompt:
            return self._compute(step)
        interrupts: list[bool] = []

        def interrupt() -> None:
            interrupts.append(True)
            self._signal()

        result = interruptible(lambda: self._compute(step, interrupts), interrupt)
        self._has_unread_prompt = False
        return result

    def _signal(self) -> None:
        generator = self._owned
        if generator is not None:
            core.generator_cancel(generator)

    def append(self, tokens: Tokens) -> None:
        ids = token_array(tokens)
        self._change(core.generator_append, ids.ctypes.data, ids.size)

    def rewind(self, length: int) -> None:
        """Keeps the first `length` tokens."""
        self._change(core.generator_rewind, _size(length, "the length"))

    def set_chat(
        self,
        messages: Messages,
        *,
        system: str | None = None,
        tools: Tools | None = None,
        variables: abc.Mapping[str, Any] | None = None,
    ) -> None:
        """Replaces the sequence with a chat's tokens, and keeps the work done on their common start."""
        self._change(core.generator_set_chat, c_chat(messages, system, tools, variables))

    def next(self) -> int | None:
        """Chooses a token and adds it. None for an end token, which is not added, and in a beam search."""
        token: int = self._run(_next)
        return token if token >= 0 else None

    @property
    def is_done(self) -> bool:
        with self._lock:
            return bool(core.generator_is_done(self._pointer))

    @property
    def text(self) -> str:
        """What the last `next` added to the answer's text, which may be nothing."""
        with self._lock:
            generator, size = self._pointer, c_size_t()
            return string_at(core.generator_text(generator, byref(size)), size.value).decode()

    @property
    def end_token(self) -> int | None:
        """The one that finished the first answer, if any did."""
        with self._lock:
            token: int = core.generator_answer(self._pointer, 0).contents.end_token
        return token if token >= 0 else None

    def sequence(self, index: int = 0) -> NDArray[np.int32]:
        """A copy of the prompt and an answer."""
        with self._lock:
            generator, count = self._pointer, c_size_t()
            tokens = core.generator_sequence(generator, _size(index, "the index"), byref(count))
            if not tokens:
                raise InvalidInputError(f"there is no sequence {index}; see `num_return_sequences`")
            return view(tokens, np.int32, (count.value,), generator).copy()

    def logits(self) -> NDArray[np.float32]:
        """A copy of the model's scores for the next token, before any penalty."""
        logits: NDArray[np.float32] = self._run(_logits)
        return logits

    def set_logits(self, logits: ArrayLike) -> None:
        """Replaces them for the next choice."""
        values = np.require(logits, np.float32, ["C", "A"])
        self._run(lambda generator: core.generator_set_logits(generator, values.ctypes.data, values.size))

    def answer(self) -> Answer:
        """The answer so far."""
        with self._lock:
            return read_answer(self._pointer, core.generator_answer, core.generator_result, "local")

    def cancel(self) -> None:
        """Safe from any thread. The running call, or else the next that runs the model, raises CancelledError."""
        self._is_cancelled = True
        self._signal()

    def _withdraw_cancel(self) -> None:
        self._is_cancelled = False

    def _pieces(self) -> abc.Generator[str, None, Answer]:
        with self:
            while not self.is_done:
                self.next()
                if text := self.text:
                    yield text
            return self.answer()
