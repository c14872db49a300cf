"""Real ONNX Runtime libraries, from their makers' wheels."""

import os
import subprocess
import sys
from pathlib import Path

import onnxruntime
import pytest

from tests.makers.cache import cached

OPENVINO_WHEEL = "onnxruntime-openvino==1.24.1"


def library_in(package):
    (library,) = (package / "capi").glob("libonnxruntime.so.*")
    return library


def newest_library():
    return library_in(Path(onnxruntime.__file__).parent)


def openvino_library():
    """Its wheel cannot share an environment with ONNX Runtime's own. Load it only in a process that has no other."""

    def install(folder):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        subprocess.run([*pip, "--root-user-action=ignore", "--target", folder, OPENVINO_WHEEL], check=True)

    return library_in(cached("onnxruntime-openvino", install) / "onnxruntime")


def require_delegate(hearth):
    (reason,) = (row["reason"] for row in hearth("devices", "--json").json["providers"] if row["name"] == "ort")
    if "onnxruntime_c_api.h" in reason:
        advice = f"{reason}; build with CMAKE_PREFIX_PATH=$(scripts/onnxruntime-headers)"
        if os.environ.get("CI") == "true":
            pytest.fail(advice, pytrace=False)
        pytest.skip(advice)
