"""The memory of the process that measures a peer."""

import re
from pathlib import Path


def resident_bytes(field: str) -> int:
    """VmRSS is the present size, and VmHWM the peak."""
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])
