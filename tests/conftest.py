"""Fixtures for every Python test."""

import ctypes
import os
import shutil
from pathlib import Path

import pytest
from tokenizers import Tokenizer

from tests.makers.hub import minilm_onnx_snapshot, smollm2_snapshot
from tests.makers.scripted import END, pieces_of, scripted_model
from tests.makers.small import save_gguf
from tests.makers.smollm2 import smollm2_gguf
from tests.support.command import Hearth
from tests.support.paths import BUILD, SHARED_DATA
from tests.support.server import Server

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def built(name):
    path = BUILD / name
    if not path.exists():
        pytest.fail(f"{path} is missing: run `make`, or name another build folder in HEARTH_BUILD", pytrace=False)
    return path


@pytest.fixture(scope="session")
def hearth(tmp_path_factory):
    """The command, with a cache that lasts for this run. A test that needs an empty one sets HEARTH_CACHE in `env`."""
    cache = tmp_path_factory.mktemp("hearth-cache")
    yield Hearth(built("hearth"), cache)
    shutil.rmtree(cache, ignore_errors=True)


@pytest.fixture(scope="session")
def libhearth():
    return ctypes.CDLL(str(built("libhearth.so")))


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        reason = f"the public test files are not at {SHARED_DATA}"
        if os.environ.get("CI") == "true":
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)
    return SHARED_DATA


@pytest.fixture(scope="session")
def smollm2():
    return smollm2_snapshot()


@pytest.fixture(scope="session")
def novel_tokens(smollm2, shared_data):
    """SmolLM2's first 512 tokens of War and Peace."""
    text = (shared_data / "war-and-peace.txt").read_text(encoding="utf-8")
    return Tokenizer.from_file(str(smollm2 / "tokenizer.json")).encode(text[:10_000]).ids[:512]


@pytest.fixture(scope="session")
def served_models():
    """Operands of `hearth serve`."""
    return [f"smollm2={smollm2_gguf('Q4_0')}", f"minilm={minilm_onnx_snapshot() / 'onnx' / 'model.onnx'}"]


@pytest.fixture(scope="session")
def served(served_models):
    """Their paths, by id."""
    return {name: Path(path) for name, _, path in (operand.partition("=") for operand in served_models)}


@pytest.fixture(scope="session")
def server(hearth, served_models):
    with Server(hearth, *served_models) as running:
        yield running


@pytest.fixture(scope="session")
def endless_model(tmp_path_factory):
    """A tiny model that answers a chat with "hi", and continues "X" with "YZXYZ..." for longer than any test lasts."""
    model = scripted_model(["<|assistant|>", *pieces_of("hi"), END], pieces_of("XYZX"), max_position_embeddings=1 << 20)
    return save_gguf(model, tmp_path_factory.mktemp("endless") / "endless.gguf")
