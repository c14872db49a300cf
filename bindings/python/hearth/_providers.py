"""ONNX Runtime's names of providers as entries of the `provider` option, and back."""

from collections.abc import Mapping
from typing import Any

from hearth._errors import InvalidInputError
from hearth._model import devices
from hearth._options import installed_ort_library, logger

SUFFIX = "ExecutionProvider"
_OWN = ("cpu", "cuda", "vulkan")
_RENAMED = {"dml": "directml", "amdgpu": "migraphx"}
_SPELLINGS = (
    *("CPU", "CUDA", "Vulkan", "OpenVINO", "CoreML", "QNN", "Dml", "ROCM", "MIGraphX", "Tensorrt", "NvTensorRTRTX"),
    *("VitisAI", "WebGpu", "Nnapi", "Xnnpack"),
)


def name_of(provider: str) -> str:
    """Of "OpenVINO" or "OpenVINOExecutionProvider", it is "ort:openvino"."""
    name = provider.lower().removesuffix(SUFFIX.lower())
    if not name.replace("_", "").isalnum():
        raise InvalidInputError(f"{provider!r} is not the name of a provider")
    return name if name in _OWN else f"ort:{_RENAMED.get(name, name)}"


def _setting(key: str, value: str) -> str:
    return f"{key}={value}" if value.startswith("{") else f'{key}="{value}"'


def entry_of(provider: str, settings: Mapping[str, Any]) -> str:
    name = name_of(provider)
    if name in _OWN:
        if ignored := [key for key, value in settings.items() if (key, str(value)) != ("device_id", "0")]:
            logger.warning("the provider %s takes no settings; ignoring %s", name, ", ".join(ignored))
        return name
    return ";".join([name, *(_setting(key, str(value)) for key, value in settings.items() if value != "")])


_SPELLED = {name_of(spelling): spelling for spelling in _SPELLINGS}


def spelling_of(name: str) -> str:
    return _SPELLED.get(name, name.removeprefix("ort:"))


def in_use(description: Mapping[str, Any]) -> list[str]:
    names = (part["provider"] for part in description["placement"])
    return list(dict.fromkeys("cpu" if name == "ort:cpu" else name for name in names))


def available() -> list[str]:
    """In order of preference, since programs pass this list on. So a software rasteriser is left out.

    So are ONNX Runtime's own CPU and CUDA providers, whose names mean Hearth's.
    """
    listed = devices(ort_library=installed_ort_library())["providers"]
    names = [provider["name"] for provider in listed if provider["available"] and provider.get("kind") != "software"]
    return [name for name in names if name in _SPELLED and name != "cpu"] + ["cpu"]
