"""/v1/chat/completions, through OpenAI's client and LangChain's."""

import json
import math

import jsonschema
import openai
import pytest
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI

from tests.makers.smollm2 import smollm2_gguf
from tests.python.openai_client import ADD, CAPITAL, CHAT, CITY, City, client_of, refused, shown, streamed, whole
from tests.support.chat import parts, say, tool, tool_call

NOW = tool("now", "The time")
SCRIPTED_LOGPROB = 8 - math.log(math.exp(8) + 383)


def script(key, **more):
    return {"messages": [say("user", key)], "temperature": 0} | more


def answer(server, **body):
    (choice,) = whole(server, CHAT, **body)["choices"]
    return choice


def deltas(chunks, index=0):
    return [choice for chunk in chunks for choice in chunk["choices"] if choice["index"] == index]


def joined(chunks, key="content", index=0):
    return "".join(choice["delta"].get(key) or "" for choice in deltas(chunks, index))


def schema_format(schema, **more):
    return {"type": "json_schema", "json_schema": {"name": "city", "schema": schema, **more}}


# ---- SmolLM2 ----


@pytest.mark.parametrize(
    ("body", "flags"),
    [
        ({"temperature": 0}, []),
        ({"seed": 7}, ["--seed", 7, "--temperature", 1, "--top-k", 0]),
        (
            {"seed": -1, "top_p": 0.9, "presence_penalty": 1, "frequency_penalty": 0.5, "top_k": 20, "n": 2},
            [
                "--seed",
                2**64 - 1,
                "--temperature",
                1,
                "--top-p",
                0.9,
                "--presence-penalty",
                1,
                "--frequency-penalty",
                0.5,
                "--top-k",
                20,
                "--num-return-sequences",
                2,
            ],
        ),
        ({"num_beams": 3, "n": 2}, ["--num-beams", 3, "--num-return-sequences", 2]),
        ({"temperature": 0, "response_format": schema_format(CITY)}, ["--json-schema", json.dumps(CITY)]),
    ],
)
def test_an_answer_is_that_of_run(server, hearth, body, flags):
    run = hearth(
        "run", smollm2_gguf("Q4_0"), "Name a city.", "--system", "Be brief.", "--max-tokens", 12, "--json", *flags
    ).json
    body = body | {
        "messages": [say("developer", parts("Be brief.")), say("user", parts("Name a city."))],
        "max_completion_tokens": 12,
        "unheard_of": 1,
    }
    reply, chunks = whole(server, CHAT, **body), streamed(server, CHAT, **body)
    texts = [choice["message"]["content"] for choice in reply["choices"]]
    assert sorted(texts) == sorted(each["text"] for each in run["sequences"])
    assert [joined(chunks, index=i) for i in range(len(texts))] == texts
    assert reply["usage"]["prompt_tokens"] == run["prompt_tokens"]
    assert reply["usage"]["completion_tokens"] == sum(len(each["tokens"]) for each in run["sequences"])
    assert (reply["model"], reply["object"]) == ("smollm2", "chat.completion")


def test_a_second_turn_reports_its_cached_tokens(server):
    chat = client_of(server).chat.completions
    first = chat.create(model="gpt-4o", messages=CAPITAL, temperature=0)
    assert ("Paris" in first.choices[0].message.content, first.choices[0].finish_reason) == (True, "stop")
    turns = [*CAPITAL, first.choices[0].message, say("user", "Thanks.")]
    usage = chat.create(model="gpt-4o", messages=turns, max_tokens=1).usage
    assert first.usage.prompt_tokens <= usage.prompt_tokens_details.cached_tokens < usage.prompt_tokens
    assert usage.total_tokens == usage.prompt_tokens + usage.completion_tokens


def test_parse_gives_a_pydantic_object(server):
    chat = client_of(server).chat.completions
    asked = {"model": "smollm2", "messages": CAPITAL, "response_format": City, "temperature": 0}
    message = chat.parse(**asked).choices[0].message
    assert isinstance(message.parsed, City)
    assert (list(json.loads(message.content)), message.content[-1]) == (["name", "is_capital"], "}")
    with chat.stream(**asked) as stream:
        assert stream.get_final_completion().choices[0].message.parsed == message.parsed
    with pytest.raises(openai.LengthFinishReasonError):
        chat.parse(**asked, max_completion_tokens=2)


def test_json_object_is_an_object(server):
    messages = [say("user", 'Repeat this JSON: {"a": 1}')]
    choice = answer(server, messages=messages, response_format={"type": "json_object"}, temperature=0, max_tokens=60)
    assert isinstance(json.loads(choice["message"]["content"]), dict)


def test_the_client_assembles_a_streamed_call_and_sends_it_back(server):
    chat, tools = client_of(server).chat.completions, [openai.pydantic_function_tool(City)]
    asked = {"model": "smollm2", "tools": tools, "temperature": 0}
    with chat.stream(**asked, messages=CAPITAL, tool_choice="required", parallel_tool_calls=False) as stream:
        (choice,) = stream.get_final_completion().choices
    (call,) = choice.message.tool_calls
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
    assert isinstance(call.function.parsed_arguments, City)
    turns = [*CAPITAL, choice.message, say("tool", "It is Paris.", tool_call_id=call.id)]
    assert chat.create(**asked, messages=turns, max_tokens=4).choices[0].message.content


@pytest.mark.parametrize("use_responses_api", [False, True])
def test_langchain(server, use_responses_api):
    model = ChatOpenAI(
        model="smollm2",
        base_url=f"{server.url}/v1",
        api_key="none",
        temperature=0,
        max_retries=0,
        stream_usage=True,
        use_responses_api=use_responses_api,
        http_client=openai.DefaultHttpxClient(trust_env=False),
    )
    question = HumanMessage(CAPITAL[0]["content"])
    reply, pieces = model.invoke([question]), list(model.stream([question]))
    assert "Paris" in reply.text
    assert "".join(piece.text for piece in pieces) == reply.text
    assert sum(pieces[1:], pieces[0]).usage_metadata["total_tokens"] == reply.usage_metadata["total_tokens"]
    assert isinstance(model.with_structured_output(City).invoke([question]), City)
    first, *rest = model.bind_tools([City], tool_choice="City").stream([question])
    calling = sum(rest, first)
    (call,) = calling.tool_calls
    City(**call["args"])
    assert model.invoke(
        [question, calling, ToolMessage("Paris", tool_call_id=call["id"])], max_completion_tokens=3
    ).text


# ---- The scripted model ----


def test_the_models_files_neither_cut_the_draw_nor_the_answer(scripted_server):
    firsts = [
        choice["message"]["content"]
        for seed in range(8)
        for choice in whole(scripted_server, CHAT, messages=[say("user", "2")], n=128, max_tokens=1, seed=seed)[
            "choices"
        ]
    ]
    assert firsts.count("Caf") / len(firsts) == pytest.approx(math.exp(SCRIPTED_LOGPROB), abs=0.04)
    assert len(set(firsts)) > 50

    reply = whole(scripted_server, CHAT, **script("4"))
    assert (reply["usage"]["total_tokens"], reply["choices"][0]["finish_reason"]) == (256, "length")
    assert reply["choices"][0]["message"]["content"] == "on" * reply["usage"]["completion_tokens"]


@pytest.mark.parametrize(
    ("body", "text", "finish_reason"),
    [
        ({}, "Café au lait!!", "stop"),
        ({"max_tokens": 4}, "Café au", "length"),
        ({"max_tokens": 4, "max_completion_tokens": 1}, "Caf", "length"),
        ({"max_completion_tokens": 0}, "", "length"),
        ({"stop": ["ait", "u lait"]}, "Café a", "stop"),
        ({"stop": "u la"}, "Café a", "stop"),
        ({"stop": ["!", "lait?", "it"]}, "Café au la", "stop"),
        ({"stop": ["", "u la"]}, "Café a", "stop"),
        ({"stop": [], "tools": [], "tool_choice": "auto", "n": None, "store": True}, "Café au lait!!", "stop"),
        ({"logit_bias": {"383": 100}}, "", "stop"),
        ({"choice": ["tea", "Café"]}, "Café", "stop"),
    ],
)
def test_where_an_answer_ends(scripted_server, body, text, finish_reason):
    choice, chunks = (
        answer(scripted_server, **script("2", **body)),
        streamed(scripted_server, CHAT, **script("2", **body)),
    )
    assert (choice["message"]["content"], choice["finish_reason"]) == (text, finish_reason)
    assert joined(chunks) == text
    assert [each["finish_reason"] for each in deltas(chunks)] == [None] * (len(chunks) - 1) + [finish_reason]
    assert not any("usage" in chunk for chunk in chunks)


def test_greedy_choices_repeat_and_usage_comes_last(scripted_server):
    body = script("2", n=3, stream_options={"include_usage": True})
    reply, (*chunks, last) = whole(scripted_server, CHAT, **body), streamed(scripted_server, CHAT, **body)
    assert [(each["index"], each["message"]["content"]) for each in reply["choices"]] == [
        (i, "Café au lait!!") for i in range(3)
    ]
    for i in range(3):
        assert (deltas(chunks, i)[0]["delta"]["role"], joined(chunks, index=i)) == ("assistant", "Café au lait!!")
    assert all(chunk["usage"] is None and chunk["id"] == last["id"] != reply["id"] for chunk in chunks)
    assert (last["choices"], last["usage"]["completion_tokens"], reply["usage"]["completion_tokens"]) == ([], 18, 18)


def test_reasoning_text_and_calls(scripted_server):
    reply = whole(scripted_server, CHAT, **script("1", tools=[ADD]))
    (choice,), chunks = reply["choices"], streamed(scripted_server, CHAT, **script("1", tools=[ADD]))
    message = choice["message"]
    assert (message["reasoning_content"], message["content"], choice["finish_reason"]) == (
        "Hm so",
        "Wait here",
        "tool_calls",
    )
    assert [json.loads(call["function"]["arguments"]) for call in message["tool_calls"]] == [{"a": 1}, {"a": 2}]
    assert reply["usage"]["completion_tokens_details"]["reasoning_tokens"] == 3

    assert (joined(chunks, "reasoning_content"), joined(chunks)) == ("Hm so", "Wait here")
    pieces = [piece for each in deltas(chunks) for piece in each["delta"].get("tool_calls", [])]
    assert [piece["index"] for piece in pieces] == [0, 0, 1, 1]
    assert [piece["function"]["name"] for piece in pieces[::2]] == ["add", "add"]
    assert "".join(piece["function"]["arguments"] for piece in pieces) == "".join(
        call["function"]["arguments"] for call in message["tool_calls"]
    )
    assert (pieces[0]["id"] != pieces[2]["id"], len({chunk["id"] for chunk in chunks})) == (True, 1)
    assert deltas(chunks)[-1]["finish_reason"] == "tool_calls"

    assert (
        len(answer(scripted_server, **script("1", tools=[ADD], parallel_tool_calls=False))["message"]["tool_calls"])
        == 1
    )
    assert "tool_calls" not in answer(scripted_server, **script("1", tools=[ADD], tool_choice="none"))["message"]
    for effort, text in [("none", "Café"), ("low", "Café"), ("high", "Wait")]:
        assert answer(scripted_server, **script("1", reasoning_effort=effort))["message"]["content"].startswith(text)


def test_a_schema_binds_what_follows_the_reasoning(scripted_server):
    message = answer(scripted_server, **script("1", response_format=schema_format(CITY), show_schema=False))["message"]
    assert message["reasoning_content"] == "Hm so"
    jsonschema.validate(json.loads(message["content"]), CITY)


def test_only_a_strict_tool_is_held_to_its_schema(scripted_server):
    def arguments(**more):
        function = tool("add", "Adds", a={"const": 1})["function"] | more
        choice = answer(scripted_server, **script("3", tools=[{"type": "function", "function": function}]))
        assert choice["message"]["content"] is None
        return json.loads(choice["message"]["tool_calls"][0]["function"]["arguments"])

    assert (arguments(), arguments(strict=True)) == ({"a": "x"}, {"a": 1})


def test_deprecated_functions(scripted_server):
    body = script("1", functions=[ADD["function"]])
    choice, chunks = answer(scripted_server, **body), deltas(streamed(scripted_server, CHAT, **body))
    call = choice["message"]["function_call"]
    assert (call["name"], json.loads(call["arguments"]), choice["finish_reason"]) == ("add", {"a": 1}, "function_call")
    assert [each["delta"].get("function_call") for each in chunks[-3:-1]] == [
        {"name": "add", "arguments": ""},
        {"arguments": call["arguments"]},
    ]
    turns = [say("assistant", None, function_call=call), say("function", "3", name="add")]
    calling, result = shown(scripted_server, CHAT, messages=turns)["messages"]
    assert (result["role"], result["tool_call_id"]) == ("tool", calling["tool_calls"][0]["id"])


@pytest.mark.parametrize(
    ("body", "tokens"),
    [
        (script("2"), ["Caf", "\\xc3", "\\xa9", " au", " lait", "!!"]),
        (script("2", stop="u lait"), ["Caf", "\\xc3", "\\xa9", " au"]),
        (script("2", stop="u lait?"), ["Caf", "\\xc3", "\\xa9", " au", " lait", "!!"]),
        (script("1", tools=[ADD]), ["\n\nWait", " here"]),
        (script("5", tools=[ADD]), [" Done"]),
    ],
)
def test_logprobs_are_those_of_the_content(scripted_server, body, tokens):
    body = body | {"logprobs": True, "top_logprobs": 2}
    choice, chunks = answer(scripted_server, **body), streamed(scripted_server, CHAT, **body)
    rows = choice["logprobs"]["content"]
    assert [row["token"] for row in rows] == tokens
    assert choice["message"]["content"] in bytes(byte for row in rows for byte in row["bytes"]).decode()
    assert [row for each in deltas(chunks) if each["logprobs"] for row in each["logprobs"]["content"]] == rows
    for row in rows:
        assert [each["logprob"] for each in (row, *row["top_logprobs"])] == pytest.approx(
            [SCRIPTED_LOGPROB, SCRIPTED_LOGPROB, SCRIPTED_LOGPROB - 8], abs=1e-3
        )


def test_what_the_template_is_given(scripted_server):
    call = tool_call("c1", "add", '{"a": 1}')
    messages = [
        say("system", parts("A", "B")),
        say("developer", "C"),
        say("user", parts("é\0"), name="Ann"),
        say("assistant", None, tool_calls=[call]),
        say("tool", parts("3"), tool_call_id="c1"),
        {"role": "assistant", "tool_calls": [call], "audio": None},
        say("assistant", [{"type": "refusal", "refusal": "No"}]),
    ]
    calling = say("assistant", "", tool_calls=[tool_call("c1", "add", {"a": 1})])
    assert shown(scripted_server, CHAT, messages=messages)["messages"] == [
        say("system", "A\nB\n\nC"),
        say("user", "é\0", name="Ann"),
        calling,
        say("tool", "3", tool_call_id="c1"),
        calling,
        say("assistant", "No"),
    ]
    allowed = {"mode": "required", "tools": [{"type": "function", "function": {"name": "now"}}]}
    chat = shown(
        scripted_server,
        CHAT,
        **script("1", tools=[ADD, NOW], tool_choice={"type": "allowed_tools", "allowed_tools": allowed}),
    )
    assert (chat["tools"], chat["tool_choice"]) == ([NOW], "required")
    described = shown(
        scripted_server, CHAT, **script("1", response_format=schema_format({"type": "null"}, description="Void"))
    )
    assert described["messages"][0]["content"].endswith('{"description":"Void","type":"null"}')


UNENFORCEABLE = {"type": "object", "properties": {"a": {"not": {"type": "null"}}}}
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}


@pytest.mark.parametrize(
    ("body", "field", "words"),
    [
        ({"messages": None}, "messages", "missing"),
        ({"messages": []}, "messages", "empty"),
        ({"messages": ["Hi"]}, "messages[0]", "an object"),
        ({"messages": [say("narrator", "Hi")]}, "messages[0].role", "narrator"),
        ({"messages": [say("user", None)]}, "messages[0].content", "missing"),
        ({"messages": [say("user", 7)]}, "messages[0].content", "a string"),
        ({"messages": [say("user", [*parts("a"), PICTURE])]}, "messages[0].content[1].type", "image_url"),
        ({"messages": [say("tool", "3")]}, "messages[0].tool_call_id", "missing"),
        (
            {"messages": [say("assistant", None, tool_calls=[tool_call("1", "f", {})])]},
            "messages[0].tool_calls[0].function.arguments",
            "a string",
        ),
        ({"messages": [say("user", "a" * 300)]}, "messages", "holds 256"),
        ({"temperature": 2.5}, "temperature", "0 to 2"),
        ({"temperature": math.nan}, "temperature", "0 to 2"),
        ({"top_p": 2}, "top_p", "0 to 1"),
        ({"presence_penalty": "high"}, "presence_penalty", "high"),
        ({"max_completion_tokens": -1}, "max_completion_tokens", "0 or more"),
        ({"n": 0}, "n", "1 to 128"),
        ({"n": 3, "num_beams": 2}, "n", "num_beams"),
        ({"seed": 1.5}, "seed", "integer"),
        ({"stop": [1]}, "stop", "1"),
        ({"stop": ["a"] * 65}, "stop", "64"),
        ({"stop": "a", "response_format": {"type": "json_object"}}, "stop", "constrained"),
        ({"logit_bias": {"384": 1}}, "logit_bias", "vocabulary"),
        ({"logit_bias": [[3, 1.0]]}, "logit_bias", "must be an object"),
        ({"grammar": 'root ::= "a"'}, "grammar", "regex"),
        ({"guided_choice": ["a"]}, "guided_choice", "choice"),
        ({"response_format": {"type": "json_object", "schema": CITY}}, "response_format.schema", "json_schema"),
        ({"response_format": {"type": "json_schema", "schema": CITY}}, "response_format.schema", "json_schema.schema"),
        ({"logprobs": 3}, "logprobs", "boolean"),
        ({"top_logprobs": 2}, "top_logprobs", "logprobs"),
        ({"logprobs": True, "top_logprobs": 21}, "top_logprobs", "0 to 20"),
        ({"stream_options": {"include_usage": 1}}, "stream_options.include_usage", "boolean"),
        ({"response_format": {"type": "xml"}}, "response_format.type", "xml"),
        ({"response_format": {"type": "json_schema"}}, "response_format.json_schema", "missing"),
        ({"response_format": schema_format(UNENFORCEABLE)}, "response_format", '"not"'),
        ({"response_format": schema_format({"$ref": "other.json"})}, "response_format", "$ref"),
        ({"json_schema": "schema.json"}, "json_schema", "json_schema"),
        ({"tools": [{"type": "custom"}]}, "tools[0].type", "custom"),
        ({"tools": [{"type": "function", "function": {}}]}, "tools[0].function.name", "missing"),
        ({"tools": [tool("f", "F", a=UNENFORCEABLE)], "tool_choice": "required"}, "tools", '"not"'),
        ({"tools": [ADD], "tool_choice": NOW}, "tool_choice", "now"),
        ({"tool_choice": "required"}, "tool_choice", "no tools"),
        ({"tools": [ADD], "functions": [ADD["function"]]}, "functions", "mixed"),
        ({"reasoning_effort": "some"}, "reasoning_effort", "some"),
        ({"modalities": ["text", "audio"]}, "modalities", "text"),
        ({"web_search_options": {}}, "web_search_options", "not supported"),
        ({"verbosity": "low"}, "verbosity", "medium"),
        ({"chat_template_kwargs": {"messages": []}}, "chat_template_kwargs", "messages"),
        ({"chat_template": "a.jinja"}, "chat_template", "chat_template"),
        ({"threads": 1}, "threads", "threads"),
    ],
)
def test_a_refusal_names_its_field(scripted_server, body, field, words):
    for stream in (False, True):
        error = refused(scripted_server, CHAT, **script("2", stream=stream) | body)
        assert (error["param"], words in error["message"]) == (field, True), error
