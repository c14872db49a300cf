"""Puts the libraries and the command into the wheel. docs/python.md lists the variables that it reads."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

TARGETS = ["hearth_command", "hearth_shared", "hearth_net_shared"]


def run(*command: str | Path) -> None:
    if subprocess.run(command, check=False).returncode:
        raise RuntimeError(f"{shlex.join(map(str, command))} failed; `scripts/require build` names what a build needs")


def compile_in(source: Path, build: Path) -> Path:
    run("cmake", "-S", source, "-B", build, "--log-level=WARNING", *shlex.split(os.environ.get("CMAKE_ARGS", "")))
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    run("cmake", "--build", build, "--parallel", jobs, "--target", *TARGETS)
    return build


def stage(source: Path, scratch: Path) -> Path:
    if sys.platform != "linux":
        raise RuntimeError("only Linux builds the libraries here; name a staged prefix in HEARTH_PREFIX")
    ready = os.environ.get("HEARTH_BUILD")
    build = source / ready if ready else compile_in(source, source / "build-wheel")
    run("sh", source / "scripts" / "stage", build, scratch / "prefix")
    return scratch / "prefix"


def platform_tag() -> str:
    """All but the C library is bundled, so the wheel runs wherever that is at least as new."""
    plain = sysconfig.get_platform().replace("-", "_").replace(".", "_")
    library, version = platform.libc_ver()
    own = plain.replace("linux", f"manylinux_{version.replace('.', '_')}") if library == "glibc" else plain
    return os.environ.get("HEARTH_WHEEL_PLATFORM") or own


def shipped(prefix: Path) -> dict[str, str]:
    """A wheel cannot hold links, and needs none."""
    patterns = ("bin/*", "lib/*.so.*", "lib/*.dylib", "share/doc/hearth/**/*")
    files = [path for pattern in patterns for path in prefix.glob(pattern) if path.is_file() and not path.is_symlink()]
    if not any(path.stem == "hearth" and path.parent.name == "bin" for path in files):
        raise RuntimeError(f"{prefix} is not a staged prefix: it has no bin/hearth")
    return {str(path): f"hearth/_native/{path.relative_to(prefix).as_posix()}" for path in files}


class NativeFiles(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="hearth-wheel-"))
        if version == "editable":
            return
        try:
            ready = os.environ.get("HEARTH_PREFIX")
            files = shipped(Path(self.root, ready) if ready else stage(Path(self.root), self.scratch))
        except BaseException:
            shutil.rmtree(self.scratch)
            raise
        build_data["force_include"].update(files)
        build_data.update(pure_python=False, tag=f"py3-none-{platform_tag()}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.scratch)
