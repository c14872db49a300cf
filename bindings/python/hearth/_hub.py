"""Models by name: the Hugging Face hub and its cache, and Ollama's store."""

import os
import sys
from collections.abc import Callable
from ctypes import byref, sizeof
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from hearth._handle import Owned, create, take_json
from hearth._interrupt import Listener
from hearth._library import core, net
from hearth._options import model_options, on_notice
from hearth._structs import HubModelCallback, HubModelStruct, HubSettingsStruct, ProgressCallback
from hearth._text import PathOrName, c_path

# Hears the bytes done and their total, on another thread than the caller's.
Progress: TypeAlias = Callable[[int, int], object]

NO_DOWNLOAD, UPDATE, TOKENIZER_ONLY = 1, 2, 4


@dataclass(frozen=True)
class StoredModel:
    """One variant of a model on this machine. A plain path has no name, format or size."""

    name: str | None
    path: Path
    format: str | None
    bytes: int


def _stored(model: HubModelStruct) -> StoredModel:
    name, form = (text and text.decode() for text in (model.name, model.format))
    return StoredModel(name, Path(os.fsdecode(model.path)), form, model.bytes)


def _stored_at(model: Owned) -> StoredModel:
    return _stored(HubModelStruct.from_address(model.value or 0))


def _with_settings(call: Callable[[object], Any], progress: Progress | None) -> Any:
    """Without `progress`, a terminal gets a line of its own."""
    has_shown = False

    def hear(state: Any) -> None:
        nonlocal has_shown
        name, done, total = state.contents.name, state.contents.done, state.contents.total
        if progress:
            progress(done, total)
        elif total and sys.stderr and sys.stderr.isatty():
            has_shown = True
            print(f"\r{name.decode()}: {done >> 20} of {total >> 20} MiB", end="", file=sys.stderr, flush=True)

    listener = Listener(ProgressCallback, hear)
    settings = HubSettingsStruct(sizeof(HubSettingsStruct), on_progress=listener.callback, on_notice=on_notice)
    try:
        return listener.during(lambda: call(byref(settings)))
    finally:
        if has_shown:
            print(file=sys.stderr)


def _resolve(name: PathOrName, flags: int, progress: Progress | None = None) -> StoredModel:
    def call(settings: object) -> Owned:
        return create(net.hub_resolve, c_path(name), flags, settings, free=core.free)

    return _stored_at(_with_settings(call, progress))


def is_path(model: PathOrName) -> bool:
    """The network library is not even loaded for these."""
    return not isinstance(model, str) or Path(model).is_absolute() or os.path.lexists(model)


def path_of(model: PathOrName, flags: int = 0) -> PathOrName:
    return model if is_path(model) else _resolve(model, flags).path


def pull(name: str, *, update: bool = False, offline: bool = False, progress: Progress | None = None) -> StoredModel:
    """Downloads a model unless the cache has it. With `update` the hub is asked for a newer revision in any case."""
    return _resolve(name, UPDATE * bool(update) | NO_DOWNLOAD * bool(offline), progress)


def stored_models() -> list[StoredModel]:
    """What is whole in the hub's cache, then Ollama's models."""
    found: list[StoredModel] = []
    listener = Listener(HubModelCallback, lambda model: found.append(_stored(model.contents)))
    listener.during(lambda: net.hub_list(None, listener.callback, None))
    return found


def remove(name: str) -> int:
    """Deletes one variant from the hub's cache, and returns the bytes freed."""
    removed = _with_settings(lambda settings: create(net.hub_remove, c_path(name), settings, free=core.free), None)
    return _stored_at(removed).bytes


def inspect(model: PathOrName, **options: Any) -> dict[str, Any]:
    """What Model.describe would say, from the headers alone. No weights are loaded or downloaded."""
    name, chosen = c_path(model), model_options(options)
    if is_path(model):
        return take_json(core.inspect, name, chosen, b"json")
    return dict(_with_settings(lambda settings: take_json(net.hub_inspect, name, settings, chosen, b"json"), None))
