"""Runs the hearth command on a pseudo-terminal, as a person at a keyboard does."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
from collections.abc import Mapping
from typing import Self

from tests.support.command import TIMEOUT_SECONDS, Hearth


class Terminal:
    def __init__(self, hearth: Hearth, *arguments: object, env: Mapping[str, object] | None = None) -> None:
        self.unread = b""
        self.keyboard, device = pty.openpty()
        self.first_settings = self.settings()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
        self.process = subprocess.Popen(
            [str(word) for word in (hearth.path, *arguments)],
            stdin=device,
            stdout=device,
            stderr=device,
            env=hearth.environment({"TERM": "xterm", "NO_COLOR": None, **(env or {})}),
            start_new_session=True,
            # Only the controlling terminal turns Ctrl-C into a signal.
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(device)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)

    def type(self, keys: str) -> None:
        os.write(self.keyboard, keys.encode())

    def _read(self) -> bool:
        assert select.select([self.keyboard], [], [], TIMEOUT_SECONDS)[0], f"no more output after {self.unread!r}"
        try:
            more = os.read(self.keyboard, 65536)
        except OSError:  # how Linux says that the other side has closed
            more = b""
        self.unread += more
        return bool(more)

    def until(self, text: str) -> str:
        """What appears before the next `text`."""
        while text.encode() not in self.unread:
            assert self._read(), f"the command ended without showing {text!r}: {self.unread[-2000:]!r}"
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode(errors="replace").replace("\r\n", "\n")

    def finish(self, expect: int = 0) -> str:
        """The rest of the output, once the command has exited with `expect`."""
        while self._read():
            pass
        assert self.process.wait() == expect, f"exited with {self.process.returncode}: {self.unread[-2000:]!r}"
        return self.unread.decode(errors="replace").replace("\r\n", "\n")

    def settings(self) -> object:
        return termios.tcgetattr(self.keyboard)
