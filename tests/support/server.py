"""Starts `hearth serve` on a free port, and talks to it."""

import http.client
import json
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import Any, Self

from tests.support.command import TIMEOUT_SECONDS, Hearth

Headers = Mapping[str, str] | None


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Message
    text: str

    @property
    def json(self) -> Any:
        return json.loads(self.text)


class Call:
    """A request that was sent, and whose reply is still to be read. Closing it is how a client leaves."""

    def __init__(self, port: int, method: str, path: str, body: object = None, headers: Headers = None) -> None:
        """`body` is sent as JSON, unless it is bytes or an iterator of them."""
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)
        self._response: http.client.HTTPResponse | None = None
        data = body if body is None or isinstance(body, bytes | Iterator) else json.dumps(body).encode()
        self.connection.request(method, path, data, {"Content-Type": "application/json", **(headers or {})})

    @property
    def response(self) -> http.client.HTTPResponse:
        """Waits for the head."""
        if self._response is None:
            self._response = self.connection.getresponse()
        return self._response

    def events(self) -> Iterator[Any]:
        """The data of server-sent events as they come, up to [DONE]. A stream that lacks it raises."""
        for line in self.response:
            if line.strip() == b"data: [DONE]":
                return
            if line.startswith(b"data: "):
                yield json.loads(line[6:])
        raise ConnectionError("the stream was cut")

    def reply(self) -> Reply:
        with self:
            return Reply(self.response.status, self.response.headers, self.response.read().decode())

    def close(self) -> None:
        if self._response is not None:
            self._response.close()
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Client:
    """Of whatever listens on a port of loopback."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def start(self, path: str, body: object, headers: Headers = None) -> Call:
        return Call(self.port, "POST", path, body, headers)

    def request(self, method: str, path: str, body: object = None, headers: Headers = None) -> Reply:
        return Call(self.port, method, path, body, headers).reply()

    def get(self, path: str, headers: Headers = None) -> Reply:
        return self.request("GET", path, None, headers)

    def post(self, path: str, body: object, headers: Headers = None) -> Reply:
        return self.request("POST", path, body, headers)

    def metric(self, name: str, **labels: object) -> float:
        """The sum of the samples that have these labels."""
        samples = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", self.get("/metrics").text, re.MULTILINE)
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(float(value) for given, value in samples if all(label in given for label in wanted))


class Server(Client):
    """Use it in a `with`, at whose end it must stop cleanly on SIGTERM, unless the test has already waited for it."""

    def __init__(self, hearth: Hearth, *arguments: object, env: Mapping[str, object] | None = None) -> None:
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115 (closed on exit)
        words = [str(word) for word in (hearth.path, "serve", "--port", 0, *arguments)]
        self.process = subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=self._log, env=hearth.environment(env)
        )
        assert self.process.stdout
        self.announcement = self.process.stdout.readline().decode()
        listening = re.fullmatch(r"listening on http://.+:(\d+)\n", self.announcement)
        assert listening, f"the server did not start:\n{self.announcement}{self.log}"
        super().__init__(int(listening[1]))

    @property
    def log(self) -> str:
        """Its stderr so far."""
        return Path(self._log.name).read_text(encoding="utf-8", errors="replace")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._log, self.process:
            try:
                if not failure and self.process.returncode is None:
                    self.process.terminate()
                    assert self.process.wait(TIMEOUT_SECONDS) == 0, self.log
            finally:
                self.process.kill()
