"""What every failure of the command must look like."""

from typing import Any

from tests.support.command import Hearth

CODES = {
    1: {"network", "system", "out_of_memory", "device"},
    2: {"invalid_input", "context_exceeded"},
    3: {"not_found", "damaged", "unsupported"},
}


def refusal(hearth: Hearth, *arguments: object, expect: int, **how: Any) -> str:
    """The one message, which is the same with and without --json."""
    plain = hearth(*arguments, expect=expect, **how)
    error = hearth("--json", *arguments, expect=expect, **how).json["error"]
    assert plain.stdout == ""
    assert plain.stderr == f"hearth: error: {error['message']}\n"
    assert error["code"] in CODES[expect]
    return str(error["message"])
