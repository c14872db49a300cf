"""run, with a prompt: on a model whose answers are scripted."""

import json
import signal
import subprocess

import pytest

from tests.makers.scripted import END, ids_of, pieces_of, scripted_model
from tests.makers.small import random_model, save_folder, save_gguf, small_config
from tests.support.refusal import refusal
from tests.support.terminal import Terminal

ANSWER = "hi, wörld"
ESCAPES = "\x1b]0;t\x07\x9b\r"
CONTEXT = 64
SCRIPTS = [["<|assistant|>", *pieces_of(ANSWER), END], pieces_of("!" + ESCAPES), pieces_of("XYZX")]
# Fails with the messages that it was given.
SHOW_MESSAGES = "{{ raise_exception('<<' + messages | tojson + '>>') }}"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "a model 模型.gguf"
    return save_gguf(scripted_model(*SCRIPTS, max_position_embeddings=CONTEXT), path)


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    """Arguments for an answer that outlasts any test."""
    model = scripted_model(*SCRIPTS, max_position_embeddings=1 << 20)
    return ["run", save_gguf(model, tmp_path_factory.mktemp("run") / "endless.gguf"), "--raw", "X"]


@pytest.fixture
def messages_seen(hearth, model, tmp_path):
    (tmp_path / "show.jinja").write_text(SHOW_MESSAGES)

    def run(*arguments, stdin=None):
        flags = ["--chat-template", tmp_path / "show.jinja"]
        error = hearth("run", model, *flags, *arguments, stdin=stdin, expect=None).stderr
        return [(each["role"], each["content"]) for each in json.loads(error.split("<<")[1].split(">>")[0])]

    return run


def test_the_answer_alone_goes_to_stdout(hearth, model):
    result = hearth("run", model, "a")
    assert (result.stdout, result.stderr) == (ANSWER + "\n", "")


def test_json(hearth, model):
    result = hearth("run", model, "a", "--json", "--seed", 2**64 - 1).json
    timings = result.pop("timings")
    sequence = {"text": ANSWER, "tokens": ids_of(ANSWER), "finish_reason": "stop", "tool_calls": []}
    assert result == sequence | {
        "sequences": [sequence],
        "seed": 2**64 - 1,
        "prompt_tokens": len(["<s>", "<|user|>", " a", "<|end|>", "<|assistant|>"]),
        "cached_tokens": 0,
        "drafted_tokens": 0,
        "accepted_tokens": 0,
        "source": "local",
        "provider": "cpu",
        "placement": hearth("inspect", model, "--json").json["placement"],
    }
    assert set(timings) == {"load_ms", "first_token_ms", "prompt_tps", "decode_tps"}
    assert all(value > 0 for value in timings.values())


def test_stats_go_to_stderr(hearth, model):
    result = hearth("run", model, "a", "--stats", "--seed", 7)
    assert result.stdout == ANSWER + "\n"
    assert all(part in result.stderr for part in ("prompt: 5 tokens", "answer: 10 tokens", "tokens/s", "seed: 7"))


@pytest.mark.parametrize(
    ("flags", "text", "reason"),
    [
        (["--max-tokens", 2], "hi", "length"),
        (["--max-tokens", 0], "", "length"),
        (["--max-length", 8], "hi,", "length"),
        (["--stop", "ld", "--stop", " w"], "hi,", "stop"),
    ],
)
def test_endings_that_were_asked_for_get_no_notice(hearth, model, flags, text, reason):
    result = hearth("run", model, "a", "--json", *flags)
    assert (result.json["text"], result.json["finish_reason"], result.stderr) == (text, reason, "")


def test_a_list_flag_replaces_the_config_files_list(hearth, model, tmp_path):
    env = {"HEARTH_CONFIG": tmp_path / "config.json"}
    env["HEARTH_CONFIG"].write_text('{"stop": [","], "ignore_eos": true}')
    assert hearth("run", model, "a", env=env).stdout == "hi\n"
    assert hearth("run", model, "a", "--stop", "#", "--no-ignore-eos", "--json", env=env).json["tokens"] == ids_of(
        ANSWER
    )


def test_the_reported_seed_repeats_a_sampled_answer(hearth, tmp_path):
    model = save_gguf(random_model(small_config("llama")), tmp_path / "random.gguf")
    arguments = ["run", model, "a", "--temperature", 2, "--max-tokens", 30, "--ignore-eos", "--json"]
    first = hearth(*arguments).json
    assert hearth(*arguments, "--seed", first["seed"]).json["tokens"] == first["tokens"]
    assert hearth(*arguments, "--seed", first["seed"] ^ 1).json["tokens"] != first["tokens"]


@pytest.mark.parametrize(
    ("arguments", "stdin", "content"),
    [
        (["ask"], None, "ask"),
        ([], b"piped\n", "piped"),
        (["-"], b"piped", "piped"),
        (["ask"], b"one\n\n two\n\n", "ask\n\none\n\n two\n"),
        ([], "café\r\nau lait\r\n".encode("utf-16"), "café\nau lait"),
    ],
)
def test_where_the_prompt_comes_from(messages_seen, arguments, stdin, content):
    assert messages_seen(*arguments, stdin=stdin) == [("user", content)]


def test_system_then_messages_then_the_prompt(messages_seen):
    earlier = [("user", "one"), ("assistant", "two")]
    saved = json.dumps([{"role": role, "content": content} for role, content in earlier]).encode()
    assert messages_seen("--messages", "-", stdin=saved) == earlier
    assert messages_seen("three", "--messages", "-", "--system", "zero", stdin=saved) == [
        ("system", "zero"),
        *earlier,
        ("user", "three"),
    ]


def test_tools_reach_the_template(hearth, model, tmp_path):
    (tmp_path / "jinja").write_text("{{ tools[0].function.name }}")
    tools = b'[{"type": "function", "function": {"name": "X"}}]'
    flags = ["--chat-template", tmp_path / "jinja", "--tools", "-", "--max-tokens", 3]
    result = hearth("run", model, "a", *flags, stdin=tools)
    assert (result.stdout, result.stderr) == ("YZX\n", "")


def test_a_message_without_content_gets_a_notice(hearth, model):
    saved = b'[{"role": "assistant", "tool_calls": []}, {"role": "user", "text": "a"}]'
    notice = hearth("run", model, "--messages", "-", stdin=saved).stderr
    assert notice == 'hearth: --messages: message 2 has no "content"; check its keys\n'


def test_raw_adds_bos_and_reads_control_tokens(hearth, model):
    result = hearth("run", model, "--raw", "<|assistant|>", "--json").json
    assert (result["text"], result["prompt_tokens"]) == (ANSWER, 2)
    assert hearth("run", model, "--raw", stdin=b"X\n").stdout == "\n"


def test_a_model_without_a_template_runs_raw_with_a_notice(hearth, tmp_path):
    save_folder(scripted_model(*SCRIPTS), tmp_path)
    settings = json.loads((tmp_path / "tokenizer_config.json").read_text())
    del settings["chat_template"]
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    result = hearth("run", tmp_path, "X", "--max-tokens", 2)
    assert result.stdout == "YZ\n"
    assert "no chat template" in result.stderr
    assert "--chat-template" in refusal(hearth, "run", tmp_path, "X", "--system", "be kind", expect=2)


def test_an_answer_cut_by_the_context_says_so(hearth, model):
    result = hearth("run", model, "--raw", "X", "--json")
    assert result.json["finish_reason"] == "length"
    assert result.json["prompt_tokens"] + len(result.json["tokens"]) == CONTEXT
    assert result.stderr == f"hearth: the answer was cut: the model's context of {CONTEXT} tokens is full\n"


def test_a_prompt_over_the_context_is_refused_or_cut_with_a_notice(hearth, model):
    arguments = ["run", model, "--raw", "#" * 97 + "h"]
    message = refusal(hearth, *arguments, expect=2)
    assert all(part in message for part in ("100", str(CONTEXT), "--truncate"))
    result = hearth(*arguments, "--truncate", "--max-tokens", 1)
    assert result.stdout == "i\n"
    assert "100" in result.stderr


def test_escape_sequences_pass_through_a_pipe_but_not_to_a_terminal(hearth, model):
    assert hearth("run", model, "--raw", "!").stdout == ESCAPES + "\n"
    with Terminal(hearth, "run", model, "--raw", "!") as terminal:
        terminal.until("loading the model\r\x1b[K")
        assert terminal.finish() == "␛]0;t␇\ufffd\n"
    with Terminal(hearth, "run", model, "--raw", "!", "--json") as terminal:
        terminal.until("loading the model\r\x1b[K")
        assert not set(terminal.finish()) & set("\x1b\x07\x9b")


def start(hearth, *arguments, stdin=subprocess.DEVNULL):
    words = [str(word) for word in (hearth.path, *arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(words, stdin=stdin, stdout=pipe, stderr=pipe, env=hearth.environment())


def test_the_answer_streams_and_stops_when_its_reader_leaves(hearth, endless):
    with start(hearth, *endless) as process:
        assert process.stdout.read(6) == b"YZXYZX"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_ctrl_c_during_an_answer(hearth, endless):
    with Terminal(hearth, *endless) as terminal:
        terminal.until("XYZXYZ")
        terminal.type("\x03")
        terminal.finish(expect=130)


def test_a_silent_pipe_gets_a_notice_and_ctrl_c_gives_json(hearth, model):
    with start(hearth, "run", model, "a", "--json", stdin=subprocess.PIPE) as process:
        assert b"waiting for stdin" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert json.loads(process.stdout.read())["error"]["code"] == "cancelled"
        assert process.wait() == 130
