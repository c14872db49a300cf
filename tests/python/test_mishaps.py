"""A kill, a full disk or a second process, at each step that changes a file. mishaps.c brings them about."""

import itertools
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.makers.small import random_model, save_gguf, small_config
from tests.python.hub_site import REPO, files, wait_until
from tests.support.command import TIMEOUT_SECONDS
from tests.support.paths import BUILD

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it preloads a library, which reads /proc")

MISHAPS = ["kill", "full", "stop"]
CONFIG = small_config("llama", hidden_size=32, intermediate_size=32, num_attention_heads=1, num_key_value_heads=1)
FILE = "tiny-Q4_0.gguf"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def asking(model, *flags):
    return ["run", model, "abcdefghij" * 7, "--raw", "--max-tokens=4", "--logprobs=1", "--threads=1", "--json", *flags]


@pytest.fixture(scope="module")
def preload(tmp_path_factory):
    library, source = tmp_path_factory.mktemp("mishaps") / "mishaps.so", Path(__file__).with_name("mishaps.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
    return {"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0"}


@pytest.fixture(scope="module")
def model(hearth, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mishaps")
    path = save_gguf(random_model(CONFIG), folder / "model.gguf")
    # A file that has only just changed is not cached.
    wait_until(lambda: hearth(*asking(path, f"--pack-cache={folder}")) and list(folder.glob("*.pack")))
    return path


@pytest.fixture
def sweep(hearth, preload, tmp_path):
    """Runs a command once for each of its steps, always on the folder as it is now, and yields each outcome. While the
    command is stopped, a second one runs from start to end."""

    def outcomes(mishap, folder, arguments, env=None):
        start = shutil.copytree(folder, tmp_path / "start", symlinks=True)
        command, env = [str(word) for word in (hearth.path, *arguments)], preload | (env or {})
        for step in itertools.count(1):
            shutil.rmtree(folder)
            shutil.copytree(start, folder, symlinks=True)
            environment = hearth.environment(env | {"MISHAP": mishap, "MISHAP_STEP": step, "MISHAP_FOLDER": folder})
            with subprocess.Popen(command, env=environment, text=True, **PIPES) as process:
                try:
                    if (
                        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT).si_code
                        == os.CLD_STOPPED
                    ):
                        hearth(*arguments, env=env)
                finally:
                    process.send_signal(signal.SIGCONT)
                output, messages = process.communicate(timeout=TIMEOUT_SECONDS)
            if "mishap\n" not in messages:
                assert (process.returncode, step > 5) == (0, True), messages
                return
            yield subprocess.CompletedProcess(command, process.returncode, output, messages)

    return outcomes


def assert_ended(outcome, mishap, when_full):
    assert outcome.returncode == {"kill": -signal.SIGKILL, "full": when_full, "stop": 0}[mishap], outcome.stderr
    assert outcome.stderr.count("No space left on device") == (mishap == "full"), outcome.stderr


def contents(folder):
    """Without what a kill leaves under a name that nothing reads."""
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".unfinished"}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_an_update_leaves_the_earlier_model_or_the_new_one(site, hub, sweep, mishap):
    versions = [files("config.json", "model.safetensors", seed=seed) for seed in (0, 1)]
    commits = [hub.publish(REPO, versions[0])]
    site.pull()
    commits.append(hub.publish(REPO, versions[1]))
    # With locks, the second process would only wait for the first.
    for outcome in sweep(mishap, site.cache, ["pull", REPO], site.env | {"MISHAP_NO_LOCKS": 1}):
        assert_ended(outcome, mishap, when_full=1)
        assert contents(Path(site.offline()["path"])) == versions[mishap == "stop"]
        assert set(site.names()) <= {REPO, *(f"{REPO}@{commit}" for commit in commits)}
        assert contents(Path(site.pull()["path"])) == versions[1]
        assert site.snapshot(commits[0]) == versions[0]
        assert len(site.blobs()) == 4


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_conversion_leaves_the_earlier_file_or_the_new_one(hearth, sweep, tmp_path, mishap):
    source = save_gguf(random_model(CONFIG | {"num_hidden_layers": 1}), tmp_path / "source.gguf")
    target = tmp_path / "out/model.gguf"
    target.parent.mkdir()
    arguments = ["convert", source, target, "--type=Q8_0", "--threads=1"]
    hearth(*arguments)
    converted = target.read_bytes()
    target.write_bytes(b"GGUF of old")
    for outcome in sweep(mishap, target.parent, arguments):
        assert_ended(outcome, mishap, when_full=1)
        assert contents(target.parent) == {target.name: converted if mishap == "stop" else b"GGUF of old"}
        assert mishap == "kill" or list(target.parent.iterdir()) == [target]
    assert target.read_bytes() == converted


@pytest.mark.parametrize("mishap", MISHAPS)
@pytest.mark.parametrize("cache", ["packs", "packs within a budget", "prompts"])
def test_a_cache_changes_no_answer_and_is_made_whole(hearth, sweep, model, tmp_path, cache, mishap):
    expected = hearth(*asking(model, "--pack-cache=")).json
    folder = tmp_path / "cache"
    flags = ["--pack-cache=", f"--prompt-cache={folder}"] if cache == "prompts" else [f"--pack-cache={folder}"]
    arguments = asking(model, *flags, *["--memory=1GiB"] * ("budget" in cache))
    hearth(*arguments)
    whole = {name: len(content) for name, content in contents(folder).items()}
    shutil.rmtree(folder)
    folder.mkdir()
    for outcome in sweep(mishap, folder, arguments):
        assert_ended(outcome, mishap, when_full=0)
        assert mishap == "kill" or json.loads(outcome.stdout)["sequences"] == expected["sequences"]
        assert {name: len(content) for name, content in contents(folder).items()}.items() <= whole.items()
        assert hearth(*arguments).json["sequences"] == expected["sequences"]
        assert contents(folder).keys() == whole.keys()


def test_a_replaced_model_meets_nothing_of_the_earlier_one(hearth, model, tmp_path):
    """It keeps the name, the inode, the size and the time of modification."""
    path = Path(shutil.copy(model, tmp_path))
    flags, stamp = [f"--pack-cache={tmp_path}/packs", f"--prompt-cache={tmp_path}/prompts"], path.stat().st_mtime_ns
    wait_until(lambda: hearth(*asking(path, *flags)).json["cached_tokens"] and list(tmp_path.glob("packs/*")))
    other = save_gguf(random_model(CONFIG, seed=1), tmp_path / "other.gguf")
    shutil.copyfile(other, path)
    os.utime(path, ns=(stamp, stamp))
    answer = hearth(*asking(path, *flags)).json
    assert (answer["cached_tokens"], answer["sequences"]) == (0, hearth(*asking(other)).json["sequences"])


# ---- Signals, which the command ignores but another host may not ----

HOST = """
import ctypes, signal, sys
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
net, found = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
net.hearth_hub_resolve.restype = net.hearth_hub_inspect.restype = ctypes.c_void_p
net.hearth_error_message.restype = ctypes.c_char_p
name, place = sys.argv[2].encode(), ctypes.byref(found)
for error in (net.hearth_hub_resolve(name, 0, None, place), net.hearth_hub_inspect(name, None, None, b"json", place)):
    print(net.hearth_error_message(ctypes.c_void_p(error)).decode())
assert not signal.pthread_sigmask(signal.SIG_BLOCK, [])
"""


def messages_in_a_host(site, env, **options):
    site.hub.publish(REPO, files(FILE))
    command = [sys.executable, "-c", HOST, BUILD / "libhearth_net.so", REPO]
    return subprocess.check_output(command, env=site.hearth.environment(site.env | env), text=True, **options)


def test_a_limit_on_the_size_of_files_does_not_end_the_host(site):
    def limit_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (70_000, 70_000))

    assert messages_in_a_host(site, {}, preexec_fn=limit_size).count("File too large") == 2


def test_a_broken_connection_does_not_end_the_host(site, preload):
    assert messages_in_a_host(site, preload | {"MISHAP_BROKEN_PIPE": 1}).count("cannot reach") == 2
