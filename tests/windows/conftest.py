"""The Windows build, staged as a user gets it and run by Wine. scripts/test-windows makes it and readies Wine."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.command import Hearth
from tests.support.paths import BUILD, ROOT

WINDOWS_BUILD = BUILD.with_name(f"{BUILD.name}-windows")


def under_wine(program, cache):
    launcher = cache / f"{program.stem}.sh"
    launcher.write_text(f'#!/bin/sh\nexec wine {shlex.quote(str(program))} "$@"\n')
    launcher.chmod(0o755)
    return Hearth(launcher, cache)


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("staged") / "Program Files 程序"
    subprocess.run([ROOT / "scripts/stage-windows", WINDOWS_BUILD, prefix], check=True)
    yield prefix / "bin"
    shutil.rmtree(prefix)


@pytest.fixture(scope="session")
def windows(programs, tmp_path_factory):
    cache = tmp_path_factory.mktemp("缓存")
    yield under_wine(programs / "hearth.exe", cache)
    shutil.rmtree(cache)


@pytest.fixture(scope="session")
def example(programs, windows):
    """Gives one of examples/, which links the DLLs."""
    return lambda name: under_wine(
        Path(shutil.copy(WINDOWS_BUILD / "examples" / f"{name}.exe", programs)), windows.cache
    )


@pytest.fixture(scope="session")
def has_server(programs):
    if not any(programs.glob("libmicrohttpd*")):
        pytest.skip("this Windows build has no server, for lack of libmicrohttpd")
