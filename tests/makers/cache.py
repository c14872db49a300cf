"""Keeps the large models between runs, in a folder that checkouts share."""

import hashlib
import inspect
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

FOLDER = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hearth-dev", "models")
KEEP_OTHER_VERSIONS_SECONDS = 24 * 3600


def recipe_digest(maker: Path) -> str:
    """Of a source file and of every maker that it imports, however indirectly."""
    sources = [maker]
    for source in sources:
        names = dict.fromkeys(re.findall(r"(?:from|import) tests\.makers(?:\.| import )(\w+)", source.read_text()))
        sources += [path for name in names if (path := Path(__file__).with_name(f"{name}.py")) not in sources]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]


def cached(name: str, write: Callable[[Path], object]) -> Path:
    """The file or folder `name`, which `write` makes unless the caller's code has. It appears whole or not at all."""
    version = FOLDER / name / recipe_digest(Path(inspect.stack(0)[1].filename))
    if not version.exists():
        version.parent.mkdir(parents=True, exist_ok=True)
        for other in version.parent.iterdir():
            if other.stat().st_mtime < time.time() - KEEP_OTHER_VERSIONS_SECONDS:
                shutil.rmtree(other)
        with tempfile.TemporaryDirectory(dir=version.parent) as scratch:
            made = Path(scratch, "made")
            made.mkdir()
            write(made / name)
            if not version.exists():  # another checkout may have been quicker
                made.rename(version)
    return version / name
