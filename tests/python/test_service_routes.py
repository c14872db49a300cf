"""Every route and fallback of the text service, through `run` and through `serve`."""

import contextlib
import itertools
import json
import time
from dataclasses import dataclass
from email.utils import formatdate
from urllib.parse import urlsplit

import pytest

from tests.makers.scripted import END, pieces_of, scripted_model
from tests.makers.small import save_gguf
from tests.python.mock_remote import CUT, DONE, ROLE, STALL, MockRemote, Reply, answer, chunk, event, refuse
from tests.support.server import Client, Server, wait_until

KEY, PROMPT, LONG_PROMPT = "sk-hidden-0123456789", "Private?", "Private? " * 20
CHAT = "/v1/chat/completions"
NEAR, FAR = ("local", "near"), ("remote", "far away")


@dataclass
class Outcome:
    source: str | None
    text: str
    error: str | None = None

    @property
    def answer(self):
        assert self.error is None
        return self.source, self.text


def chat_of(prompt=PROMPT, **more):
    return {"model": "any", "messages": [{"role": "user", "content": prompt}], **more}


class Run:
    def __init__(self, hearth, arguments, env):
        self.hearth, self.arguments, self.env = hearth, arguments, env

    def __call__(self, prompt=PROMPT, **options):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        result = self.hearth("run", *self.arguments, prompt, *flags, "--json", env=self.env, expect=None)
        assert KEY not in result.stdout + result.stderr
        assert (result.returncode != 0) == ("error" in result.json)
        if result.returncode:
            return Outcome(None, "", result.json["error"]["message"])
        return Outcome(result.json["source"], result.json["text"])


class Serve:
    def __init__(self, server):
        self.server = server

    def __call__(self, prompt=PROMPT, **options):
        reply = self.server.post(CHAT, chat_of(prompt, stream=True, **{"temperature": 0, **options}))
        assert KEY not in reply.text + self.server.log
        assert PROMPT not in self.server.log
        if reply.status != 200:
            return Outcome(None, "", reply.json["error"]["message"])
        events = [json.loads(line[6:]) for line in reply.text.splitlines() if line.startswith("data: {")]
        text = "".join(choice["delta"].get("content") or "" for each in events for choice in each.get("choices", []))
        return Outcome(reply.headers["X-Hearth-Source"], text, events[-1].get("error", {}).get("message"))


@pytest.fixture
def start(hearth, near_model, remote):
    """Gives a function that asks, by the front that is named."""
    with contextlib.ExitStack() as stack:

        def start(front, route, *flags, model=near_model, url=remote.url, env=None):
            arguments = [
                model,
                "--remote",
                url,
                "--remote-model",
                "big",
                *flags,
                *(["--route", route] if route else []),
            ]
            env = {"HEARTH_REMOTE_KEY": KEY, **(env or {})}
            if front == "run":
                return Run(hearth, arguments, env)
            return Serve(stack.enter_context(Server(hearth, *arguments, env=env)))

        yield start


@pytest.fixture(params=["run", "serve"])
def front(request):
    return request.param


@pytest.fixture
def failing_local(start, front, near_model, tmp_path):
    """The model is sound when the server starts, and cut short before it is loaded."""

    def begin(route, **how):
        model = tmp_path / "model.gguf"
        model.write_bytes(near_model.read_bytes())
        ask = start(front, route, model=model, **how)
        model.write_bytes(near_model.read_bytes()[:-1000])
        return ask

    return begin


@pytest.mark.parametrize("route", [None, "local", "local-first", "remote-first", "remote"])
def test_each_route_asks_its_first_side_alone(start, front, remote, route):
    is_remote = route in ("remote-first", "remote")
    assert start(front, route)().answer == (FAR if is_remote else NEAR)
    assert remote.count_connections() == is_remote
    for request in remote.requests:
        assert (request.path, request.headers["Authorization"]) == (CHAT, f"Bearer {KEY}")
        assert (request.body["model"], request.body["messages"]) == ("big", chat_of()["messages"])


@pytest.mark.parametrize("route", [None, "local"])
def test_the_default_route_opens_no_connection_whatever_fails(start, front, failing_local, remote, route):
    proxies = dict.fromkeys(["http_proxy", "https_proxy", "all_proxy"], remote.url) | {"no_proxy": None}
    assert "context holds 64" in start(front, route, env=proxies)(LONG_PROMPT).error
    assert failing_local(route, env=proxies)().error
    assert remote.count_connections() == 0


def test_local_first_sends_away_what_does_not_fit(start, front):
    ask = start(front, "local-first")
    assert ask(LONG_PROMPT).answer == FAR
    assert ask().answer == NEAR


def test_local_first_survives_a_model_that_does_not_load(failing_local):
    assert failing_local("local-first")().answer == FAR


def test_local_first_survives_a_memory_budget(start):
    assert start("run", "local-first", "--memory", "1KiB")().answer == FAR


def test_local_first_sends_away_what_a_full_server_cannot_take(start, tmp_path):
    endless_model = scripted_model(["<|assistant|>", *pieces_of("XYZX")], max_position_embeddings=1 << 20)
    ask = start("serve", "local-first", "--parallel", 1, "--queue", 0, model=save_gguf(endless_model, tmp_path / "m"))
    with ask.server.start(CHAT, chat_of(stream=True, temperature=0)) as running:
        assert running.response.headers["X-Hearth-Source"] == "local"
        assert ask().answer == FAR


def test_a_request_that_waits_for_the_remote_holds_no_turn_here(start, remote):
    remote.replies = [Reply([STALL], None)]
    ask = start("serve", "local-first", "--parallel", 1, "--queue", 0)
    with ask.server.start(CHAT, chat_of(LONG_PROMPT)):
        wait_until(lambda: remote.requests)
        assert ask().answer == NEAR


def test_a_mistake_in_the_request_sends_nothing_away(start, front, remote):
    assert "never closed" in start(front, "local-first")(regex="(").error
    assert remote.count_connections() == 0


@pytest.mark.parametrize("route", ["local-first", "remote-first"])
def test_a_wrong_trace_path_sends_nothing_away(start, remote, route, tmp_path):
    assert "no folder" in start("run", route)(trace=tmp_path / "absent/trace.json").error
    assert remote.count_connections() == 0


def test_a_remote_answer_says_that_it_has_no_profile(hearth, near_model, remote):
    far = "--route", "remote-first", "--remote", remote.url, "--remote-model", "big"
    assert "no profile" in hearth("run", near_model, PROMPT, *far, "--profile").stderr


def test_remote_first_loads_no_model_until_it_is_needed(start, front, remote, tmp_path):
    remote.replies = [answer("far", " away"), refuse(500)]
    ask = start(front, "remote-first", "--pack-cache", tmp_path / "packs")
    assert ask().answer == FAR
    assert not (tmp_path / "packs").exists()
    assert ask().answer == NEAR
    assert (tmp_path / "packs").exists()


def endless(*pieces):
    return lambda: itertools.cycle(pieces)


ECHO = f"{PROMPT} was sent with {KEY}"
# What the remote does before its first token, and a word of the error when there is no other side.
FAILURES = {
    "400": (refuse(400, ECHO), "refuses the request"),
    "too long": (refuse(400, "too long", "context_length_exceeded"), "too long for"),
    "401": (refuse(401, ECHO), "HEARTH_REMOTE_KEY"),
    "404": (refuse(404), "no such route or model"),
    "429": (refuse(429, Retry_After=3600), "no requests for another"),
    "500": (refuse(500, ECHO), "was sent with [key]"),
    "502 page": (Reply([b"<html>Bad gateway</html>"], 502), "HTTP 502"),
    "endless refusal": (Reply(endless(b"x" * 4096), 500), "HTTP 500"),
    "hang-up": (Reply([CUT], None), "cannot reach"),
    "not HTTP": (Reply([b"\x00\xffSSH-2.0\r\n\r\n", CUT], None), "cannot reach"),
    "page": (Reply([b"<html>\n\nSign in\n\n</html>"]), "no streamed answer"),
    "empty": (Reply([DONE]), "no streamed answer"),
    "garbage": (Reply([b"data: \xff{]\n\n"]), "no JSON object"),
    "deep": (Reply([b"data: " + b"[" * 100_000 + b"\n\n"]), "no JSON object"),
    "wrong type": (Reply([chunk(content=[1])]), "in the place of a text"),
    "wrong index": (Reply([chunk(index=-1, content="x")]), "not asked for"),
    "error event": (Reply([ROLE, event({"error": {"message": ECHO}})]), "failed while answering"),
    "cut after the role": (Reply([ROLE, CUT]), "lost the connection"),
    "huge line": (Reply(endless(b"data: " + b"x" * 65536)), "over 4 MiB"),
    "huge event": (Reply(endless(b"data: " + b"x" * 65536 + b"\n")), "over 4 MiB"),
    "endless nothing": (Reply(endless(ROLE * 500)), "over 4 MiB"),
}


@pytest.mark.parametrize("route", ["remote-first", "remote"])
def test_a_failing_remote(start, front, remote, route):
    ask = start(front, route)
    # The one that closes the remote for an hour goes last.
    for name, (reply, words) in sorted(FAILURES.items(), key=lambda item: item[0] == "429"):
        remote.replies, remote.requests = [reply], []
        outcome = ask()
        assert len(remote.requests) == 1, name
        if route == "remote":
            assert words in outcome.error, name
        else:
            assert outcome.answer == NEAR, name


def test_an_unreachable_remote(start, front, closed_url):
    assert start(front, "remote-first", url=closed_url)().answer == NEAR
    assert "cannot reach 127.0.0.1" in start(front, "remote", url=closed_url)().error


@pytest.mark.parametrize(
    "reply",
    [Reply([STALL], None), Reply([ROLE, STALL]), Reply(endless(b": wait\n\n", 0.005))],
    ids=["before the head", "after the role", "only comments"],
)
def test_a_stalling_remote(start, front, remote, reply):
    remote.replies = [reply]
    assert start(front, "remote-first", "--remote-timeout", 0.04)().answer == NEAR


def test_after_a_stall_the_remote_is_passed_over_for_as_long_again(start, remote):
    remote.replies.insert(0, Reply([STALL], None))
    ask = start("serve", "remote-first", "--remote-timeout", 0.3)
    began = time.monotonic()
    assert ask().answer == NEAR
    wait_until(lambda: ask().source == "remote")
    assert remote.requests[1].time - began >= 0.6


def test_after_a_stall_the_remote_still_gets_what_only_it_can_take(start, remote):
    remote.replies.insert(0, Reply([STALL], None))
    ask = start("serve", "remote-first", "--remote-timeout", 1)
    assert ask().answer == NEAR
    refused_here = {"type": "json_schema", "json_schema": {"name": "x", "schema": {"type": "string", "pattern": "("}}}
    assert ask(response_format=refused_here).answer == FAR


def test_a_stall_inside_an_answer_is_an_error(start, front, remote):
    remote.replies = [Reply([chunk(content="far"), STALL])]
    assert "Timeout" in start(front, "remote", "--remote-timeout", 0.1)().error


def test_nothing_switches_after_the_first_token(start, front, remote):
    ask = start(front, "remote-first")
    for ending in [CUT], [], [DONE], [b"data: {\n\n"], [event({"error": "oops"})], [chunk(finish="error")]:
        remote.replies, remote.requests = [Reply([chunk(content="far"), *ending])], []
        outcome = ask()
        assert outcome.error, ending
        assert (outcome.source, outcome.text) == (("remote", "far") if front == "serve" else (None, ""))
        assert len(remote.requests) == 1


def test_when_both_sides_fail_the_error_names_both(start, front, remote):
    remote.replies = [refuse(500, "overheated")]
    for route in "local-first", "remote-first":
        error = start(front, route)(LONG_PROMPT).error
        assert "context holds 64" in error
        assert "overheated" in error


def test_an_option_that_cannot_be_sent_stays_at_home(start, front, remote):
    assert start(front, "remote-first")(regex="near").answer == NEAR
    assert "cannot be sent" in start(front, "remote")(regex="near").error
    assert remote.count_connections() == 0


def test_neither_key_nor_prompt_goes_to_another_host(start, front, remote):
    with MockRemote() as other:
        ask = start(front, "remote-first", env={"http_proxy": other.url, "all_proxy": other.url, "no_proxy": None})
        assert ask().answer == FAR
        for status in 301, 302, 303, 307, 308:
            remote.replies = [refuse(status, Location=f"{other.url}/chat/completions")]
            assert ask().answer == NEAR
        assert "redirects" in start(front, "remote")().error
        assert other.count_connections() == 0


# The remote's clock is years behind, and its date is meant by that clock.
BY_ITS_CLOCK = {"Date": "Sun, 06 Nov 1994 08:49:37 GMT", "Retry_After": "Sun, 06 Nov 1994 08:49:38 GMT"}


@pytest.mark.parametrize(
    ("front", "refusal"),
    [("run", refuse(429, Retry_After=1)), ("run", refuse(429)), ("serve", refuse(503, **BY_ITS_CLOCK))],
)
def test_the_last_side_waits_as_told(start, front, remote, refusal):
    remote.replies.insert(0, refusal)
    assert start(front, "remote")().answer == FAR
    first, second = remote.requests
    assert second.time - first.time >= 1


def test_retries_end(start, front, remote):
    remote.replies = [refuse(429, Retry_After=0)]
    assert "limits the rate" in start(front, "remote")().error
    assert len(remote.requests) == 3


@pytest.mark.parametrize(
    "wait", [3600, formatdate(time.time() + 86400, usegmt=True), "9" * 400], ids=["s", "date", "huge"]
)
def test_later_requests_leave_the_remote_alone_as_told(start, remote, wait):
    remote.replies.insert(0, refuse(429, Retry_After=wait))
    ask = start("serve", "remote-first")
    assert [ask().answer for _ in range(3)] == [NEAR] * 3
    assert len(remote.requests) == 1


def test_the_remote_is_asked_again_once_its_wait_is_over(start, remote):
    remote.replies.insert(0, refuse(429, Retry_After=0.3))
    ask = start("serve", "remote-first")
    assert ask().answer == NEAR
    wait_until(lambda: ask().answer == FAR)
    assert remote.requests[1].time - remote.requests[0].time >= 0.3


def test_a_connection_serves_many_requests(start, remote):
    ask = start("serve", "remote")
    # With the end of the body in place of [DONE], nothing depends on how soon that follows.
    remote.replies = [Reply(answer("far", " away").pieces[:-1])]
    assert [ask().answer for _ in range(3)] == [FAR] * 3
    assert remote.count_connections() == 1


def test_a_client_that_leaves_ends_the_wait_for_the_remote(start, remote):
    remote.replies = [Reply([STALL], None)]
    server = start("serve", "remote-first", "--remote-timeout", 100_000).server
    with server.start(CHAT, chat_of()):
        wait_until(lambda: remote.requests)
    wait_until(lambda: remote.requests[0].is_left)


# ---- A second Hearth ----


@pytest.fixture(scope="module")
def far_model(tmp_path_factory):
    model = scripted_model(["<|assistant|>", *pieces_of("Far 中"), END], max_position_embeddings=1024)
    return save_gguf(model, tmp_path_factory.mktemp("service") / "far.gguf")


@pytest.fixture(scope="module")
def second(hearth, far_model):
    with Server(hearth, far_model, env={"HEARTH_API_KEY": KEY}) as server:
        yield f"{server.url}/v1"


def test_every_route_against_a_second_hearth(start, front, second):
    far = ("remote", "Far 中")
    assert start(front, "remote", url=second)().answer == far
    assert start(front, "remote-first", url=second)().answer == far
    ask = start(front, "local-first", url=second)
    assert (ask().answer, ask(LONG_PROMPT).answer) == (NEAR, far)
    assert start(front, "remote-first", url=second, env={"HEARTH_REMOTE_KEY": "wrong"})().answer == NEAR
    assert "too long for" in start(front, "remote", url=second)(LONG_PROMPT * 10).error


def test_what_a_second_hearth_cannot_fit_is_answered_here(hearth, start, front, near_model, far_model):
    with Server(hearth, near_model) as small:
        ask = start(front, "remote-first", model=far_model, url=f"{small.url}/v1")
        assert (ask().answer, ask(LONG_PROMPT).answer) == (("remote", "near"), ("local", "Far 中"))


@pytest.mark.parametrize(
    "flags",
    [
        ["--logprobs", 2],
        ["--max-tokens", 2],
        ["--stop", "r "],
        ["--temperature", 1.5, "--top-k", 0, "--seed", 2**63 + 5, "--max-tokens", 9, "--num-return-sequences", 3],
        ["--raw", "--logprobs", 1, "--max-tokens", 7],
        ["--json-schema", "-"],
    ],
    ids=lambda flags: flags[0],
)
def test_a_second_hearth_answers_as_its_model_does_here(hearth, far_model, second, flags):
    def run(*more):
        schema = (
            b'{"type": "object", "properties": {"a": {"enum": [7]}}, "required": ["a"], "additionalProperties": false}'
        )
        prompt = "<|assistant|>" if "--raw" in flags else PROMPT
        stdin = schema if "-" in flags else None
        return hearth(
            "run", far_model, prompt, *flags, *more, "--json", stdin=stdin, env={"HEARTH_REMOTE_KEY": KEY}
        ).json

    def texts(result):
        return sorted((each["text"], each["finish_reason"]) for each in result["sequences"])

    def logprobs(result):
        return [each["logprob"] for row in result.get("logprobs", []) for each in [row, *row["top_logprobs"]]]

    here, there = run(), run("--route", "remote", "--remote", second, "--remote-model", "far")
    assert texts(there) == texts(here)
    assert there["prompt_tokens"] == here["prompt_tokens"]
    assert logprobs(there) == pytest.approx(logprobs(here))


def test_the_other_routes_pass_a_second_hearths_answers_on(start, second):
    server = start("serve", "remote", url=second).server
    greedy = {"model": "any", "temperature": 0}
    with_logprobs = chat_of(logprobs=True, top_logprobs=2, temperature=0)
    replies = [
        server.post(CHAT, with_logprobs),
        server.post("/v1/completions", greedy | {"prompt": "<|assistant|>"}),
        server.post("/v1/responses", greedy | {"input": PROMPT}),
        server.post("/api/chat", chat_of(stream=False, options={"temperature": 0})),
    ]
    assert [(reply.status, reply.headers["X-Hearth-Source"]) for reply in replies] == [(200, "remote")] * 4
    chat, completion, response, ollama = (reply.json for reply in replies)
    direct = Client(urlsplit(second).port).post(CHAT, with_logprobs, {"Authorization": f"Bearer {KEY}"}).json
    assert chat["choices"] == direct["choices"]
    assert chat["usage"]["total_tokens"] == direct["usage"]["total_tokens"]
    texts = completion["choices"][0]["text"], response["output"][0]["content"][0]["text"], ollama["message"]["content"]
    assert texts == ("Far 中",) * 3
