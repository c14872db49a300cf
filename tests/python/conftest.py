"""Fixtures for the tests of the hub client, the text service and OpenAI's routes."""

import socket
import ssl
import subprocess

import pytest

from tests.makers.scripted import END, pieces_of, scripted_model
from tests.makers.scripted_assistant import save_scripted_assistant
from tests.makers.small import save_gguf
from tests.python.hub_site import Site
from tests.python.mock_hub import MockHub
from tests.python.mock_remote import MockRemote
from tests.support.server import Server


@pytest.fixture
def hub():
    with MockHub() as mock:
        yield mock


@pytest.fixture
def closed_url():
    with socket.socket() as closed:  # ours, and not listening
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"


@pytest.fixture
def self_signed(tmp_path):
    """A server's TLS context for loopback, and the file of its certificate."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=mock -addext"
    names = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    return tls, certificate


@pytest.fixture
def site(hearth, hub, tmp_path, closed_url):
    return Site(hearth, hub, tmp_path, closed_url)


@pytest.fixture
def remote():
    with MockRemote() as mock:
        yield mock


@pytest.fixture(scope="session")
def near_model(tmp_path_factory):
    """Answers every chat with "near", in a context of 64 tokens."""
    model = scripted_model(["<|assistant|>", *pieces_of("near"), END], max_position_embeddings=64)
    return save_gguf(model, tmp_path_factory.mktemp("service") / "near.gguf")


@pytest.fixture(scope="session")
def scripted_server(hearth, tmp_path_factory):
    model = save_scripted_assistant(tmp_path_factory.mktemp("scripted") / "model")
    with Server(hearth, f"scripted={model}", "--threads", 1) as running:
        yield running
