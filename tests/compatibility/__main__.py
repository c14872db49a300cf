"""Records the build's interface as the baseline that later builds are held to."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.compatibility import abi, surface
from tests.support.paths import BUILD, ROOT


def main() -> None:
    parser = argparse.ArgumentParser("scripts/python test -m tests.compatibility", description=__doc__)
    parser.add_argument("--break-promise", action="store_true", help="record it even if something was lost or changed")
    arguments = parser.parse_args()
    subprocess.run([ROOT / "scripts/require", "abi"], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        current, binary = surface.collect(BUILD, Path(scratch)), abi.dump(ROOT / "include")
    if not arguments.break_promise:
        promised = surface.read()
        report = abi.breaks(abi.BASELINE.read_text(), binary, surface.growable_structs(promised))
        if faults := "\n".join([*surface.breaks(promised, current), report]).strip():
            sys.exit(f"{faults}\n\nThis breaks the compatibility promise, so the baseline stays as it is.")
    abi.BASELINE.write_text(binary)
    surface.write(current)


main()
