"""Runs the hearth command as a user would."""

import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Only there to end a hung command: no test depends on speed.
TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Result:
    returncode: int
    stdout_bytes: bytes
    stderr: str

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode()

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)


@dataclass(frozen=True)
class Hearth:
    path: Path
    cache: Path

    def environment(self, changes: Mapping[str, object] | None = None) -> dict[str, str]:
        """The caller's environment less their Hearth settings, with a private cache. A change to None unsets."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("HEARTH_")}
        merged = {**inherited, "HEARTH_CACHE": self.cache, "OLLAMA_MODELS": self.cache / "none", **(changes or {})}
        return {name: str(value) for name, value in merged.items() if value is not None}

    def __call__(
        self,
        *arguments: object,
        stdin: bytes | None = None,
        env: Mapping[str, object] | None = None,
        cwd: Path | None = None,
        expect: int | None = 0,
    ) -> Result:
        """Runs the command, which must exit with `expect` unless that is None. With no `stdin` it reads /dev/null."""
        words = [word if isinstance(word, bytes) else str(word) for word in (self.path, *arguments)]
        done = subprocess.run(
            words,
            input=stdin,
            stdin=subprocess.DEVNULL if stdin is None else None,
            capture_output=True,
            env=self.environment(env),
            cwd=cwd,
            timeout=TIMEOUT_SECONDS,
        )
        result = Result(done.returncode, done.stdout, done.stderr.decode(errors="replace"))
        if expect is not None and result.returncode != expect:
            shown = " ".join(str(word)[:120] for word in words)
            output = done.stdout[:2000].decode(errors="replace")
            raise AssertionError(f"{shown}\nexited with {result.returncode}, not {expect}\n{result.stderr}{output}")
        return result
