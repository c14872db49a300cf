"""The server under the faults of tests/failures: a seeded sample, or with HEARTH_EVERY_FAULT set all of them."""

import ctypes
import http.client
import mmap
import os
import random
from dataclasses import replace
from pathlib import Path

import pytest

from tests.conftest import built
from tests.python.route_tour import TOUR, essence, save_tour_model, visit
from tests.support.server import Server, wait_until

KINDS = {"allocation": 1, "mapping": 2, "thread": 3, "read": 4}
SAMPLE = 4
NEVER = 2**63 - 1


class Board(ctypes.Structure):
    """The fault_board of tests/failures/faults.h."""

    _fields_ = [(name, ctypes.c_int64) for name in "kind first last calls blocks pages threads files".split()]  # noqa: SIM905


class FailingServer(Server):
    def __init__(self, hearth, folder):
        path = folder / "board"
        path.write_bytes(bytes(Board()))
        with path.open("r+b") as file:
            self.board = Board.from_buffer(mmap.mmap(file.fileno(), 0))
        command = replace(hearth, path=built("tests/failures/hearth_failing"))
        model = save_tour_model(folder / "m.gguf")
        super().__init__(command, f"m={model}", "--threads", 2, "--provider", "cpu", env={"FAULT_BOARD": path})
        self.files_at_rest = self.count_files()

    def visit_with(self, name, kind, first, last):
        """None if the server hung up, as it must when it lacks the memory to say why."""
        self.board.first, self.board.last, self.board.calls = first, last, 0
        self.board.kind = KINDS[kind]
        try:
            return visit(self, name)
        except (ConnectionError, http.client.IncompleteRead):
            return None
        finally:
            self.board.kind = 0

    def unload(self):
        assert self.post("/api/generate", {"model": "m", "keep_alive": 0}).status == 200

    def count_files(self):
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))

    def held_at_rest(self):
        """With no model, and no connection left to close."""
        self.unload()
        wait_until(lambda: self.count_files() == self.files_at_rest)
        return self.board.blocks, self.board.pages, self.board.threads


def is_refusal(reply):
    if reply is None:
        return True
    last_line = reply.text.strip().rpartition("\n")[2]
    return (reply.status in (500, 503) or reply.status == 200) and '"error"' in last_line


def faults_among(calls, chance):
    """The first and last call that fail: one alone, or all from there on."""
    faults = [(call, last) for call in range(1, calls + 1) for last in (call, NEVER)]
    return faults if os.environ.get("HEARTH_EVERY_FAULT") else chance.sample(faults, min(len(faults), SAMPLE))


@pytest.mark.parametrize(("name", "loads"), [*((name, False) for name in TOUR), ("ollama generate", True)])
def test_a_request_is_answered_rightly_or_refused_and_leaves_nothing(hearth, tmp_path, name, loads):
    chance = random.Random(name)
    with FailingServer(hearth, tmp_path) as server:
        expected = essence(visit(server, name))
        assert expected[0] == 200, expected
        before = server.held_at_rest()
        assert essence(visit(server, name)) == expected
        struck = 0
        for kind in KINDS if loads else ["allocation", "thread"]:
            if loads:
                server.unload()
            assert essence(server.visit_with(name, kind, NEVER, NEVER)) == expected
            for first, last in faults_among(server.board.calls, chance):
                where = f"{kind} {first}{' and after' if last > first else ''}"
                if loads:
                    server.unload()
                reply = server.visit_with(name, kind, first, last)
                struck += server.board.calls >= first
                assert is_refusal(reply) or essence(reply) == expected, f"{where}: {essence(reply)}"
                assert essence(visit(server, name)) == expected, f"after {where}"
        print(struck, "faults")
        assert struck
        assert server.held_at_rest() == before
