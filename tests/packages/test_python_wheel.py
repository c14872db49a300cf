"""The Python package as users get it, by the commands of docs/python.md, in new environments outside the checkout."""

import json
import os
import re
import shlex
import subprocess
import sys
import zipfile

import pytest

from tests.makers.smollm2 import smollm2_gguf
from tests.support.command import TIMEOUT_SECONDS
from tests.support.manual import blocks
from tests.support.paths import BUILD, ROOT

INSTALL, MAKE_WHEEL = (block.text.strip() for block in blocks("docs/python.md") if block.language == "sh")
NAME, QUESTION, ANSWER = "acme/smol", "What is the capital of France?", "The capital of France is Paris."
PROGRAM = f"""
import json, pathlib, sys, hearth
text = "".join(hearth.stream(sys.argv[1], "{QUESTION}", threads=1, max_tokens=7))
mapped = {{line.split(None, 5)[-1] for line in pathlib.Path("/proc/self/maps").read_text().splitlines()}}
print(json.dumps({{"text": text, "version": hearth.__version__, "mapped": sorted(mapped)}}))
"""
TYPED = """
import hearth, hearth.arrays, hearth.genai, hearth.onnxruntime
model = hearth.Model("model.gguf", threads=2)
texts: list[str] = [model.chat("Hi").text, *model.stream("Hi"), model.classify("a").label]
wrong: int = model.classify(["a"])[0].label
"""


class Environment:
    def __init__(self, folder):
        self.folder, self.python = folder, folder / "bin" / "python"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)

    def run(self, *command, cwd=None, **env):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HEARTH_", "PYTHON"))}
        done = subprocess.run(
            command,
            cwd=cwd or self.folder,
            env=inherited | {name: str(value) for name, value in env.items()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=3 * TIMEOUT_SECONDS,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def pip(self, *arguments, **settings):
        self.run(sys.executable, "-m", "pip", "--python", self.python, *arguments, **settings)

    def chats(self, model, **env):
        result = json.loads(self.run(self.python, "-I", "-c", PROGRAM, model, **env))
        assert result["text"] == ANSWER
        flags = ["--threads", "1", "--max-tokens", "7", "--pack-cache", ""]
        assert self.run(self.folder / "bin" / "hearth", "run", model, QUESTION, *flags, **env).strip() == ANSWER
        return result


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    variable, _, *arguments = shlex.split(MAKE_WHEEL.replace(" dist ", f" {folder / 'dist'} "))
    assert variable == "HEARTH_BUILD=build"
    Environment(folder / "builder").pip(*arguments, cwd=ROOT, HEARTH_BUILD=BUILD)
    (made,) = (folder / "dist").iterdir()
    return made


def test_the_wheel_chats_by_path_and_by_name_with_its_own_libraries(wheel, hub, tmp_path):
    user = Environment(tmp_path / "my environment 环境")
    user.pip("install", "--no-compile", wheel)
    result = user.chats(smollm2_gguf("Q8_0"))
    assert wheel.name.startswith(f"hearth_ai-{result['version']}-py3-none-manylinux_2_")
    assert not any("libhearth_net" in path for path in result["mapped"])

    hub.publish(NAME, {"smol-Q8_0.gguf": smollm2_gguf("Q8_0").read_bytes()})
    mapped = user.chats(NAME, HF_ENDPOINT=hub.url, HF_HUB_CACHE=tmp_path / "hub", HF_HUB_OFFLINE=0)["mapped"]
    for library in ("libhearth.", "libhearth_net", "libcurl", "libpcre2", "libutf8proc"):
        assert {path.startswith(str(user.folder)) for path in mapped if library in path} == {True}, library
    assert result["version"] in user.run(user.python, "-m", "hearth", "--version")

    (tmp_path / "typed.py").write_text(TYPED)
    user.pip("install", "--no-compile", *re.findall("mypy==.*", (ROOT / "scripts/requirements/lint.txt").read_text()))
    mypy = [user.python, "-m", "mypy", "--strict", "typed.py"]
    checked = subprocess.run(mypy, cwd=tmp_path, capture_output=True, text=True)
    assert [line.split(":")[1] for line in checked.stdout.splitlines() if ": error:" in line] == ["5"], checked


def test_the_wheel_carries_the_licences(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert "hearth/_native/share/doc/hearth/third-party/INDEX.tsv" in names
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in names)


def quick_build(scratch):
    """Variables that let ccache reuse the build's objects if it made them, and else optimise only the kernels."""
    settings = dict(re.findall(r"^(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE))
    if "ccache" not in settings.get("CMAKE_C_COMPILER_LAUNCHER", ""):
        return {"CMAKE_ARGS": "-DHEARTH_QUICK_BUILD=ON"}
    same = [f"-D{name}={settings[name]}" for name in ("CMAKE_C_COMPILER_LAUNCHER", "HEARTH_WERROR")]
    arguments = shlex.join(["-G", settings["CMAKE_GENERATOR"], *same])
    return {"CMAKE_ARGS": arguments, "TMPDIR": scratch, "CCACHE_BASEDIR": scratch}


def test_installing_from_a_git_address_compiles_what_chats(tmp_path):
    """The repository holds the files as they are now, committed or not."""
    user, repository = Environment(tmp_path / "environment"), tmp_path / "hearth.git"
    git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email=test@"]
    user.run("git", "init", "--bare", repository)
    user.run(*git, "add", "--all", cwd=ROOT)
    user.run(*git, "commit", "--message", "Snapshot", cwd=ROOT)
    assert INSTALL == "pip install ."
    user.pip("install", "--no-compile", "--no-cache-dir", f"git+{repository.as_uri()}", **quick_build(tmp_path))
    user.chats(smollm2_gguf("Q8_0"))
