"""The hub cache over time: updates, list and rm, and sharing it with huggingface_hub."""

import shutil
from pathlib import Path

import pytest

from tests.makers.small import random_model, save_folder, save_gguf, small_config
from tests.python.hub_site import INDEX, REPO, SETTINGS, SHARDS, SIZE, TOKENIZER, files
from tests.python.mock_hub import cut_after, digest, refuse

Q4, Q8 = "tiny-Q4_0.gguf", "tiny-Q8_0.gguf"
PAIR = files(Q4, Q8)
SHARDED = files(*SETTINGS, INDEX, *SHARDS)


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """The files of a model that runs, as sharded safetensors and as GGUF."""
    model, folder = random_model(small_config("llama")), tmp_path_factory.mktemp("real")
    save_folder(model, folder, shards=2)
    save_gguf(model, folder / Q8, "Q8_0")
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def interrupt(site, hub, name, path):
    hub.faults[path] = [cut_after(500), refuse(400)]
    site.fails(1, "pull", name)


# ---- Other commands ----


def test_a_command_downloads_once_and_then_needs_no_network(site, hub, real):
    hub.publish(REPO, real)
    arguments = ("run", REPO, "Hello", "--max-tokens", 4, "--json")
    first = site(*arguments)
    assert "downloading Q8_0" in first.stderr
    hub.requests.clear()
    second = site(*arguments)
    assert f"using {REPO}:Q8_0" in second.stderr
    assert second.json["tokens"] == first.json["tokens"]
    assert site("tokenize", REPO, "Hello", "--json").json["tokens"]
    assert not hub.requests


def test_tokenize_downloads_no_weights(site, hub, real):
    commit = hub.publish(REPO, real)
    tokens = site("tokenize", REPO, "Hello", "--json").json["tokens"]
    assert set(TOKENIZER) <= set(site.snapshot(commit)) <= set(SETTINGS)
    hub.requests.clear()
    assert site("tokenize", REPO, "Hello", "--json").json["tokens"] == tokens
    assert not hub.requests
    assert site.names() == []
    site.fails(3, "pull", REPO, HF_HUB_OFFLINE=1)
    site("rm", REPO)
    assert not site.folder.exists()


def test_tokenize_takes_a_gguf_file_when_it_must(site, hub, real):
    commit = hub.publish(REPO, {Q8: real[Q8]})
    assert site("tokenize", REPO, "Hello", "--json").json["tokens"]
    assert list(site.snapshot(commit)) == [Q8]
    hub.publish("acme/images", files("config.json", "model.safetensors"))
    assert "has no tokenizer" in site.fails(3, "tokenize", "acme/images", "Hello")
    assert site.pull("acme/images") == site.offline("acme/images")


def test_list_shows_what_can_run(site, hub, real):
    assert site("list", "--json").json == []
    assert "hearth pull" in site("list").stderr
    hub.publish(REPO, real | files(Q4, "onnx/model.onnx"))
    for choice in ("Q4_0", "Q8_0", "onnx", "safetensors"):
        site.pull(f"{REPO}:{choice}")
    for stranger in ("datasets--a--b", "models--gpt2", "models--a--b/snapshots/x", "models--c--d/refs"):
        (site.cache / stranger).mkdir(parents=True)
    assert site("list", "--json").json == [site.offline(f"{REPO}:{choice}") for choice in ("Q8_0", "safetensors")]
    shown = site("list")
    assert [line.split()[0] for line in shown.stdout.splitlines()] == ["NAME", f"{REPO}:Q8_0", f"{REPO}:safetensors"]
    assert "2 models in the cache cannot run" in shown.stderr
    assert ["error" in model for model in site("list", "--all", "--json").json] == [True, False, False, True]


# ---- Updates and damage ----


def test_pull_takes_a_newer_revision_and_only_what_changed(site, hub):
    old = hub.publish(REPO, SHARDED | PAIR)
    for choice in ("Q8_0", "safetensors"):
        site.pull(f"{REPO}:{choice}")
    changed = SHARDED | files(SHARDS[1], seed=1)
    new = hub.publish(REPO, changed | PAIR)
    interrupt(site, hub, f"{REPO}:safetensors", SHARDS[1])
    assert Path(site.offline(f"{REPO}:safetensors")["path"]).name == old
    hub.requests.clear()
    assert Path(site.pull(f"{REPO}:safetensors")["path"]).name == new
    assert [request.path for request in hub.downloads()] == [SHARDS[1]]
    assert site.snapshot(new) == changed | files(Q8)
    assert site.names() == [f"{REPO}{at}:{tag}" for at in ("", f"@{old}") for tag in ("Q8_0", "safetensors")]


def test_offline_an_older_revision_serves_but_never_another_branch(site, hub):
    old = hub.publish(REPO, PAIR)
    site.pull(f"{REPO}:Q4_0")
    hub.publish(REPO, files(Q4, Q8, seed=1))
    site.pull(f"{REPO}:Q8_0")
    assert site.offline(f"{REPO}:Q4_0")["name"] == f"{REPO}@{old}:Q4_0"
    assert site.fails(3, "pull", f"{REPO}@main:Q4_0", HF_HUB_OFFLINE=1).endswith(f"{REPO}:Q8_0, {REPO}@{old}:Q4_0")
    hub.publish(REPO, files("tiny-F16.gguf"), "dev")
    assert site.pull(f"{REPO}@dev")["name"] == f"{REPO}@dev:F16"
    site.fails(3, "pull", f"{REPO}:F16", HF_HUB_OFFLINE=1)


@pytest.mark.parametrize("path", ["generation_config.json", INDEX, SHARDS[1]])
@pytest.mark.parametrize(
    "damage",
    [Path.unlink, lambda link: link.resolve().unlink(), lambda link: link.resolve().write_bytes(b"cut")],
    ids=["no link", "no blob", "cut blob"],
)
def test_a_damaged_cache_is_noticed_and_mended(site, hub, path, damage):
    commit = hub.publish(REPO, SHARDED)
    damage(Path(site.pull()["path"]) / path)
    assert site.names() == []
    site.fails(3, "pull", REPO, HF_HUB_OFFLINE=1)
    site.pull()
    assert site.snapshot(commit) == SHARDED


@pytest.mark.parametrize("content", [b"", b"../../x", b'{"format_version": 1, "files": {"../x.gguf": {"size": 0}}}'])
def test_damaged_records_are_mended(site, hub, content):
    hub.publish(REPO, PAIR)
    model = site.pull()
    for record in [*site.folder.glob("trees/*"), site.folder / "refs/main"]:
        record.write_bytes(content)
    assert site.pull() == site.offline() == model
    assert len(hub.downloads()) == 1


# ---- rm ----


def test_rm_removes_only_the_named_variant(site, hub):
    everything = PAIR | SHARDED | files("onnx/model.onnx")
    commit = hub.publish(REPO, everything)
    for choice in ("Q4_0", "Q8_0", "safetensors", "onnx"):
        site.pull(f"{REPO}:{choice}")
    hub.requests.clear()
    assert site.fails(2, "rm", REPO).endswith("one of: Q4_0, Q8_0, safetensors, onnx/model.onnx")
    assert "is part of a model" in site.fails(2, "rm", f"{REPO}:config.json")
    assert f"it has {REPO}:Q4_0" in site.fails(3, "rm", f"{REPO}:Q6_K")
    site.fails(3, "rm", "acme/absent")
    for choice, gone in [("q4_0", [Q4]), ("safetensors", [INDEX, *SHARDS]), ("onnx", ["onnx/model.onnx", *SETTINGS])]:
        freed = site("rm", f"{REPO}:{choice}", "--json").json["bytes"]
        assert freed == sum(len(everything.pop(path)) for path in gone)
        assert site.snapshot(commit) == everything
        assert site.blobs() == {digest(*file) for file in everything.items()}
    assert site("rm", REPO).stdout.startswith(f"Removed {REPO}:Q8_0")
    assert not site.folder.exists()
    assert not hub.requests


def test_a_variant_among_many_is_pulled_and_removed_with_its_own_files(site, hub):
    own = files("7.onnx", "7.onnx_data", "1_Pooling/config.json", "9_Dense/config.json", *SETTINGS)
    commit = hub.publish(REPO, own | dict.fromkeys((f"{number}.onnx" for number in range(8, 80)), b"x"))
    site.pull(f"{REPO}:7.onnx")
    assert site.snapshot(commit) == own
    site("rm", f"{REPO}:7.onnx")
    assert not site.folder.exists()


def test_rm_keeps_a_blob_that_another_revision_uses(site, hub):
    hub.publish(REPO, PAIR)
    other = hub.publish(REPO, PAIR | files("README.md"), "v2")
    site.pull()
    site.pull(f"{REPO}@v2")
    removed = site("rm", REPO, "--json")
    assert removed.json["bytes"] == 0
    assert f"stays in the cache: {REPO}@v2:Q4_0" in removed.stderr
    assert site.snapshot(other) == files(Q4)
    assert site.python("print(hf.scan_cache_dir().warnings)") == ["[]"]
    site.fails(3, "rm", REPO)
    assert site("rm", f"{REPO}@v2", "--json").json["bytes"] == SIZE


def test_rm_removes_an_unfinished_download(site, hub):
    hub.publish(REPO, PAIR | SHARDED)
    interrupt(site, hub, f"{REPO}:safetensors", SHARDS[1])
    interrupt(site, hub, f"{REPO}:Q4_0", Q4)
    site.fails(3, "rm", f"{REPO}:Q8_0")
    site("rm", f"{REPO}:safetensors")
    assert site.blobs() == {site.partial(Q4, PAIR[Q4]).name}
    assert site("rm", REPO, "--json").json["bytes"] == 500
    assert not site.folder.exists()


def test_rm_never_removes_a_path(site, hub):
    hub.publish(REPO, files("sub/a.gguf", "b.gguf"))
    cached = Path(site.pull(f"{REPO}:b.gguf")["path"])
    linked = Path(site.pull(f"{REPO}:sub")["path"])
    mine = site.root / REPO / "a.gguf"
    mine.parent.mkdir(parents=True)
    shutil.copy(linked, mine)
    for path in (cached, mine, REPO, "./absent"):
        assert "is a path" in site.fails(2, "rm", path)
    assert cached.exists()
    shutil.rmtree(linked.parent)
    linked.parent.symlink_to(mine.parent)
    cached.unlink()
    cached.symlink_to(mine)
    site("rm", f"{REPO}:b.gguf")
    site("rm", f"{REPO}:sub")
    assert mine.stat().st_size == SIZE


# ---- huggingface_hub ----


def test_huggingface_hub_reads_what_we_wrote(site, hub):
    hub.publish(REPO, SHARDED | files("README.md", f"sub/{Q4}"))
    folder, gguf = (site.pull(f"{REPO}:{choice}")["path"] for choice in ("safetensors", "Q4_0"))
    hub.requests.clear()
    code = f"""
print(hf.snapshot_download(repo, local_files_only=True))
print(hf.hf_hub_download(repo, "sub/{Q4}", local_files_only=True))
scan = hf.scan_cache_dir()
print(scan.warnings, [(cached.nb_files, list(cached.refs)) for cached in scan.repos])
print(hf.snapshot_download(repo))"""
    assert site.python(code) == [folder, gguf, f"[] [({len(SHARDED) + 1}, ['main'])]", folder]
    assert {request.path for request in hub.downloads()} == {"README.md"}


@pytest.mark.parametrize(("architecture", "asks"), [("BertModel", True), ("LlamaForCausalLM", False)])
def test_an_embedding_model_that_transformers_cached_gets_its_pooling(site, hub, architecture, asks):
    config = f'{{"architectures": ["{architecture}"]}}'.encode()
    base, modules = files("model.safetensors", *TOKENIZER), files("modules.json", "1_Pooling/config.json")
    commit = hub.publish(REPO, base | modules | {"config.json": config})
    site.python(f"for path in {[*base, 'config.json']}: hf.hf_hub_download(repo, path)")
    assert ("from the cache" in site("embed", REPO, "Hi", env={"HF_HUB_OFFLINE": 1}, expect=3).stderr) == asks
    site("embed", REPO, "Hi", expect=3)  # the weights are no model
    assert (set(modules) <= set(site.snapshot(commit))) == asks
    hub.requests.clear()
    site("embed", REPO, "Hi", expect=3)
    assert not hub.requests


@pytest.mark.parametrize(
    ("code", "env"),
    [
        ("hf.snapshot_download(repo)", {}),
        ("for path in paths: hf.hf_hub_download(repo, path)", {}),
        ("for path in paths: hf.hf_hub_download(repo, path)", {"HF_HUB_DISABLE_SYMLINKS": 1}),
    ],
    ids=["snapshot", "file by file", "without links"],
)
def test_we_read_what_huggingface_hub_wrote(site, hub, code, env):
    split = files("a-Q6_K-00001-of-00002.gguf", "a-Q6_K-00002-of-00002.gguf")
    commit = hub.publish(REPO, SHARDED | split)
    site.python(f"paths = {[*SHARDED, *split]}\n{code}", **env)
    folder = site.folder / "snapshots" / commit
    hub.requests.clear()
    assert site.names() == [f"{REPO}:safetensors", f"{REPO}:Q6_K"]
    assert site.offline()["path"] == site.pull()["path"] == str(folder)
    assert not hub.downloads()
    for path in ("config.json", *TOKENIZER, SHARDS[0], [*split][1]):
        (folder / path).rename(folder / "aside")
        assert site.names() == [REPO if path in split else f"{REPO}:Q6_K"], path
        (folder / "aside").rename(folder / path)
    assert site("rm", f"{REPO}:Q6_K", "--json").json["bytes"] == 2 * SIZE
    site("rm", REPO)
    assert not site.folder.exists()
