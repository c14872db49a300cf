"""Answers, whole or as they come."""

import itertools
import json
from collections.abc import Callable, Generator
from ctypes import byref, sizeof
from dataclasses import dataclass, field, replace
from typing import Any, Self

from hearth._errors import CancelledError
from hearth._handle import Owned
from hearth._structs import AnswerStruct, ResultStruct


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Logprob:
    token: int
    logprob: float
    alternatives: dict[int, float]


@dataclass(frozen=True)
class Stats:
    source: str  # "local" or "remote"
    provider: str
    seed: int
    prompt_tokens: int
    cached_tokens: int
    new_tokens: int
    prompt_seconds: float
    decode_seconds: float
    decode_steps: int
    drafted_tokens: int
    accepted_tokens: int


@dataclass(frozen=True)
class Answer:
    """It prints as its text. With several samples or beams this is the first, and `others` are the rest."""

    text: str
    finish_reason: str | None
    tokens: list[int] = field(repr=False)
    reasoning: str = field(repr=False)
    tool_calls: list[ToolCall]
    logprobs: list[Logprob] = field(repr=False)
    score: float = field(repr=False)
    stats: Stats = field(repr=False)
    others: "list[Answer]" = field(repr=False, default_factory=list)

    def __str__(self) -> str:
        return self.text

    @property
    def message(self) -> dict[str, Any]:
        """The answer as the next message of its chat."""
        message: dict[str, Any] = {"role": "assistant", "content": self.text}
        for call in self.tool_calls:
            function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
            message.setdefault("tool_calls", []).append({"id": call.id, "type": "function", "function": function})
        return message


def _logprobs(answer: AnswerStruct) -> list[Logprob]:
    width = answer.logprobs_per_token
    rows = (answer.logprobs[i * width : (i + 1) * width] for i in range(answer.token_count if width else 0))
    return [
        Logprob(own.token, own.logprob, {other.token: other.logprob for other in others if other.token >= 0})
        for own, *others in rows
    ]


def _copy(answer: AnswerStruct, stats: Stats) -> Answer:
    calls = answer.tool_calls[: answer.tool_call_count]
    return Answer(
        text=answer.text.text(),
        finish_reason=answer.finish_reason and answer.finish_reason.decode(),
        tokens=answer.tokens[: answer.token_count],
        reasoning=answer.reasoning.text(),
        tool_calls=[ToolCall(call.id.decode(), call.name.decode(), json.loads(call.arguments)) for call in calls],
        logprobs=_logprobs(answer),
        score=answer.score,
        stats=stats,
    )


def read_answer(handle: Owned, answer_at: Any, fill_result: Any, source: str) -> Answer:
    """Of a generator or a request, with its two functions."""
    result = ResultStruct(sizeof(ResultStruct))
    fill_result(handle, byref(result))
    figures = {name: getattr(result, name) for name in Stats.__annotations__ if name not in ("source", "provider")}
    stats = Stats(source, (result.provider or b"").decode(), **figures)
    found = itertools.takewhile(bool, (answer_at(handle, index) for index in itertools.count()))
    first, *others = (_copy(answer.contents, stats) for answer in found)
    return replace(first, others=others)


class Stream:
    """Iterates over an answer's text, in pieces of whole characters. Closing or dropping it ends the answer."""

    def __init__(self, pieces: Generator[str, None, Answer], cancel: Callable[[], None]) -> None:
        self._pieces, self._cancel = pieces, cancel
        self._answer: Answer | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        try:
            return next(self._pieces)
        except StopIteration as end:
            self._answer = self._answer or end.value
            self.close()
            raise StopIteration from None

    def answer(self) -> Answer:
        """The whole answer, after generating what is left of it."""
        for _ in self:
            pass
        if self._answer is None:
            raise CancelledError("the stream was ended before its answer was done")
        return self._answer

    def cancel(self) -> None:
        """Safe from any thread: the iteration raises CancelledError."""
        self._cancel()

    def close(self) -> None:
        self._pieces.close()
        self._cancel = lambda: None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
