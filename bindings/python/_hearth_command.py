"""Starts the bundled command. It is outside the package, whose import would take longer than many a command."""

import os
import signal
import sys


def main() -> None:
    name = "hearth.exe" if sys.platform == "win32" else "hearth"
    # pathlib alone would add a third to the time.
    command = os.path.join(os.path.dirname(__file__), "hearth", "_native", "bin", name)  # noqa: PTH118, PTH120
    if not os.access(command, os.X_OK):
        sys.exit(f"hearth: cannot run {command}; an editable install has no command, so use the build's")
    if sys.platform == "win32":
        import subprocess

        # Windows cannot replace a process. The command hears Ctrl-C itself.
        signal.signal(signal.SIGINT, lambda number, frame: None)
        sys.exit(subprocess.call([command, *sys.argv[1:]]))
    else:
        # Python ignores these, which the command would inherit.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execv(command, [command, *sys.argv[1:]])
