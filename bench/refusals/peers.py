"""A remote and a hub on loopback, which send too much."""

import contextlib
import json
import struct
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from bench.refusals.case import TIME_OUT, Case, Rows, Untried
from bench.trial import GIB, KIB, MIB, Outcome, Trial

LONG_HEAD = {f"X-{i}": "a" * KIB for i in range(256)}


@dataclass(frozen=True)
class Reply:
    pieces: Iterable[bytes] = ()
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@contextlib.contextmanager
def peer(reply_to: Callable[[BaseHTTPRequestHandler], Reply]) -> Iterator[str]:
    """Gives its address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = reply_to(self)
            with contextlib.suppress(OSError):
                self.send_response_only(reply.status)
                for name, value in reply.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.writelines(reply.pieces)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def remote(trial: Trial, reply: Reply) -> Outcome:
    with peer(lambda _: reply) as url:
        trial.file("stdin", "hi")
        return trial.run("run", "none", "--remote", url, "--remote-model", "far", "--route", "remote")


def event(**delta: object) -> bytes:
    return b"data: %s\n\n" % json.dumps({"choices": [{"index": 0, "delta": delta}]}).encode()


def calls(count: int) -> list[bytes]:
    return [event(tool_calls=[{"index": i, "function": {"name": "f", "arguments": "{}"}}]) for i in range(count)]


REMOTE_ROWS: Rows = {
    "Connecting": [Untried("A slow connection", TIME_OUT)],
    "Silence": [Untried("Silence", TIME_OUT)],
    "Headers": [Case("Headers of over 256 KiB", 1, "256 KiB", lambda t: remote(t, Reply(headers=LONG_HEAD)))],
    "A refusal": [
        Case("A refusal of 64 KiB + 1", 2, "HTTP 400", lambda t: remote(t, Reply([b"a" * (64 * KIB + 1)], 400)))
    ],
    "Bytes that add nothing to an answer, and so one line or event": [
        Case("A line of 4 MiB + 1", 1, "4 MiB", lambda t: remote(t, Reply([b"a" * (4 * MIB + 1)]))),
    ],
    "A request's answers": [
        Case(
            "An answer of 65 MiB",
            1,
            "64 MiB",
            lambda t: remote(t, Reply([event(content="a" * MIB)] * 65)),
            is_slow=True,
        ),
        Case("129 tool calls", 1, "too many tool calls", lambda t: remote(t, Reply(calls(129)))),
    ],
}


def listing(paths: Iterable[str], size: int = 100, has_more: bool = False) -> Reply:
    entries = [{"type": "file", "path": path, "size": size, "oid": "0" * 40} for path in paths]
    return Reply([json.dumps(entries).encode()], headers={"Link": '<ITSELF>; rel="next"'} if has_more else {})


def hub(trial: Trial, tree: Reply, file: Callable[[str], Reply] = lambda _: Reply(), command: str = "pull") -> Outcome:
    """`file` is given the range that was asked for."""

    def reply_to(request: BaseHTTPRequestHandler) -> Reply:
        if "/resolve/" in request.path:
            return file(request.headers.get("Range", ""))
        if "/tree/" not in request.path:
            return Reply([json.dumps({"id": "acme/tiny", "sha": "0" * 40}).encode()])
        headers = {name: value.replace("ITSELF", url + request.path) for name, value in tree.headers.items()}
        return Reply(tree.pieces, tree.status, headers)

    with peer(reply_to) as url:
        return trial.run(command, "acme/tiny", env={"HF_ENDPOINT": url, "HF_HUB_OFFLINE": None})


def endless_header(asked: str) -> Reply:
    """A part of a GGUF file whose first key is an array of very many empty strings."""
    first, last = map(int, asked.removeprefix("bytes=").split("-"))
    start = b"GGUF" + struct.pack("<IQQQcIIQ", 3, 0, 1, 1, b"k", 9, 0, 256 * MIB)
    body = start[first:].ljust(last + 1 - first, b"\0")
    return Reply([body], 206, {"Content-Range": f"bytes {first}-{last}/{GIB}", "Content-Length": str(len(body))})


HUB_ROWS: Rows = {
    "A name": [
        Case("An owner of 97 characters", 3, "owner/repo", lambda t: t.run("pull", "a" * 97 + "/tiny")),
        Case(
            "A path of 1,025 bytes",
            2,
            "is no tag, file or folder",
            lambda t: t.run("pull", "acme/tiny:" + "a/" * 512 + "a"),
        ),
        Case("A part of 256 bytes", 2, "is no tag, file or folder", lambda t: t.run("pull", "acme/tiny:" + "a" * 256)),
    ],
    "A repository's listing": [
        Case(
            "200,001 files",
            3,
            "too many files",
            lambda t: hub(t, listing(map(str, range(200_001)))),
            is_slow=True,
        ),
        Case("201 pages", 3, "too many files", lambda t: hub(t, listing(["a"], has_more=True))),
        Case("A page of 32 MiB + 1", 1, "too long", lambda t: hub(t, Reply([b" " * (32 * MIB + 1)]))),
    ],
    "A request": [
        Case("11 redirects", 1, "redirects", lambda t: hub(t, Reply(status=302, headers={"Location": "/tree/again"}))),
        Case("Headers of over 256 KiB", 1, "256 KiB", lambda t: hub(t, Reply(headers=LONG_HEAD))),
        Untried("Silence", TIME_OUT),
        Untried("Five failures in a row", "it pauses between them"),
        Case("A pause of 301 s", 1, "limit", lambda t: hub(t, Reply(status=429, headers={"Retry-After": "301"}))),
    ],
    "A download": [
        Case(
            "A byte more than listed", 1, "more", lambda t: hub(t, listing(["m.gguf"]), lambda _: Reply([bytes(101)]))
        ),
    ],
    "What `inspect` fetches of a file": [
        Case(
            "A header of over 256 MiB",
            3,
            "too long a header",
            lambda t: hub(t, listing(["m.gguf"], GIB), endless_header, "inspect"),
            is_slow=True,
        ),
    ],
}
