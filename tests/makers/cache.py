"""Keeps the large models between runs, in the checkout's .cache/models."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from tests.support.paths import ROOT

FOLDER = ROOT / ".cache" / "models"


def cached(name: str, write: Callable[[Path], None]) -> Path:
    """The file `name`, which `write` makes if it is missing or older than a maker. It appears whole or not at all."""
    path = FOLDER / name
    makers_changed = max(source.stat().st_mtime for source in Path(__file__).parent.glob("*.py"))
    if not path.exists() or path.stat().st_mtime < makers_changed:
        FOLDER.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
            write(Path(scratch, name))
            Path(scratch, name).replace(path)
    return path
