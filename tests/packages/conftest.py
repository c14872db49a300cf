"""Fixtures for the tests of what users install."""

import subprocess

import pytest

from tests.python.mock_hub import MockHub
from tests.support.paths import BUILD, ROOT


@pytest.fixture(scope="session")
def require():
    """Installs the system packages of these groups of scripts/require."""
    return lambda *groups: subprocess.run([ROOT / "scripts/require", *groups], check=True)


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The prefix that `cmake --install` filled, moved elsewhere since."""
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True, stdout=subprocess.DEVNULL)
    return (folder / "first").rename(folder / "prefix")


@pytest.fixture
def hub():
    with MockHub() as mock:
        yield mock
