"""The command line itself: help, flags, settings, streams and the commands that need no model."""

import ctypes
import itertools
import json
import os
import re
import subprocess

import pytest

from tests.support.paths import ROOT
from tests.support.refusal import refusal
from tests.support.terminal import Terminal

COMMANDS = [
    "run",
    "serve",
    "classify",
    "embed",
    "rerank",
    "infer",
    "pull",
    "list",
    "rm",
    "inspect",
    "convert",
    "tokenize",
    "template",
    "score",
    "bench",
    "cost",
    "devices",
    "cache",
    "help",
]
MANUAL = ROOT / "docs" / "commands.md"


class OptionInfo(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("scope", ctypes.c_int)]


@pytest.fixture(scope="module")
def option_flags(libhearth):
    option_at = ctypes.CFUNCTYPE(ctypes.POINTER(OptionInfo), ctypes.c_size_t)(("hearth_option_at", libhearth))
    options = itertools.takewhile(bool, map(option_at, itertools.count()))
    return {option.contents.name.decode().replace("_", "-") for option in options}


def listed_flags(help_text):
    return set(re.findall(r"^  --(?:\[no-\])?([a-z-]+)", help_text, re.MULTILINE))


def test_help_lists_every_command(hearth):
    overview = hearth("help").stdout
    assert re.findall(r"^  ([a-z]+)  ", overview, re.MULTILINE) == COMMANDS
    assert hearth("--help").stdout == hearth("-h").stdout == hearth("help", "--json").json["help"] == overview


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_that_fits_a_terminal(hearth, command):
    text = hearth("help", command).stdout
    assert text.startswith(f"Usage: hearth {command} ")
    assert hearth(command, "--help").stdout == text
    assert max(map(len, text.splitlines())) <= 100


def test_help_lists_every_option(hearth, option_flags):
    assert "top-k" in option_flags
    run, classify, embed = (listed_flags(hearth("help", command).stdout) for command in ("run", "classify", "embed"))
    assert option_flags - run == {"label", "aspect", "pooling", "normalize", "prefix", "dimensions"}
    assert option_flags <= run | classify | embed
    assert "top-k" not in classify | embed
    assert "use-adapter" in embed & listed_flags(hearth("help", "score").stdout)


def test_a_flag_that_a_command_cannot_use_gets_a_notice(hearth, tmp_path):
    def said(*words, **how):
        return hearth(*words, cwd=tmp_path, expect=3, **how).stderr

    assert "--top-k is not for embed" in said("embed", "./absent", "a", "--top-k=3")
    assert "--label is not for run" in said("run", "./absent", "a", "--label=b")
    (tmp_path / "config.json").write_text('{"top_k": 3}')
    assert "not for" not in said("embed", "./absent", "a", "--truncate", env={"HEARTH_CONFIG": "config.json"})
    assert "not for" not in said("serve", "./absent", "--max-tokens=3")


def test_the_manual_names_exactly_the_flags_that_exist(hearth, option_flags):
    flags = option_flags.union(*(listed_flags(hearth("help", command).stdout) for command in COMMANDS))
    assert set(re.findall(r"`--([a-z-]+)", MANUAL.read_text())) - {"no-mmap"} == flags
    assert all(f"`{command}" in MANUAL.read_text() for command in COMMANDS)


def test_version(hearth):
    version = hearth("--version", "--json").json["version"]
    assert re.fullmatch(r"\d+\.\d+\.\d+", version)
    assert hearth("--version").stdout == f"hearth {version}\n"


def test_no_command_shows_the_overview_and_fails(hearth):
    result = hearth(expect=2)
    assert result.stdout == ""
    assert result.stderr.startswith(hearth("help").stdout)
    assert hearth("--json", expect=2).json["error"]["code"] == "invalid_input"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("rnu model", "unknown command 'rnu'; the nearest is 'run'"),
        ("help tokenise", "the nearest is 'tokenize'"),
        ("run model --topk 4", "unknown flag --topk; the nearest is --top-k"),
        ("run model --top_k=4", "the nearest is --top-k"),
        ("run model --temp 1", "the nearest is --temperature"),
        ("run model --no-map", "the nearest is --no-mmap"),
        ("run model --no-threads", "unknown flag --no-threads"),
        ("run model --sytem x", "the nearest is --system"),
        ("run model -raw", "unknown flag -raw; the nearest is --raw"),
        ("--thread 2 devices", "the nearest is --threads"),
        ("run model --window 8", "--window is a flag of score, not of run"),
        ("run model --top-k", "--top-k needs a value"),
        ("run model --system --raw", "--system needs a value"),
        ("run model --raw=yes", "--raw takes no value"),
        ("run model --no-mmap=true", "--no-mmap takes no value"),
        ("run model --top-k -1", '--top-k cannot be "-1"'),
        ("run model --temperature nan", '--temperature cannot be "nan"'),
        ("run model --kv-type f8", "f16, f32"),
        ("run", "usage: hearth run MODEL [PROMPT]"),
        ("run model two words", "unexpected argument 'words' (put a text of several words in quotes)"),
        ("run model", "there is no prompt"),
        ("run model text --raw --system x", "--system needs the chat template that --raw turns off"),
        ("devices now", "unexpected argument 'now'"),
        ("cache purge", "'hearth cache clear'"),
        ("template model", "give --messages FILE"),
        ("score model", "either --file FILE or --tokens"),
        ("score model --tokens 1,2 --file text", "either --file FILE or --tokens"),
        ("score model --tokens 1,two", "'two' is not a token id"),
        ("score model --tokens 1,4294967297", "'4294967297' is not a token id"),
        ("score model --tokens 1,2 --window 1", "--window must be a whole number from 2"),
        ("bench model --repeat 0", "--repeat must be a whole number from 1"),
        ("bench model --depth -1", "--depth must be a whole number from 0"),
    ],
)
def test_wrong_usage_is_refused_before_any_model_is_sought(hearth, line, words):
    assert words in refusal(hearth, *line.split(), expect=2)


def test_json_counts_after_a_wrong_flag_but_not_after_two_dashes(hearth):
    assert hearth("devices", "--wrong", "--json", expect=2).json["error"]["code"] == "invalid_input"
    assert hearth("devices", "--", "--json", expect=2).stdout == ""


def test_a_message_is_valid_text_whatever_was_typed(hearth):
    assert "unknown command '\ufffd\ufffd[2J%s'" in refusal(hearth, b"\xff\x1b[2J%s", expect=2)


@pytest.mark.parametrize(
    "line", ["devices --threads 3", "devices --threads=3", "--threads 3 devices", "--threads 5 devices --threads 3"]
)
def test_a_flag_may_stand_anywhere_and_the_last_wins(hearth, line):
    assert hearth(*line.split(), "--json").json["threads"] == 3


def test_devices(hearth):
    machine = hearth("devices", "--json", "--kernels", "c").json
    assert machine["kernels"] == "c"
    assert [provider["available"] for provider in machine["providers"] if provider["name"] == "cpu"] == [True]
    text = hearth("devices", "--kernels", "c").stdout
    assert text.startswith(f"threads   {machine['threads']}\nkernels   c\n")
    assert "cpu: available" in text


def test_the_config_file_lies_under_the_flags(hearth, tmp_path):
    config = tmp_path / "config.json"
    config.write_text('{"threads": 7,\r\n "kernels": "c"}', encoding="utf-16")
    assert hearth("devices", "--json", env={"HEARTH_CONFIG": config}).json["threads"] == 7
    machine = hearth("devices", "--json", "--threads", 3, env={"HEARTH_CONFIG": config}).json
    assert (machine["threads"], machine["kernels"]) == (3, "c")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "No such file"),
        ('{"threads": 2,\n', "line 2"),
        ("[]", "must be a JSON object"),
        ('{"top-k": 2}', '"top_k"'),
        ('{"top_k": "many"}', "top_k cannot be"),
    ],
)
def test_a_bad_config_file_is_named_and_help_still_works(hearth, tmp_path, content, words):
    config = tmp_path / "config.json"
    if content:
        config.write_text(content)
    message = refusal(hearth, "devices", env={"HEARTH_CONFIG": config}, expect=2)
    assert all(part in message for part in ("HEARTH_CONFIG", str(config), words))
    assert "Usage" in hearth("help", env={"HEARTH_CONFIG": config}).stdout


def test_where_the_pack_cache_is(hearth, tmp_path):
    def place(*flags, **changes):
        unset = dict.fromkeys(["HEARTH_CACHE", "XDG_CACHE_HOME", "HOME"])
        return hearth("cache", "--json", *flags, env=unset | changes).json["path"]

    home, config = tmp_path / "home", tmp_path / "config.json"
    config.write_text(json.dumps({"pack_cache": f"{tmp_path}/configured"}))
    assert place() is None
    assert place(HOME=home, HEARTH_CACHE="") == f"{home}/.cache/hearth/packs"
    assert place(HOME=home, XDG_CACHE_HOME=tmp_path) == f"{tmp_path}/hearth/packs"
    assert place(HOME=home, XDG_CACHE_HOME=home, HEARTH_CACHE=tmp_path) == f"{tmp_path}/packs"
    assert place(HOME=home, HEARTH_CONFIG=config) == f"{tmp_path}/configured"
    assert place("--pack-cache=", HOME=home, HEARTH_CONFIG=config) is None
    assert not home.exists()


def test_clearing_the_cache_removes_packs_alone(hearth, tmp_path):
    folder = f"{3:016x}.pack"
    kept = ["notes.txt", "pack", "notes.pack", "thesis.unfinished", f"{folder}/{4:016x}.pack"]
    (tmp_path / folder).mkdir()
    for name in [f"{1:016x}.pack", f"{2:016x}.pack.0123.unfinished", *kept]:
        (tmp_path / name).write_bytes(b"x" * 100)
    flags = ["--pack-cache", tmp_path]
    assert hearth("cache", *flags, "--json").json == {"path": str(tmp_path), "files": 2, "bytes": 200}
    assert hearth("cache", *flags).stdout == f"Packed weights take 200 B in 2 files at {tmp_path}\n"
    cleared = hearth("cache", "clear", *flags, "--json").json
    assert cleared == {"path": str(tmp_path), "files": 0, "bytes": 0, "removed_files": 2, "removed_bytes": 200}
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == {tmp_path / name for name in kept}


def help_written_to(hearth, stdout, **how):
    return subprocess.run([hearth.path, "help"], stdout=stdout, stderr=subprocess.PIPE, text=True, **how)


def test_a_failed_write_is_a_failure(hearth):
    full = os.open("/dev/full", os.O_WRONLY)
    done = help_written_to(hearth, full)
    os.close(full)
    assert (done.returncode, done.stderr) == (1, "hearth: error: cannot write to stdout: No space left on device\n")
    assert help_written_to(hearth, None, preexec_fn=lambda: os.close(1)).returncode == 1


def test_a_closed_pipe_ends_quietly(hearth):
    reader, writer = os.pipe()
    os.close(reader)
    done = help_written_to(hearth, writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_on_a_terminal(hearth, env, coloured):
    with Terminal(hearth, "wrong", env=env) as terminal:
        assert ("\x1b[" in terminal.finish(expect=2)) == coloured
