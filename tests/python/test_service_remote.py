"""What `run` sends to a remote, and what it makes of the stream."""

import json
import subprocess

import openai
import pytest
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

from tests.python.mock_remote import CUT, DONE, ROLE, STALL, MockRemote, Reply, answer, chunk, event, refuse
from tests.support.paths import BUILD
from tests.support.refusal import refusal
from tests.support.server import wait_until
from tests.support.terminal import Terminal

HELLO = [{"role": "user", "content": "Hello"}]
PLAIN = {"model": "big", "stream": True, "stream_options": {"include_usage": True}, "temperature": 0}


def to(remote, route="remote"):
    return ["--route", route, "--remote", remote.url, "--remote-model", "big"]


@pytest.fixture
def run(hearth, remote):
    return lambda *flags, **how: hearth("run", "unused", "Hello", *to(remote), *flags, **how)


def test_a_plain_answer(run, remote):
    result = run("--json").json
    assert remote.requests[0].body == PLAIN | {"messages": HELLO}
    assert "Authorization" not in remote.requests[0].headers
    expected = {"text": "far away", "tokens": [], "finish_reason": "stop", "prompt_tokens": 7, "cached_tokens": 3}
    assert {key: result[key] for key in expected} == expected
    assert (result["source"], result["provider"]) == ("remote", "remote")
    assert run().stdout == "far away\n"


@pytest.mark.parametrize(
    ("flags", "fields"),
    [
        ("--temperature 0.7 --top-p 0.9 --top-k 0 --min-p 0", {"temperature": 0.7, "top_p": 0.9}),
        ("--do-sample --seed 18446744073709551615", {"temperature": 1, "seed": -1}),
        ("--temperature 0.7 --no-do-sample --top-k 40 --min-p 0.1", {}),
        ("--temperature 0.7 --top-k 1", {}),
        ("--presence-penalty 1 --frequency-penalty -0.5", {"presence_penalty": 1, "frequency_penalty": -0.5}),
        ("--max-tokens 5 --stop a --stop b", {"max_tokens": 5, "stop": ["a", "b"]}),
        ("--logprobs 0", {"logprobs": True, "top_logprobs": 0}),
        ('--var reasoning_effort="low"', {"reasoning_effort": "low"}),
        ("--repetition-penalty 1 --num-beams 1 --no-speculate --truncate --threads 1 --use-adapter none", {}),
    ],
)
def test_options_become_openai_fields(run, remote, flags, fields):
    run(*flags.split())
    body = remote.requests[0].body
    assert body == PLAIN | {"messages": HELLO} | fields
    assert body.keys() <= CompletionCreateParamsStreaming.__annotations__.keys()


def test_schemas_and_tools_are_sent(run, remote):
    schema, tools = {"type": "array", "maxItems": 2}, [{"type": "function", "function": {"name": "f"}}]
    run("--json-schema", "-", stdin=json.dumps(schema).encode())
    run("--json-schema", "-", stdin=b'{"type": "object"}')
    run("--tools", "-", "--tool-choice", "required", stdin=json.dumps(tools).encode())
    strict, any_object, with_tools = (request.body for request in remote.requests)
    assert strict["response_format"]["json_schema"] == {"name": "answer", "strict": True, "schema": schema}
    assert any_object["response_format"] == {"type": "json_object"}
    assert (with_tools["tools"], with_tools["tool_choice"]) == (tools, "required")


def test_what_has_no_field_is_refused_by_name(run, remote):
    for flags in [
        *("--top-k 40 --do-sample", "--min-p 0.1 --do-sample", "--repetition-penalty 1.1", "--no-repeat-ngram-size 2"),
        *("--logit-bias 5=1", "--num-beams 2", "--num-beam-groups 2", "--diversity-penalty 1", "--min-length 9"),
        *("--max-length 99", "--ignore-eos", "--regex a", "--choice a", "--use-adapter a", "--json-schema - --raw"),
    ]:
        stdin = b"{}" if "--raw" in flags else None
        assert f"{flags.split()[0]} cannot be sent" in run(*flags.split(), stdin=stdin, expect=2).stderr
    assert "enable_thinking" in run("--var", "enable_thinking=false", expect=2).stderr
    assert remote.count_connections() == 0


def test_a_remote_that_wants_the_newer_name_of_max_tokens_gets_it(run, remote):
    remote.replies.insert(0, refuse(400, "'max_tokens' is not supported; use 'max_completion_tokens'"))
    assert run("--max-tokens", 5).stdout == "far away\n"
    assert remote.requests[1].body == PLAIN | {"messages": HELLO, "max_completion_tokens": 5}


def test_a_raw_prompt_is_a_completion(run, remote):
    logprobs = {"tokens": ["b"], "token_logprobs": [-2], "top_logprobs": [{"b": -2, "c": -1.5, "a": -0.5}]}
    remote.replies = [Reply([event({"choices": [{"text": "b", "logprobs": logprobs, "finish_reason": "length"}]})])]
    result = run("--raw", "--logprobs", 2, "--json")
    assert remote.requests[0].path == "/v1/completions"
    assert remote.requests[0].body == PLAIN | {"prompt": "Hello", "logprobs": 2, "max_tokens": None}
    best = [{"piece": "a", "logprob": -0.5}, {"piece": "c", "logprob": -1.5}]
    assert result.json["logprobs"] == [{"piece": "b", "logprob": -2, "top_logprobs": best}]
    assert "cut by the remote's own limit" in result.stderr


def call(index, **function):
    return {"index": index, "function": function}


def test_interleaved_answers_are_joined_as_the_official_client_joins_them(run, remote):
    def entry(token, logprob):
        return {"token": token, "logprob": logprob, "bytes": list(token.encode())}

    def row(token):
        return {"content": [entry(token, -1) | {"top_logprobs": [entry("z", -0.5)]}]}

    chunks = [
        *(chunk(index, role="assistant") for index in (0, 1)),
        chunk(1, tool_calls=[call(0, name="f", arguments="") | {"id": "a", "type": "function"}]),
        chunk(0, content="中", logprobs=row("中")),
        chunk(1, tool_calls=[call(1, name="g", arguments='{"y"') | {"id": "b", "type": "function"}]),
        chunk(1, tool_calls=[call(0, arguments='{"x": 1}'), call(1, arguments=": 2}")]),
        chunk(1, finish="tool_calls"),
        chunk(0, content="\n文", logprobs=row("\n文")),
        chunk(0, finish="stop"),
    ]
    head = b'{"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "big", '
    remote.replies = [Reply([*(each.replace(b"{", head, 1) for each in chunks), DONE])]
    with (
        openai.OpenAI(
            base_url=remote.url, api_key="-", http_client=openai.DefaultHttpxClient(trust_env=False)
        ) as client,
        client.chat.completions.stream(model="big", messages=HELLO) as stream,
    ):
        expected = stream.get_final_completion().choices
    sequences = run("--num-return-sequences", 2, "--do-sample", "--logprobs", 1, "--json").json["sequences"]
    assert remote.requests[1].body["n"] == 2
    for ours, theirs in zip(sequences, expected, strict=True):
        assert (ours["text"], ours["finish_reason"]) == (theirs.message.content or "", theirs.finish_reason)
        calls = [(each.id, each.function.name, each.function.arguments) for each in theirs.message.tool_calls or []]
        assert [(each["id"], *each["function"].values()) for each in ours["tool_calls"]] == calls
        rows = theirs.logprobs.content if theirs.logprobs else []
        assert [(each["piece"], each["logprob"]) for each in ours["logprobs"]] == [(r.token, r.logprob) for r in rows]


def test_calls_without_index_id_or_arguments(run, remote):
    calls = [{"function": {"name": "f"}}], [{"index": 1, "id": "a", "function": {"name": "g", "arguments": "{}"}}]
    same_index = [{"index": 1, "id": "b", "function": {"name": "h", "arguments": '{"x":1}'}}]
    remote.replies = [Reply([*(chunk(tool_calls=each) for each in (*calls, same_index)), chunk(finish="stop")])]
    result = run("--json").json
    assert result["finish_reason"] == "tool_calls"
    found = [(each["id"], *each["function"].values()) for each in result["tool_calls"]]
    assert found == [("call_0", "f", "{}"), ("a", "g", "{}"), ("b", "h", '{"x":1}')]


def test_a_broken_call_is_never_handed_on(run, remote):
    half = chunk(tool_calls=[call(0, name="f", arguments='{"x"')])
    remote.replies = [Reply([half, chunk(finish="length")]), Reply([half, chunk(finish="tool_calls")])]
    assert run("--json").json["tool_calls"] == []
    assert "tool call" in run(expect=1).stderr


def test_reasoning_refusals_and_filters(run, remote):
    parts = chunk(reasoning_content="Hm"), chunk(reasoning="m."), chunk(refusal="No."), chunk(finish="content_filter")
    remote.replies = [Reply(parts)]
    result = run()
    assert (result.stdout, result.stderr.splitlines()[0]) == ("No.\n", "Thinking: Hmm.")
    assert "content filter" in result.stderr


def test_a_remote_that_ignores_an_option_is_found_out(run):
    assert "1 of the 2 answers" in run("--num-return-sequences", 2, "--do-sample", expect=1).stderr
    assert "--logprobs, but gave none" in run("--logprobs", 1).stderr


@pytest.mark.parametrize("ending", [[CUT], [DONE, STALL], [DONE, b"data: ?\n\n"]], ids=["cut", "stall", "garbage"])
def test_nothing_spoils_a_finished_answer(run, remote, ending):
    remote.replies = [Reply([chunk(content="far", finish="stop"), *ending])]
    assert run("--remote-timeout", 100_000).stdout == "far\n"


def test_an_endless_answer_ends(run, remote):
    remote.replies = [Reply([chunk(content="x" * 2**20)] * 65)]
    assert "over 64 MiB" in run("--json", expect=1).stderr


def test_text_that_came_before_a_failure_is_printed(run, remote):
    remote.replies = [Reply([ROLE, chunk(content="far"), CUT])]
    assert run(expect=1).stdout == "far\n"


def test_the_address_may_have_a_final_slash_and_a_query(run, remote):
    run("--remote", f"{remote.url}/?api-version=1")
    assert remote.requests[0].path == "/v1/chat/completions?api-version=1"


def test_a_certificate_is_checked_before_anything_is_sent(hearth, self_signed):
    tls, certificate = self_signed
    with MockRemote(tls) as secure:
        words, direct = ["run", "unused", "Hello", *to(secure)], {"no_proxy": "*"}
        assert "SSL_CERT_FILE" in hearth(*words, env=direct, expect=1).stderr
        assert not secure.requests
        assert hearth(*words, env=direct | {"SSL_CERT_FILE": certificate}).stdout == "far away\n"


def test_wrong_settings_are_named_and_no_secret_is_shown(hearth, remote):
    def message(*flags, key=None):
        return refusal(hearth, "run", "unused", "Hello", *flags, env={"HEARTH_REMOTE_KEY": key}, expect=2)

    assert "local-first" in message("--route", "cloud")
    assert "--remote URL" in message("--route", "remote")
    assert "--remote URL" in message("--remote-model", "big")
    assert "--remote-model" in message("--remote", remote.url)
    assert "--remote-timeout" in message(*to(remote), "--remote-timeout", 0)
    assert "secret" not in message(*to(remote), key="secret\r\nX-Forged: 1")
    host = remote.url.removeprefix("http://")
    for address in f"{host}?secret", f"ftp://{host}?secret", f"http://me:secret@{host}", f"http://{host}/a b?secret":
        assert "secret" not in message(*to(remote), "--remote", address)
    assert remote.count_connections() == 0


def test_each_row_has_its_source(hearth, near_model, remote):
    rows = b"Hello\n" + b"Hello " * 30 + b"\nHello\n"

    def sources(route):
        result = hearth("run", near_model, "--file", "-", *to(remote, route), "--json", stdin=rows).json
        return [(row["source"], row["text"]) for row in result]

    assert sources("local-first") == [("local", "near"), ("remote", "far away"), ("local", "near")]
    assert sources("remote-first") == [("remote", "far away")] * 3
    remote.replies, rows = [refuse(500)], b"Hello\n" * 20
    assert sources("remote-first") == [("local", "near")] * 20


def test_a_chat_keeps_its_turns_across_sides_and_interruptions(hearth, near_model, remote):
    remote.replies = [refuse(500), Reply([chunk(content="far"), STALL]), answer("again")]
    with Terminal(hearth, "run", near_model, *to(remote, "remote-first")) as chat:
        for message, shown in ("A", "near"), ("B", "far"), ("C", "again"):
            chat.until(">>> ")
            chat.type(message + "\r")
            chat.until(shown)
            if shown == "far":
                chat.type("\x03")
                wait_until(lambda: remote.requests[1].is_left)
    assert [each["content"] for each in remote.requests[2].body["messages"]] == ["A", "near", "B", "far", "C"]


def test_the_example(near_model, remote):
    question = 'Say "\\"\n中'
    for route, expected in ("local-first", "[local] near\n"), ("remote-first", "[remote] far away\n"):
        words = [BUILD / "examples/service", route, near_model, remote.url, "big", question]
        assert subprocess.check_output(words, text=True) == expected
    assert remote.requests[0].body["messages"] == [{"role": "user", "content": question}]
