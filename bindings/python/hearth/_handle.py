"""Who frees what the library hands over."""

import json
import os
from collections.abc import Callable
from ctypes import byref, c_size_t, c_void_p, string_at
from typing import Any, Self

from hearth._errors import InvalidInputError
from hearth._library import core


class Owned(c_void_p):
    """A pointer that is freed with its last reference. A running call holds one, so nothing is freed under it.

    `needs` is whatever must last as long.
    """

    def __init__(self, free: Callable[[int], None], needs: object = None) -> None:
        super().__init__()
        self._free, self.needs, self._process = free, needs, os.getpid()

    def __del__(self, process: Callable[[], int] = os.getpid) -> None:
        # Freeing a model waits for its threads, which a forked child does not have.
        if self.value and self._process == process():
            self._free(self.value)


def create(function: Any, *arguments: object, free: Callable[[int], None], needs: object = None) -> Owned:
    """Calls a function whose last parameter receives a pointer."""
    created = Owned(free, needs)
    function(*arguments, byref(created))
    return created


def take_text(function: Any, *arguments: object) -> str:
    """Calls a function whose last two parameters receive a text and its size."""
    text, size = Owned(core.free), c_size_t()
    function(*arguments, byref(text), byref(size))
    return string_at(text, size.value).decode(errors="replace")


def take_json(function: Any, *arguments: object) -> dict[str, Any]:
    text = create(function, *arguments, free=core.free)
    parsed: dict[str, Any] = json.loads(string_at(text).decode(errors="replace"))
    return parsed


class Handle:
    _owned: Owned | None = None

    @property
    def _pointer(self) -> Owned:
        owned = self._owned
        if owned is None:
            raise InvalidInputError(f"the {type(self).__name__} is closed")
        return owned

    def close(self) -> None:
        """Lets go now, rather than when collected. What was made from it, and calls that are running, go on."""
        self._owned = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled; open another where it is needed")
