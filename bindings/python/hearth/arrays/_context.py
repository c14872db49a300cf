"""Contexts, and the recording of one operation."""

import functools
import threading
from ctypes import byref
from typing import Any

from numpy.typing import NDArray

from hearth._handle import Handle, Owned, create, take_json
from hearth._library import core, immortal
from hearth._options import model_options
from hearth._structs import ReleaseCallback
from hearth._tensors import tensor_of

# Memory that the library reads, by the key that it will release it with. The callback is a method written in C, so
# that no Ctrl-C can be raised, and lost, inside it.
_borrowed: dict[int, object] = {}
_release = immortal(ReleaseCallback(_borrowed.pop))


class Context(Handle):
    """A provider, its threads, and the plans of the expressions that it has evaluated. It takes a model's options."""

    def __init__(self, **options: Any) -> None:
        self._owned = create(core.array_context_create, model_options(options), free=core.array_context_free)
        self._lock = threading.RLock()

    def describe(self) -> dict[str, Any]:
        """The provider, and counts of plans and nodes."""
        with self._lock:
            return take_json(core.array_context_describe, self._pointer)

    def close(self) -> None:
        """Its arrays can still be evaluated and read, but take no new operations."""
        with self._lock:
            super().close()

    def _record(self, function: Any, *arguments: object) -> Owned:
        kept = Owned(core.array_free)
        with self._lock:
            context = self._pointer
            kept.value = core.array_keep(function(*arguments))
            core.array_context_sweep(context)
            core.array_check(kept)
        return kept

    def _borrow(self, values: NDArray[Any]) -> Owned:
        tensor, context = tensor_of(values), self._pointer
        _borrowed[id(tensor)] = tensor
        return self._record(core.array_borrow, context, byref(tensor), _release, id(tensor))

    def _copy(self, values: NDArray[Any]) -> Owned:
        return self._record(core.array_copy, self._pointer, byref(tensor_of(values)))


_default_lock = threading.Lock()
_make_default = functools.cache(Context)


def default_context() -> Context:
    """The one that arrays are made in unless another is named."""
    with _default_lock:
        return _make_default()
