"""Ctrl-C during a call into the library.

Python runs signal handlers only in the main thread, and not while that is in C. So a call that may take long goes to
another thread, and the main one waits in Python.
"""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from hearth._errors import CancelledError, HearthError

T = TypeVar("T")

# On Windows a signal does not end a wait, and elsewhere another thread may be the one to receive it.
WAKE_SECONDS = 0.05


def _wait(finished: threading.Event) -> None:
    while not finished.wait(WAKE_SECONDS):
        pass


def interruptible(work: Callable[[], T], cancel: Callable[[], None] | None = None) -> T:
    """Returns work(). If a signal handler raises, work that cannot be cancelled ends unseen in the background."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    results: list[T] = []
    errors: list[BaseException] = []
    started, finished = threading.Event(), threading.Event()

    def run() -> None:
        started.set()
        try:
            results.append(work())
        except HearthError as error:
            errors.append(error.with_traceback(None))  # this thread's frames would tell the caller nothing
        except BaseException as error:
            errors.append(error)
        finally:
            finished.set()

    try:
        threading.Thread(target=run, name="hearth", daemon=True).start()
        _wait(finished)
    except BaseException:
        if cancel:
            cancel()
            if started.is_set():
                _wait(finished)
        errors.clear()
        raise
    if errors:
        raise errors.pop()
    return results.pop()


class Listener:
    """A callback of the kind that returns false to cancel. It does so after Ctrl-C, or if `hear` raises."""

    def __init__(self, prototype: Any, hear: Callable[..., object]) -> None:
        stops: list[BaseException] = []

        def callback(*arguments: object) -> bool:
            try:
                hear(*arguments[:-1])
            except BaseException as error:
                stops.append(error)
            return not stops

        self.callback, self._stops = prototype(callback), stops

    def during(self, work: Callable[[], T]) -> T:
        try:
            result = interruptible(work, lambda: self._stops.append(CancelledError("interrupted")))
        except CancelledError:
            if not self._stops:
                raise
        if self._stops:
            raise self._stops.pop()
        return result
