"""Environments in which the command finds a stand-in for a GPU. With HEARTH_REAL_GPU set, it finds the machine's."""

import functools
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.paths import BUILD

IS_REAL = bool(os.environ.get("HEARTH_REAL_GPU"))


def lacking(reason: str) -> None:
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@functools.cache
def stand_in_folder() -> Path:
    """Holds a libcuda.so.1 that runs the kernels on the CPU. Only a build with nvcc has it, so CI may do without."""
    if not (BUILD / "gpu" / "cuda").exists():
        pytest.skip("this build has no cuda provider")
    subprocess.run(["cmake", "--build", BUILD, "--target", "cuda_stand_in"], check=True, capture_output=True)
    return BUILD / "cuda-stand-in"


def cuda(settings: str = "") -> dict[str, object]:
    """See tests/gpu/stand_in.h for the settings."""
    return {} if IS_REAL and not settings else {"LD_LIBRARY_PATH": stand_in_folder(), "HEARTH_STAND_IN": settings}


def vulkan() -> dict[str, object]:
    """lavapipe, under the validation layers, which print what they find to stdout."""
    drivers = sorted(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    has_layers = Path("/usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json").exists()
    if IS_REAL:
        return {}
    if not (BUILD / "gpu" / "vulkan").exists() or not drivers or not has_layers:
        lacking("it needs a build with Vulkan, lavapipe and the validation layers")
    return {
        "VK_ICD_FILENAMES": drivers[0],
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
    }
