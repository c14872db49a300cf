"""`inspect` on a hub name: the same answer as for the files, from a small part of them."""

import pytest

from tests.makers.small import random_model, save_folder, save_gguf, small_config
from tests.python.hub_site import REPO
from tests.python.mock_hub import cut_after, refuse, send

ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
GGUF = "tiny-F32.gguf"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The vocabulary makes the GGUF header longer than the first two requests."""
    root = tmp_path_factory.mktemp("models")
    model = random_model(
        small_config("llama", vocab_size=70_000, hidden_size=64, tie_word_embeddings=True, rope_scaling=ROPE)
    )
    (root / "gguf").mkdir()
    save_gguf(model, root / "gguf" / GGUF)
    save_folder(model, root / "single")
    save_folder(model, root / "sharded", shards=3)
    return root


def publish(hub, folder, **more):
    content = {path.name: path.read_bytes() for path in folder.iterdir()}
    hub.publish(REPO, content | more)
    return sum(map(len, content.values()))


def inspect(site, name, *flags, expect=0):
    scratch = site.root / "scratch"
    scratch.mkdir(exist_ok=True)
    done = site("inspect", name, "--json", *flags, env={"TMPDIR": scratch}, expect=expect)
    assert not list(scratch.iterdir())
    assert str(scratch) not in done.stdout
    return done


def facts(done):
    described = done.json
    del described["memory"]["available"]
    return described


@pytest.mark.parametrize("form", ["gguf", "single", "sharded"])
def test_headers_give_the_same_answer(site, hub, models, form):
    size = publish(hub, models / form, **{"other-Q2_K.gguf": b"GGUF"})
    done = inspect(site, REPO)
    assert facts(done) == facts(inspect(site, models / form))
    assert "read only the headers" in done.stderr
    assert hub.bytes_sent < size / 8
    assert not hub.downloads("other-Q2_K.gguf")
    assert not site.cache.exists()


def test_it_tells_whether_the_model_fits(site, hub, models):
    publish(hub, models / "gguf")
    assert inspect(site, f"{REPO}:F32").json["memory"]["fits"]
    memory = inspect(site, f"{REPO}:F32", "--memory", "10MiB").json["memory"]
    assert (memory["fits"], memory["available"]) == (False, 10 << 20)


def test_a_cached_model_needs_no_request(site, hub, models):
    publish(hub, models / "gguf")
    assert "HF_HUB_OFFLINE" in site.fails(3, "inspect", REPO, HF_HUB_OFFLINE=1)
    site.pull()
    hub.requests.clear()
    assert inspect(site, REPO).stderr == ""
    assert not hub.requests


def test_cuts_and_servers_without_ranges(site, hub, models):
    publish(hub, models / "gguf")
    hub.faults[GGUF] += [cut_after(1000), refuse(503), send(None), cut_after(5), send(None)]
    assert facts(inspect(site, REPO)) == facts(inspect(site, models / "gguf"))
    assert not hub.faults[GGUF]


def test_refusals_name_the_model(site, hub, models):
    sound = (models / "gguf" / GGUF).read_bytes()
    cases = [
        (sound[:-99], "cut short"),
        (sound[:100_000], "cut short"),
        (b"", "empty"),
        (b"<html>" + sound, "HTML"),
        (sound.replace(b"llama", b"alien", 1), "alien"),
    ]
    for content, words in cases:
        hub.publish(REPO, {GGUF: content})
        message = inspect(site, REPO, expect=3).json["error"]["message"]
        assert message.startswith(f"{REPO}:F32: ")
        assert words in message
    hub.gated.add(REPO)
    assert "gated" in inspect(site, REPO, expect=3).json["error"]["message"]
    assert "TMPDIR" in site.fails(1, "inspect", REPO, TMPDIR=site.root / "absent")
