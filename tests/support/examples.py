"""What becomes of each code block of the manual. One that has no place here fails the tests."""

import re
from enum import Enum

from tests.support.manual import Block
from tests.support.paths import ROOT

# These pages' examples need more than the build, so each has a test of its own.
OWN_TESTS = {
    "docs/api.md": "tests/python/test_api_reference.py",
    "docs/csharp.md": "tests/packages/test_csharp.py",
    "docs/install.md": "tests/packages/test_c_install.py",
    "docs/onnx-runtime.md": "tests/reference/test_onnx_runtime.py",
    "docs/python.md": "tests/reference/test_binding_manual.py",
}
# The JSON of these pages is what a call returns.
JSON_OUTPUTS = ["docs/arrays.md"]

# Commands that are checked, but not run.
MAKE = r"make\b[^&|;]*$"  # builds, or starts the tests that are running
MEASUREMENT = r"(\w+=\S+ )*scripts/python \w+ -m (bench|pytest)\b"  # takes minutes, or is one of those tests
EXPORTER = r"optimum-cli export "  # pins another transformers, so its result has a stand-in
REAL_GPU = r"make test && build/tests/gpu/"
NOT_RUN = re.compile(f"{MAKE}|{MEASUREMENT}|{EXPORTER}|{REAL_GPU}")

LOOKS_LIKE_A_COMMAND = re.compile(r"^ *(\$ |(build/)?hearth [a-z]|curl |make |sudo |pip )", re.MULTILINE)


class Fate(Enum):
    RUN = "run by tests/reference/test_manual_examples.py"
    SAVED = "saved under the name after its language, for the page's later examples"
    QUOTED = "part of the source file that is named after its language"
    OWN_TEST = "left to the page's own test"
    SHOWN = "output, a synopsis, a diagram or Windows' commands, as in a `text` block"


def fate_of(block: Block) -> Fate:
    if block.page in OWN_TESTS:
        return Fate.OWN_TEST
    if block.file:
        return Fate.QUOTED if (ROOT / block.file).is_file() else Fate.SAVED
    if block.language == "json" and block.page in JSON_OUTPUTS:
        return Fate.SHOWN
    if block.language == "text" and not LOOKS_LIKE_A_COMMAND.search(block.text):
        return Fate.SHOWN
    if block.language in ("sh", "console", "c", "python"):
        return Fate.RUN
    raise ValueError(f"{block}: no test runs this {block.language or 'unmarked'} block; see {__name__}")
