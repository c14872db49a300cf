"""Tool calls and reasoning. What each real template writes for a call is fed through a generator as its answer."""

import json
import os
import re

import jsonschema
import pytest
from tokenizers import Tokenizer

from tests.makers.scripted import END, pieces_of, scripted_model
from tests.makers.small import random_model, save_folder, save_gguf, small_config
from tests.makers.smollm2 import smollm2_gguf
from tests.makers.vocabulary import SentencePiece
from tests.support.chat import OPENAI_CONVERSATIONS, QUESTION, RESULT, WEATHER, parts, render, say, tool, tool_call
from tests.support.generator import Generator, Model
from tests.support.library import HearthError
from tests.support.refusal import refusal

VOCABULARY = SentencePiece(384)
MARKERS = [
    *("<tool_call>", "</tool_call>", "<think>", "</think>", "<|python_tag|>", "<|tool_call|>", "<|/tool_call|>"),
    *("[TOOL_CALLS]", "[CALL_ID]", "[ARGS]", "<|tool_call>", "<tool_call|>", '<|"|>', "<|channel>", "<channel|>"),
]
ADD = tool("add", "Adds", terms={"type": "array", "items": {"type": "integer"}, "maxItems": 2, "description": "Some"})
TOOLS = [WEATHER, ADD]
CALLS = [("get_weather", {"city": 'Zü"rich }', "unit": "°C"}), ("add", {"terms": [1, -2]})]
TURN_END = re.compile(r"<\|im_end\|>|<\|eot_id\|>|</s>|<\|tool_response>|<turn\|>|<\|end\|>")
# In the manner of Phi-4-mini's, which takes tools in the system message, and made to write calls too.
PHI4 = (
    "{% for message in messages %}<|{{ message.role }}|>{{ message.content }}"
    "{% if message['tools'] %}<|tool|>{{ message['tools'] }}<|/tool|>{% endif %}"
    "{% if message.tool_calls %}<|tool_call|>{{ message.tool_calls | map(attribute='function') | list | tojson }}"
    "<|/tool_call|>{% endif %}<|end|>{% endfor %}{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
STYLES = {
    "hermes": "NousResearch-Hermes-3-Llama-3.1-8B-tool_use",
    "qwen2.5": "Qwen-Qwen2.5-7B-Instruct",
    "qwen3": "Qwen-Qwen3-0.6B",
    "qwen3-coder": "Qwen3-Coder",
    "qwen3.5": "Qwen3.5-4B",
    "llama3.1": "meta-llama-Llama-3.1-8B-Instruct",
    "llama3.2": "meta-llama-Llama-3.2-3B-Instruct",
    "mistral-nemo": "mistralai-Mistral-Nemo-Instruct-2407",
    "mistral-small": "Mistral-Small-3.2-24B-Instruct-2506",
    "gemma4": "google-gemma-4-31B-it",
    "phi4": None,
}
THINKERS = ["qwen3", "qwen3.5", "gemma4"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """By whether the markers are control tokens. If not, the model spells them out."""
    made = {}
    for has_controls in (False, True):
        model = random_model(small_config("llama", vocab_size=400, max_position_embeddings=8192, num_hidden_layers=1))
        folder = made[has_controls] = save_folder(model, tmp_path_factory.mktemp("tools") / "model")
        VOCABULARY.write_to_folder(folder)
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.add_special_tokens(MARKERS if has_controls else [])
        tokenizer.save(str(folder / "tokenizer.json"))
    return made


class Styled:
    def __init__(self, library, folder, template):
        self.library, self.template = library, template.read_text()
        self.model = Model(library, folder, chat_template=str(template), threads=1)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))

    def written(self, chat, message):
        """What the template adds to the prompt for this message of the assistant."""
        chat = chat | {"bos_token": "<s>", "eos_token": "</s>"}
        prompt = render(self.library, self.template, chat)
        chat |= {"messages": [*chat["messages"], message], "add_generation_prompt": False}
        whole = render(self.library, self.template, chat)
        return TURN_END.split(whole[len(os.path.commonprefix([prompt, whole]).removesuffix("<|")) :])[0]

    def feed(self, chat, text, ends_early=False, **options):
        """Makes the model answer with the text, a byte or a control token at a time. What shows must only grow."""
        tokens = []
        for part in re.split(f"({'|'.join(map(re.escape, MARKERS))})", text):
            control = self.tokenizer.token_to_id(part) if part in MARKERS else None
            tokens += [control] if control else [VOCABULARY.ids[f"<0x{byte:02X}>"] for byte in part.encode()]
        generator = Generator(self.model, **options)
        generator.set_chat(chat)
        streamed, stages = "", []
        for token in [*tokens, VOCABULARY.ids[END]]:
            if not generator.is_done():
                generator.force(token)
                generator.next()
                streamed += generator.new_text()
                stages += generator.answers()
        answer = stages[-1]
        assert (answer.text, answer.tokens) == (streamed, tokens[: len(answer.tokens)] if ends_early else tokens)
        for stage in stages:
            assert answer.reasoning.startswith(stage.reasoning)
            assert stage.calls == answer.calls[: len(stage.calls)]
            assert stage.call_ids == answer.call_ids[: len(stage.calls)]
        return answer


@pytest.fixture(params=[False, True], ids=["spelled", "controls"])
def styled(request, style, libhearth, folders, shared_data, tmp_path):
    (tmp_path / "phi4").write_text(PHI4)
    template = shared_data / "templates" / f"{STYLES[style]}.jinja" if STYLES[style] else tmp_path / "phi4"
    return Styled(libhearth, folders[request.param], template)


def calling(calls, **more):
    return say("assistant", "", tool_calls=[tool_call(f"call0000{i}", *each) for i, each in enumerate(calls)], **more)


def check_calls(calls):
    assert calls
    for name, arguments in calls:
        (function,) = (each["function"] for each in TOOLS if each["function"]["name"] == name)
        jsonschema.validate(arguments, function["parameters"])


@pytest.mark.parametrize("style", STYLES)
def test_what_a_template_writes_is_read_back(styled, style):
    calls = CALLS[:1] if style.startswith("llama") else CALLS
    chat = {"messages": [QUESTION], "tools": TOOLS}
    answer = styled.feed(chat, styled.written(chat, calling(calls)))
    assert (answer.text, answer.calls, answer.finish_reason) == ("", calls, "tool_calls")
    assert len(set(answer.call_ids)) == len(calls)

    answer = styled.feed(chat, styled.written(chat, say("assistant", "It is {warm} <b>.")))
    assert (answer.text.strip(), answer.calls, answer.finish_reason) == ("It is {warm} <b>.", [], "stop")


@pytest.mark.parametrize("style", THINKERS)
def test_reasoning_is_set_apart(styled):
    chat = {"messages": [QUESTION], "tools": TOOLS, "enable_thinking": True}
    answer = styled.feed(chat, styled.written(chat, calling(CALLS, reasoning_content="Hm, é < 2.")))
    assert (answer.reasoning, answer.text, answer.calls) == ("Hm, é < 2.", "", CALLS)


@pytest.mark.parametrize("style", ["qwen3", "qwen3.5"])
def test_a_constraint_begins_after_the_reasoning(styled):
    schema = {"type": "array", "items": {"type": "integer"}}
    for thinks in (True, False):
        chat, reasoning = {"messages": [QUESTION], "enable_thinking": thinks}, "Not [JSON" * thinks
        text = styled.written(chat, say("assistant", "[1, 2]", reasoning_content=reasoning))
        answer = styled.feed(chat, text, json_schema=schema)
        assert (answer.reasoning, answer.text, answer.finish_reason) == (reasoning, "[1, 2]", "stop")
        with pytest.raises(HearthError, match="no token is left"):
            styled.feed(chat, text.replace("[1, 2]", "Sure"), json_schema=schema)
    with pytest.raises(HearthError, match="no token is left"):
        styled.feed(chat, "<think>", json_schema=schema)


@pytest.mark.parametrize("style", STYLES)
def test_a_random_model_makes_a_required_call_that_its_template_takes_back(styled):
    closers = {VOCABULARY.ids[f"<0x{ord(byte):02X}>"]: 5 for byte in '"}]'} | {VOCABULARY.ids[END]: 5}
    options = {"temperature": 2, "top_k": 0, "seed": 0, "num_return_sequences": 4, "logit_bias": closers}
    chat = {"messages": [QUESTION], "tools": TOOLS, "enable_thinking": False}
    for choice in ("required", {"type": "function", "function": {"name": "add"}}):
        for answer in styled.model.answers(chat | {"tool_choice": choice}, **options, max_tokens=1000):
            assert (answer.text, answer.finish_reason) == ("", "tool_calls")
            check_calls(answer.calls)
            assert choice == "required" or [name for name, _ in answer.calls] == ["add"]
    call = tool_call(answer.call_ids[0], "add", json.dumps(answer.calls[0][1]))
    turns = [QUESTION, say("assistant", None, tool_calls=[call]), say("tool", "8642", tool_call_id=call["id"])]
    generator = Generator(styled.model)
    generator.set_chat(chat | {"messages": turns})
    assert "8642" in styled.tokenizer.decode(generator.sequence())


@pytest.mark.parametrize("style", ["hermes", "qwen3", "llama3.1", "mistral-nemo", "phi4"])
def test_a_strict_tool_binds_a_call_that_the_model_chooses(styled):
    strict = {"type": "function", "function": ADD["function"] | {"strict": True}}
    chat = {"messages": [QUESTION], "tools": [WEATHER, strict], "enable_thinking": False}
    for call in (CALLS[1], ("get_weather", {"city": 7})):
        # Of Mistral's ids, which follow the arguments, the constraint knows nothing.
        text = re.sub(', "id": "call00000"', "", styled.written(chat, calling([call]))).strip()
        text = text.replace(
            json.dumps({"arguments": call[1], "name": call[0]}), json.dumps({"name": call[0], "arguments": call[1]})
        )
        answer = styled.feed(chat, text, stop=["}}>", ">>"])
        assert (answer.text, answer.calls, answer.finish_reason) == ("", [call], "tool_calls")
        if call[0] == "add":
            with pytest.raises(HearthError, match="no token is left"):
                styled.feed(chat, text.replace("-2", '"two"'))
    answer = styled.feed(chat, "It is {warm} <tool é>.")
    assert (answer.text, answer.calls, answer.finish_reason) == ("It is {warm} <tool é>.", [], "stop")


@pytest.mark.parametrize("style", ["hermes", "mistral-nemo"])
def test_without_parallel_calls_the_first_ends_the_answer(styled):
    chat = {"messages": [QUESTION], "tools": TOOLS, "parallel_tool_calls": False}
    answer = styled.feed(chat, styled.written(chat, calling(CALLS)), ends_early=True)
    assert (answer.text, answer.calls, answer.finish_reason) == ("", CALLS[:1], "tool_calls")


def test_every_template_shows_the_tools(libhearth, folders, shared_data):
    for template in (shared_data / "templates").iterdir():
        styled = Styled(libhearth, folders[False], template)
        for choice in ["auto"] if "tool_use" in template.name else ["auto", "none"]:
            generator = Generator(styled.model)
            generator.set_chat({"messages": [QUESTION], "tools": TOOLS, "tool_choice": choice})
            assert ("get_weather" in styled.tokenizer.decode(generator.sequence())) == (choice == "auto"), template


def prompt_of(styled, messages, **more):
    generator = Generator(styled.model)
    generator.set_chat({"messages": messages, **more})
    return generator.sequence()


def test_no_template_misreads_openais_forms(libhearth, folders, shared_data):
    def after_call(arguments):
        return [QUESTION, say("assistant", "", tool_calls=[tool_call("call00001", "add", arguments)]), RESULT]

    pairs = [OPENAI_CONVERSATIONS["parts"], OPENAI_CONVERSATIONS["system parts"]]
    pairs += [(after_call('{"terms":[1,2]}'), after_call({"terms": [1, 2]}))]
    compared = 0
    for template in (shared_data / "templates").iterdir():
        styled = Styled(libhearth, folders[False], template)
        for given, plain in pairs:
            try:
                expected = prompt_of(styled, plain, tools=TOOLS)
            except HearthError:
                continue
            assert prompt_of(styled, given, tools=TOOLS) == expected, (template.name, given)
            compared += 1
    assert compared > 50


@pytest.mark.parametrize(
    ("expression", "content", "expected"),
    [
        ("[content, arguments]", parts("a"), "['a', {'x': 1}]"),
        ("[content, arguments + '']", parts("a"), "['a', '{\"x\": 1}']"),
        ("content[0].text + arguments", parts("a"), 'a{"x": 1}'),
        ("content[0].text ~ content[0].text.upper() ~ (arguments.x + 1)", parts("a"), "aA2"),
        ("content", [{"text": "a", "rank": 1}], "[{'text': 'a', 'rank': 1}]"),
    ],
)
def test_a_form_stays_where_it_is_needed(libhearth, folders, tmp_path, expression, content, expected):
    names = "{% set content, arguments = messages[0].content, messages[0].tool_calls[0].function.arguments %}"
    (tmp_path / "jinja").write_text(names + "{{ " + expression + " }}")
    styled = Styled(libhearth, folders[False], tmp_path / "jinja")
    message = say("assistant", content, tool_calls=[tool_call("1", "f", '{"x": 1}')])
    assert styled.tokenizer.decode(prompt_of(styled, [message])) == expected


@pytest.mark.parametrize(
    ("result", "shown"),
    [
        ([21, {"c": 3}], '[21,{"c":3}]'),
        ([{"text": "a", "rank": 1}], '[{"text":"a","rank":1}]'),
        (parts("a", "b"), "a\nb"),
    ],
)
def test_a_template_without_tools_is_shown_a_whole_result(libhearth, folders, shared_data, result, shown):
    styled = Styled(libhearth, folders[False], shared_data / "templates" / "google-gemma-2-2b-it.jinja")
    prompt = prompt_of(styled, [QUESTION, calling(CALLS[:1]), say("tool", result)], tools=TOOLS)
    assert f"<tool_response>\n{shown}\n</tool_response>" in styled.tokenizer.decode(prompt)


@pytest.mark.parametrize("kind", ["image", "image_url", "input_audio", "video"])
def test_a_part_that_no_model_reads_is_refused(libhearth, folders, shared_data, kind):
    styled = Styled(libhearth, folders[False], shared_data / "templates" / f"{STYLES['gemma4']}.jinja")
    with pytest.raises(HearthError, match=f'messages.1. has a part of the type "{kind}"'):
        prompt_of(styled, [QUESTION, say("user", [*parts("What is it?"), {"type": kind}])])


@pytest.mark.parametrize("style", ["qwen2.5"])
def test_tools_and_a_constraint_leave_the_choice_to_the_model(styled):
    chat = {"messages": [QUESTION], "tools": TOOLS}
    text = styled.written(chat, calling(CALLS))
    assert styled.feed(chat, text, choice=["warm"]).calls == CALLS
    assert styled.feed(chat, "warm", choice=["warm"]).text == "warm"
    assert styled.feed(chat | {"tool_choice": "none"}, text).calls == []


def test_beams_carry_their_calls(libhearth, folders):
    chat = {"messages": [QUESTION], "tools": [ADD], "tool_choice": "required", "parallel_tool_calls": False}
    answers = Model(libhearth, folders[True], threads=1).answers(chat, num_beams=3, num_return_sequences=3)
    assert [(answer.finish_reason, len(answer.calls)) for answer in answers] == [("tool_calls", 1)] * 3
    check_calls([answer.calls[0] for answer in answers])


@pytest.fixture
def tools_file(tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    return tmp_path / "tools.json"


def test_run_calls_a_tool_on_a_model_that_knows_none(hearth, tools_file):
    command = ["run", smollm2_gguf("Q8_0"), "--tools", tools_file, "--tool-choice", "get_weather"]
    question = "What is the weather in Paris?"
    result = hearth(*command, question, "--json").json
    (call,) = result["tool_calls"]
    arguments = json.loads(call["function"]["arguments"])
    assert (result["text"], result["finish_reason"], arguments["city"]) == ("", "tool_calls", "Paris")
    assert call == tool_call(call["id"], "get_weather", call["function"]["arguments"])
    assert hearth(*command, question).json == {"name": "get_weather", "arguments": arguments}
    (row,) = hearth(*command, "--file", "-", "--json", stdin=question.encode()).json
    assert [each["function"] for each in row["tool_calls"]] == [call["function"]]


def test_run_keeps_reasoning_off_stdout(hearth, tmp_path):
    answer = [*pieces_of("\nHm</think>ab"), END]
    model = save_gguf(scripted_model(answer), tmp_path / "model.gguf")
    (tmp_path / "jinja").write_text("{% if not quick %}<think>{% endif %}{{ '\\n' }}")
    result = hearth("run", model, "a", "--chat-template", tmp_path / "jinja")
    assert (result.stdout, result.stderr) == ("ab\n", "Thinking: Hm\n\n")
    result = hearth("run", model, "a", "--chat-template", tmp_path / "jinja", "--json").json
    assert (result["text"], result["reasoning"]) == ("ab", "Hm")
    assert (
        hearth("run", model, "a", "--chat-template", tmp_path / "jinja", "--var", "quick=true").stdout
        == "Hm</think>ab\n"
    )


def test_refusals(hearth, folders, tools_file):
    def refused(*flags):
        return refusal(hearth, "run", folders[False], "a", *flags, expect=2)

    assert "add --tools" in refused("--tool-choice", "required")
    assert '"subtract", which is not among' in refused("--tools", tools_file, "--tool-choice", "subtract")
    tools_file.write_text(json.dumps([tool("f", "F", x={"not": {"type": "null"}})]))
    assert re.search('"f".*"not" cannot be enforced', refused("--tools", tools_file, "--tool-choice", "required"))
    tools_file.write_text('[{"type": "function"}]')
    assert 'needs a "function" with a "name"' in refused("--tools", tools_file)
