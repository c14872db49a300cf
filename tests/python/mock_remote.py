"""An OpenAI-compatible remote on loopback, which replies as each test scripts it."""

import contextlib
import json
import socket
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

DONE = b"data: [DONE]\n\n"
# Among a reply's pieces: stay silent until the client leaves, or drop the connection inside the body.
STALL, CUT = object(), object()


def event(value):
    return b"data: %s\n\n" % json.dumps(value, ensure_ascii=False).encode()


def chunk(index=0, finish=None, logprobs=None, **delta):
    return event({"choices": [{"index": index, "delta": delta, "logprobs": logprobs, "finish_reason": finish}]})


def usage(prompt, new, cached=0):
    counts = {"prompt_tokens": prompt, "completion_tokens": new, "prompt_tokens_details": {"cached_tokens": cached}}
    return event({"choices": [], "usage": counts})


ROLE = chunk(role="assistant", content="")


@dataclass
class Reply:
    pieces: Any  # bytes to send, seconds to wait, STALL or CUT; or a function that yields them
    status: int | None = 200  # None sends the pieces alone
    headers: dict = field(default_factory=dict)


def answer(*texts):
    return Reply([ROLE, *(chunk(content=text) for text in texts), chunk(finish="stop"), usage(7, len(texts), 3), DONE])


def refuse(status, message="no", code=None, **headers):
    body = json.dumps({"error": {"message": message, "code": code}}).encode()
    return Reply([body], status, {name.replace("_", "-"): value for name, value in headers.items()})


@dataclass
class Request:
    path: str
    headers: Message
    body: Any
    time: float
    is_left: bool = False  # by the client, during a stall


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, self.headers, body, time.monotonic())
        reply = self.server.take(request)
        if reply.status:
            self.send_response_only(reply.status)
            for name, value in {"Transfer-Encoding": "chunked", **reply.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
        for piece in reply.pieces() if callable(reply.pieces) else reply.pieces:
            if piece is STALL:
                with contextlib.suppress(OSError):
                    self.rfile.read(1)
                request.is_left = True
            if piece is STALL or piece is CUT:
                self.close_connection = True
                return
            if isinstance(piece, float):
                time.sleep(piece)
            else:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece) if reply.status else piece)
        self.wfile.write(b"0\r\n\r\n")


class MockRemote(ThreadingHTTPServer):
    """Gives `replies` in order, and the last one from then on."""

    request_queue_size = 64

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/v1"
        self.replies, self.requests = [answer("far", " away")], []
        self._peers, self._probes, self._lock = [], 0, threading.Lock()

    def verify_request(self, request, client_address):
        self._peers.append(client_address)
        return True

    def take(self, request):
        with self._lock:
            self.requests.append(request)
            return self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]

    def count_connections(self):
        """They are accepted in order, so once one of our own is, none is still waiting."""
        with socket.create_connection(self.server_address) as probe:
            probe.shutdown(socket.SHUT_WR)
            probe.recv(1)
        self._probes += 1
        return len(self._peers) - self._probes

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
