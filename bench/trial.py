"""A folder for made-up inputs, and the command run on them with its memory capped."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import launcher
from tests.makers.small import random_model, save_folder, save_gguf, small_config
from tests.support.command import Hearth

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
TINY = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}


@dataclass(frozen=True)
class Outcome:
    status: int  # an exit code, or HTTP's
    message: str
    seconds: float  # of the processor
    wall_seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Trial:
    hearth: Hearth
    folder: Path

    def file(self, name: str, content: object) -> Path:
        """What is neither text nor bytes is written as JSON."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def sparse_file(self, name: str, size: int, start: bytes = b"") -> Path:
        path = self.file(name, start)
        os.truncate(path, size)
        return path

    def gguf(self, **settings: Any) -> Path:
        return save_gguf(random_model(small_config("llama", **TINY | settings)), self.folder / "model.gguf")

    def checkpoint(self, **claims: Any) -> Path:
        """A tiny model's folder, whose config.json makes these claims."""
        config = small_config("llama", **TINY)
        save_folder(random_model(config), self.folder / "model")
        return self.file("model/config.json", config | claims).parent

    def environment(self) -> dict[str, object]:
        """Changes that keep the user's hub settings and proxies out."""
        theirs = [name for name in os.environ if name.startswith(("HF_", "HUGGING")) or name.lower().endswith("_proxy")]
        return dict.fromkeys(theirs) | {"HF_HOME": self.folder / "hub", "HF_HUB_OFFLINE": 1}

    def run(self, *arguments: object, env: Mapping[str, object] | None = None) -> Outcome:
        """Its stdin is the file of that name, if there is one."""
        report, stdin = self.folder / "report", self.folder / "stdin"
        words = sys.executable, "-IS", launcher.__file__, report, GIB, self.hearth.path, *arguments
        with (stdin if stdin.exists() else Path(os.devnull)).open("rb") as source:
            done = subprocess.run(
                [str(word) for word in words],
                stdin=source,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env=self.hearth.environment({**self.environment(), **(env or {})}),
                check=True,
            )
        status, seconds, wall_seconds, peak = report.read_text().split()
        return Outcome(
            int(status), done.stderr.decode(errors="replace"), float(seconds), float(wall_seconds), int(peak)
        )
