"""Run AI models on this device.

>>> import hearth
>>> print(hearth.chat("HuggingFaceTB/SmolLM2-135M-Instruct", "Why is the sky blue?"))

`hearth.arrays` has lazy arrays. `hearth.genai` and `hearth.onnxruntime` stand in for ONNX Runtime's two packages.
"""

from hearth._answer import Answer, Logprob, Stats, Stream, ToolCall
from hearth._errors import (
    CancelledError,
    ContextExceededError,
    DamagedError,
    DeviceError,
    HearthError,
    InvalidInputError,
    NetworkError,
    NotFoundError,
    OperatingSystemError,
    OutOfMemoryError,
    UnsupportedError,
)
from hearth._generator import Generator
from hearth._hub import StoredModel, inspect, pull, remove, stored_models
from hearth._library import core as _core
from hearth._model import Model, chat, convert, devices, stream
from hearth._options import Option, options
from hearth._service import Service
from hearth._session import Port, Session
from hearth._tasks import Classification, Ranked
from hearth._tokenizer import TextStream, Tokenizer

__all__ = [
    "Answer",
    "CancelledError",
    "Classification",
    "ContextExceededError",
    "DamagedError",
    "DeviceError",
    "Generator",
    "HearthError",
    "InvalidInputError",
    "Logprob",
    "Model",
    "NetworkError",
    "NotFoundError",
    "OperatingSystemError",
    "Option",
    "OutOfMemoryError",
    "Port",
    "Ranked",
    "Service",
    "Session",
    "Stats",
    "StoredModel",
    "Stream",
    "TextStream",
    "Tokenizer",
    "ToolCall",
    "UnsupportedError",
    "chat",
    "convert",
    "devices",
    "inspect",
    "options",
    "pull",
    "remove",
    "stored_models",
    "stream",
]

try:
    __version__: str = _core.version().decode()
except UnsupportedError as _error:
    raise ImportError(str(_error)) from None

# Tracebacks and pickles then name hearth.NotFoundError, which will stay, and not a private module.
for _name in __all__:
    if _name.endswith("Error"):
        globals()[_name].__module__ = __name__
