"""One call for answers from a local model, a remote one, or both."""

import queue
import threading
from collections.abc import Callable, Generator, Mapping
from ctypes import byref, sizeof
from functools import partial
from typing import Any, Literal

from hearth._answer import Answer, Stream, read_answer
from hearth._errors import HearthError
from hearth._handle import Handle, Owned, create
from hearth._hub import path_of
from hearth._interrupt import WAKE_SECONDS
from hearth._library import net
from hearth._model import opening_options
from hearth._options import call_options, logger
from hearth._structs import AnswerCallback, RequestSettingsStruct, ServiceSettingsStruct
from hearth._text import Messages, PathOrName, Tools, c_chat, c_path, c_text, raw_prompt, utf8

Events = queue.SimpleQueue[str | Answer | Exception]


def _local_path(model: PathOrName | None, route: str) -> bytes | None:
    if model is None:
        return None
    try:
        return c_path(model if route == "remote" else path_of(model))
    except HearthError as error:
        if route == "local":
            raise
        logger.warning("the local model is unavailable: %s", error)
        return c_path(model)


def _forward_text(events: Events) -> Any:
    sent = 0

    def on_answer(index: int, answer: Any, _: object) -> bool:
        nonlocal sent
        if index == 0 and answer.contents.text.size > sent:
            events.put(answer.contents.text.text(sent))
            sent = answer.contents.text.size
        return True

    return AnswerCallback(on_answer)


def _pieces(request: Owned, ask: Callable[[], None], events: Events) -> Generator[str, None, Answer]:
    """The library calls back until the answer is done, so it needs a thread for the caller to iterate."""

    def run() -> None:
        try:
            ask()
            events.put(
                read_answer(request, net.request_answer, net.request_result, net.request_source(request).decode())
            )
        except Exception as error:
            events.put(error)

    try:
        threading.Thread(target=run, name="hearth", daemon=True).start()
        while True:
            try:
                event = events.get(timeout=WAKE_SECONDS)
            except queue.Empty:
                continue
            if isinstance(event, Exception):
                raise event
            if isinstance(event, Answer):
                return event
            yield event
    finally:
        net.request_cancel(request)


class Service(Handle):
    """Answers as a Model does, from where `route` says. `remote` is an OpenAI-compatible base address.

    The local model is downloaded now, and opened when first needed. Threads may share a service.
    """

    def __init__(
        self,
        model: PathOrName | None = None,
        *,
        route: Literal["local", "local-first", "remote-first", "remote"] = "local",
        remote: str | None = None,
        remote_model: str | None = None,
        remote_key: str | None = None,
        remote_timeout: float = 60,
        **options: Any,
    ) -> None:
        chosen = opening_options(options)
        of_the_remote = [None if text is None else c_text(text) for text in (remote, remote_model, remote_key)]
        settings = ServiceSettingsStruct(
            sizeof(ServiceSettingsStruct),
            c_text(route),
            _local_path(model, route),
            chosen.value,
            *of_the_remote,
            remote_timeout,
        )
        self._owned = create(net.service_create, byref(settings), free=net.service_free)

    @property
    def retry_after(self) -> float:
        """The seconds that are left of the pause that the remote has asked for."""
        return float(net.service_retry_after(self._pointer))

    def stream(
        self,
        prompt: Messages,
        *,
        system: str | None = None,
        tools: Tools | None = None,
        variables: Mapping[str, Any] | None = None,
        raw: bool = False,
        **options: Any,
    ) -> Stream:
        """As Model.stream. The answer's `stats.source` tells which side gave it."""
        events = Events()
        chosen, on_answer = call_options(options), _forward_text(events)
        settings = RequestSettingsStruct(sizeof(RequestSettingsStruct), chosen.value, on_answer=on_answer)
        request = create(net.request_create, self._pointer, byref(settings), free=net.request_free, needs=on_answer)
        if raw:
            text = utf8(raw_prompt(prompt, system, tools, variables))
            ask = partial(net.request_complete, request, text, len(text))
        else:
            ask = partial(net.request_chat, request, c_chat(prompt, system, tools, variables))
        return Stream(_pieces(request, ask, events), partial(net.request_cancel, request))

    def chat(self, prompt: Messages, **arguments: Any) -> Answer:
        """The whole answer. It takes what `stream` takes."""
        return self.stream(prompt, **arguments).answer()
