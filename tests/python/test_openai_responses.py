"""/v1/responses. LangChain's use of it is in test_openai_chat.py."""

import itertools
import json

import openai
import pytest

from tests.python.openai_client import ADD, CAPITAL, CHAT, RESPONSES, City, client_of, refused, shown, streamed, whole
from tests.support.chat import say, tool_call

FLAT_ADD = {"type": "function", **ADD["function"], "strict": False}


def test_a_response_is_the_chat_completion(server):
    responses, options = client_of(server).responses, {"temperature": 0.8, "top_p": 0.9}
    chat = whole(server, CHAT, messages=[say("system", "Be brief."), *CAPITAL], seed=3, max_tokens=20, **options)
    asked = {
        "model": "smollm2",
        "instructions": "Be brief.",
        "max_output_tokens": 20,
        "extra_body": {"seed": 3},
    } | options
    response = responses.create(input=CAPITAL[0]["content"], metadata={"a": "b"}, **asked)
    assert response.output_text == chat["choices"][0]["message"]["content"]
    assert (response.usage.input_tokens, response.usage.total_tokens) == (
        chat["usage"]["prompt_tokens"],
        chat["usage"]["total_tokens"],
    )
    assert response.usage.input_tokens_details.cached_tokens > 0
    assert (response.instructions, response.metadata, response.temperature, response.store) == (
        "Be brief.",
        {"a": "b"},
        0.8,
        False,
    )
    events = responses.create(input=CAPITAL, stream=True, **asked)
    assert (
        "".join(event.delta for event in events if event.type == "response.output_text.delta") == response.output_text
    )


def test_parse_and_a_streamed_call(server):
    responses, asked = client_of(server).responses, {"model": "smollm2", "temperature": 0}
    assert isinstance(responses.parse(**asked, input=CAPITAL, text_format=City).output_parsed, City)
    asked["tools"] = [openai.pydantic_function_tool(City)]
    with responses.stream(**asked, input=CAPITAL, tool_choice={"type": "function", "name": "City"}) as stream:
        (call,) = stream.get_final_response().output
    assert isinstance(call.parsed_arguments, City)
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "It is Paris."}
    assert responses.create(
        model="smollm2", input=[*CAPITAL, call, result], max_output_tokens=3, temperature=0
    ).output_text


def text_of(item):
    return item["arguments"] if item["type"] == "function_call" else item["content"][0]["text"]


def without_ids(output):
    return [{key: value for key, value in item.items() if key != "id"} for item in output]


@pytest.mark.parametrize(
    ("body", "output", "status"),
    [
        ({"input": "2"}, [("message", "Café au lait!!")], "completed"),
        ({"input": "2", "max_output_tokens": 1}, [("message", "Caf")], "incomplete"),
        ({"input": "0"}, [("message", "")], "completed"),
        ({"input": "1", "max_output_tokens": 2}, [("reasoning", "Hm")], "incomplete"),
        ({"input": "1", "reasoning": {"effort": "none"}}, [("message", "Café au lait!!")], "completed"),
        (
            {"input": "1"},
            [
                ("reasoning", "Hm so"),
                ("message", "Wait here"),
                ("function_call", '{"a":1}'),
                ("function_call", '{"a":2}'),
            ],
            "completed",
        ),
        ({"input": "5"}, [("function_call", '{"a":5}'), ("message", " Done")], "completed"),
    ],
)
def test_events_build_the_response(scripted_server, body, output, status):
    body = body | {
        "tools": [FLAT_ADD],
        "temperature": 0,
        "seed": 1,
        "include": ["message.output_text.logprobs"],
        "top_logprobs": 1,
    }
    response, events = whole(scripted_server, RESPONSES, **body), streamed(scripted_server, RESPONSES, **body)
    assert [(item["type"], text_of(item).replace('": ', '":')) for item in response["output"]] == output
    assert (response["status"], response["output"][-1]["status"]) == (status, status)
    assert response["incomplete_details"] == ({"reason": "max_output_tokens"} if status == "incomplete" else None)
    assert (response["usage"]["output_tokens_details"]["reasoning_tokens"] > 0) == (output[0][0] == "reasoning")

    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    created, in_progress, *inner, last = events
    assert [event["type"] for event in (created, in_progress, last)] == [
        "response.created",
        "response.in_progress",
        f"response.{status}",
    ]
    assert (created["response"]["id"], created["response"]["output"]) == (last["response"]["id"], [])
    assert without_ids(last["response"]["output"]) == without_ids(response["output"])
    groups = [list(group) for _, group in itertools.groupby(inner, lambda event: event["output_index"])]
    for item, (added, *group, done) in zip(last["response"]["output"], groups, strict=True):
        name = {"message": "output_text", "reasoning": "reasoning_text"}.get(item["type"], "function_call_arguments")
        deltas = [event for event in group if "delta" in event]
        expected = [*[f"{name}.delta"] * len(deltas), f"{name}.done"]
        if "content" in item:
            expected = ["content_part.added", *expected, "content_part.done"]
            assert (added["item"]["content"], group[0]["part"]["text"], [group[-1]["part"]]) == (
                [],
                "",
                item["content"],
            )
        assert [event["type"].removeprefix("response.") for event in group] == expected
        assert (added["item"]["status"], done["item"]) == ("in_progress", item)
        assert {event["item_id"] for event in group} == {added["item"]["id"]}
        assert "".join(event["delta"] for event in deltas) == text_of(item)
        if item["type"] == "message":
            rows = item["content"][0]["logprobs"]
            assert [row for event in deltas for row in event["logprobs"]] == rows
            assert bytes(byte for row in rows for byte in row["bytes"]).decode().lstrip("\n") == text_of(item)


def test_output_items_go_back_in_as_one_turn(scripted_server):
    output = whole(scripted_server, RESPONSES, input="1", tools=[FLAT_ADD], temperature=0)["output"]
    ids = [item["call_id"] for item in output[2:]]
    items = [
        say("developer", [{"type": "input_text", "text": "B"}]),
        say("user", "1", type="message"),
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "abc"},
        *output,
        {"type": "function_call_output", "call_id": ids[0], "output": "2"},
        {"type": "function_call_output", "call_id": ids[1], "output": [{"type": "input_text", "text": "3"}]},
    ]
    allowed = {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "add"}]}
    tools = [FLAT_ADD | {"strict": None}, {"type": "function", "name": "now", "parameters": None}]
    chat = shown(scripted_server, RESPONSES, instructions="A", input=items, tools=tools, tool_choice=allowed)
    calls = [tool_call(identifier, "add", {"a": i + 1}) for i, identifier in enumerate(ids)]
    assert chat["messages"] == [
        say("system", "A\n\nB"),
        say("user", "1"),
        say("assistant", "Wait here", tool_calls=calls, reasoning_content="Hm so", thinking="Hm so"),
        say("tool", "2", tool_call_id=ids[0]),
        say("tool", "3", tool_call_id=ids[1]),
    ]
    assert (chat["tools"], chat["tool_choice"]) == ([ADD], "auto")


def test_old_turns_are_dropped_only_when_asked(scripted_server):
    body = {"input": [say("user", "a" * 300), say("assistant", "b"), say("user", "2")], "temperature": 0}
    error = refused(scripted_server, RESPONSES, **body, stream=True)
    assert (error["param"], error["code"]) == ("input", "context_length_exceeded")
    assert text_of(whole(scripted_server, RESPONSES, **body, truncation="auto")["output"][0]) == "Café au lait!!"


def test_a_failure_in_mid_stream_ends_it_with_events(scripted_server):
    body = {"regex": "é{3}", "no_repeat_ngram_size": 1, "temperature": 0}
    *_, delta, error, failed = streamed(scripted_server, RESPONSES, input="2", **body)
    assert (delta["delta"], error["type"], failed["response"]["status"]) == ("é", "error", "failed")
    assert failed["response"]["error"]["message"] == error["message"]
    with pytest.raises(openai.APIError, match="no token is left"):
        list(
            client_of(scripted_server).chat.completions.create(
                model="any", messages=[say("user", "2")], stream=True, extra_body=body
            )
        )


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"input": None}, "input"),
        ({"input": {}}, "input"),
        ({"input": [{"content": "a"}]}, "input[0].role"),
        ({"input": [{"id": "msg_1"}]}, "input[0]"),
        ({"input": [{"type": "web_search_call"}]}, "input[0].type"),
        ({"input": [say("user", [{"type": "input_file", "file_id": "a"}])]}, "input[0].content[0].type"),
        ({"input": [{"type": "function_call_output", "call_id": "a"}]}, "input[0].output"),
        ({"previous_response_id": "resp_1"}, "previous_response_id"),
        ({"conversation": "conv_1"}, "conversation"),
        ({"prompt": {"id": "a"}}, "prompt"),
        ({"background": True}, "background"),
        ({"tools": [{"type": "web_search"}]}, "tools[0].type"),
        ({"tools": [ADD]}, "tools[0].name"),
        ({"tools": [FLAT_ADD], "tool_choice": {"type": "file_search"}}, "tool_choice.type"),
        ({"text": {"format": {"type": "json_schema", "name": "a"}}}, "text.format.schema"),
        (
            {"text": {"format": {"type": "json_schema", "name": "a", "schema": {"if": {}, "then": False}}}},
            "text.format",
        ),
        ({"max_output_tokens": "many"}, "max_output_tokens"),
        ({"truncation": "middle"}, "truncation"),
        ({"n": 2}, "n"),
        ({"metadata": {"a": 1}}, "metadata"),
        ({"draft": "model.gguf"}, "draft"),
    ],
)
def test_a_refusal_names_its_field(scripted_server, body, field):
    assert refused(scripted_server, RESPONSES, **{"input": "2"} | body)["param"] == field, json.dumps(body)
