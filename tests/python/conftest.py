"""Fixtures for the tests of the hub client and of OpenAI's routes."""

import socket

import pytest

from tests.makers.scripted_assistant import save_scripted_assistant
from tests.python.hub_site import Site
from tests.python.mock_hub import MockHub
from tests.support.server import Server


@pytest.fixture
def hub():
    with MockHub() as mock:
        yield mock


@pytest.fixture
def site(hearth, hub, tmp_path):
    with socket.socket() as closed:  # ours, and not listening
        closed.bind(("127.0.0.1", 0))
        yield Site(hearth, hub, tmp_path, f"http://127.0.0.1:{closed.getsockname()[1]}")


@pytest.fixture(scope="session")
def scripted_server(hearth, tmp_path_factory):
    model = save_scripted_assistant(tmp_path_factory.mktemp("scripted") / "model")
    with Server(hearth, f"scripted={model}", "--threads", 1) as running:
        yield running
