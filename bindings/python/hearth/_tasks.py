"""Runs classify, embed and rerank on any number of inputs."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from ctypes import Array
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hearth._errors import HearthError, InvalidInputError, error_of
from hearth._handle import Owned
from hearth._interrupt import interruptible
from hearth._structs import ImageStruct, RowsStruct, StringStruct
from hearth._tensors import view
from hearth._text import strings

# Hears the index of an input that failed, and why.
OnError: TypeAlias = Callable[[int, HearthError], object]

# The library cannot be stopped within a call, so after Ctrl-C one slice still ends in the background. Slices grow
# while they are quick. A row's values do not depend on them.
FIRST_SLICE, QUICK_SECONDS = 64, 0.5


@dataclass(frozen=True)
class Classification:
    label: str
    score: float
    scores: dict[str, float]


@dataclass(frozen=True)
class Ranked:
    index: int
    score: float
    text: str


@dataclass(frozen=True)
class Rows:
    values: NDArray[np.float32]
    labels: list[str]

    def classifications(self) -> list[Classification]:
        return [self._classification(row) for row in self.values.tolist()]

    def _classification(self, row: list[float]) -> Classification:
        if math.isnan(row[0]):
            return Classification("", math.nan, {})
        return Classification(self.labels[row.index(max(row))], max(row), dict(zip(self.labels, row, strict=True)))


def _read(block: Owned, first: int, on_error: OnError | None) -> Rows:
    rows = RowsStruct.from_address(block.value or 0)
    for row, status in enumerate(rows.statuses[: rows.count]):
        if status and on_error is None:
            raise error_of(status, b"input %d: %s" % (first + row, rows.errors[row]))
        if status and on_error is not None:
            on_error(first + row, error_of(status, rows.errors[row]))
    labels = [label.decode(errors="replace") for label in rows.labels[: rows.width]] if rows.labels else []
    return Rows(view(rows.values, np.float32, (rows.count, rows.width), block), labels)


def run_task(task: Callable[[Sequence[Any]], Owned], inputs: Sequence[Any], on_error: OnError | None) -> Rows:
    parts: list[Rows] = []
    first, size = 0, FIRST_SLICE
    while first < len(inputs) or not parts:
        start = time.monotonic()
        parts.append(_read(interruptible(partial(task, inputs[first : first + size])), first, on_error))
        first += size
        size *= 2 if time.monotonic() - start < QUICK_SECONDS else 1
    return parts[0] if len(parts) == 1 else Rows(np.concatenate([part.values for part in parts]), parts[0].labels)


def text_list(texts: str | Iterable[str]) -> list[str]:
    listed = [texts] if isinstance(texts, str) else list(texts)
    for index, text in enumerate(listed):
        if not isinstance(text, str):
            raise TypeError(f"input {index} must be a str, not {type(text).__name__}")
    return listed


def text_structs(texts: Sequence[str]) -> Array[StringStruct]:
    """Half a surrogate pair goes through, so that it fails only its own row."""
    return strings([text.encode(errors="surrogatepass") for text in texts])


def _pixels(image: Any) -> NDArray[np.uint8]:
    # Pillow's other modes give arrays of palette indices, inks or other colour spaces.
    if getattr(image, "mode", "RGB") not in ("L", "RGB", "RGBA"):
        image = image.convert("RGB")
    pixels = np.ascontiguousarray(image)
    if pixels.dtype != np.uint8 or pixels.ndim not in (2, 3):
        raise InvalidInputError(
            "each image must be uint8 [height, width] or [height, width, channels], "
            f"not {pixels.dtype} of shape {pixels.shape}"
        )
    return np.atleast_3d(pixels)


def image_structs(images: Sequence[Any]) -> Array[ImageStruct]:
    """They keep their pixels."""
    pixels = [_pixels(image) for image in images]
    structs = [ImageStruct(one.ctypes.data, one.shape[1], one.shape[0], one.shape[2]) for one in pixels]
    array = (ImageStruct * len(structs))(*structs)
    vars(array)["pixels"] = pixels
    return array
