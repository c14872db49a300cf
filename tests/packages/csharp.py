"""Packs the NuGet package and builds programs on it, once for all the C# tests, in a home of their own."""

import functools
import json
import os
import re
import shutil
import subprocess

import pytest

from tests.support.command import TIMEOUT_SECONDS
from tests.support.manual import blocks
from tests.support.paths import BUILD, ROOT

MANUAL = blocks("docs/csharp.md")
NO_SOURCES = (ROOT / "bindings/csharp/NuGet.config").read_text()


def as_method(block):
    """A program of the manual, as ManualLINE.Run."""
    usings = "".join(re.findall(r"^using [\w.]+;\n", block.text, re.MULTILINE))
    body = block.text.removeprefix(usings)
    return (
        f"{usings}static class Manual{block.line} {{ public static async Task Run() {{ await Task.Yield();{body}}} }}"
    )


class Workshop:
    def __init__(self, home):
        self.home = home
        self.checkout = home / "checkout"
        self.checkout.mkdir(parents=True)
        (self.checkout / "scripts").symlink_to(ROOT / "scripts")
        (self.checkout / "build").mkdir()
        for entry in BUILD.iterdir():
            if entry.name != "prefix":
                (self.checkout / "build" / entry.name).symlink_to(entry)
        shutil.copytree(ROOT / "examples", self.checkout / "examples", ignore=shutil.ignore_patterns("bin", "obj"))
        (home / "NuGet.config").write_text(NO_SOURCES)
        dropped = ("LD_PRELOAD", "LD_LIBRARY_PATH", "HEARTH_REMOTE_KEY")
        self.environment = {name: value for name, value in os.environ.items() if name not in dropped}
        self.environment |= {"NUGET_PACKAGES": str(home / "packages"), "DOTNET_CLI_HOME": str(home)}

    def run(self, *words, cwd=None, stdin="", env=None, expect=0):
        environment = self.environment | {name: str(value) for name, value in (env or {}).items()}
        arguments = {"input": stdin, "capture_output": True, "text": True, "timeout": TIMEOUT_SECONDS}
        done = subprocess.run([*map(str, words)], cwd=cwd or self.home, env=environment, **arguments)
        assert done.returncode == expect, done.stdout + done.stderr
        return done

    def dotnet(self, *words, **arguments):
        return self.run(ROOT / "scripts/dotnet", *words, **arguments)

    def follow(self, start, cwd):
        """Runs the manual's shell block that starts so, and gives each command's output."""
        [block] = [block for block in MANUAL if block.language == "sh" and block.text.startswith(start)]
        lines = [re.sub("^dotnet", str(ROOT / "scripts/dotnet"), line) for line, _ in block.commands]
        return [self.run("sh", "-c", line.replace("~", str(self.home)), cwd=cwd).stdout for line in lines]

    @functools.cached_property
    def package(self):
        self.follow("scripts/stage", self.checkout)
        [package] = (self.home / "nuget").iterdir()
        return package

    @functools.cached_property
    def checks(self):
        project = self.home / "checks"
        shutil.copytree(ROOT / "bindings/csharp/tests", project, ignore=shutil.ignore_patterns("bin", "obj"))
        shutil.copy(ROOT / "bindings/csharp/Directory.Build.props", project)
        for block in MANUAL:
            if block.language == "csharp":
                (project / f"Manual{block.line}.cs").write_text(as_method(block))
        self.dotnet("build", project, "--source", self.package.parent, "--output", project / "out")
        return project / "out" / "Checks.dll"

    def output_of(self, method, cwd=None, env=None, **arguments):
        return self.dotnet(self.checks, method, stdin=json.dumps(arguments, default=str), cwd=cwd, env=env).stdout

    def __call__(self, method, **arguments):
        """Calls a method of bindings/csharp/tests, which throws if an expectation fails."""
        return json.loads(self.output_of(method, **arguments) or "null")


@functools.cache
def workshop_in(home):
    return Workshop(home)


@pytest.fixture(scope="module", name="csharp")
def csharp_fixture(tmp_path_factory):
    """Each module that imports a fixture has its own, so the cache is what they share."""
    return workshop_in(tmp_path_factory.getbasetemp() / "csharp")
