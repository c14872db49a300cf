"""What docs/platforms.md says of Windows. The Linux build, which the other tests hold to the references, is right."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import termios
from pathlib import Path

import pytest

from tests.makers.scripted import END, pieces_of, scripted_model
from tests.makers.small import save_gguf
from tests.makers.smollm2 import smollm2_gguf
from tests.python.hub_site import REPO, SETTINGS, Site, files
from tests.python.mock_hub import MockHub, cut_after
from tests.support.command import TIMEOUT_SECONDS
from tests.support.server import Client, wait_until
from tests.support.terminal import Terminal

GREEDY = ["--temperature", 0, "--max-tokens", 24, "--threads", 2]
INTERRUPTED = 130


def on_drive(path):
    """Wine's drive Z is the root."""
    return "Z:" + str(path).replace("/", "\\")


# ---- The command ----


def test_smollm2_chats_from_a_long_path_with_spaces_and_chinese(hearth, windows, tmp_path):
    folder = tmp_path.joinpath("my models 我的模型", *["深 folder " + "x" * 60] * 4)
    folder.mkdir(parents=True)
    model = shutil.copy(smollm2_gguf("Q4_0"), folder / "小 model.gguf")
    assert len(on_drive(model)) > 260
    question = ["What is the capital of France?", *GREEDY]
    expected = hearth("run", model, *question).stdout
    assert "Paris" in expected
    assert windows("run", on_drive(model), *question).stdout == expected
    (pack,) = windows.cache.rglob("*.pack")
    written = pack.stat().st_ino
    assert windows("run", on_drive(model), *question).stdout == expected
    assert [each.stat().st_ino for each in windows.cache.rglob("*.pack")] == [written]


def test_a_hub_folder_is_read_through_a_relative_path(hearth, windows, smollm2):
    question = ["Name three colours.", *GREEDY]
    path = f"{smollm2.parent.name}\\{smollm2.name}\\"
    assert windows("run", path, *question, cwd=smollm2.parent.parent).stdout == hearth("run", smollm2, *question).stdout


def test_arguments_and_streams_keep_their_bytes(hearth, windows, smollm2):
    text = 'Grüße 你好 🔥 "quoted\\" *.txt %PATH%'
    assert windows("tokenize", smollm2, text).stdout == hearth("tokenize", smollm2, text).stdout
    piped = "one\r\ntwo\n\x1a after Ctrl-Z 你好\n".encode()
    assert windows("tokenize", smollm2, stdin=piped).stdout == hearth("tokenize", smollm2, stdin=piped).stdout


def test_text_is_normalised_as_on_linux(hearth, windows, served):
    text = "ÀÉÎ Ǆ ﬁne ẞ 한국어 e\u0323\u0301 İ ΟΔΟΣ 👨‍👩‍👧 🇫🇷"
    assert windows("tokenize", served["minilm"], text).stdout == hearth("tokenize", served["minilm"], text).stdout


def test_an_onnx_encoder_writes_rows_to_a_file(hearth, windows, served, tmp_path):
    (tmp_path / "行 in.txt").write_text("A cat sits.\n你好\n", encoding="utf-8")
    rows = ["embed", served["minilm"], "--file", "行 in.txt", "--threads", 1, "--output"]
    windows(*rows, "行 windows.tsv", cwd=tmp_path)
    hearth(*rows, "linux.tsv", cwd=tmp_path)
    actual, expected = ((tmp_path / name).read_bytes().splitlines() for name in ("行 windows.tsv", "linux.tsv"))
    assert len(actual) == 2
    for ours, theirs in zip(actual, expected, strict=True):
        (text, vector), (same_text, reference) = ours.split(b"\t"), theirs.split(b"\t")
        assert text == same_text
        assert json.loads(vector) == pytest.approx(json.loads(reference), abs=1e-6)
    assert "would overwrite" in windows(*rows, ".\\行 IN.txt", cwd=tmp_path, expect=2).stderr


def test_a_missing_file_is_named(windows):
    assert "C:\\no 模型\\a.gguf: no such file" in windows("run", "C:\\no 模型\\a.gguf", "hi", expect=3).stderr


def test_a_closed_pipe_ends_an_answer_quietly(windows, endless_model):
    words = [windows.path, "run", endless_model, "X", "--raw"]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, env=windows.environment(), **streams) as process:
        assert process.stdout.read(3) == b"YZX"
        process.stdout.close()
        assert (process.wait(TIMEOUT_SECONDS), process.stderr.read()) == (0, b"")


# ---- The console ----


def await_keyboard(terminal):
    """Wine takes the terminal over only at the first read."""
    wait_until(lambda: not terminal.settings()[3] & termios.ICANON)


def test_the_console_reads_and_shows_chinese_and_ctrl_c_stops_an_answer(windows, tmp_path):
    scripts = [["<|assistant|>", *pieces_of("好"), END], pieces_of("XYZX")]
    model = save_gguf(scripted_model(*scripts, max_position_embeddings=1 << 20), tmp_path / "model.gguf")
    (tmp_path / "jinja").write_text("{{ '<|assistant|>' if messages[-1].content == '你é' else 'X' }}", encoding="utf-8")
    with Terminal(windows, "run", model, "--chat-template", tmp_path / "jinja", "--threads", 1) as chat:
        chat.until(">>>")
        await_keyboard(chat)
        chat.type("你é\r")
        chat.until("好")
        chat.until(">>>")
        chat.type("loop\r")
        chat.until("Z")
        chat.type("\x03")
        chat.until(">>>")
        chat.type("\x04")
        chat.finish()


def test_ctrl_c_ends_a_command_that_waits(windows, endless_model):
    with Terminal(windows, "tokenize", endless_model) as terminal:
        terminal.until("waiting")
        await_keyboard(terminal)
        terminal.type("\x03")
        terminal.finish(INTERRUPTED)


# ---- The DLLs ----


def test_a_program_chats_through_the_dll(example, endless_model):
    assert example("chat")(endless_model, "Hello").stdout.split() == ["hi"]


def test_the_dlls_export_the_public_functions_alone(programs, libhearth):
    for name in ("hearth.dll", "hearth_net.dll"):
        listing = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", programs / name], text=True)
        exported = re.findall(r"^\t\[ *\d+\] (\w+)$", listing, re.MULTILINE)
        assert exported
        assert all(each.startswith("hearth_") for each in exported)
        assert all(hasattr(libhearth, each) == (name == "hearth.dll") for each in exported)


# ---- The hub ----


@pytest.fixture
def site(windows, tmp_path):
    with MockHub() as hub:
        (tmp_path / "用户 name").mkdir()
        yield Site(windows, hub, tmp_path / "用户 name", closed_url=None)


def test_a_model_is_pulled_listed_and_removed_without_symbolic_links(site):
    content = files("model.safetensors", *SETTINGS)
    content["generation_config.json"] = content["config.json"]
    commit = site.hub.publish(REPO, content)
    site.hub.faults["model.safetensors"].append(cut_after(1000))
    site.pull()
    assert site.hub.downloads("model.safetensors")[-1].headers["Range"] == "bytes=1000-"
    assert site.snapshot(commit) == content
    assert not any(path.is_symlink() for path in site.cache.rglob("*"))
    assert site.offline()["path"].endswith(commit)
    assert site.names() == [REPO]
    assert site.python("print(hf.hf_hub_download(repo, 'config.json'))", HF_HUB_OFFLINE=1)[0].endswith("config.json")

    newer = content | files("tokenizer.json", seed=1)
    site.hub.publish(REPO, newer)
    site.hub.requests.clear()
    site.pull()
    assert [request.path for request in site.hub.downloads()] == ["tokenizer.json"]
    assert site("rm", REPO, "--json").json["bytes"] == len(newer["tokenizer.json"])
    assert site.snapshot(commit) == content
    site("rm", f"{REPO}@{commit}")
    assert not site.folder.exists()


def test_only_the_header_of_a_hub_model_is_read(site, hearth, endless_model):
    site.hub.publish(REPO, {"tiny-F32.gguf": endless_model.read_bytes()})
    found = site("inspect", REPO, "--json").json
    assert found["parameters"] == hearth("inspect", endless_model, "--json").json["parameters"]
    assert not any(Path(os.environ["WINEPREFIX"]).glob("drive_c/users/*/Temp/hearth-*"))


# ---- The server ----


@pytest.mark.usefixtures("has_server")
def test_the_server_streams_notices_leavers_and_stops_on_ctrl_c(windows, endless_model):
    words = [windows.path, "serve", f"tiny={endless_model}", "--port", "0", "--threads", "1", "--client-timeout", "2"]
    with subprocess.Popen(
        words, env=windows.environment(), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as process:
        try:
            server = Client(int(process.stdout.readline().rpartition(b":")[2]))
            chat = server.post("/v1/chat/completions", {"messages": [{"role": "user", "content": "你好"}]})
            assert chat.json["choices"][0]["message"]["content"] == "hi"
            with server.start("/v1/completions", {"prompt": "X", "max_tokens": 1 << 19, "stream": True}) as call:
                assert next(call.events())["choices"][0]["text"].startswith("Y")
            wait_until(lambda: server.metric("hearth_requests_total", status=499))
            with socket.create_connection(("127.0.0.1", server.port), TIMEOUT_SECONDS) as silent:
                assert silent.recv(1) == b""
            taken = windows("serve", endless_model, "--port", server.port, expect=1)
            assert "choose another --port" in taken.stderr
            process.send_signal(signal.SIGINT)
            assert process.wait(TIMEOUT_SECONDS) == 0
        finally:
            process.kill()
