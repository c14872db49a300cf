"""Fixtures for the tests of the hub client."""

import socket

import pytest

from tests.python.hub_site import Site
from tests.python.mock_hub import MockHub


@pytest.fixture
def hub():
    with MockHub() as mock:
        yield mock


@pytest.fixture
def site(hearth, hub, tmp_path):
    with socket.socket() as closed:  # ours, and not listening
        closed.bind(("127.0.0.1", 0))
        yield Site(hearth, hub, tmp_path, f"http://127.0.0.1:{closed.getsockname()[1]}")
