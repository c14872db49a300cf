"""The chat, through a pseudo-terminal."""

import json
import re

import pytest

from tests.makers.scripted import END, pieces_of, scripted_model
from tests.makers.small import save_gguf
from tests.support.terminal import Terminal

PROMPT = ">>> "
CTRL_A, CTRL_C, CTRL_D, CTRL_W = "\x01", "\x03", "\x04", "\x17"
UP, LEFT, DELETE, BACKSPACE = "\x1b[A", "\x1b[D", "\x1b[3~", "\x7f"
# The message "loop" gets an endless answer, and "show" fails with the earlier messages. Any other is answered "OK".
TEMPLATE = """
{%- if messages[-1].content == 'show' %}{{ raise_exception('{=' + messages[:-1] | tojson + '=}') }}{% endif %}
{%- for message in messages %}<|{{ message.role }}|>{{ message.content }}<|end|>{% endfor %}
{{- 'X' if messages[-1].content == 'loop' else '<|assistant|>' }}"""


class Chat(Terminal):
    def say(self, keys):
        """What follows the typed line, up to the next prompt."""
        self.type(keys + "\r")
        self.until("\x1b[?2004l")
        return self.until(PROMPT)

    def history(self):
        return [each["content"] for each in json.loads(re.search(r"\{=(.*)=\}", self.say("show"))[1])]


@pytest.fixture
def start_chat(hearth, tmp_path):
    def start(*flags, context=1 << 20, env=None):
        scripts = [["<|assistant|>", *pieces_of("OK"), END], pieces_of("XYZX")]
        model = save_gguf(scripted_model(*scripts, max_position_embeddings=context), tmp_path / "model.gguf")
        (tmp_path / "jinja").write_text(TEMPLATE)
        chat = Chat(hearth, "run", model, "--chat-template", tmp_path / "jinja", *flags, env=env)
        chat.until(PROMPT)
        return chat

    return start


def test_turns_build_on_each_other_without_computing_them_again(start_chat):
    with start_chat("--stats") as chat:
        first, second = chat.say("one"), chat.say("two")
        assert first.startswith("OK\n")
        assert second.startswith("OK\n")
        first_count = int(re.search(r"prompt: (\d+) tokens \(0 cached", first)[1])
        assert int(re.search(r"\((\d+) cached", second)[1]) >= first_count
        assert chat.history() == ["one", "OK", "two", "OK"]


def test_a_tool_call_is_remembered(start_chat, tmp_path):
    (tmp_path / "tools.json").write_text('[{"type": "function", "function": {"name": "now"}}]')
    with start_chat("--tools", tmp_path / "tools.json", "--tool-choice", "now") as chat:
        assert '{"name":"now","arguments":{}}' in chat.say("one")
        assert '{"name": "now", "arguments": {}}' in chat.history()[1]


@pytest.mark.parametrize("env", [{"LC_ALL": "C"}, {"LC_ALL": "C.UTF-8"}, {"LC_ALL": "xx_XX.UTF-8"}])
def test_line_editing_knows_whole_characters(start_chat, env):
    with start_chat(env=env) as chat:
        chat.say(f"wrong{CTRL_W}aé中x{BACKSPACE}{LEFT}{BACKSPACE}ö{CTRL_A}{DELETE}ü")
        chat.say(f"{UP}!")
        assert chat.history() == ["üö中", "OK", "üö中!", "OK"]


def test_a_message_of_several_lines(start_chat):
    with start_chat() as chat:
        chat.say("one\\\rtwo")
        chat.say("see \x1b[200~a\r\tb\r/exit\x1b[201~.")
        assert chat.history() == ["one\ntwo", "OK", "see a\n\tb\n/exit.", "OK"]


def test_ctrl_c_stops_the_answer_and_not_the_chat(start_chat):
    with start_chat() as chat:
        chat.type("loop\r")
        chat.until("YZXYZX")
        chat.type(CTRL_C)
        assert "error" not in chat.until(PROMPT)
        first, partial = chat.history()
        assert first == "loop"
        assert re.fullmatch("(YZX){2,}(YZ?)?", partial)
        assert chat.say("again").startswith("OK\n")
        chat.type("/exit\r")
        chat.finish()


def test_ctrl_c_at_the_prompt_drops_the_line(start_chat):
    with start_chat() as chat:
        for typed in ["", "never mind", "first line\\\r"] * 10:
            chat.type(typed)
            if typed.endswith("\r"):
                chat.until("... ")
            chat.type(CTRL_C)
            assert "Ctrl-D leaves" in chat.until(PROMPT)
        chat.say("one")
        assert chat.history() == ["one", "OK"]


def test_commands(start_chat):
    with start_chat("--system", "be kind") as chat:
        assert all(name in chat.say("/help") for name in ("/clear", "/exit"))
        assert "no command /claer" in chat.say("/claer")
        chat.say("  ")
        chat.say("/etc/fstab is what?")
        assert chat.history() == ["be kind", "/etc/fstab is what?", "OK"]
        chat.say("/clear ")
        assert chat.history() == ["be kind"]


@pytest.mark.parametrize("keys", ["/exit\r", CTRL_D])
def test_leaving_restores_the_terminal(start_chat, keys):
    with start_chat() as chat:
        chat.type(keys)
        assert "\x1b[?2004l" in chat.finish()
        assert chat.settings() == chat.first_settings


def test_a_turn_that_is_too_long_leaves_the_chat_usable(start_chat):
    with start_chat(context=64) as chat:
        chat.say("one")
        refused = chat.say("#" * 70)
        assert all(part in refused for part in ("error", "64", "/clear"))
        assert chat.say("two").startswith("OK\n")
        assert chat.history() == ["one", "OK", "two", "OK"]


def test_truncate_drops_old_turns_with_a_notice(start_chat):
    with start_chat("--truncate", context=64) as chat:
        assert "hearth:" not in chat.say("#" * 35)
        assert re.match(r"hearth: .*message.*\nOK\n", chat.say("%" * 35))
