"""The build for boards: its size, its answers, and what it says of the parts that it lacks."""

import json
import os
import re
import subprocess

import pytest

from tests.makers.hub import SMOLLM2
from tests.makers.smollm2 import smollm2_gguf
from tests.support.command import Hearth
from tests.support.paths import BUILD, ROOT

QUESTION = "What is the capital of France?"
LEFT_OUT = "was left out of this build"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    build, folder = f"{BUILD}-small", tmp_path_factory.mktemp("small")
    for words in (
        ["-S", ROOT, "-B", build, "-DHEARTH_SMALL=ON", "-DHEARTH_WERROR=ON"],
        ["--build", build, "--parallel", str(os.cpu_count())],
        ["--install", build, "--strip", "--prefix", folder],
    ):
        subprocess.run(["cmake", *words], check=True)
    return folder


@pytest.fixture(scope="module")
def small(prefix, hearth):
    return Hearth(prefix / "bin/hearth", hearth.cache)


@pytest.mark.parametrize("file", ["bin/hearth", "lib/libhearth.so.0"])
def test_it_is_under_two_megabytes(prefix, file):
    assert (prefix / file).stat().st_size < 2_000_000


@pytest.mark.parametrize("file", ["bin/hearth", "lib/libhearth_net.so.0"])
def test_it_has_no_way_to_the_network(prefix, file):
    imported = subprocess.check_output(["nm", "-DPu", prefix / file], text=True)
    assert "calloc" in imported
    assert not re.findall(r"^(?:socket|connect|getaddrinfo|curl_|MHD_|EVP_|png_|jpeg_).*", imported, re.MULTILINE)


def test_it_gives_the_full_builds_bits(small, hearth):
    words = ["run", smollm2_gguf("Q4_0"), QUESTION, "--provider=cpu", "--max-tokens=12", "--logprobs=2", "--json"]
    ours, full = small(*words).json, hearth(*words).json
    assert "Paris" in ours["text"]
    assert ours["logprobs"] == full["logprobs"]


def test_a_cached_model_opens_by_name(small, smollm2):
    assert "Paris" in small("run", SMOLLM2, QUESTION, "--max-tokens=12").stdout


def test_it_says_that_it_cannot_download(small, hub, tmp_path):
    env = {"HF_HUB_CACHE": tmp_path, "HF_HUB_OFFLINE": None, "HF_ENDPOINT": hub.url}
    assert f"the network {LEFT_OUT}" in small("pull", "owner/model", env=env, expect=1).stderr


def test_it_says_that_it_has_no_remote_and_answers_locally(small, hub, endless_model):
    words = ["run", endless_model, "Hello", f"--remote={hub.url}/v1", "--remote-model=far"]
    assert f"the network {LEFT_OUT}" in small(*words, "--route=remote", expect=1).stderr
    assert small(*words, "--route=remote-first").stdout.strip() == "hi"


def test_it_says_that_it_has_no_server(small, endless_model):
    assert f"the server {LEFT_OUT}" in small("serve", endless_model, "--port=0", expect=2).stderr


def test_only_the_cpu_is_available(small):
    assert [each["name"] for each in small("devices", "--json").json["providers"] if each["available"]] == ["cpu"]


def field(number, content):
    """Of protobuf, and under 128."""
    return (
        bytes([number << 3, content]) if isinstance(content, int) else bytes([number << 3 | 2, len(content)]) + content
    )


def test_it_says_that_it_has_no_image_decoder(small, tmp_path):
    def port(name, *shape):
        dimensions = b"".join(field(1, field(1, size)) for size in shape)
        return field(1, name) + field(2, field(1, field(1, 1) + field(2, dimensions)))

    node = field(1, b"x") + field(2, b"y") + field(4, b"GlobalAveragePool")
    graph = field(1, node) + field(11, port(b"x", 1, 3, 4, 4)) + field(12, port(b"y", 1, 3, 1, 1))
    (tmp_path / "model.onnx").write_bytes(field(1, 8) + field(7, graph) + field(8, field(2, 17)))
    (tmp_path / "config.json").write_text(json.dumps({"id2label": dict(enumerate("rgb"))}))
    (tmp_path / "preprocessor_config.json").write_text('{"size": 4}')
    assert f"the PNG decoder {LEFT_OUT}" in small("classify", tmp_path, ROOT / "docs/chat-page.png", expect=2).stderr
