"""Calls into a build's C library, without the Python package's checks and conversions."""

import ctypes
import json
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_void_p
from typing import Any


class HearthError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message


def call(library: ctypes.CDLL, name: str, *arguments: object) -> None:
    function = library[name]
    function.restype = c_void_p
    if error := c_void_p(function(*arguments)):
        code, message = library["hearth_error_code"], library["hearth_error_message"]
        code.restype = message.restype = c_char_p
        failure = HearthError(code(error).decode(), message(error).decode())
        library.hearth_error_free(error)
        raise failure


@contextmanager
def options_of(library: ctypes.CDLL, options: dict[str, Any]) -> Iterator[c_void_p]:
    handle = c_void_p()
    call(library, "hearth_options_create", byref(handle))
    try:
        call(library, "hearth_options_set_json", handle, json.dumps(options).encode())
        yield handle
    finally:
        library.hearth_options_free(handle)
