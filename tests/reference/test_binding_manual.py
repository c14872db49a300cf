"""Runs the Python examples of docs/python.md as one program. tests/packages/test_python_wheel.py has its commands."""

import re
import subprocess

from tests.makers.genai import smollm2_genai
from tests.makers.scikit_learn import iris_forest_onnx
from tests.support.manual import blocks
from tests.support.package import run_program
from tests.support.paths import BUILD, ROOT

PRINTS = [
    r"The capital of France is Paris\.\n",
    r"(?s:.+)(Yes|No)\n",
    r"\(2, 384\)\nbilling\nThe app crashes on start\.\n",
    r"\[0\] \(0, 1, 2\)\n",
    r"\(2, 64\) False \[1\.73 1\.73\]\n",
    r"Hello! How can I help you today\?",
    r"\[0\] 0\n",
]
# The hub's notices say which variant it took.
QUIET = "import logging\nlogging.getLogger('hearth').setLevel('ERROR')\n"


def test_the_examples_print_what_they_should(tmp_path, monkeypatch):
    (tmp_path / "forest.onnx").symlink_to(iris_forest_onnx())
    (tmp_path / "genai-folder").symlink_to(smollm2_genai("fp32"))
    # As in the wheel: the build's own network library would mix the system's OpenSSL with this environment's.
    subprocess.run([ROOT / "scripts" / "stage", BUILD, tmp_path / "prefix"], check=True)
    monkeypatch.setenv("HEARTH_LIBRARY_PATH", str(tmp_path / "prefix" / "lib"))
    monkeypatch.chdir(tmp_path)
    examples = [block.text for block in blocks("docs/python.md") if block.language == "python"]
    assert len(examples) == len(PRINTS)
    output = run_program(QUIET + "\n".join(examples))
    assert re.fullmatch("".join(PRINTS), output), output
