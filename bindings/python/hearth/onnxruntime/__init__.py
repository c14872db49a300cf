"""onnxruntime's InferenceSession, with its names, meanings and defaults: `import hearth.onnxruntime as ort`."""

from hearth import _providers
from hearth.onnxruntime import capi
from hearth.onnxruntime._metadata import ModelMetadata
from hearth.onnxruntime._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from hearth.onnxruntime._session import InferenceSession, NodeArg

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "RunOptions",
    "SessionOptions",
    "capi",
    "disable_telemetry_events",
    "get_available_providers",
    "get_device",
    "set_default_logger_severity",
]
# The release that is mirrored, since programs compare this to choose their calls.
__version__ = "1.32.0"


def get_available_providers() -> list[str]:
    return [_providers.spelling_of(name) + _providers.SUFFIX for name in _providers.available()]


def get_device() -> str:
    return "GPU" if "cuda" in _providers.available() else "CPU"


def set_default_logger_severity(severity: int) -> None:
    """Changes nothing: notices go to the logger "hearth"."""


def disable_telemetry_events() -> None:
    """Hearth has none."""
