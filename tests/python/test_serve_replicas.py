"""Two replicas behind HAProxy, with the configuration in deploy/."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from http.client import IncompleteRead
from pathlib import Path

import pytest

from tests.support.command import TIMEOUT_SECONDS
from tests.support.paths import ROOT
from tests.support.server import Client, Server, wait_until

CHAT = "/v1/chat/completions"
ENDLESS = {"prompt": "X", "max_tokens": 1_000_000, "temperature": 0, "stream": True}


@dataclass
class Fleet:
    proxy: Client
    replicas: list[Server]
    log: Path

    def answerer(self, path, body):
        """The index of the replica that answers."""
        before = self.replicas[0].metric("hearth_generations_total")
        reply = self.proxy.post(path, body)
        assert reply.status == 200, reply.text
        return 0 if self.replicas[0].metric("hearth_generations_total") > before else 1

    def start_on_each(self, stack):
        """Endless answers, until each replica has one."""
        calls = [[], []]
        while not all(calls):
            header = {"X-Conversation": str(sum(map(len, calls)))}
            call = stack.enter_context(self.proxy.start("/v1/completions", ENDLESS, header))
            next(call.events())
            calls[0 if self.replicas[0].metric("hearth_requests_running") > len(calls[0]) else 1].append(call)
        return calls


@pytest.fixture
def fleet(hearth, endless_model, tmp_path):
    haproxy = shutil.which("haproxy", path=f"{os.environ['PATH']}:/usr/sbin")
    assert haproxy, "HAProxy is missing: run `scripts/require haproxy`"
    with ExitStack() as stack:
        flags = ("--threads", 1, "--parallel", 64, "--client-timeout", 600)
        replicas = [stack.enter_context(Server(hearth, f"tiny={endless_model}", *flags)) for _ in range(2)]
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        addresses = {8484: f"fd@{listener.fileno()}", **{8485 + i: f"127.0.0.1:{replicas[i].port}" for i in range(2)}}
        text = (ROOT / "deploy" / "haproxy.cfg").read_text()
        for port, address in addresses.items():
            assert text.count(f"127.0.0.1:{port}") == 1
            text = text.replace(f"127.0.0.1:{port}", address)
        # A loaded machine must not make a live replica look dead.
        (tmp_path / "haproxy.cfg").write_text(text + "    timeout check 10m\n")
        with (tmp_path / "log").open("wb") as log:
            command = [haproxy, "-db", "-f", tmp_path / "haproxy.cfg"]
            process = stack.enter_context(subprocess.Popen(command, pass_fds=[listener.fileno()], stderr=log))
        stack.callback(process.kill)
        yield Fleet(Client(listener.getsockname()[1]), replicas, tmp_path / "log")


def turns(number):
    """A conversation's growing requests, in one of the spellings that clients use."""
    question = f'Question {number}: "wörld" 模型?'
    opening = [
        [{"role": "user", "content": question}],
        [{"role": "system", "content": "Be {brief}."}, {"content": question, "role": "user"}],
        [{"role": "user", "content": [{"type": "text", "text": question}]}],
    ][number % 3]
    for turn in range(4):
        later = [{"role": "assistant", "content": "hi"}, {"role": "user", "content": f"More {turn}"}] * turn
        chat = {"seed": turn, "messages": opening + later, "max_tokens": 2 + turn, "temperature": 0}
        yield json.dumps(chat, ensure_ascii=number % 2 == 0).encode()


def test_a_conversation_stays_on_its_replica_and_conversations_spread(fleet):
    homes = [{fleet.answerer(CHAT, body) for body in turns(number)} for number in range(18)]
    assert all(len(home) == 1 for home in homes)
    for spelling in range(3):
        assert set.union(*homes[spelling::3]) == {0, 1}


def assert_new_conversations_are_answered(fleet):
    assert [fleet.proxy.post(CHAT, next(turns(number))).status for number in range(8)] == [200] * 8


def test_killing_a_replica_loses_only_its_running_requests(fleet):
    victim, survivor = fleet.replicas
    with ExitStack() as stack:
        calls = fleet.start_on_each(stack)
        victim.process.kill()
        victim.process.wait()
        assert_new_conversations_are_answered(fleet)
        wait_until(lambda: "replicas/first is DOWN" in fleet.log.read_text())
        assert_new_conversations_are_answered(fleet)
        for call in calls[0]:
            with pytest.raises((ConnectionError, IncompleteRead)):
                list(call.events())
        assert survivor.metric("hearth_requests_running") == len(calls[1])
        assert all("choices" in next(call.events()) for call in calls[1])
    wait_until(lambda: survivor.metric("hearth_requests_running") == 0)


def test_a_replica_that_drains_loses_nothing(fleet):
    leaver = fleet.replicas[0]
    with ExitStack() as stack:
        calls = fleet.start_on_each(stack)
        leaver.process.terminate()
        assert_new_conversations_are_answered(fleet)
        assert leaver.process.poll() is None
        assert all("choices" in next(call.events()) for call in calls[0])
    assert leaver.process.wait(TIMEOUT_SECONDS) == 0


def test_a_client_that_leaves_the_proxy_before_any_reply_stops_its_work(fleet):
    def running():
        return sum(replica.metric("hearth_requests_running") for replica in fleet.replicas)

    with fleet.proxy.start("/v1/completions", ENDLESS | {"stream": False}):
        wait_until(lambda: running() == 1)
    wait_until(lambda: running() == 0)
