"""Where the checkout, the build and the public test files are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("HEARTH_BUILD", "build")
SHARED_DATA = ROOT.parent / "shared" / "data"
