"""The installed man page and completions, in the programs that read them."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.compatibility import surface
from tests.support.command import Hearth
from tests.support.paths import BUILD
from tests.support.terminal import Terminal

# What is typed before Tab, and the last word after it. The folder holds only "model.gguf".
CASES = [
    ("tokeni", "tokenize"),
    ("--vers", "--version"),
    ("--json tokeni", "tokenize"),
    ("help tokeni", "tokenize"),
    ("cache c", "clear"),
    ("run mod", "model.gguf"),
    ("run model.gguf --temp", "--temperature"),
    ("run model.gguf --no-mm", "--no-mmap"),
    ("run model.gguf --kv-type q", "q8"),
    ("run model.gguf --kv-type=q", "--kv-type=q8"),
    ("run model.gguf --json-schema mod", "model.gguf"),
    ("run model.gguf --top-k mod", "mod"),
    ("serve --api", "--api-key"),
    ("embed model.gguf --pool", "--pooling"),
    ("tokenize --api", "--api"),
]


@pytest.fixture(scope="module", autouse=True)
def _shells(require):
    require("shells")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/model.gguf").touch()
    return tmp_path / "work"


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", ". {share}/bash-completion/completions/hearth"),
        ("zsh -f", "fpath=({share}/zsh/site-functions $fpath); autoload compinit; compinit -u -D"),
    ],
    ids=["bash", "zsh"],
)
def test_tab_completes(installed, folder, shell, setup):
    name, flag = shell.split()
    program = Hearth(Path(shutil.which(name)), folder.parent)
    with Terminal(program, flag, env={"HOME": folder.parent, "INPUTRC": "/dev/null"}) as terminal:
        terminal.type(f"cd {folder}; {setup.format(share=installed / 'share')}\n")
        terminal.type('hearth() { echo "last"" ${@: -1} word"; }; PS1="ready"">"\n')
        for typed, expected in CASES:
            terminal.until("ready>")
            terminal.type(f"hearth {typed}\t\n")
            terminal.until("last ")
            assert terminal.until(" word").removesuffix("=") == expected, typed


def test_fish_completes(installed, folder):
    script = installed / "share/fish/vendor_completions.d/hearth.fish"
    for typed, expected in CASES:
        command = f"function hearth; end; source {script}; complete -C 'hearth {typed}'"
        env = {"HOME": folder.parent}
        done = subprocess.run(
            [shutil.which("fish"), "-Nc", command], cwd=folder, env=env, capture_output=True, text=True
        )
        offered = [line.split("\t")[0] for line in done.stdout.splitlines()] or typed.split()[-1:]
        assert (offered[0], done.stderr) == (expected, ""), typed


def test_the_man_page_is_sound_and_has_every_command_flag_and_option(installed, hearth):
    page = installed / "share/man/man1/hearth.1"
    done = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", page], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.findall(r"^   hearth (\w+)", done.stdout, re.MULTILINE) == surface.commands(hearth)
    flags = {name.split()[2] for name, _ in surface.flags(hearth)}
    options = {"--" + name.split()[1].replace("_", "-") for name, _ in surface.options(BUILD)}
    assert flags | options <= set(re.findall(r"^ +(--[a-z-]+)", done.stdout.replace("[no-]", ""), re.MULTILINE))


@pytest.mark.parametrize(("words", "named"), [(["--format=tcsh"], "zsh or fish"), (["run", "--format=man"], "'run'")])
def test_a_wrong_format_is_refused(hearth, words, named):
    assert named in hearth("help", *words, expect=2).stderr
