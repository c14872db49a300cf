"""How the server shares out its work: the queue, clients that leave, the shelf of models, metrics and stopping."""

import itertools
import json
import re
import shutil
import signal
import socket

import pytest

from tests.python.mock_remote import answer, refuse
from tests.support.command import TIMEOUT_SECONDS
from tests.support.server import Server, wait_until

ROUTE = "/v1/completions"
SHORT = {"prompt": "X", "max_tokens": 2, "temperature": 0}
ENDLESS = SHORT | {"max_tokens": 1_000_000}
# Attention makes this take hours.
LONG_PREFILL = SHORT | {"prompt": "X" * 1_000_000}
STREAM = {"stream": True}


@pytest.fixture(scope="module")
def narrow(hearth, endless_model):
    with Server(hearth, endless_model, "--parallel", 1, "--queue", 2, "--threads", 1) as server:
        yield server


def await_load(server, running, waiting=0):
    wait_until(
        lambda: [server.metric(f"hearth_requests_{kind}") for kind in ("running", "waiting")] == [running, waiting]
    )


def text_of(reply):
    assert reply.status == 200, reply.text
    return reply.json["choices"][0]["text"]


def loaded(server):
    return [model["id"] for model in server.get("/v1/models").json["data"] if model["loaded"]]


def test_no_request_goes_beyond_the_servers_own_length_beams_or_answers(hearth, endless_model):
    with Server(hearth, endless_model, "--max-tokens=3", "--num-beams=2", "--num-return-sequences=2") as server:
        for asked, text in [(2, "YZ"), (3, "YZX"), (4, "YZX"), (None, "YZX")]:
            reply = server.post(ROUTE, SHORT | {"max_tokens": asked})
            assert (text_of(reply), reply.json["choices"][0]["finish_reason"]) == (text, "length")
            assert ("after 3 tokens" in reply.headers.get("X-Hearth-Notice", "")) == (asked == 4)
        for asked in (-1, 4):
            body = {"prompt": "X", "raw": True, "stream": False, "options": {"temperature": 0, "num_predict": asked}}
            assert server.post("/api/generate", body).json["response"] == "YZX"
        for field in ("num_beams", "n"):
            within, beyond = (server.post(ROUTE, SHORT | {"temperature": 1, field: count}) for count in (2, 3))
            assert (within.status, beyond.status, beyond.json["error"]["param"]) == (200, 400, field)


@pytest.mark.parametrize("how", [{}, STREAM], ids=["whole", "streamed"])
def test_a_full_queue_says_when_to_retry_and_keeps_its_order(narrow, how):
    await_load(narrow, 0)
    with narrow.start(ROUTE, ENDLESS) as running:
        await_load(narrow, 1)
        with narrow.start(ROUTE, ENDLESS | STREAM) as first:
            await_load(narrow, 1, waiting=1)
            second = narrow.start(ROUTE, SHORT)
            await_load(narrow, 1, waiting=2)
            refused = narrow.post(ROUTE, SHORT | how)
            assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
            assert refused.json["error"]["code"] == "rate_limit_exceeded"
            assert narrow.get("/health").status == 200
            running.close()
            next(first.events())
            await_load(narrow, 1, waiting=1)
    assert text_of(second.reply()) == "YZ"


@pytest.mark.parametrize("how", [{}, STREAM], ids=["whole", "streamed"])
@pytest.mark.parametrize("work", [ENDLESS, LONG_PREFILL], ids=["answering", "prefill"])
def test_a_client_that_leaves_stops_its_work(narrow, work, how):
    await_load(narrow, 0)
    answered = narrow.metric("hearth_generations_total")
    with narrow.start(ROUTE, work | how):
        await_load(narrow, 1)
        with narrow.start(ROUTE, SHORT | how):
            await_load(narrow, 1, waiting=1)
        await_load(narrow, 1, waiting=0)
    await_load(narrow, 0)
    assert narrow.metric("hearth_generations_total") <= answered + 1, "the one that left the queue never ran"
    assert text_of(narrow.post(ROUTE, SHORT)) == "YZ"
    wait_until(lambda: narrow.metric("hearth_requests_total", route=ROUTE, status=499) >= 2)


def test_a_client_that_reads_nothing_holds_up_nobody(hearth, endless_model):
    with (
        Server(hearth, endless_model, "--parallel", 2, "--threads", 1) as server,
        server.start(ROUTE, ENDLESS | STREAM),
    ):
        await_load(server, 1)
        assert text_of(server.post(ROUTE, SHORT | {"max_tokens": 30})) == "YZX" * 10


def test_an_answer_that_lies_unread_is_ended(hearth, endless_model):
    # Every event repeats the id.
    with Server(hearth, f"{'m' * 100_000}={endless_model}", "--threads", 1, "--client-timeout", 3600) as server:
        with server.start(ROUTE, ENDLESS | STREAM | {"speculate": False}) as call:
            assert call.response.status == 200
            await_load(server, 0)
            *items, last = (json.loads(line[6:]) for line in call.response if line.startswith(b"data: "))
        assert "".join(item["choices"][0]["text"] for item in items) == ("YZX" * len(items))[: len(items)]
        assert "over 64 MiB of this stream lay unread" in last["error"]["message"]


def test_a_quiet_stream_is_kept_alive_and_a_waiting_client_is_not_timed_out(hearth, endless_model):
    with Server(hearth, endless_model, "--parallel", 1, "--client-timeout", 1, "--threads", 1) as server:
        with server.start(ROUTE, LONG_PREFILL | STREAM) as prefill:
            await_load(server, 1)
            whole = server.start(ROUTE, SHORT)
            queued = server.start(ROUTE, SHORT | STREAM)
            assert prefill.response.headers["X-Hearth-Source"] == "local"
            assert list(itertools.islice(prefill.response, 10)) == [b": keep-alive\n", b"\n"] * 5
            assert queued.response.readline() == b": keep-alive\n"
        with queued:
            assert "".join(event["choices"][0]["text"] for event in queued.events()) == "YZ"
        assert text_of(whole.reply()) == "YZ"


def test_an_error_after_a_keep_alive_ends_the_stream(hearth, endless_model):
    with Server(hearth, endless_model, "--parallel", 1, "--client-timeout", 1, "--threads", 1) as server:
        with server.start(ROUTE, ENDLESS):
            await_load(server, 1)
            doomed = server.start(ROUTE, SHORT | STREAM | {"prompt": [1_000_000]})
            assert doomed.response.status == 200
        with doomed:
            assert next(doomed.events())["error"]["param"] == "prompt"


def test_a_source_that_is_settled_after_the_head_left_comes_as_a_trailer(hearth, endless_model, narrow):
    remote = ("--route", "local-first", "--remote", f"{narrow.url}/v1", "--remote-model", "any")
    with Server(hearth, endless_model, *remote, "--parallel", 1, "--client-timeout", 1, "--threads", 1) as server:
        with server.start(ROUTE, ENDLESS):
            await_load(server, 1)
            late = server.start(ROUTE, SHORT | STREAM)
            raw = late.connection.sock.makefile("rb")
            head = b"".join(iter(raw.readline, b"\r\n"))
        with late, raw:
            assert b"X-Hearth-Source" not in head
            assert b"data: [DONE]" in b"".join(iter(raw.readline, b"0\r\n"))
            assert raw.readline() == b"X-Hearth-Source: local\r\n"


def test_an_answer_that_went_to_the_remote_holds_no_turn_here(hearth, near_model, narrow):
    remote = ("--route", "local-first", "--remote", f"{narrow.url}/v1", "--remote-model", "any")
    with Server(hearth, near_model, *remote) as server:
        with server.start(ROUTE, ENDLESS | STREAM | {"prompt": "X" * 100}) as call:
            assert call.response.headers["X-Hearth-Source"] == "remote"
            assert "context" in call.response.headers["X-Hearth-Notice"]
            assert server.metric("hearth_requests_running") == 0
        await_load(narrow, 0)
        wait_until(lambda: server.metric("hearth_generations_total", source="remote") == 1)


def test_the_remote_route_needs_no_model_and_passes_on_a_rate_limit(hearth, remote):
    remote.replies = [answer("far"), refuse(500), refuse(429, Retry_After=7200)]
    chat = {"messages": [{"role": "user", "content": "Hello"}]}
    with Server(hearth, "--route", "remote", "--remote", remote.url, "--remote-model", "big") as server:
        [model] = server.get("/v1/models").json["data"]
        assert (model["id"], model["tasks"]) == ("big", ["generate"])
        answered, failed, limited = (server.post("/v1/chat/completions", chat) for _ in range(3))
        assert answered.json["choices"][0]["message"]["content"] == "far"
        assert (failed.status, limited.status) == (502, 429)
        assert 3600 < int(limited.headers["Retry-After"]) <= 7200


@pytest.fixture(scope="module")
def room_for_two(hearth, endless_model):
    memory = hearth("inspect", endless_model, "--json").json["memory"]
    share = memory["least"] + 8192 * memory["kv_per_token"]
    return (*(f"{name}={endless_model}" for name in "abc"), "--memory", share * 5 // 2, "--threads", 1)


def test_the_least_recently_used_model_makes_room(hearth, room_for_two):
    with Server(hearth, *room_for_two) as server:
        assert loaded(server) == []
        for name, expected in zip("abacb", ["a", "ab", "ab", "ac", "bc"], strict=True):
            assert text_of(server.post(ROUTE, SHORT | {"model": name})) == "YZ"
            assert loaded(server) == list(expected)
        assert [server.metric("hearth_model_loads_total", model=name) for name in "abc"] == [1, 2, 1]
        unknown = server.post(ROUTE, SHORT | {"model": "d"})
        assert (unknown.status, unknown.json["error"]["code"]) == (404, "model_not_found")
        assert "choose one of 'a' 'b' 'c'" in unknown.json["error"]["message"]
        assert server.post(ROUTE, SHORT).json["error"]["param"] == "model"


def test_a_busy_model_is_not_unloaded_and_its_later_requests_do_not_starve_another(hearth, room_for_two):
    # One endless answer would outgrow the share's cache.
    slow = SHORT | {"prompt": ["X"] * 100, "max_tokens": 8000, "speculate": False}
    with Server(hearth, *room_for_two) as server, server.start(ROUTE, slow | {"model": "a"}):
        with server.start(ROUTE, slow | {"model": "b"}):
            await_load(server, 2)
            third = server.start(ROUTE, SHORT | {"model": "c"})
            await_load(server, 2, waiting=1)
            later = server.start(ROUTE, SHORT | {"model": "a"})
            await_load(server, 2, waiting=2)
            assert loaded(server) == ["a", "b"]
        assert text_of(third.reply()) == text_of(later.reply()) == "YZ"
        assert loaded(server) == ["a", "c"]


def test_a_model_is_not_unloaded_between_requests_that_came_earlier(hearth, endless_model):
    memory = hearth("inspect", endless_model, "--json").json["memory"]
    room_for_one = "--memory", memory["least"] + 8192 * memory["kv_per_token"]
    slow = SHORT | {"prompt": ["X"] * 100, "max_tokens": 8000, "speculate": False}
    models = (f"{name}={endless_model}" for name in "ab")
    with Server(hearth, *models, *room_for_one, "--parallel", 1, "--threads", 1) as server:
        with server.start(ROUTE, slow | {"model": "a"}):
            await_load(server, 1)
            earlier = [server.start(ROUTE, SHORT | {"model": "a"}) for _ in range(30)]
            await_load(server, 1, waiting=30)
            last = server.start(ROUTE, SHORT | {"model": "b"})
            await_load(server, 1, waiting=31)
        assert {text_of(call.reply()) for call in (*earlier, last)} == {"YZ"}
        assert [server.metric("hearth_model_loads_total", model=name) for name in "ab"] == [1, 1]


def test_a_chat_model_and_an_encoder_take_turns_within_the_budget(hearth, served_models, tmp_path):
    (tmp_path / "chat.jinja").write_text("{{ messages[0].content }}")
    with Server(hearth, *served_models, "--memory", "300MiB", "--chat-template", tmp_path / "chat.jinja") as server:
        chat = {"model": "any", "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 1}
        assert server.post("/v1/chat/completions", chat).json["usage"]["prompt_tokens"] == 1
        assert loaded(server) == ["smollm2"]
        embedded = server.post("/v1/embeddings", {"model": "any", "input": ["word " * 250] * 4})
        assert [len(row["embedding"]) for row in embedded.json["data"]] == [384] * 4
        assert loaded(server) == ["minilm"]


def test_a_model_that_fails_to_load_names_no_path_and_is_tried_again(hearth, endless_model, tmp_path):
    path = shutil.copy(endless_model, tmp_path / "secret-name.gguf")
    with Server(hearth, f"tiny={path}") as server:
        path.unlink()
        failed = server.post(ROUTE, SHORT)
        assert (failed.status, failed.json["error"]["type"]) == (500, "server_error")
        assert "secret-name" not in failed.text
        assert "secret-name" in server.log
        shutil.copy(endless_model, path)
        assert text_of(server.post(ROUTE, SHORT)) == "YZ"


def test_metrics_count_tokens_and_the_prompt_cache(hearth, endless_model):
    with Server(hearth, f"tiny={endless_model}") as server:
        usages = [server.post(ROUTE, SHORT | {"prompt": "X" * 100}).json["usage"] for _ in range(2)]
        prompt = usages[0]["prompt_tokens"]
        assert [usage["prompt_tokens_details"]["cached_tokens"] for usage in usages] == [0, prompt - 1]
        counts = {"generations": 2, "prompt_tokens": 2 * prompt, "cached_tokens": prompt - 1, "generated_tokens": 4}
        assert {name: server.metric(f"hearth_{name}_total", model="tiny", source="local") for name in counts} == counts
        assert server.metric("hearth_first_token_seconds_bucket", le="+Inf") == 2
        assert server.metric("process_resident_memory_bytes") > endless_model.stat().st_size
        wait_until(lambda: server.metric("hearth_requests_total", route=ROUTE, status=200) == 2)

        reply = server.get("/metrics")
        assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
        family = None
        for line in reply.text.splitlines():
            if declared := re.fullmatch(r"# TYPE (\w+) (counter|gauge|histogram)", line):
                family = declared[1]
            elif not line.startswith("# HELP "):
                assert re.fullmatch(
                    rf'{family}(_bucket|_sum|_count)?(\{{\w+="[^"]*"(,\w+="[^"]*")*\}})? [\d.e-]+', line
                )


def refuses_connections(server):
    try:
        socket.create_connection(("127.0.0.1", server.port)).close()
    except ConnectionError:
        return True
    return False


def test_sigterm_finishes_what_is_in_hand_and_takes_nothing_new(hearth, endless_model):
    with Server(hearth, endless_model, "--parallel", 1, "--threads", 1, "--client-timeout", 3600) as server:
        kept, idle = server.start(ROUTE, SHORT), server.start(ROUTE, SHORT)
        kept.response.read()
        idle.response.read()
        with kept, idle:
            with server.start(ROUTE, ENDLESS | STREAM) as running:
                await_load(server, 1)
                queued = server.start(ROUTE, SHORT | {"max_tokens": 30})
                await_load(server, 1, waiting=1)
                server.process.terminate()
                wait_until(lambda: "stopping" in server.log)
                assert refuses_connections(server)
                kept.connection.request("GET", "/health")
                turned_away = kept.connection.getresponse()
                assert (turned_away.status, turned_away.headers["Connection"]) == (503, "close")
                assert all("choices" in event for event in itertools.islice(running.events(), 100))
            assert text_of(queued.reply()) == "YZX" * 10
            assert server.process.wait(TIMEOUT_SECONDS) == 0


@pytest.mark.parametrize(("second", "code"), [(signal.SIGTERM, -signal.SIGTERM), (signal.SIGINT, 130)])
def test_a_second_signal_ends_the_drain(hearth, endless_model, second, code):
    with Server(hearth, endless_model, "--threads", 1) as server, server.start(ROUTE, ENDLESS):
        await_load(server, 1)
        server.process.terminate()
        wait_until(lambda: "stopping" in server.log)
        server.process.send_signal(second)
        assert server.process.wait(TIMEOUT_SECONDS) == code
