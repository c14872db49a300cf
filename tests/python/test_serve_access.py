"""What the server lets in: its flags, keys, hosts and origins, and the limits on a request."""

import json
import resource
import socket
import time
from contextlib import ExitStack, suppress

import pytest

from tests.support.command import TIMEOUT_SECONDS
from tests.support.refusal import refusal
from tests.support.server import Server, wait_until

KEY = "key-that-stays-secret"
BEARER = {"Authorization": f"Bearer {KEY}"}
ORIGIN = "http://app.test:3000"
SHORT = {"prompt": "X", "max_tokens": 2, "temperature": 0}
LARGEST_BODY = 8 << 20


@pytest.fixture(scope="module")
def open_server(hearth, endless_model):
    with Server(hearth, f"tiny={endless_model}", "--threads", 1) as server:
        yield server


@pytest.fixture(scope="module")
def keyed(hearth, endless_model):
    flags = ("--allow-host", "proxy.test", "--allow-origin", ORIGIN, "--threads", 1)
    with Server(hearth, f"tiny={endless_model}", *flags, env={"HEARTH_API_KEY": KEY}) as server:
        yield server


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), TIMEOUT_SECONDS)


def error_of(reply, status):
    assert reply.status == status, reply.text
    assert reply.headers["Content-Type"] == "application/json"
    assert set(reply.json["error"]) == {"message", "type", "param", "code"}
    return reply.json["error"]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ([], 2, "usage: hearth serve [ID=]MODEL..."),
        (["MODEL", "--host", "0.0.0.0"], 2, "needs a key; set HEARTH_API_KEY"),
        (["MODEL", "--host", "::"], 2, "needs a key"),
        (["MODEL", "--api-key", ""], 2, "not empty"),
        (["MODEL", "--port", 65536], 2, "--port must be a whole number from 0 to 65535"),
        (["MODEL", "--parallel", 0], 2, "--parallel must be"),
        (["MODEL", "--allow-origin", "*"], 2, "one exact origin"),
        (["MODEL", "--allow-origin", "http://app.test/"], 2, "without a path"),
        (["MODEL", "--allow-host", "app.test:80"], 2, "a name alone"),
        (["MODEL", "--memory", "1KiB"], 1, "over the memory budget of 1.0 KiB; raise --memory"),
        (["a=MODEL", "a=MODEL"], 2, "two models have the id 'a'"),
        (["=MODEL"], 2, "is not ID=MODEL"),
        (["a=./absent.gguf"], 3, "absent.gguf"),
    ],
)
def test_a_wrong_start_is_explained(hearth, endless_model, arguments, code, words):
    line = [str(argument).replace("MODEL", str(endless_model)) for argument in arguments]
    assert words in refusal(hearth, "serve", "--port", 0, *line, expect=code)


def test_a_port_in_use_is_explained(hearth, endless_model, open_server):
    message = refusal(hearth, "serve", endless_model, "--port", open_server.port, expect=1)
    assert "already in use; choose another --port" in message


def test_an_id_defaults_to_the_argument_and_may_hold_slashes(hearth, endless_model, tmp_path):
    path = tmp_path / 'a="b".gguf'
    path.symlink_to(endless_model)
    with Server(hearth, path, f"owner/repo:Q4={endless_model}") as server:
        assert server.announcement == f"listening on {server.url}\n"
        assert [model["id"] for model in server.get("/v1/models").json["data"]] == [str(path), "owner/repo:Q4"]
        for spelling in ("owner/repo:Q4", "owner%2Frepo%3AQ4"):
            assert server.get(f"/v1/models/{spelling}").json["id"] == "owner/repo:Q4"
        assert error_of(server.get("/v1/models/other"), 404)["code"] == "model_not_found"
        assert r'a=\"b\".gguf"} 0' in server.get("/metrics").text


@pytest.mark.parametrize("given", [None, "Bearer", "Bearer wrong", f"Bearer {KEY}x", f"Bearer {KEY * 2}", KEY])
@pytest.mark.parametrize("path", ["/v1/models", "/metrics", "/unknown"])
def test_only_the_key_opens_a_route(keyed, path, given):
    reply = keyed.get(path, {"Authorization": given} if given else {})
    assert error_of(reply, 401)["code"] == "invalid_api_key"
    assert reply.headers["WWW-Authenticate"] == "Bearer"
    assert KEY not in reply.text


def test_health_needs_no_key_and_ollama_gets_its_own_shape(keyed):
    assert keyed.get("/health").json == {"status": "ok"}
    assert keyed.get("/v1/models", {"Authorization": f"bearer {KEY}"}).status == 200
    assert "API key is missing" in keyed.get("/api/tags").json["error"]


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost", "LOCALHOST:1", "127.0.0.2:80", "[::1]:8484", "proxy.test:443")),
        *((host, 403) for host in ("rebound.test", "localhost.rebound.test", "127.0.0.1.rebound.test", "10.0.0.1")),
    ],
)
def test_the_host_must_be_ours(keyed, host, status):
    assert keyed.get("/health", {"Host": host}).status == status


def test_a_foreign_page_causes_no_work(hearth, endless_model):
    with Server(hearth, endless_model) as server:
        for origin in ("http://other.test", "null", "http://127.0.0.1:1", f"{server.url}.other.test"):
            reply = server.post("/v1/completions", SHORT, {"Origin": origin, "Content-Type": "text/plain"})
            assert "--allow-origin" in error_of(reply, 403)["message"]
            assert "Access-Control-Allow-Origin" not in reply.headers
        rebound = {"Host": "rebound.test", "Origin": "http://rebound.test"}
        assert "--allow-host" in error_of(server.post("/v1/completions", SHORT, rebound), 403)["message"]
        assert server.metric("hearth_model_loads_total") == 0
        assert server.post("/v1/completions", SHORT, {"Origin": server.url}).status == 200


def test_an_allowed_origin_passes_its_preflight_without_the_key(keyed):
    asked = {"Origin": ORIGIN, "Access-Control-Request-Headers": "authorization,content-type"}
    preflight = keyed.request("OPTIONS", "/v1/completions", None, asked)
    assert preflight.status == 200
    assert preflight.headers["Access-Control-Allow-Headers"] == "authorization,content-type"
    reply = keyed.post("/v1/completions", SHORT, {"Origin": ORIGIN, **BEARER})
    assert preflight.headers["Access-Control-Allow-Origin"] == reply.headers["Access-Control-Allow-Origin"] == ORIGIN
    assert reply.headers["X-Hearth-Source"] == "local"
    assert keyed.request("OPTIONS", "/v1/completions", None, {"Origin": "http://other.test"}).status == 403


def test_prompts_and_keys_reach_neither_the_log_nor_the_metrics(keyed):
    secret = "privatewords"
    chat = {"model": secret, "messages": [{"role": "user", "content": secret}], "max_tokens": 2}
    for body in (chat, {**chat, "messages": [{"role": secret}]}, {**chat, "regex": f"({secret}"}, secret.encode()):
        keyed.post("/v1/chat/completions", body, BEARER)
    keyed.get(f"/{secret}?key={KEY}", BEARER)
    keyed.get("/v1/models", {"Authorization": f"Bearer {secret}"})
    with connect(keyed) as peer:
        peer.sendall(f"POST /{secret} HTTP/1.1\r\nContent-Length: {secret}\r\n\r\n".encode())
        assert b" 400 " in peer.recv(100)
    shown = keyed.log + keyed.get("/metrics", BEARER).text
    assert "loaded tiny" in shown
    assert secret not in shown
    assert KEY not in shown


def test_methods(open_server):
    assert error_of(open_server.get("/v1/nothing"), 404)["code"] == "not_found"
    wrong = open_server.get("/v1/completions")
    assert (error_of(wrong, 405)["message"], wrong.headers["Allow"]) == ("/v1/completions takes POST", "POST")
    head = open_server.request("HEAD", "/health")
    assert (head.status, head.text) == (200, "")


@pytest.mark.parametrize(
    "option", [{"threads": 1}, {"chat_template": "x.jinja"}, {"prompt_cache": "x"}, {"mmap": False}]
)
def test_a_model_option_is_refused(open_server, option):
    assert [error_of(open_server.post("/v1/completions", SHORT | option), 400)["param"]] == list(option)


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        pytest.param(b"", 400, "the body: ", id="empty"),
        pytest.param(b'{"prompt": "X",}', 400, "line 1", id="syntax"),
        pytest.param(b"[]", 400, "must be a JSON object", id="array"),
        pytest.param(b'{"a":' + b"[" * 64 + b"]" * 64 + b"}", 400, "more than 64 levels", id="deep"),
        pytest.param(b"[" * 1_000_000, 400, "more than 64 levels", id="bottomless"),
        pytest.param(b'{"a":[' + b"0," * 500_000 + b"0]}", 413, "more than 500000 values", id="many"),
        pytest.param(b" " * (LARGEST_BODY + 1), 413, "larger than 8.0 MiB", id="large"),
    ],
)
@pytest.mark.parametrize("chunked", [False, True])
def test_a_bad_body_is_explained(open_server, body, status, words, chunked):
    assert words in error_of(open_server.post("/v1/completions", iter([body]) if chunked else body), status)["message"]


def test_a_body_at_the_limits_is_taken(open_server):
    body = json.dumps(SHORT | {"unknown": json.loads("[" * 63 + "]" * 63)}).encode().ljust(LARGEST_BODY)
    assert open_server.post("/v1/completions", body).json["choices"][0]["text"] == "YZ"


@pytest.mark.parametrize("head", [f"Content-Length: {1 << 40}", "Content-Length: 9000000\r\nExpect: 100-continue"])
def test_a_huge_body_is_refused_unread(open_server, head):
    with connect(open_server) as peer:
        peer.sendall(f"POST /v1/completions HTTP/1.1\r\nHost: localhost\r\n{head}\r\n\r\n".encode())
        assert peer.recv(100).startswith(b"HTTP/1.1 413 ")


@pytest.mark.parametrize("start", ["GET /health", "OPTIONS /v1/completions"])
def test_a_body_that_no_route_reads_is_not_kept(hearth, endless_model, start):
    count = 24
    head = f"{start} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {LARGEST_BODY}\r\n\r\n".encode()
    with Server(hearth, endless_model) as server, ExitStack() as stack:
        before = server.metric("process_resident_memory_bytes")
        peers = [stack.enter_context(connect(server)) for _ in range(count)]
        for peer in peers:
            peer.sendall(head + bytes(LARGEST_BODY - 1))
        assert server.metric("process_resident_memory_bytes") - before < count * LARGEST_BODY / 4
        for peer in peers:
            peer.sendall(b"\0")
            assert peer.recv(100).startswith(b"HTTP/1.1 200 ")


def test_a_huge_head_is_refused(open_server):
    with connect(open_server) as peer:
        peer.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\nCookie: " + b"x" * 33_000)
        assert peer.recv(100).startswith(b"HTTP/1.1 431 ")


def test_one_connection_carries_requests_sent_back_to_back(open_server):
    body = json.dumps(SHORT | {"stream": True})
    request = f"POST /v1/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    with connect(open_server) as peer:
        peer.sendall((2 * request + "GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").encode())
        replies = peer.makefile("rb").read()
    assert (replies.count(b"HTTP/1.1 200 "), replies.count(b"data: [DONE]")) == (3, 2)


def test_idle_and_trickling_clients_are_dropped(hearth, endless_model):
    head = b"POST /v1/completions HTTP/1.1\r\nHost: localhost\r\n"
    with Server(hearth, endless_model, "--client-timeout", 1) as server, ExitStack() as stack:
        idle, in_head, in_body = (stack.enter_context(connect(server)) for _ in range(3))
        in_head.sendall(head + b"Slow: ")
        in_body.sendall(head + b"Content-Length: 1000000\r\n\r\n")
        trickling, deadline = {in_head, in_body}, time.monotonic() + TIMEOUT_SECONDS
        while trickling and time.monotonic() < deadline:
            time.sleep(0.1)
            for peer in list(trickling):
                try:
                    peer.sendall(b"x")
                except ConnectionError:
                    trickling.remove(peer)
        assert not trickling
        assert idle.recv(1) == b""


def test_connections_beyond_the_limit_are_closed(hearth, endless_model):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    def is_served(peer):
        with suppress(ConnectionError):
            peer.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
            return peer.recv(100).startswith(b"HTTP/1.1 200 ")

    with Server(hearth, endless_model, "--client-timeout", 3600) as server:
        with ExitStack() as stack:
            peers = [stack.enter_context(connect(server)) for _ in range(1024 + 1)]
            assert not is_served(peers[-1])
            assert is_served(peers[-2])

        def serves_again():
            with connect(server) as peer:
                return is_served(peer)

        wait_until(serves_again)
