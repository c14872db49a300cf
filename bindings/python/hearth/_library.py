"""Finds and loads the shared libraries. The Windows and macOS branches have not been run."""

import ctypes
import os
import sys
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from hearth._errors import UnsupportedError, error_of
from hearth._signatures import ERROR, KEEP_THE_GIL, SIGNATURES

T = TypeVar("T")


def library_path(name: str) -> Path:
    bundled = Path(__file__).with_name("_native") / ("bin" if sys.platform == "win32" else "lib")
    file = {"win32": "{}.dll", "darwin": "lib{}.0.dylib"}.get(sys.platform, "lib{}.so.0").format(name)
    return Path(os.environ.get("HEARTH_LIBRARY_PATH") or bundled).absolute() / file


def _raise_error(error: int | None, *_: object) -> None:
    if error:
        try:
            raise error_of(core.error_status(error), core.error_message(error))
        finally:
            core.error_free(error)


class Library:
    """`library.model_open` is hearth_model_open. The file is loaded when the first function is wanted."""

    def __init__(self, name: str) -> None:
        self._path = library_path(name)

    @cached_property
    def _file(self) -> ctypes.CDLL:
        try:
            return ctypes.CDLL(str(self._path))
        except OSError as error:
            raise UnsupportedError(
                f"cannot load {self._path} ({error}); install the hearth-ai wheel for this system, or name a folder "
                "with Hearth's shared libraries in HEARTH_LIBRARY_PATH"
            ) from None

    def __getattr__(self, name: str) -> Any:
        if name not in SIGNATURES:
            raise AttributeError(name)
        result, *parameters = SIGNATURES[name]
        prototype = ctypes.PYFUNCTYPE if name in KEEP_THE_GIL else ctypes.CFUNCTYPE
        function: Any = prototype(ctypes.c_void_p if result is ERROR else result, *parameters)(
            (f"hearth_{name}", self._file)
        )
        if result is ERROR:
            function.errcheck = _raise_error
        setattr(self, name, function)
        return function


def immortal(callback: T) -> T:
    """For a callback that the library may still call while Python tears its modules down."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(callback))
    return callback


core, net = Library("hearth"), Library("hearth_net")
