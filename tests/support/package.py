"""The checkout's Python package, over the build folder's libraries."""

import os
import subprocess
import sys
import textwrap
from collections.abc import Mapping

from tests.support.command import TIMEOUT_SECONDS
from tests.support.paths import BUILD, ROOT

SOURCE = ROOT / "bindings" / "python"
os.environ["HEARTH_LIBRARY_PATH"] = str(BUILD)
sys.path.insert(0, str(SOURCE))

import hearth  # noqa: E402
from hearth import _structs as structs  # noqa: E402
from hearth import arrays, genai, onnxruntime  # noqa: E402

__all__ = ["SOURCE", "arrays", "genai", "hearth", "onnxruntime", "run_program", "start_program", "structs"]


def start_program(code: str, *arguments: object, env: Mapping[str, object] | None = None) -> subprocess.Popen[str]:
    """In a process of its own, where warnings are errors. A change to None unsets a variable."""
    merged = {**os.environ, "PYTHONPATH": SOURCE, **(env or {})}
    return subprocess.Popen(
        [sys.executable, "-W", "error", "-c", textwrap.dedent(code), *map(str, arguments)],
        env={name: str(value) for name, value in merged.items() if value is not None},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def run_program(code: str, *arguments: object, env: Mapping[str, object] | None = None) -> str:
    """What it prints. It must succeed, and write nothing to stderr."""
    with start_program(code, *arguments, env=env) as process:
        try:
            output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            process.kill()
    assert (process.returncode, errors) == (0, ""), errors
    return output
