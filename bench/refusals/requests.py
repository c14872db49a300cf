"""Requests to a server of our own. The processor time and the peak are those of the server's whole life."""

import contextlib
import os
import re
import resource
import socket
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench.refusals.case import TIME_OUT, Case, Rows, Untried
from bench.trial import GIB, KIB, MIB, Outcome, Trial
from tests.support.server import Headers, Server, wait_until

CHAT, COMPLETIONS = "/v1/chat/completions", "/v1/completions"
HELLO = {"messages": [{"role": "user", "content": "hi"}], "max_tokens": 1}
ENDLESS = {"prompt": "a", "max_tokens": 10**6, "ignore_eos": True, "stream": True}


@contextlib.contextmanager
def serving(trial: Trial, *flags: object, name: str = "tiny", cap: int = GIB) -> Iterator[Server]:
    model = f"{name}={trial.gguf(max_position_embeddings=2**20)}"
    with Server(trial.hearth, model, "--threads", 1, *flags, env=trial.environment()) as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, cap))
        yield server


def measure(server: Server, ask: Callable[[], tuple[int, str]]) -> Outcome:
    start = time.monotonic()
    status, message = ask()
    wall_seconds = time.monotonic() - start
    process = Path(f"/proc/{server.process.pid}")
    ticks = sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:13]))
    peak = re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())[0]
    return Outcome(status, message, ticks / os.sysconf("SC_CLK_TCK"), wall_seconds, KIB * int(peak))


def ask(server: Server, path: str, body: object, headers: Headers = None) -> tuple[int, str]:
    reply = server.post(path, body, headers)
    return reply.status, reply.text[-1000:]


def post(trial: Trial, path: str, body: object, headers: Headers = None) -> Outcome:
    with serving(trial) as server:
        return measure(server, partial(ask, server, path, body, headers))


def tools(count: int) -> list[object]:
    return [{"type": "function", "function": {"name": f"f{i}"}} for i in range(count)]


def full_queue(trial: Trial) -> Outcome:
    with serving(trial, "--parallel", 1, cap=resource.RLIM_INFINITY) as server, contextlib.ExitStack() as calls:
        for _ in range(1 + 128):
            calls.enter_context(server.start(COMPLETIONS, ENDLESS))
        wait_until(lambda: server.metric("hearth_requests_waiting") == 128)
        return measure(server, partial(ask, server, CHAT, HELLO))


def one_connection_more(trial: Trial) -> Outcome:
    def greet(peer: socket.socket) -> tuple[int, str]:
        with contextlib.suppress(ConnectionError):
            peer.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
            return 0, peer.recv(100).decode() or "closed"
        return 0, "closed"

    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with serving(trial, cap=resource.RLIM_INFINITY) as server, contextlib.ExitStack() as stack:
        peers = [stack.enter_context(socket.create_connection(("127.0.0.1", server.port))) for _ in range(1025)]
        return measure(server, partial(greet, peers[-1]))


def unread_stream(trial: Trial) -> Outcome:
    def read_late(server: Server) -> tuple[int, str]:
        with server.start(COMPLETIONS, ENDLESS) as call:
            status = call.response.status
            wait_until(lambda: server.metric("hearth_requests_running") == 0)
            return status, call.response.read()[-1000:].decode()

    with serving(trial, name="m" * 100_000) as server:  # every event repeats the name
        return measure(server, partial(read_late, server))


ROWS: Rows = {
    "A body": [
        Case("A body of 8 MiB + 1", 413, "8.0 MiB", lambda t: post(t, CHAT, b" " * (8 * MIB + 1))),
        Case("500,001 values", 413, "500000 values", lambda t: post(t, CHAT, [0] * 500_000)),
    ],
    "Its nesting": [Case("65 levels", 400, "64 levels", lambda t: post(t, CHAT, b"[" * 65 + b"]" * 65))],
    "A head": [Case("A head of 33 KiB", 431, "", lambda t: post(t, CHAT, HELLO, {"Cookie": "a" * 33 * KIB}))],
    "A generation": [
        Case("65 stop strings", 400, "at most 64", lambda t: post(t, CHAT, HELLO | {"stop": ["a"] * 65})),
        Case("1,025 tools", 400, "at most 1024", lambda t: post(t, CHAT, HELLO | {"tools": tools(1025)})),
        Case("129 for `n`", 400, "128", lambda t: post(t, CHAT, HELLO | {"n": 129})),
        Case("21 alternatives", 400, "20", lambda t: post(t, CHAT, HELLO | {"logprobs": True, "top_logprobs": 21})),
        Case("2,049 completions", 400, "at most 2048", lambda t: post(t, COMPLETIONS, {"prompt": ["a"] * 2049})),
        Case(
            "1,025 calls in a message",
            400,
            "1024",
            lambda t: post(
                t, "/api/chat", {"model": "tiny", "messages": [{"role": "assistant", "tool_calls": tools(1025)}]}
            ),
        ),
    ],
    "A task": [
        Case(
            "10,001 texts",
            400,
            "10000",
            lambda t: post(t, "/v1/classify", {"input": ["a"] * 10_001, "label": ["a", "b"]}),
        ),
        Case("2,049 texts to embed", 400, "2048", lambda t: post(t, "/v1/embeddings", {"input": ["a"] * 2049})),
        Case(
            "1,001 labels",
            400,
            "at most 1000",
            lambda t: post(t, "/v1/classify", {"input": "a", "label": [f"l{i}" for i in range(1001)]}),
        ),
    ],
    "A reply in one piece, from chat completions, completions or `/v1/classify`": [
        Case(
            "A reply of over 64 MiB",
            400,
            "64.0 MiB",
            lambda t: post(
                t, COMPLETIONS, {"prompt": ["a " * 300] * 16, "n": 128, "echo": True, "logprobs": 20, "max_tokens": 1}
            ),
            is_slow=True,
            excuse="that much must first be made",
        ),
    ],
    "Waiting requests": [Case("129 waiting requests, uncapped", 429, "rate_limit", full_queue, is_slow=True)],
    "Connections": [Case("1,025 connections, uncapped", 0, "closed", one_connection_more, is_slow=True)],
    "Sending a head, or staying idle": [Untried("A slow head", TIME_OUT)],
    "Sending a body": [Untried("A slow body", TIME_OUT)],
    "Reading a reply": [Untried("A stalled reader", TIME_OUT)],
    "A stream's unread part": [Case("64 MiB unread", 200, "64 MiB of this stream", unread_stream, is_slow=True)],
}
