"""The text part of onnxruntime-genai 0.18, with its names, meanings and defaults: `import hearth.genai as og`."""

from typing import Any

from hearth._providers import available as _available
from hearth.genai._generator import Generator
from hearth.genai._model import Adapters, Config, Model
from hearth.genai._params import GeneratorParams
from hearth.genai._tokenizer import Tensor, Tokenizer, TokenizerStream

__all__ = [
    "Adapters",
    "Config",
    "Generator",
    "GeneratorParams",
    "Model",
    "Tensor",
    "Tokenizer",
    "TokenizerStream",
    "disable_telemetry_events",
    "is_cuda_available",
    "is_dml_available",
    "is_openvino_available",
    "is_qnn_available",
    "is_webgpu_available",
    "set_log_options",
]
# The release that is mirrored, since programs compare this to choose their calls.
__version__ = "0.18.0"


def is_cuda_available() -> bool:
    return "cuda" in _available()


def is_dml_available() -> bool:
    return "ort:directml" in _available()


def is_openvino_available() -> bool:
    return "ort:openvino" in _available()


def is_qnn_available() -> bool:
    return "ort:qnn" in _available()


def is_webgpu_available() -> bool:
    return "ort:webgpu" in _available()


def set_log_options(**options: Any) -> None:
    """Changes nothing: notices go to the logger "hearth"."""


def disable_telemetry_events() -> None:
    """Hearth has none."""
