"""What a model's name means, and which of a repository's files it downloads."""

from pathlib import Path

import pytest

from tests.python.hub_site import INDEX, REPO, SETTINGS, SHARDS, SIZE, files

SPLIT = [f"Q6_K/tiny-Q6_K-0000{i}-of-00003.gguf" for i in (1, 2, 3)]
ODD = "模型 a+b/50% #1?.gguf"
SIDECARS = [
    "mmproj-tiny-Q4_K_M.gguf",
    "a.mmproj-Q4_K_M.gguf",
    "mtp-tiny-Q4_K_M.gguf",
    "MTP/a-Q4_K_M.gguf",
    "imatrix.gguf",
]
GGUFS = ["tiny.Q4_0.gguf", "tiny.Q4_0_4_8.gguf", "tiny_q8_0.gguf", "tiny-UD-Q2_K_XL.gguf", "tiny-f16-IQ4_XS.gguf"]
ONNX = ["onnx/model.onnx", "onnx/model.onnx_data", "onnx/model_q4.onnx"]
GENAI = ["cpu/int4/model.onnx", "cpu/int4/model.onnx.data", "cpu/int4/genai_config.json", "cpu/int4/tokenizer.json"]
MLX = ["4bit/config.json", "4bit/model.safetensors", "4bit/tokenizer.json"]
SHARDED = [*SETTINGS, INDEX, *SHARDS]
EVERYTHING = files(*SPLIT, ODD, *SIDECARS, *GGUFS, *ONNX, *GENAI, *MLX, f"4bit/{INDEX}", *SHARDED)
EVERYTHING |= files("consolidated.safetensors", "README.md")


@pytest.mark.parametrize(
    ("choice", "name", "path", "paths"),
    [
        ("Q4_0", ":Q4_0", GGUFS[0], GGUFS[:1]),
        ("q4_0_4_8", ":Q4_0_4_8", GGUFS[1], GGUFS[1:2]),
        ("Q8_0", ":q8_0", GGUFS[2], GGUFS[2:3]),
        ("UD-Q2_K_XL", ":UD-Q2_K_XL", GGUFS[3], GGUFS[3:4]),
        ("Q2_K_XL", ":UD-Q2_K_XL", GGUFS[3], GGUFS[3:4]),
        ("iq4_xs", ":IQ4_XS", GGUFS[4], GGUFS[4:]),
        ("Q6_K", ":Q6_K", SPLIT[0], SPLIT),
        (SPLIT[1], ":Q6_K", SPLIT[0], SPLIT),
        (ODD, f":{ODD}", ODD, [ODD]),
        ("safetensors", "", "", SHARDED),
        (SHARDS[1], "", "", SHARDED),
        ("4bit/", ":4bit/model.safetensors", "4bit", MLX),
        ("onnx/model.onnx", ":onnx/model.onnx", ONNX[0], [*ONNX[:2], *SETTINGS]),
        ("cpu/int4", ":cpu/int4/model.onnx", "cpu/int4", GENAI),
        (SIDECARS[0], f":{SIDECARS[0]}", SIDECARS[0], SIDECARS[:1]),
        ("README.md", ":README.md", "README.md", ["README.md"]),
    ],
)
def test_a_choice_downloads_exactly_its_files(site, hub, choice, name, path, paths):
    commit = hub.publish(REPO, EVERYTHING)
    model = site.pull(f"{REPO}:{choice}")
    assert (model["name"], Path(model["path"])) == (REPO + name, site.folder / "snapshots" / commit / path)
    assert site.snapshot(commit) == {path: EVERYTHING[path] for path in paths}
    assert model["bytes"] == sum(len(EVERYTHING[path]) for path in paths)
    assert site.offline(model["name"]) == site.offline(f"{REPO}:{choice}") == model
    assert site("rm", model["name"], "--json").json == model
    assert not site.folder.exists()


def test_the_order_of_preference(site, hub):
    order = ["Q4_K_M", "Q4_0", "Q8_0", "safetensors", "BF16", "F16", "F32", "Q4_K_S", "Q5_K_M", "Q6_K", "IQ1_S"]
    paths = ["model.safetensors" if tag == "safetensors" else f"tiny-MTP-{tag}-imatrix.gguf" for tag in order]
    for i, tag in enumerate(order):
        hub.publish(REPO, files(*SIDECARS, ONNX[2], *SETTINGS, *reversed(paths[i:])))
        assert f"downloading {tag} of {REPO}" in site("pull", REPO, env={"HF_HUB_CACHE": site.root / tag}).stderr


def test_the_place_of_onnx_in_that_order(site, hub):
    folders = ["cpu/cpu-int4-acc-level-4", "cpu/cpu-int4", "cuda/cuda-int4"]
    fast, plain, cuda = (f"{folder}/phi.onnx" for folder in folders)
    others = [cuda, ONNX[2], *SETTINGS, *(f"{folder}/genai_config.json" for folder in folders)]
    order = ["a-Q4_0.gguf", fast, plain, "a-Q8_0.gguf", "model.safetensors", ONNX[0]]
    for i, name in enumerate([":Q4_0", f":{fast}", f":{plain}", ":Q8_0", "", f":{ONNX[0]}"]):
        hub.publish(REPO, files(*others, *order[i:]))
        assert site.pull(HF_HUB_CACHE=site.root / str(i))["name"] == REPO + name
    hub.publish(REPO, files(*others))
    assert site.fails(2, "pull", REPO).endswith(f"one of: {cuda}, {ONNX[2]}")
    assert site.pull(f"{REPO}:{ONNX[2]}") == site.pull() == site.offline()
    hub.publish("acme/forest", files("forest.onnx", "forest.data"))
    assert site.pull("acme/forest")["bytes"] == 2 * SIZE


@pytest.mark.parametrize("tokenizer", ["vocab.txt", "spiece.model", "sentencepiece.bpe.model"])
@pytest.mark.parametrize("weights", [["model.safetensors"], ["onnx/model.onnx", "onnx/tokenizer.json"]])
def test_an_encoder_brings_its_stages_and_settings(site, hub, tokenizer, weights):
    stages = ["modules.json", "1_Pooling/config.json", "2_Dense/config.json", "2_Dense/model.safetensors"]
    settings = ["config.json", "sentence_bert_config.json", "config_sentence_transformers.json"]
    wanted = files(*weights, *stages, *settings, "preprocessor_config.json", *[tokenizer] * (len(weights) == 1))
    commit = hub.publish(REPO, wanted | files("2_Dense/pytorch_model.bin", "README.md"))
    name = site.pull()["name"]
    assert site.snapshot(commit) == wanted
    assert site.names() == [name]
    site("rm", name)
    assert not site.folder.exists()


def test_the_cached_variant_goes_first(site, hub):
    hub.publish(REPO, EVERYTHING)
    model = site.pull(f"{REPO}:Q6_K")
    assert site.pull() == site.offline() == model


def test_an_unknown_choice_lists_those_there_are(site, hub):
    hub.publish(REPO, files(*GGUFS[:3], *SPLIT, *SIDECARS, *ONNX, *SHARDED))
    expected = "Q4_0, q8_0, safetensors, onnx/model.onnx, Q4_0_4_8, Q6_K, onnx/model_q4.onnx"
    for choice in ("Q4_K_M", "Q4", "0", "absent.gguf"):
        assert site.fails(3, "pull", f"{REPO}:{choice}").endswith(f'"{choice}"; choose one of: {expected}')
    assert not hub.downloads()


def test_a_choice_that_fits_two_is_refused(site, hub):
    hub.publish(REPO, files("7b-Q4_0.gguf", "13b-Q4_0.gguf", "onnx/encoder.onnx", "onnx/decoder.onnx"))
    assert site.fails(2, "pull", f"{REPO}:Q4_0").endswith("one of: 13b-Q4_0.gguf, 7b-Q4_0.gguf")
    assert site.fails(2, "pull", f"{REPO}:onnx").endswith("one of: onnx/decoder.onnx, onnx/encoder.onnx")
    assert site.pull(f"{REPO}:7b-q4_0")["name"] == f"{REPO}:7b-Q4_0.gguf"


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        (["pytorch_model.bin", *SETTINGS, *SIDECARS], "no GGUF, safetensors or ONNX model"),
        (SPLIT[:2], f"lacks {SPLIT[2]}"),
        ([*SETTINGS, INDEX, SHARDS[0]], f"lacks {SHARDS[1]}"),
    ],
)
def test_a_repository_with_nothing_to_take(site, hub, paths, message):
    hub.publish(REPO, files(*paths))
    assert message in site.fails(3, "pull", REPO)
    assert {request.path for request in hub.downloads()} <= {INDEX}


def test_addresses_and_revisions(site, hub):
    main = hub.publish(REPO, files("a-Q4_0.gguf", "sub/my model.gguf"))
    request = hub.publish(REPO, files("a-Q4_0.gguf", "sub/my model.gguf", seed=1), "refs/pr/1")
    for name, commit, path in [
        (f"https://huggingface.co/{REPO}", main, "a-Q4_0.gguf"),
        (f"https://www.huggingface.co/{REPO}/?library=x#top", main, "a-Q4_0.gguf"),
        (f"hf.co/{REPO}:q4_0", main, "a-Q4_0.gguf"),
        (f"huggingface.co/{REPO}/tree/main", main, "a-Q4_0.gguf"),
        (f"https://huggingface.co/{REPO}/tree/main/sub", main, "sub/my model.gguf"),
        (f"https://huggingface.co/{REPO}/blob/main/sub/my%20model.gguf", main, "sub/my model.gguf"),
        (f"https://huggingface.co/{REPO}/resolve/{request}/a-Q4_0.gguf?download=true", request, "a-Q4_0.gguf"),
        (f"https://huggingface.co/{REPO}/blob/refs%2Fpr%2F1/a-Q4_0.gguf", request, "a-Q4_0.gguf"),
        (f"https://huggingface.co/{REPO}/resolve/refs/pr/1/a-Q4_0.gguf", request, "a-Q4_0.gguf"),
        (f"{REPO}@refs/pr/1:sub", request, "sub/my model.gguf"),
        (f"{REPO}@{main}", main, "a-Q4_0.gguf"),
    ]:
        model = site.pull(name)
        assert Path(model["path"]) == site.folder / "snapshots" / commit / path, name
        assert site.offline(name) == model
    assert (site.folder / "refs/refs/pr/1").read_text() == request
    assert (site.folder / "refs/main").read_text() == main


def test_names_that_never_reach_the_network(site, hub):
    (site.root / "weights").mkdir()
    missing = ["./x", "../x/y", "/absent/x", "x", "~/x", "a/b/c", "models/foo", "dir/foo.gguf", "dir/Foo.ONNX"]
    for name in [*missing, "a--b/c", "a/..", "a/b.", "my dir/x", "a/" + "b" * 97]:
        assert site.fails(3, "pull", name).startswith(f"{name}: no such file or folder"), name
    assert "write hf.co/weights/tiny" in site.fails(3, "tokenize", "weights/tiny", "text")
    for name in ["", f"{REPO}@", f"{REPO}:", f"{REPO}@../x", f"{REPO}:../x", f"{REPO}:/x", f"{REPO}@a\nb"]:
        assert "owner/repo" in site.fails(2, "pull", name), name
    for address in ["hf.co/acme", "hf.co/datasets/a/b", f"hf.co/{REPO}/discussions/1", f"{hub.cdn}/{REPO}"]:
        assert "not the address of a model" in site.fails(2, "pull", address), address
    for ending in ["%2e%2e/x", "main/%2e%2e%2fx", "main/a%00b"]:
        assert "owner/repo" in site.fails(2, "pull", f"hf.co/{REPO}/blob/{ending}"), ending
    assert not hub.requests
    assert not site.cache.exists()


def test_a_repository_may_be_named_like_a_file(site, hub):
    hub.publish("acme/tiny.gguf", files("a.gguf"))
    model = site.pull("hf.co/acme/tiny.gguf")
    assert site.pull("acme/tiny.gguf") == model


def test_an_existing_path_wins(site, hub):
    hub.publish(REPO, EVERYTHING)
    (site.root / REPO).mkdir(parents=True)
    assert site.pull() == {"name": None, "path": REPO, "format": None, "bytes": 0}
    assert not hub.requests


@pytest.mark.parametrize(
    ("env", "cache"),
    [
        ({}, ".cache/huggingface/hub"),
        ({"XDG_CACHE_HOME": "~/x"}, "x/huggingface/hub"),
        ({"XDG_CACHE_HOME": "~/x", "HF_HOME": "~/h ü", "HF_HUB_CACHE": ""}, "h ü/hub"),
        ({"HF_HOME": "~/h", "HUGGINGFACE_HUB_CACHE": "~/old"}, "old"),
        ({"HUGGINGFACE_HUB_CACHE": "~/old", "HF_HUB_CACHE": "~/new"}, "new"),
        (
            {"HF_HOME": "$HOME/${PART}s/$UNSET_PART${PART$", "PART": "a", "UNSET_PART": None},
            "as/$UNSET_PART${PART$/hub",
        ),
    ],
)
def test_the_place_of_the_cache(site, hub, env, cache):
    hub.publish(REPO, files("a.gguf"))
    model = site.pull(**{"HOME": site.root, "HF_HOME": None, "XDG_CACHE_HOME": None} | env)
    assert Path(model["path"]).parents[3] == site.root / cache


def test_a_format_has_the_name_that_inspect_gives_it(site, hub):
    mlx = files(*SETTINGS, "model.safetensors") | {"config.json": b'{"quantization": {"bits": 4}}'}
    hub.publish(REPO, mlx | files("cpu/model.onnx", "cpu/genai_config.json", "onnx/model.onnx"))
    formats = [site.pull(f"{REPO}:{choice}")["format"] for choice in ("safetensors", "cpu", "onnx")]
    assert formats == ["mlx", "genai", "onnx"]
    assert [model["format"] for model in site("list", "--all", "--json").json] == formats
