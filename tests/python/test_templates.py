"""Real chat templates against transformers' apply_chat_template."""

import itertools
import json
import random
import shutil

import pytest
from transformers import PreTrainedTokenizerFast

from tests.support.chat import (
    CONVERSATIONS,
    OPENAI_CONVERSATIONS,
    QUESTION,
    SETTINGS,
    TOOL_SETS,
    WEATHER,
    encode_chat,
    render,
    render_chat,
    say,
)
from tests.support.library import HearthError
from tests.support.paths import SHARED_DATA
from tests.support.tokenizer import PARSE_SPECIAL, HearthTokenizer, random_texts

TEMPLATES = sorted(path.name for path in (SHARED_DATA / "templates").glob("*.jinja")) or ["absent"]
SPECIAL_TOKENS = {"bos_token": "<BOS>", "eos_token": "<EOS>"}


class Refusal(str):
    """The reason that a template gave, or "" for any other failure."""


def outcome_of_reference(reference, chat, **options):
    arguments = {"add_generation_prompt": True, "tokenize": False, "return_dict": False} | chat | options
    try:
        return reference.apply_chat_template(arguments.pop("messages"), **arguments)
    except Exception as error:
        return Refusal(" ".join(str(error).split()) if type(error).__name__ == "TemplateError" else "")


def assert_same_outcome(run_ours, run_reference):
    """Returns whether the reference succeeded."""
    expected = run_reference()
    if isinstance(expected, Refusal):
        with pytest.raises(HearthError, match="invalid_input") as failure:
            run_ours()
        assert expected in str(failure.value)
        return False
    actual = run_ours()
    # Some templates print the date, which may have changed meanwhile.
    assert actual == (expected if actual == expected else run_reference())
    return True


def chats(conversations):
    for messages, tools, settings in itertools.product(conversations, TOOL_SETS, SETTINGS):
        yield {"messages": messages} | settings | ({} if tools is None else {"tools": tools})


@pytest.fixture(scope="module")
def phi3(shared_data):
    return shared_data / "tokenizers/phi-3-mini"


@pytest.fixture(scope="module")
def any_reference(phi3):
    return PreTrainedTokenizerFast(tokenizer_file=str(phi3 / "tokenizer.json"))


@pytest.fixture(params=TEMPLATES)
def compare(request, libhearth, shared_data, any_reference):
    """Compares our rendering of a chat with the reference's, or if that fails with its rendering of `fallback`."""
    template = (shared_data / "templates" / request.param).read_text()

    def run_reference(chat, fallback):
        outcome = outcome_of_reference(any_reference, chat, chat_template=template)
        return (
            run_reference(chat | {"messages": fallback}, None) if fallback and isinstance(outcome, Refusal) else outcome
        )

    def run(chat, fallback=None):
        chat = chat | SPECIAL_TOKENS
        return assert_same_outcome(lambda: render(libhearth, template, chat), lambda: run_reference(chat, fallback))

    return run


def test_a_template_renders_or_fails_as_in_transformers(compare):
    successes = [compare(chat) for chat in chats(CONVERSATIONS.values())]
    assert sum(successes) > len(successes) // 5


def test_openai_forms_are_made_plain_only_where_a_template_fails_on_them(compare):
    successes = [compare(chat, plain) for given, plain in OPENAI_CONVERSATIONS.values() for chat in chats([given])]
    assert any(successes)


def test_a_long_chat_stays_within_the_limits(compare):
    messages = [say(("user", "assistant")[i % 2], f"{i} " + "many words é " * 80) for i in range(1001)]
    assert compare({"messages": messages, "tools": [WEATHER]})


@pytest.fixture(scope="module", params=["phi3", "smollm2"])
def tokenizers(request, libhearth):
    folder = request.getfixturevalue(request.param)
    return HearthTokenizer(libhearth, folder), PreTrainedTokenizerFast.from_pretrained(folder)


def assert_same_prompt(ours, reference, chat, fallback=None):
    if fallback and isinstance(outcome_of_reference(reference, chat), Refusal):
        given, chat = chat, chat | {"messages": fallback}
    else:
        given = chat
    if assert_same_outcome(lambda: render_chat(ours, given), lambda: outcome_of_reference(reference, chat)):
        assert encode_chat(ours, given) == outcome_of_reference(reference, chat, tokenize=True)


def test_a_models_own_template_gives_the_text_and_ids_of_transformers(tokenizers):
    for chat in chats(CONVERSATIONS.values()):
        assert_same_prompt(*tokenizers, chat)
    for given, plain in OPENAI_CONVERSATIONS.values():
        assert_same_prompt(*tokenizers, {"messages": given}, plain)


def test_random_content_gives_the_ids_of_transformers(tokenizers):
    generator, texts = random.Random(1), iter(random_texts(seed=2, count=2000))
    for _ in range(400):
        roles = generator.choices(["system", "user", "assistant"], k=generator.randint(1, 5))
        assert_same_prompt(*tokenizers, {"messages": [say(role, next(texts)) for role in roles]})


def with_templates(phi3, folder, templates):
    shutil.copy(phi3 / "tokenizer.json", folder)
    config = json.loads((phi3 / "tokenizer_config.json").read_text())
    (folder / "tokenizer_config.json").write_text(
        json.dumps(config | {"chat_template": templates, "add_bos_token": True})
    )
    return folder


def test_tools_choose_the_tool_use_template_and_bos_comes_once(libhearth, phi3, tmp_path):
    templates = [
        {"name": "tool_use", "template": "{{ bos_token }}{{ tools | length }} tools{{ pad_token }}"},
        {"name": "default", "template": "{{ bos_token }}{{ tools }} {{ documents }} {{ unk_token }}{{ sep_token }}"},
    ]
    folder = with_templates(phi3, tmp_path, templates)
    ours, reference = HearthTokenizer(libhearth, folder), PreTrainedTokenizerFast.from_pretrained(folder)
    for tools in (None, [], [WEATHER]):
        chat = {"messages": [QUESTION], "tools": tools}
        assert_same_prompt(ours, reference, chat)
        assert encode_chat(ours, chat).count(reference.bos_token_id) == 1


def poison(value, marker):
    """Puts the marker in every free text and in every name that a user chooses."""
    if isinstance(value, list):
        return [poison(item, marker) for item in value]
    if isinstance(value, dict):
        fixed = ("role", "type", "id", "tool_call_id")
        chosen = ("city", "unit", "at", "c")
        return {
            key + marker * (key in chosen): item if key in fixed else poison(item, marker)
            for key, item in value.items()
        }
    return f"{marker}{value}{marker}" if isinstance(value, str) else value


@pytest.mark.parametrize("name", TEMPLATES)
def test_no_template_lets_data_spell_a_control_token(libhearth, shared_data, phi3, tmp_path, name):
    marker, marker_id = "<|placeholder1|>", 32002
    folder = with_templates(phi3, tmp_path, (shared_data / "templates" / name).read_text())
    ours, quoted = HearthTokenizer(libhearth, folder), 0
    conversations = [*CONVERSATIONS.values(), *(given for given, _ in OPENAI_CONVERSATIONS.values())]
    for messages, settings in itertools.product(conversations, SETTINGS[2::2]):
        chat = poison({"messages": messages, "tools": [WEATHER]} | settings, marker)
        try:
            quoted += marker in render_chat(ours, chat)
        except HearthError:
            continue
        assert marker_id not in encode_chat(ours, chat)
    assert ours.encode(marker, PARSE_SPECIAL) == [marker_id]
    assert quoted > 5
