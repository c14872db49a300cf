"""Keyword arguments as the library's options, and its notices as log records."""

import functools
import importlib.util
import itertools
import logging
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from hearth._errors import InvalidInputError
from hearth._handle import Owned, create
from hearth._library import core, immortal
from hearth._structs import NoticeCallback
from hearth._text import c_json, c_path, c_text

logger = logging.getLogger("hearth")
on_notice = immortal(NoticeCallback(lambda message, _, log=logger.warning: log("%s", message.decode(errors="replace"))))


@dataclass(frozen=True)
class Option:
    name: str
    scope: Literal["model", "call"]
    type: str
    range: str
    default: str
    help: str


@functools.cache
def _table() -> dict[str, Option]:
    rows = (row.contents for row in itertools.takewhile(bool, map(core.option_at, itertools.count())))
    options = (
        Option(
            row.name.decode(),
            "call" if row.scope else "model",
            *(text.decode() for text in (row.type, row.range, row.default_value, row.help)),
        )
        for row in rows
    )
    return {option.name: option for option in options}


def options() -> list[Option]:
    """Every option that the keyword arguments of this package may set."""
    return list(_table().values())


def installed_ort_library() -> Path | None:
    """The one inside this environment's onnxruntime package, which is not imported."""
    try:
        spec = importlib.util.find_spec("onnxruntime")
    except ValueError:
        return None
    folders = [Path(folder, "capi") for folder in (spec and spec.submodule_search_locations) or ()]
    names = ("libonnxruntime.so*", "libonnxruntime.*dylib", "onnxruntime.dll")
    return next((path for folder in folders for name in names for path in folder.glob(name)), None)


def _set(target: Owned, name: str, value: Any) -> None:
    kind = _table()[name].type if name in _table() else None
    if kind == "path" and isinstance(value, str | os.PathLike):
        core.options_set(target, c_text(name), c_path(value))
    elif isinstance(value, float) and not math.isfinite(value):
        core.options_set(target, c_text(name), c_text(str(value)))
    else:
        if name == "provider" and isinstance(value, list | tuple):
            value = ",".join(value)
        elif name == "logit_bias" and isinstance(value, Mapping):
            value = {str(token): bias for token, bias in value.items()}
        core.options_set_json(target, c_json({name: value}))


def model_options(given: Mapping[str, Any]) -> Owned:
    """Options of both scopes."""
    made = create(core.options_create, free=core.options_free)
    core.options_on_notice(made, on_notice, None)
    if "ort:" in str(given.get("provider")) and given.get("ort_library") is None:
        given = {**given, "ort_library": installed_ort_library()}
    for name, value in given.items():
        _set(made, name, value)
    return made


def call_options(given: Mapping[str, Any]) -> Owned:
    for name in given:
        if name in _table() and _table()[name].scope == "model":
            raise InvalidInputError(f"`{name}` is an option of the model, not of a call; give it when opening")
    return model_options(given)
